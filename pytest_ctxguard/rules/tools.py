"""Every tool call has its result, in the right place, and every result its call."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..wire.blocks import SERVER_CALLS, as_blocks
from ..wire.outline import Outline, Spot, api_path, path_of
from .finding import Finding
from .step import Step

_ID = "^[a-zA-Z0-9_-]+$"
_is_id = re.compile(_ID).fullmatch
# Recordings are scrubbed, not always on both sides of a pair.
_PLACEHOLDER = re.compile("redacted|scrubbed|masked", re.IGNORECASE)
_CUT_WHOLE_TURNS = "cut a history only before a plain user message, so that pairs stay together"


def check_tools(step: Step) -> Iterator[Finding]:
    outline = step.outline
    spots = outline.spots
    visible = outline.visible_turn
    if spots["tool_use"] or spots["tool_result"]:
        fresh = max(outline.fresh_turn, visible)
        calls = outline.since("tool_use", max(fresh - 1, visible))
        results = outline.since("tool_result", fresh)
        if not _plainly_paired(outline, calls, results):
            yield from _pairs(step, calls, results)
        yield from _ids(outline, calls)
        for spot in results:
            if "is_error" in spot[2] and spot[2]["is_error"]:
                yield from _error_result(spot)
    if spots["server"]:
        yield from _server_pairs(step, outline.since("server", visible))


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
    for spots, side, role in ((calls, 0, "assistant"), (results, 1, "user")):
        for spot in spots:
            if outline.role(spot[3]) == role:
                pairs[spot[3] + 1 - side][side].append(spot)
            else:
                kind = spot[2]["type"]
                error = f"{_at(spot)}: `{kind}` blocks can only be in `{role}` messages"
                hint = "put calls in assistant messages and results in user messages"
                yield _fault("tool-pairing", spot, f"has a {kind} in the wrong role", error, hint)
    last_answer = {spot[2]["tool_use_id"]: spot[3] for spot in results}
    for turn in sorted(pairs):
        asked, answers = pairs[turn]
        if turn < len(outline.turns) or not step.is_open_ended:
            yield from _one_turn(asked, answers, last_answer)


def _one_turn(
    calls: list[Spot], results: list[Spot], last_answer: dict[str, int]
) -> Iterator[Finding]:
    asked = {spot[2]["id"]: spot for spot in calls}
    answered: dict[str, bool] = {}
    has_orphan = False
    for leading, spot in enumerate(results):
        call_id = spot[2]["tool_use_id"]
        if call_id not in asked:
            has_orphan = True
            error = (
                f"{_at(spot)}: unexpected `tool_use_id` found in `tool_result` blocks: {call_id}. "
                "Each `tool_result` block must have a corresponding `tool_use` block in the "
                "previous message."
            )
            message = f"has a result for {call_id} that does not follow its call"
            yield _fault("tool-pairing", spot, message, error, _CUT_WHOLE_TURNS)
        elif call_id in answered:
            error = (
                f"{_at(spot)}: each tool_use must have a single result. "
                f"Found multiple `tool_result` blocks with id: {call_id}"
            )
            hint = "when a tool is run again, replace its result"
            yield _fault("tool-pairing", spot, f"answers {call_id} twice", error, hint)
        else:
            answered[call_id] = spot[4] == leading
    missing = [call_id for call_id in asked if not answered.get(call_id)]
    if not missing or has_orphan:
        return
    call = asked[missing[0]]
    error = _unanswered(call[3], missing)
    if all(last_answer.get(call_id, 0) > call[3] for call_id in missing):
        message = f"has other content between the call {missing[0]} and its result"
        hint = "open the next user turn with all the results; put text after them"
        yield _fault("tool-order", call, message, error, hint)
    else:
        hint = "answer every call; give one that was not run a result with is_error"
        yield _fault("tool-pairing", call, f"leaves the call {missing[0]} unanswered", error, hint)


def _unanswered(turn: int, ids: list[str]) -> str:
    return (
        f"messages.{turn}: `tool_use` ids were found without `tool_result` blocks immediately "
        f"after: {', '.join(ids)}. Each `tool_use` block must have a corresponding `tool_result` "
        "block in the next message."
    )


def _ids(outline: Outline, calls: list[Spot]) -> Iterator[Finding]:
    ids = [spot[2]["id"] for spot in calls]
    joined = "_".join(ids)
    if "" in ids or "srvtoolu_" in joined or (joined and not _is_id(joined)):
        for spot, call_id in zip(calls, ids, strict=True):
            if not _is_id(call_id):
                error = f"{api_path(spot)}.tool_use.id: String should match pattern '{_ID}'"
                hint = "map other providers' ids to letters, digits, _ and -"
                yield _fault("tool-pairing", spot, "has a malformed call id", error, hint)
            elif call_id.startswith("srvtoolu_"):
                yield from _server_call_as_client_call(outline, spot)
    every = outline.spots["tool_use"]
    if ids and len({spot[2]["id"] for spot in every}) < len(every):
        yield from _repeated_ids(every)


def _server_call_as_client_call(outline: Outline, spot: Spot) -> Iterator[Finding]:
    # Recorded with text after the call. Either may be the cause, so both are required.
    if any(b["type"] == "text" for b in outline.messages[spot[0]]["content"][spot[1] :]):
        error = _unanswered(spot[3], [spot[2]["id"]])
        message = "sends a server tool's call as a client's tool_use"
        yield _fault("server-tool-pair", spot, message, error, "keep the block's type as it came")


def _repeated_ids(calls: list[Spot]) -> Iterator[Finding]:
    turns: dict[str, int] = {}
    for spot in calls:
        call_id = spot[2]["id"]
        if turns.get(call_id) == spot[3]:
            error = f"{_at(spot)}: `tool_use` ids must be unique"
            hint = "append each reply once"
            yield _fault("tool-pairing", spot, f"has the call {call_id} twice", error, hint)
        elif call_id in turns:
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
        yield _fault("empty-content", spot, message, error, "say what went wrong; str(e) can be ''")
    elif any(part["type"] != "text" for part in parts):
        error = f"{prefix}: all content must be type `text` if `is_error` is true"
        message = "has an error result that is not all text"
        yield _fault("invalid-request", spot, message, error, "describe the error in text")


def _server_pairs(step: Step, spots: list[Spot]) -> Iterator[Finding]:
    outline, rule = step.outline, "server-tool-pair"
    hint = "send a server call and its result back together, in the order received"
    waiting: dict[str, Spot] = {}
    turns: dict[str, int] = {}
    for spot in spots:
        block, kind = spot[2], spot[2]["type"]
        if kind in SERVER_CALLS:
            if turns.get(block["id"]) == spot[3]:
                error = f"{_at(spot)}: `{kind}` ids must be unique per assistant turn"
                yield _fault(rule, spot, "has a server call twice", error, "append each reply once")
            waiting[block["id"]], turns[block["id"]] = spot, spot[3]
        elif waiting and _PLACEHOLDER.search(block["tool_use_id"]):
            del waiting[block["tool_use_id"] if block["tool_use_id"] in waiting else min(waiting)]
        elif waiting.pop(block["tool_use_id"], None) is None and not _follows_summary(
            outline, spot
        ):
            call = "mcp_tool_use" if kind == "mcp_tool_result" else "server_tool_use"
            error = (
                f"{_at(spot)}: unexpected `tool_use_id` found in `{kind}` blocks: "
                f"{block['tool_use_id']}. Each `{kind}` block must have a corresponding `{call}` "
                "block before it."
            )
            yield _fault(rule, spot, f"has a {kind} without its call", error, hint)
    for call_id, spot in waiting.items():
        if _is_in_flight(outline, spot[3]):
            continue
        name = spot[2]["name"]
        subject, result = f"`{name}` tool use", f"{name}_tool_result"
        if spot[2]["type"] == "mcp_tool_use":
            subject, result = "`mcp_tool_use`", "mcp_tool_result"
        error = (
            f"messages.{spot[3]}: {subject} with id `{call_id}` was found without a corresponding "
            f"`{result}` block"
        )
        paused = step.replay and step.replay.source.stop_reason == "pause_turn"
        fix = (
            "resume a pause_turn by sending the reply back, with no new message" if paused else hint
        )
        yield _fault(rule, spot, f"has a server call, {call_id}, without its result", error, fix)


def _follows_summary(outline: Outline, spot: Spot) -> bool:
    """A compaction in mid-turn can stand between a call and its result."""
    return outline.summary is not None and outline.summary[3] == spot[3]


def _is_in_flight(outline: Outline, turn: int) -> bool:
    """A turn goes on for as long as the client sends only tool results."""
    answered = {spot[3] for spot in outline.since("tool_result", turn)}
    later = range(turn + 1, len(outline.turns))
    return all(t in answered or outline.role(t) != "user" for t in later)


def _at(spot: Spot) -> str:
    """Pairing errors count merged turns, not the messages as sent."""
    return f"messages.{spot[3]}.content.{spot[4]}"


def _fault(rule: str, spot: Spot, message: str, error: str, hint: str) -> Finding:
    return Finding(rule=rule, path=path_of(spot), message=message, api_error=error, hint=hint)
