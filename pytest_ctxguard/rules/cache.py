"""Cache markers that the API refuses, and requests that miss what was cached for them."""

import re
from collections.abc import Iterator
from functools import partial

from ..wire.blocks import system_identity, text_of
from ..wire.cache_keys import (
    Breakpoint,
    CacheKeys,
    exact_keys,
    message_settings,
    tool_identity,
    ttl_of,
)
from ..wire.exchange import JSON
from ..wire.outline import api_path, path_of
from ..wire.setup import Setup
from ..wire.usage import WRITE_5M, Usage, iterations, read_usage
from ..wire.view import Viewer
from .evidence import Difference, differ_messages, differ_parts
from .finding import Finding, refused
from .shapes import EXTRA, Misfit, Path, as_finding
from .side_calls import main_line
from .step import Step

_TIME_OR_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d+([-:T.]\d+)+")
_NUMBER = re.compile(r"\d+")
_LONG_TEXT = 200
_NEGLIGIBLE = 100
"""Tokens. Losing fewer is not worth a warning."""
_marker = partial(refused, "cache-control")


def check_markers(step: Step) -> Iterator[Finding]:
    setup = step.setup
    marked = [
        (f"{name}[{at}]", f"{name}.{at}", ttl_of(part["cache_control"]))
        for name, parts in (("tools", setup.tools), ("system", setup.system))
        for at, part in enumerate(parts)
        if part.get("cache_control")
    ]
    marked += [
        (path_of(spot), api_path(spot), ttl_of(spot[2]["cache_control"])) for spot in step.markers
    ]
    if automatic := setup.fields.get("cache_control"):
        last = step.markers[-1] if step.markers else None
        messages = step.request.messages
        if last and last[:2] == (len(messages) - 1, len(messages[-1]["content"]) - 1):
            if marked[-1][2] != ttl_of(automatic):
                error = "cache_control: the last block has a cache_control with a different ttl"
                yield _marker(
                    "cache_control", "gives its last block two lifetimes", error, "use one"
                )
        marked.append(("cache_control", "", ttl_of(automatic)))
    if setup.route.betas is not None and setup.knows_its_betas:
        yield from _extra_fields(step)
    most = setup.table.limits["cache_breakpoints"]
    if len(marked) > most:
        error = f"A maximum of {most} blocks with cache_control may be provided."
        if step.exchange.request.get("thread"):
            error = (
                f"thread: a maximum of {most} blocks with cache_control may be provided when "
                "`thread` is set."
            )
        yield _marker(
            marked[most][0],
            f"has {len(marked)} cache breakpoints",
            f"{error} Found {len(marked)}.",
            "remove the old marker when you add a new one; automatic caching takes one too",
        )
    after_short = False
    for path, dotted, ttl in marked:
        if after_short and ttl == "1h":
            error = (
                f"{dotted}.cache_control.ttl: a ttl='1h' cache_control block must not come after "
                "a ttl='5m' cache_control block. Note that blocks are processed in the following "
                "order: `tools`, `system`, `messages`."
            ).lstrip(".")
            message = "has a one-hour breakpoint after a five-minute one"
            yield _marker(path, message, error, "put the longer lifetimes first")
        after_short |= ttl == "5m"


def _extra_fields(step: Step) -> Iterator[Finding]:
    setup = step.setup
    known = {"type", "ttl"}.union(setup.table.fields.get("cache_control", ()))
    parts: list[tuple[Path, JSON]] = [((), setup.fields)]
    parts += [(("tools", at), tool) for at, tool in enumerate(setup.tools)]
    parts += [(("system", at), block) for at, block in enumerate(setup.system)]
    parts += [(("messages", i, "content", j, b["type"]), b) for i, j, b, _, _ in step.markers]
    for path, part in parts:
        for name in sorted((part.get("cache_control") or {}).keys() - known):
            yield as_finding(Misfit((*path, "cache_control", "ephemeral", name), EXTRA))


class CacheBusts:
    """Compares requests as sent, so what the server itself edits is never held against a client."""

    def __init__(self, keys: CacheKeys, viewer: Viewer) -> None:
        self._keys = keys
        self._viewer = viewer
        self._latest: Step | None = None
        self._renumbered = 0

    def check(self, step: Step) -> Iterator[Finding]:
        if step.is_open_ended or step.is_side_call:
            return
        earlier = main_line(step.parent)
        if step.uses_cache:
            if earlier is None and self._latest and self._could_share(self._latest, step):
                earlier = self._latest
            self._latest = step
        if earlier and earlier.uses_cache and earlier.reply and earlier.view and not step.refusal:
            if finding := self._compare(earlier, step):
                yield finding

    def _could_share(self, latest: Step, step: Step) -> bool:
        """Whether a new conversation could have read what the one before it cached."""
        is_renumbered = _is_restamped(latest.setup, step.setup, _NUMBER)
        self._renumbered = self._renumbered + 1 if is_renumbered else 0
        # One number may be a prompt's subject; a new one each time is a stamp.
        is_stamped = self._renumbered > 1 or _is_restamped(latest.setup, step.setup, _TIME_OR_ID)
        return is_stamped or _share_a_document(latest, step)

    def _points(self, step: Step) -> list[Breakpoint]:
        tip, gauge = step.request.tip, self._viewer.gauge(step.setup)
        return self._keys.breakpoints(step.setup, tip, step.markers, tip.length, gauge)

    def _compare(self, earlier: Step, step: Step) -> Finding | None:
        before, now = _usage(earlier), _usage(step)
        cached = before.cache_read_tokens + before.cache_write_tokens
        if not cached or now.cache_read_tokens >= cached:
            return None
        is_compacted = step.outline.summary_text != earlier.outline.summary_text
        written = [point.marked for point in self._points(earlier)]
        shares_only_head = step.parent is None and not _share_a_document(earlier, step)
        if (is_compacted or shares_only_head) and written and written[-1].length:
            written = [position for position in written if not position.length]
            cached = min(cached, written[-1].tokens) if written else 0
        if not written or cached <= now.cache_read_tokens:
            return None
        reach = set()
        for position in (position for point in self._points(step) for position in point.reach()):
            if position.key == written[-1].key:
                return None
            # Another conversation is not expected to repeat the question behind the document.
            if step.parent is None and position.length and position in written:
                return None
            reach.add(position.key)
        setup, gauge = step.setup, self._viewer.gauge(step.setup)
        if self._keys.holds(setup, step.request.tip, written[-1], gauge):
            difference, hint = _out_of_reach(step)
        elif (found := first_difference(earlier, step)) is None:
            return None
        else:
            difference = found
            hint = "keep the prefix fixed: put what changes after the last breakpoint"
            if found.evidence[0][0] == "removed":
                hint = (
                    "trim less often and in larger steps; or accept the cost, and ignore this rule"
                )
            elif "[" not in found.path:
                hint = f"keep {found.path} the same throughout a conversation"
        kept = max((position.tokens for position in written if position.key in reach), default=0)
        lost = cached - (now.cache_read_tokens if step.reply else min(kept, cached - 1))
        if lost < _NEGLIGIBLE:
            return None
        price = setup.model.price
        cost = lost * (price.input * (WRITE_5M if step.uses_cache else 1) - price.cache_read) / 1e6
        return Finding(
            rule="cache-bust",
            severity="warning",
            path=difference.path,
            message=f"misses what {earlier.request_name} cached",
            evidence=difference.evidence,
            consequence=f"About {lost:,} tokens are not read from the cache: ${cost:.4f} more.",
            hint=hint,
            subject=difference.path.partition("[")[0],
        )


def _usage(step: Step) -> Usage:
    entries = iterations(step.exchange.response)
    return read_usage(entries[0], step.setup.model) if entries else Usage()


def _out_of_reach(step: Step) -> tuple[Difference, str]:
    lookback = step.setup.table.limits["cache_lookback"]
    if not step.uses_cache:
        return Difference("cache_control", (("now", "no breakpoint"),)), "mark every request"
    evidence = (("now", f"no breakpoint at, or within {lookback} blocks after, the cached end"),)
    return Difference("cache_control", evidence), "keep a breakpoint where the last request had one"


def first_difference(earlier: Step, step: Step) -> Difference | None:
    old, new = earlier.setup, step.setup
    if old.model.id != new.model.id:
        return Difference("model", (("was", old.model.id), ("now", new.model.id)))
    found = differ_parts("tools", old.loaded_tools, new.loaded_tools, tool_identity)
    found = found or differ_parts("system", old.system, new.system, system_identity)
    was, now = ({**message_settings(s), "speed": s.fields.get("speed")} for s in (old, new))
    for name in was:
        if found is None and was[name] != now[name]:
            found = Difference(name, (("was", str(was[name])), ("now", str(now[name]))))
    # Where the API strips earlier thinking anyway, a client that does so loses nothing.
    keeps = new.model.keeps_thinking
    return found or differ_messages(earlier.request.tip, step.request.tip, exact_keys, keeps)


def _is_restamped(old: Setup, new: Setup, stamp: re.Pattern[str]) -> bool:
    """Whether two conversations have one prompt, but for a `stamp` or the order of tools."""
    if old is new or old.model is not new.model:
        return False

    def unstamped(setup: Setup) -> tuple[list[int], list[str]]:
        system = [stamp.sub("", text_of(block)) for block in setup.system]
        return sorted(map(tool_identity, setup.loaded_tools)), system

    return unstamped(old) == unstamped(new)


def _share_a_document(one: Step, other: Step) -> bool:
    """Whether two conversations open with one document, wherever they put their markers."""
    if one.setup is not other.setup or one.request.tip.length != 1:
        return False
    opening = one.request.tip.message
    documents = [
        key
        for block, key in zip(opening.blocks, opening.keys, strict=True)
        if block["type"] == "document" or len(text_of(block)) > _LONG_TEXT
    ]
    return not set(documents).isdisjoint(other.request.tip.first(1).message.keys)
