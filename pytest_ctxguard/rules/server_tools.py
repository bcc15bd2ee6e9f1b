"""A server tool's call and its result stand together, on the assistant's side."""

import re
from collections.abc import Iterator

from ..wire.blocks import SERVER_CALLS
from ..wire.outline import Outline, Spot
from .finding import Finding
from .step import Step
from .tools import fault_at, turn_path, unanswered

# Recordings are scrubbed, not always on both sides of a pair.
_PLACEHOLDER = re.compile("redacted|scrubbed|masked", re.IGNORECASE)


def retyped_call(step: Step) -> Finding | None:
    """A server call sent as a client's. Its other pairing faults all follow from that."""
    outline = step.outline
    for spot in outline.since("tool_use", max(outline.fresh_turn - 1, outline.visible_turn)):
        # It was recorded with more after the call. Either may be the cause, so both are required.
        if spot[2]["id"].startswith("srvtoolu_"):
            if any(
                b["type"] != "tool_use" for b in outline.messages[spot[0]]["content"][spot[1] :]
            ):
                error = unanswered(spot[3], [spot[2]["id"]])
                message = "sends a server tool's call as a client's tool_use"
                hint = "keep the block's type as it came"
                return fault_at("server-tool-pair", spot, message, error, hint)
    return None


def check_server_tools(step: Step) -> Iterator[Finding]:
    outline, rule = step.outline, "server-tool-pair"
    hint = "send a server call and its result back together, in the order received"
    waiting: dict[str, Spot] = {}
    turns: dict[str, int] = {}
    for spot in outline.since("server", outline.visible_turn):
        block, kind = spot[2], spot[2]["type"]
        if outline.role(spot[3]) != "assistant":
            error = f"{turn_path(spot)}: `{kind}` blocks can only be in `assistant` messages"
            yield fault_at(rule, spot, f"has a {kind} outside an assistant turn", error, hint)
            return
        if kind in SERVER_CALLS:
            if turns.get(block["id"]) == spot[3]:
                error = f"{turn_path(spot)}: `{kind}` ids must be unique per assistant turn"
                yield fault_at(
                    rule, spot, "has a server call twice", error, "append each reply once"
                )
            waiting[block["id"]], turns[block["id"]] = spot, spot[3]
        elif waiting and _PLACEHOLDER.search(block["tool_use_id"]):
            del waiting[block["tool_use_id"] if block["tool_use_id"] in waiting else min(waiting)]
        elif waiting.pop(block["tool_use_id"], None) is None and not _follows_summary(
            outline, spot
        ):
            call = "mcp_tool_use" if kind == "mcp_tool_result" else "server_tool_use"
            error = (
                f"{turn_path(spot)}: unexpected `tool_use_id` found in `{kind}` blocks: "
                f"{block['tool_use_id']}. Each `{kind}` block must have a corresponding `{call}` "
                "block before it."
            )
            yield fault_at(rule, spot, f"has a {kind} without its call", error, hint)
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
        yield fault_at(rule, spot, f"has a server call, {call_id}, without its result", error, fix)


def _follows_summary(outline: Outline, spot: Spot) -> bool:
    """A compaction in mid-turn can stand between a call and its result."""
    return outline.summary is not None and outline.summary[3] == spot[3]


def _is_in_flight(outline: Outline, turn: int) -> bool:
    """A turn goes on for as long as the client sends only tool results."""
    answered = {spot[3] for spot in outline.since("tool_result", turn)}
    later = range(turn + 1, len(outline.turns))
    return all(t in answered or outline.role(t) != "user" for t in later)
