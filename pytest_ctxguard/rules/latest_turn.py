"""The latest assistant turn keeps its thinking, whole and where the model put it."""

from collections.abc import Iterator
from dataclasses import replace

from ..wire.blocks import THINKING, seal
from ..wire.exchange import JSON
from ..wire.outline import Outline, api_path
from .evidence import describe
from .finding import Finding
from .step import Replay, Step
from .thinking import MODIFIED, VERBATIM, invalid_seal


def check_latest_turn(step: Step) -> Iterator[Finding]:
    replay, outline = step.replay, step.outline
    if replay is None or not replay.by_content or replay.source.reply is None:
        return
    received = replay.source.reply.blocks
    issued = [seal(block) for block in received if block["type"] in THINKING]
    later = range(replay.turn + 1, len(outline.turns))
    if not all(issued) or any(outline.role(turn) == "assistant" for turn in later):
        return
    if not issued:
        yield from _earlier_steps(step, replay)
        return
    blocks = replay.blocks[_resumed_blocks(replay) :]
    sent = [seal(block) for block in blocks if block["type"] in THINKING]
    is_open = not later or bool(outline.since("tool_result", replay.turn))
    if not sent:
        if is_open and not _may_drop(step, replay):
            path = f"messages[{replay.start}].content"
            yield _dropped(path, replay.source.name, received, replay.blocks)
    elif sent == issued:
        if _layout(blocks) != _layout(received):
            yield _modified(
                step, replay, received, "moves or drops what stands around the", MODIFIED
            )
    elif set(issued) - set(sent) and (unknown := set(sent) - set(issued)):
        block = next(b for b in blocks if b["type"] in THINKING and seal(b) in unknown)
        finding = _modified(step, replay, received, "alters the", invalid_seal(block))
        lengths = f"{len(seal(block))} characters, which match none that was received"
        yield replace(finding, evidence=(*finding.evidence, ("signature", lengths)))
    elif set(sent) <= set(issued):
        is_thinned = sent == [signature for signature in issued if signature in sent]
        if is_open or not is_thinned:
            verb = "drops some of the" if is_thinned else "alters the"
            yield _modified(step, replay, received, verb, MODIFIED)
    elif _holds_earlier_thinking(replay, sent):
        yield _modified(step, replay, received, "merges earlier steps with the", MODIFIED)


def _holds_earlier_thinking(replay: Replay, sent: list[str]) -> bool:
    outline = replay.source.outline
    is_resumed = outline.role(len(outline.turns) - 1) == "assistant"
    return not is_resumed and any(seal(spot[2]) in sent for spot in outline.spots["thinking"])


def _earlier_steps(step: Step, replay: Replay) -> Iterator[Finding]:
    """A model may think only in the first step of a tool loop, and that counts for all of it."""
    now, then = step.outline, replay.source.outline
    if len(now.spots["thinking"]) >= len(then.spots["thinking"]) or _may_drop(step, replay):
        return
    had = then.since("thinking", _loop_start(then))
    is_open = now.since("tool_result", replay.turn)
    if had and is_open and replay.in_place and not now.since("thinking", _loop_start(now)):
        i = had[0][0]
        yield _dropped(
            f"messages[{i}].content",
            "its first steps",
            then.messages[i]["content"],
            [block for block in then.messages[i]["content"] if block["type"] not in THINKING],
        )


def _loop_start(outline: Outline) -> int:
    """The latest user turn that is more than an answer to calls."""
    answers = {spot[3] for spot in outline.spots["tool_result"]}
    turns = range(len(outline.turns) - 1, -1, -1)
    return next((t for t in turns if outline.role(t) == "user" and t not in answers), 0)


def _resumed_blocks(replay: Replay) -> int:
    """How many leading blocks of the turn were there before the reply, as after a pause."""
    outline = replay.source.outline
    last = len(outline.turns) - 1
    if outline.role(last) != "assistant":
        return 0
    earlier = replay.source.request.tip.messages(outline.turns[last])
    kinds = [block["type"] for message in earlier for block in message.blocks]
    return len(kinds) if [block["type"] for block in replay.blocks[: len(kinds)]] == kinds else 0


def _layout(blocks: list[JSON]) -> list[str]:
    """The block types up to the last thinking, less what clients may merge or leave out."""
    kinds: list[str] = []
    for block in blocks:
        kind = block["type"]
        if kind == "text" and (not block["text"].strip() or kinds[-1:] == ["text"]):
            continue
        if kind != "compaction":
            kinds.append(kind)
    while kinds and kinds[-1] not in THINKING:
        kinds.pop()
    return kinds


def _may_drop(step: Step, replay: Replay) -> bool:
    setup, earlier = step.setup, replay.source.setup
    if step.is_side_call or setup.counts_only or setup.model is not earlier.model:
        return True
    if setup.fields.get("thinking") and not setup.thinks:
        return True
    # Stripping thinking is the remedy where a changed prefix would invalidate it.
    head_changed = (setup.system_key, setup.tools_key) != (earlier.system_key, earlier.tools_key)
    at_risk = setup.model.prefix_check != "never" or step.outline.summary is not None
    return at_risk and (head_changed or not replay.in_place)


def _evidence(received: list[JSON], sent: list[JSON]) -> tuple[tuple[str, str], ...]:
    return ("received", describe(received)), ("sent", describe(sent))


def _dropped(path: str, source: str, received: list[JSON], sent: list[JSON]) -> Finding:
    return Finding(
        rule="thinking-dropped",
        severity="warning",
        path=path,
        message=f"goes on with a tool loop without the thinking of {source}",
        evidence=_evidence(received, sent),
        consequence="The API accepts this. The model resumes without its own reasoning.",
        hint="append response.content, thinking included, even where its text is empty",
    )


def _modified(step: Step, replay: Replay, received: list[JSON], verb: str, error: str) -> Finding:
    first = step.outline.since("thinking", replay.turn)[0]
    return Finding(
        rule="thinking-modified",
        path=f"messages[{replay.start}].content",
        message=f"{verb} thinking of {replay.source.name}",
        evidence=_evidence(received, replay.blocks),
        api_error=f"{api_path(first)}: {error}",
        hint=VERBATIM,
    )
