"""A compaction block that was received goes back, whole."""

from collections.abc import Iterator
from typing import NamedTuple

from ..wire.blocks import is_summary
from ..wire.exchange import JSON
from ..wire.outline import Spot, api_path, path_of
from .evidence import describe, differ_texts, squash, words_of
from .finding import Finding, excerpt
from .side_calls import main_line, opening_of, reads_as_summary
from .step import Step

ACCEPTED = "The API accepts this. "
APPEND_CONTENT = "append response.content, not the text taken from it"
_SHORTEST_SUMMARY = 16
_VERBATIM = "send the compaction block back exactly as it was received"


class Owed(NamedTuple):
    """The summary that a conversation has to carry, and the exchange that brought it."""

    block: JSON
    source: Step
    was_issued: bool


class Summaries:
    def __init__(self) -> None:
        self._owed: dict[Step, Owed] = {}
        self._issued: dict[tuple[str, str], Owed] = {}
        self._unused: dict[str, Step] = {}
        """On-demand summaries that no request has carried yet, by content."""

    def remember(self, step: Step) -> None:
        if summary := step.outline.summary:
            known = self._issued.get(("content", summary[2]["content"]))
            self._owed[step] = known or Owed(summary[2], step, False)
        for block in step.reply.blocks if step.reply and step.stop_reason else ():
            if not is_summary(block):
                continue
            owed = Owed(block, step, True)
            for field in ("content", "signature", "encrypted_content"):
                if block.get(field):
                    self._issued[field, block[field]] = owed
            if step.setup.asks_for_summary:
                self._unused[block["content"]] = step
            else:
                self._owed[step] = owed

    def check(self, step: Step) -> Iterator[Finding]:
        """What the client did to the blocks that it received."""
        spots = step.outline.spots["compaction"]
        damaged = False
        for spot in spots:
            if original := self._original(step, spot):
                self._unused.pop(original.block["content"], None)
                if finding := damage(spot, original):
                    damaged = True
                    yield finding
                elif original.source.setup.asks_for_summary and _is_resent(original.source, step):
                    yield _not_replaced(spot, original.source)
        owed = self._owed.get(step.parent) if step.parent else None
        if owed and not damaged and self._is_lost(step, owed):
            yield _dropped(step, owed)

    def _original(self, step: Step, spot: Spot) -> Owed | None:
        block = spot[2]
        for field in ("signature", "encrypted_content", "content"):
            if original := self._issued.get((field, block.get(field) or "")):
                return original
        # With nothing left to know it by, a block is known by the turn that it stands in.
        replay = step.replay
        if replay and replay.turn == spot[3] and replay.source.reply:
            summaries = [b for b in replay.source.reply.blocks if is_summary(b)]
            if len(summaries) == 1:
                return Owed(summaries[0], replay.source, True)
            failed = [b for b in replay.source.reply.blocks if b["type"] == "compaction"]
            # A null that became "null" or "None" is now a summary, and hides all before it.
            if failed and 0 < len(block.get("content") or "") < _SHORTEST_SUMMARY:
                return Owed({"content": None, **failed[0]}, replay.source, True)
        return None

    def _is_lost(self, step: Step, owed: Owed) -> bool:
        setup = step.setup
        if summary := step.outline.summary:
            carried = self._issued.get(("content", summary[2]["content"]))
            return carried is not None and _age(carried) < _age(owed)
        if setup.counts_only or not setup.model.compaction:
            return False
        if owed.was_issued and owed.source.is_abandoned:
            return False
        if step.is_side_call and "compact" not in setup.edits:
            return False
        return not _has_own_summary(step, owed)

    def never_carried(self, steps: list[Step]) -> Iterator[tuple[Step, Finding]]:
        """On-demand summaries that were paid for, and then passed over."""
        for source in self._unused.values():
            later = [
                step
                for step in steps[source.index + 1 :]
                if not step.setup.counts_only
                and step.setup.model is source.setup.model
                and step.setup.system_key == source.setup.system_key
            ]
            asked_again = any(step.setup.asks_for_summary for step in later[:1])
            if later and not asked_again:
                finding = Finding(
                    rule="compaction-dropped",
                    path="messages[0]",
                    message=f"lacks the summary of {source.name}, as do all later requests",
                    consequence=f"{ACCEPTED}The summary was billed, and is not used.",
                    hint="replace the summarised messages with the block, and send it first",
                )
                yield later[0], finding


def _is_resent(summarised: Step, step: Step) -> bool:
    """Whether all the messages that a summary stands for still follow it."""
    count = summarised.request.tip.length
    if not 1 < count < step.request.tip.length or summarised.outline.summary:
        return False
    behind = step.request.messages[1 : count + 1]
    return behind == summarised.request.messages


def _not_replaced(spot: Spot, source: Step) -> Finding:
    return Finding(
        rule="compaction-misplaced",
        severity="warning",
        path=path_of(spot),
        message=f"sends the summary of {source.name}, and then all that it summarises",
        consequence=f"{ACCEPTED}The model reads it twice, so the compaction saves nothing.",
        hint="replace the summarised messages with the block",
    )


def _age(owed: Owed) -> tuple[int, int]:
    """A reply that uses server tools can compact more than once."""
    blocks = owed.source.reply.blocks if owed.source.reply and owed.was_issued else []
    return owed.source.index, blocks.index(owed.block) if blocks else -1


def _has_own_summary(step: Step, owed: Owed) -> bool:
    """Whether the client replaced the history, block and all, by a summary in plain text."""
    main, tip = main_line(step.parent), step.request.tip
    if main is None or not tip.length:
        return False
    known = {tuple(message.keys) for message in main.request.tip.messages()}
    known.add(tuple(main.reply.keys) if main.reply else ())
    # The last message is the live question, unless it is the only one.
    opening = opening_of(tip.parent if tip.length > 1 else tip)
    new = [message for message in opening if tuple(message.keys) not in known]
    if step.replay and step.replay.in_place:
        return False  # The old history is all still there.
    summary = squash(owed.block["content"])
    return bool(new) and (
        main is not step.parent
        or any(summary in words_of(message) for message in new)
        or reads_as_summary([message for message in new if message.role == "user"], step.setup)
    )


def _dropped(step: Step, owed: Owed) -> Finding:
    replay, source = step.replay, owed.source
    path, hint = "messages", "keep the latest compaction block, and all that follows it"
    evidence: tuple[tuple[str, str], ...] = (("summary", excerpt(owed.block["content"])),)
    consequence = f"{ACCEPTED}The model no longer knows what the summary held."
    if replay and replay.source is source and source.reply and owed.was_issued:
        sent = step.exchange.request["messages"][replay.start - step.first_sent :]
        is_there = sent and isinstance(sent[0], dict) and sent[0].get("role") != "user"
        path = f"messages[{replay.start}].content"
        hint = APPEND_CONTENT if is_there else "append response.content, even of a reply you reject"
        evidence = (
            ("received", describe(source.reply.blocks)),
            ("sent", describe(sent[0].get("content")) if is_there else "no assistant turn"),
        )
        if replay.in_place:
            consequence = f"{ACCEPTED}It then reads, and bills, the whole history again."
    of = f"of {source.name}" if owed.was_issued else f"that {source.request_name} had"
    return Finding(
        rule="compaction-dropped",
        path=path,
        message=f"lacks the compaction block {of}",
        evidence=evidence,
        consequence=consequence,
        hint=hint,
    )


def damage(spot: Spot, original: Owed) -> Finding | None:
    block, received = spot[2], original.block
    changed = [
        field
        for field in ("content", "signature", "encrypted_content", "tool_changes")
        if (block.get(field) or None) != (received.get(field) or None)
    ]
    is_signed = bool(received.get("signature"))
    is_sealed = is_signed or received.get("encrypted_content")
    summary = received["content"]
    if summary and not is_sealed and (block.get("content") or "").count(summary) == 1:
        # The API obeys a plain summary that the client has added to.
        changed = [field for field in changed if field != "content"]
    if not changed:
        return None
    field, prefix = changed[0], api_path(spot)
    error = code = None
    if is_signed and block.get("signature") and field != "encrypted_content":
        error = f"{prefix}: `compaction` block `{field}` does not match its `signature`"
        code = f"compaction_{field}_mismatch"
        if "signature" in changed:
            error = f"{prefix}: Invalid `signature` in `compaction` block"
            code = "compaction_signature_invalid"
    was, now = (
        describe(side[field]) if field in side else "(absent)" for side in (received, block)
    )
    evidence: tuple[tuple[str, str], ...] = (("received", was), ("sent", now))
    if field != "tool_changes" and block.get(field) and received.get(field):
        evidence = differ_texts(received[field], block[field])
    return Finding(
        rule="compaction-damaged",
        path=f"{path_of(spot)}.{field}",
        message=f"changes the compaction block of {original.source.name}",
        evidence=evidence,
        api_error=error,
        error_details={"error_code": code} if code else None,
        consequence="" if error else "The model does not get back what the API put in the block.",
        hint=_VERBATIM,
    )
