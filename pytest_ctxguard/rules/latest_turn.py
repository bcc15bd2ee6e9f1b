"""The latest assistant turn keeps its thinking, whole and where the model put it."""

from collections.abc import Iterator

from ..wire.blocks import THINKING, seal
from ..wire.exchange import JSON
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
    if not issued or not all(issued) or any(outline.role(turn) == "assistant" for turn in later):
        return
    blocks = replay.blocks[_resumed_blocks(replay) :]
    sent = [seal(block) for block in blocks if block["type"] in THINKING]
    is_open = not later or bool(outline.since("tool_result", replay.turn))
    if not sent:
        if is_open and not _may_drop(step, replay):
            yield _finding(step, replay, received)
    elif sent == issued:
        if _layout(blocks) != _layout(received):
            yield _finding(step, replay, received, "moves", MODIFIED)
    elif set(issued) - set(sent) and (unknown := set(sent) - set(issued)):
        block = next(b for b in blocks if b["type"] in THINKING and seal(b) in unknown)
        yield _finding(step, replay, received, "alters", invalid_seal(block))
    elif set(sent) <= set(issued):
        is_thinned = sent == [signature for signature in issued if signature in sent]
        if is_open or not is_thinned:
            yield _finding(step, replay, received, "drops" if is_thinned else "reorders", MODIFIED)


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


def _finding(
    step: Step, replay: Replay, received: list[JSON], verb: str = "", error: str = ""
) -> Finding:
    path, source = f"messages[{replay.start}].content", replay.source.name
    evidence = (("received", describe(received)), ("sent", describe(replay.blocks)))
    if not error:
        return Finding(
            rule="thinking-dropped",
            severity="warning",
            path=path,
            message=f"goes on with a tool loop without the thinking of {source}",
            evidence=evidence,
            consequence="The API accepts this. The model resumes without its own reasoning.",
            hint="append response.content, thinking included, even where its text is empty",
        )
    i, j = step.outline.since("thinking", replay.turn)[0][:2]
    return Finding(
        rule="thinking-modified",
        path=path,
        message=f"{verb} thinking blocks of {source}",
        evidence=evidence,
        api_error=f"messages.{i}.content.{j}: {error}",
        hint=VERBATIM,
    )
