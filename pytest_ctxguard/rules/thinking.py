"""Thinking goes back as it came, behind the prefix that it was produced for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..wire.blocks import THINKING, is_summary, seal, system_identity, text_of, value_identity
from ..wire.exchange import JSON
from ..wire.history import START, Fold, Message, Place, Prefix, advance
from ..wire.models import Model
from ..wire.setup import Setup
from .evidence import Difference, differ_messages, differ_parts, differ_texts, prose
from .finding import Finding
from .linking import Linker
from .step import Step

VERBATIM = "append response.content as it is, and store every field of it whole"
PREFIX_MISMATCH = "prefix_binding_mismatch"
MODIFIED = (
    "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
    "These blocks must remain as they were in the original response."
)
_BOUND = (
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation. "
    'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
)


def invalid_seal(block: JSON) -> str:
    field = "signature" if block["type"] == "thinking" else "data"
    return f"Invalid `{field}` in `{block['type']}` block"


@dataclass(slots=True)
class Issue:
    """What a signature vouches for."""

    block: JSON
    setup: Setup
    tip: Prefix
    place: Place
    previous: str | None
    """The seal of the bound thinking block before it."""
    source: str
    is_ambiguous: bool = False
    """A mock gave the same signature twice, so it proves nothing."""


class _Use(NamedTuple):
    """The first block of its kind in a history. The others of that kind share its fate."""

    kind: tuple[str, int, int, str]
    """The author, the keys of its system and tools, and what is wrong whatever the setup."""
    i: int
    j: int
    block: JSON
    issue: Issue | None


class _State(NamedTuple):
    place: Place = START
    previous: str | None = None
    uses: tuple[_Use, ...] = ()


class Signatures:
    """Every thinking block that the API was seen to issue. Others are taken on trust."""

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._issued: dict[str, Issue] = {}
        self._unread: list[tuple[Setup, Prefix, Message, str]] = []
        self._is_careless = False
        self._summarised: dict[str, Place] = {}
        self._state: Fold[_State] = Fold(_State(), self._read)

    def issue(self, setup: Setup, tip: Prefix, reply: Message, source: str) -> None:
        """Note the signed blocks of a reply to the messages of `tip`. Most never come back."""
        self._unread.append((setup, tip, reply, source))

    def _note(self, setup: Setup, tip: Prefix, reply: Message, source: str) -> None:
        if not any("signature" in block or "data" in block for block in reply.blocks):
            return
        place, previous, _ = self._state(tip)
        # Unless the stream broke there, it is a mock that leaves signatures blank.
        self._is_careless |= any(b["type"] in THINKING and not seal(b) for b in reply.blocks[:-1])
        for block, key in zip(reply.blocks, reply.keys, strict=True):
            if is_summary(block):
                if block.get("signature") and setup.asks_for_summary:
                    self._summarised[block["signature"]] = place
                place, previous = self._restart(block, key), None
            elif block["type"] in THINKING and (signature := seal(block)):
                issue = Issue(block, setup, tip, place, previous, source)
                issue.is_ambiguous = signature in self._issued and not _same(
                    self._issued[signature], issue
                )
                self._issued[signature] = issue
                previous = signature if _binds(setup.model) else previous
            else:
                place = advance(place, "assistant", block, key)

    def _restart(self, summary: JSON, key: int) -> Place:
        """Turns kept behind a signed summary still count as following what it replaced."""
        return self._summarised.get(summary.get("signature") or "", (key, 0))

    def _read(self, state: _State, node: Prefix) -> _State:
        place, previous, uses = state
        message = node.message
        for j, (block, key) in enumerate(zip(message.blocks, message.keys, strict=True)):
            if block["type"] not in THINKING:
                if is_summary(block):
                    place, previous, uses = self._restart(block, key), None, ()
                else:
                    place = advance(place, message.role, block, key)
                continue
            issue = self._issued.get(seal(block))
            if issue is None:
                if not self._is_altered(block, node):
                    continue
                kind = ("", 0, 0, "seal")
            elif issue.is_ambiguous:
                continue
            else:
                fault = ""
                if block.get("thinking") != issue.block.get("thinking"):
                    fault = "text"
                elif place != issue.place or previous not in (None, issue.previous):
                    fault = "prefix" if place != issue.place else "gap"
                setup = issue.setup
                head = (setup.system_key, setup.tools_key) if _binds(setup.model) else (0, 0)
                kind = (setup.model.id, *head, fault)
                previous = seal(block) if _binds(setup.model) else previous
            if all(use.kind != kind for use in uses):
                uses = (*uses, _Use(kind, node.length - 1, j, block, issue))
        return _State(place, previous, uses)

    def _is_altered(self, block: JSON, node: Prefix) -> bool:
        """Whether an unknown seal stands where one that was issued belongs."""
        sent = seal(block)
        if not sent:
            return not self._is_careless
        blocks = node.message.blocks
        present = {seal(other) for other in blocks if other["type"] in THINKING}

        def absent(step: Step) -> list[str]:
            seals = (
                [seal(b) for b in step.reply.blocks if b["type"] in THINKING] if step.reply else []
            )
            return [issued for issued in seals if issued and issued not in present]

        calls = [block for block in blocks if block["type"] == "tool_use"]
        callers = list(filter(None, map(self._linker.author_of, calls)))
        words = prose(blocks)
        for step in self._linker.replies_at(node.parent):
            is_this_turn = words and step.reply and prose(step.reply.blocks) == words
            if step in callers or is_this_turn:
                return True
            if any(sent in issued or issued in sent for issued in absent(step)):
                return True
        return any(map(absent, callers))

    def check(self, step: Step) -> Iterator[Finding]:
        for reply in self._unread:
            self._note(*reply)
        self._unread.clear()
        if not (self._issued or step.parent):
            spots = step.outline.fresh("thinking")
            uses = [_Use(("", 0, 0, "seal"), *s[:3], None) for s in spots if not seal(s[2])]
        else:
            uses = list(self._state(step.request.tip).uses)
        setup, bound, unread = step.setup, False, set()
        for use in uses:
            issue, fault = use.issue, use.kind[3]
            if issue is None or fault == "text":
                yield _damaged(step, use)
            elif not setup.model.reads_thinking_of(issue.setup.model):
                if issue.setup.model in unread:
                    continue
                unread.add(issue.setup.model)
                self._drop(step, use.i, use.j, "model_binding_mismatch", issue.setup.model)
                if not (step.is_side_call or setup.counts_only):
                    yield _switched(step, use, issue)
            elif _binds(setup.model) and _binds(issue.setup.model) and not bound:
                if fault or use.kind[1:3] != (setup.system_key, setup.tools_key):
                    bound = True
                    if setup.on_prefix_mismatch == "drop_block":
                        self._drop(step, use.i, use.j, PREFIX_MISMATCH)
                    else:
                        yield _unbound(step, use, issue)

    def _drop(self, step: Step, i: int, j: int, reason: str, author: Model | None = None) -> None:
        spots = [spot for spot in step.outline.spots["thinking"] if spot[:2] >= (i, j)]
        if author:
            issues = [self._issued.get(seal(spot[2])) for spot in spots]
            authors = [issue and issue.setup.model for issue in issues]
            spots = [spot for spot, by in zip(spots, authors, strict=True) if by is author]
        step.dropped_thinking.append((reason, spots))


def _keys(message: Message) -> list[int]:
    return message.keys


def _binds(model: Model) -> bool:
    return model.prefix_check != "never"


def _same(one: Issue, other: Issue) -> bool:
    return not one.is_ambiguous and (one.block, one.place) == (other.block, other.place)


def _damaged(step: Step, use: _Use) -> Finding:
    outline = step.outline
    is_latest = all(m["role"] != "assistant" for m in outline.messages[use.i + 1 :])
    what = "text" if use.issue else "signature" if use.block["type"] == "thinking" else "data"
    error = MODIFIED if use.issue and is_latest else invalid_seal(use.block)
    return Finding(
        rule="thinking-modified",
        path=f"messages[{use.i}].content[{use.j}]",
        message=f"has a thinking block whose {what} is not what the API sent",
        evidence=differ_texts(text_of(use.issue.block), text_of(use.block)) if use.issue else (),
        api_error=f"messages.{use.i}.content.{use.j}: {error}",
        hint=VERBATIM,
    )


def _switched(step: Step, use: _Use, issue: Issue) -> Finding:
    author, reader = issue.setup.model.id, step.setup.model.id
    return Finding(
        rule="thinking-model-switch",
        severity="warning",
        path=f"messages[{use.i}].content[{use.j}]",
        message=f"sends thinking by {author} to {reader}, which cannot read it",
        consequence=f"The API accepts this and drops the blocks, unbilled: {reader} works without "
        f"that reasoning. The blocks count again on a switch back to {author}.",
        hint="keep sending the blocks, and switch between tasks rather than inside one",
        subject=f"{author} {reader}",
    )


def _unbound(step: Step, use: _Use, issue: Issue) -> Finding:
    setup = step.setup
    changed = _what_changed(step, use, issue)
    error = f"messages.{use.i}.content.{use.j}: {_BOUND}"
    if not setup.has_beta("thinking_binding"):
        beta = min(setup.table.betas["thinking_binding"])
        error += f" That setting requires the `{beta}` value in the `anthropic-beta` header."
    is_enforced = setup.model.prefix_check == "always" or setup.on_prefix_mismatch == "error"
    return Finding(
        rule="thinking-prefix",
        severity="error" if is_enforced else "warning",
        path=f"messages[{use.i}].content[{use.j}]",
        message=f"keeps thinking from {issue.source}, but changes what came before it",
        evidence=(("changed", changed.path), *changed.evidence),
        api_error=error if is_enforced else None,
        consequence=""
        if is_enforced
        else f"{setup.model.id} answers 400 to accounts created on or after 2026-08-31.",
        hint="only append; or let the server edit or compact; or, when you change the prefix, "
        "strip the kept turns' thinking for good",
    )


def _what_changed(step: Step, use: _Use, issue: Issue) -> Difference:
    then, now = issue.setup, step.setup
    found = None
    if then.tools_key != now.tools_key:
        found = differ_parts("tools", then.loaded_tools, now.loaded_tools, value_identity)
    elif then.system_key != now.system_key:
        found = differ_parts("system", then.system, now.system, system_identity)
    elif use.kind[3] == "gap":
        found = Difference("an earlier thinking block was removed, or put back", ())
    elif not step.outline.summary:
        found = differ_messages(
            issue.tip, step.request.tip.first(use.i), _keys, thinking=False, whole=True
        )
    return found or Difference(f"the content before it, up to messages[{use.i}]", ())
