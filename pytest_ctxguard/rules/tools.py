"""Every tool call has its result, in the right place, and every result its call."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..wire.blocks import as_blocks
from ..wire.outline import Outline, Spot, api_path, path_of
from .compaction import APPEND_CONTENT
from .evidence import describe
from .finding import Finding, refused
from .step import Step

_ID = "^[a-zA-Z0-9_-]+$"
_is_id = re.compile(_ID).fullmatch
_RESULTS_FIRST = "open the user turn right after the calls with all their results; put text after"
_CUT_WHOLE_TURNS = "cut a history only before a plain user message, so that pairs stay together"


def check_tools(step: Step, reissued: set[str]) -> Iterator[Finding]:
    """`reissued` holds the call ids that replies themselves repeated, as a mock's do."""
    outline = step.outline
    spots = outline.spots
    visible = outline.visible_turn
    if spots["tool_use"] or spots["tool_result"]:
        fresh = max(outline.fresh_turn, visible)
        calls = outline.since("tool_use", max(fresh - 1, visible))
        results = outline.since("tool_result", fresh)
        if not _plainly_paired(outline, calls, results):
            yield from _pairs(step, calls, results)
        yield from _ids(outline, calls, reissued)
        for spot in results:
            if "is_error" in spot[2] and spot[2]["is_error"]:
                yield from _error_result(spot)


def _plainly_paired(outline: Outline, calls: list[Spot], results: list[Spot]) -> bool:
    """The usual case: each turn opens with results in the order of the calls before it."""
    if len(calls) != len(results):
        return False
    messages, previous_turn, slot = outline.messages, -1, 0
    for call, result in zip(calls, results, strict=True):
        turn = result[3]
        slot = slot + 1 if turn == previous_turn else 0
        previous_turn = turn
        if (
            call[2]["id"] != result[2]["tool_use_id"]
            or call[3] + 1 != turn
            or result[4] != slot
            or messages[call[0]]["role"] != "assistant"
            or messages[result[0]]["role"] != "user"
        ):
            return False
    return True


def _pairs(step: Step, calls: list[Spot], results: list[Spot]) -> Iterator[Finding]:
    outline = step.outline
    pairs: defaultdict[int, tuple[list[Spot], list[Spot]]] = defaultdict(lambda: ([], []))
    is_misplaced = False
    for spots, side, role in ((calls, 0, "assistant"), (results, 1, "user")):
        for spot in spots:
            if outline.role(spot[3]) == role:
                pairs[spot[3] + 1 - side][side].append(spot)
            else:
                kind, is_misplaced = spot[2]["type"], True
                error = f"{turn_path(spot)}: `{kind}` blocks can only be in `{role}` messages"
                hint = "put calls in assistant messages and results in user messages"
                yield fault_at("tool-pairing", spot, f"has a {kind} in the wrong role", error, hint)
    if is_misplaced:
        return
    # An id that several calls share is not answered by another call's result.
    asked_for = Counter(spot[2]["id"] for spot in calls)
    answered_anywhere = {
        spot[2]["tool_use_id"] for spot in results if asked_for[spot[2]["tool_use_id"]] == 1
    }
    for turn in sorted(pairs):
        asked, answers = pairs[turn]
        if turn < len(outline.turns) or not step.is_open_ended:
            yield from _one_turn(step, asked, answers, answered_anywhere)


def _one_turn(
    step: Step, calls: list[Spot], results: list[Spot], answered_anywhere: set[str]
) -> Iterator[Finding]:
    asked = {spot[2]["id"]: spot for spot in calls}
    answered: dict[str, bool] = {}
    has_stray = False
    for leading, spot in enumerate(results):
        call_id = spot[2]["tool_use_id"]
        if call_id not in asked:
            has_stray = True
            error = (
                f"{turn_path(spot)}: unexpected `tool_use_id` found in `tool_result` blocks: "
                f"{call_id}. Each `tool_result` block must have a corresponding `tool_use` block "
                "in the previous message."
            )
            message = f"has a result for {call_id} that does not follow its call"
            rule, hint = _why_orphaned(step.outline, spot)
            finding = fault_at(rule, spot, message, error, hint)
            yield _with_lost_call(step, finding, spot) if hint == _CUT_WHOLE_TURNS else finding
        elif call_id in answered:
            has_stray = True
            error = (
                f"{turn_path(spot)}: each tool_use must have a single result. "
                f"Found multiple `tool_result` blocks with id: {call_id}"
            )
            hint = "when a tool is run again, replace its result"
            yield fault_at("tool-pairing", spot, f"answers {call_id} twice", error, hint)
        else:
            answered[call_id] = spot[4] == leading
    missing = [call_id for call_id in asked if not answered.get(call_id)]
    if not missing or has_stray:
        return
    call = asked[missing[0]]
    error = unanswered(call[3], missing)
    if all(call_id in answered_anywhere for call_id in missing):
        message = f"does not follow the call {missing[0]} at once with its result"
        yield fault_at("tool-order", call, message, error, _RESULTS_FIRST)
    else:
        hint = "answer every call; give one that was not run a result with is_error"
        source = step.replay.source if step.replay and step.replay.turn == call[3] else None
        if source and source.stop_reason != "tool_use":
            ending = source.stop_reason or "a broken stream"
            hint = f"{source.name} ended with {ending}: drop it, or answer its calls with is_error"
        yield fault_at(
            "tool-pairing", call, f"leaves the call {missing[0]} unanswered", error, hint
        )


def _with_lost_call(step: Step, finding: Finding, result: Spot) -> Finding:
    """If the call's turn is there without the call, nothing was cut: the reply was rebuilt."""
    replay = step.replay
    if replay is None or replay.source.reply is None or replay.turn != result[3] - 1:
        return finding
    received = replay.source.reply.blocks
    if all(block.get("id") != result[2]["tool_use_id"] for block in received):
        return finding
    evidence = (("received", describe(received)), ("sent", describe(replay.blocks)))
    return replace(finding, evidence=evidence, hint=APPEND_CONTENT)


def _why_orphaned(outline: Outline, result: Spot) -> tuple[str, str]:
    call_id = result[2]["tool_use_id"]
    if any(spot[2].get("id") == call_id for spot in outline.spots["server"]):
        return "server-tool-pair", "the server answers its own calls: send no tool_result for them"
    call = next((spot for spot in outline.spots["tool_use"] if spot[2]["id"] == call_id), None)
    if call is None:
        return "tool-pairing", _CUT_WHOLE_TURNS
    is_repeat = sum(spot[2]["tool_use_id"] == call_id for spot in outline.spots["tool_result"]) > 1
    # Once the model has spoken again without it, moving the result is no longer enough.
    is_overtaken = any(outline.role(turn) == "assistant" for turn in range(call[3] + 1, result[3]))
    if is_repeat or is_overtaken:
        return "tool-pairing", "send a result once, in the user turn right after its call"
    return "tool-order", _RESULTS_FIRST


def unanswered(turn: int, ids: list[str]) -> str:
    return (
        f"messages.{turn}: `tool_use` ids were found without `tool_result` blocks immediately "
        f"after: {', '.join(ids)}. Each `tool_use` block must have a corresponding `tool_result` "
        "block in the next message."
    )


def _ids(outline: Outline, calls: list[Spot], reissued: set[str]) -> Iterator[Finding]:
    ids = [spot[2]["id"] for spot in calls]
    joined = "_".join(ids)
    if "" in ids or (joined and not _is_id(joined)):
        for spot, call_id in zip(calls, ids, strict=True):
            if not _is_id(call_id):
                error = f"{api_path(spot)}.tool_use.id: String should match pattern '{_ID}'"
                hint = "map other providers' ids to letters, digits, _ and -"
                yield fault_at("tool-pairing", spot, "has a malformed call id", error, hint)
    every = outline.spots["tool_use"]
    if ids and len({spot[2]["id"] for spot in every}) < len(every):
        yield from _repeated_ids(every, reissued)


def _repeated_ids(calls: list[Spot], reissued: set[str]) -> Iterator[Finding]:
    turns: dict[str, int] = {}
    for spot in calls:
        call_id = spot[2]["id"]
        if turns.get(call_id) == spot[3]:
            error = f"{turn_path(spot)}: `tool_use` ids must be unique"
            hint = "append each reply once"
            yield fault_at("tool-pairing", spot, f"has the call {call_id} twice", error, hint)
        elif call_id in turns and call_id not in reissued:
            yield Finding(
                rule="tool-pairing",
                severity="warning",
                path=path_of(spot),
                message=f"uses the call id {call_id} in two turns",
                consequence="The API has been seen to accept this, but does not promise to.",
                hint="give every call an id of its own",
            )
        turns[call_id] = spot[3]


def _error_result(spot: Spot) -> Iterator[Finding]:
    parts = as_blocks(spot[2].get("content"))
    prefix = f"{api_path(spot)}.tool_result"
    if not parts:
        error = f"{prefix}: content cannot be empty if `is_error` is true"
        message = "has an error result with no content"
        yield fault_at(
            "empty-content", spot, message, error, "say what went wrong; str(e) can be ''"
        )
    elif any(part["type"] != "text" for part in parts):
        error = f"{prefix}: all content must be type `text` if `is_error` is true"
        message = "has an error result that is not all text"
        yield fault_at("invalid-request", spot, message, error, "describe the error in text")


def turn_path(spot: Spot) -> str:
    """Pairing errors count merged turns, not the messages as sent."""
    return f"messages.{spot[3]}.content.{spot[4]}"


def fault_at(rule: str, spot: Spot, message: str, error: str, hint: str) -> Finding:
    return refused(rule, path_of(spot), message, error, hint)
