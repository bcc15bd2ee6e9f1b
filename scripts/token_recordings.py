"""Recorded requests, each with the input tokens that the real API counted for it."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_ctxguard.wire.blocks import THINKING, as_blocks, is_server_result, is_summary, seal
from pytest_ctxguard.wire.codec import encode_sorted
from pytest_ctxguard.wire.exchange import JSON
from pytest_ctxguard.wire.models import Model, load_table
from pytest_ctxguard.wire.tokens import Meter

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_PROMPT = (
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "output_format",
)
_PLAIN_BLOCKS = {"text", "tool_use", "tool_result"}
PLAIN = "text and custom tools"
UNSEEN = "remote content or citations"


class Recording(NamedTuple):
    source: str
    kind: str
    model: Model
    request: JSON
    tokens: int
    complete: bool
    """Whether the request shows all that was counted, and so can be fitted on."""

    def count(self, meter: Meter) -> int:
        request = self.request
        tools = [tool for tool in request.get("tools") or () if not tool.get("defer_loading")]
        total = meter.overhead(request) + sum(map(meter.tool, tools)) + meter.closing
        total += sum(map(meter.block, as_blocks(request.get("system"))))
        for blocks in _seen(request["messages"], self.model):
            total += meter.per_message + sum(map(meter.block, blocks))
        cites = any(b.get("citations") == {"enabled": True} for b in _nested(request["messages"]))
        return total + meter.citations * cites


def read_recordings(corpus: Path) -> list[Recording]:
    """Each distinct prompt of `exchanges.jsonl.gz` once for each model, suspect rows aside."""
    table = load_table()
    found: dict[tuple[str, bytes], Recording] = {}
    with gzip.open(corpus / "exchanges.jsonl.gz") as lines:
        for row in map(json.loads, lines):
            if row["status"] == 200 and not row["suspect"] and (tokens := _input_tokens(row)):
                request = row["request"]
                model = table.model(request["model"])
                key = (model.id, encode_sorted([request.get(field) for field in _PROMPT]))
                kind = _kind(request)
                complete = kind != UNSEEN and not (row["scrubbed"] and _holds_sealed(request))
                recording = Recording(row["source"], kind, model, request, tokens, complete)
                found.setdefault(key, recording)
    return list(found.values())


def _input_tokens(row: JSON) -> int:
    """The size of the request as sent, or 0 where the recording does not tell."""
    response = row["response"] or {}
    usage = response.get("usage", response)
    kinds = {block["type"] for block in response.get("content", ())}
    if "compaction" in kinds:
        return 0
    if any(map(is_server_result, kinds)):
        # The final usage adds up the server's rounds. A stream starts with the first alone.
        events = (line for line in (row["sse"] or "").splitlines() if line.startswith("data:"))
        usage = json.loads(next(events, "data:{}")[5:]).get("message", {}).get("usage", {})
    return sum(usage.get(name) or 0 for name in _INPUT)


def _nested(content: Any) -> Iterator[JSON]:
    for block in as_blocks(content):
        yield block
        yield from _nested(block.get("content"))


def _holds_sealed(request: JSON) -> bool:
    return any(
        seal(block) or "encrypted_content" in block for block in _nested(request["messages"])
    )


def _kind(request: JSON) -> str:
    blocks = list(_nested(request["messages"]))
    kinds = {block["type"] for block in blocks if "type" in block}
    sources = [block["source"] for block in blocks if block.get("type") in ("image", "document")]
    cites = any(
        isinstance(b.get("citations"), dict) and b["citations"].get("enabled") for b in blocks
    )
    if cites or request.get("mcp_servers") or any(s["type"] in ("url", "file") for s in sources):
        return UNSEEN
    if sources:
        return "images and documents"
    tools = request.get("tools") or ()
    if any(
        "input_schema" not in tool or tool.get("defer_loading") or tool.get("allowed_callers")
        for tool in tools
    ):
        return "built-in or deferred tools"
    return (
        PLAIN
        if kinds <= _PLAIN_BLOCKS | THINKING | {"compaction"}
        else "built-in or deferred tools"
    )


def _seen(messages: list[JSON], model: Model) -> list[list[JSON]]:
    """The blocks of each message that the model reads."""
    seen: list[list[JSON]] = []
    for message in messages:
        blocks = as_blocks(message["content"])
        if any(map(is_summary, blocks)):
            seen = []
        new_turn = message["role"] == "user" and all(b["type"] != "tool_result" for b in blocks)
        if new_turn and not model.keeps_thinking:
            seen = [[block for block in old if block["type"] not in THINKING] for old in seen]
        seen.append(blocks)
    return seen
