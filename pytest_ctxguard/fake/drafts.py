"""What the model says: a draft, its default, and its finished blocks."""

from dataclasses import dataclass
from typing import Any

from ..rules.step import Step
from ..wire.blocks import SERVER_CALLS, is_server_result
from ..wire.codec import encode
from ..wire.exchange import JSON
from ..wire.setup import Setup
from ..wire.tokens import Meter
from .builders import text, thinking, tool_use
from .mint import Mint
from .samples import sample

_URL = "https://example.com/"
_HIDDEN_TOKENS = 20
_SEALS = {"thinking": "signature", "redacted_thinking": "data"}
_ID_PREFIXES = {"tool_use": "toolu", "server_tool_use": "srvtoolu", "mcp_tool_use": "mcptoolu"}


@dataclass(slots=True)
class Draft:
    blocks: list[JSON]
    stop_reason: str | None = None
    """If given, the reply is sent as it is: neither limits nor stop sequences cut it."""
    may_skip_thinking: bool = False


def own_thinking(setup: Setup) -> list[JSON]:
    """The block that the model would open with, if any."""
    if not setup.thinks or setup.forces_tool:
        return []
    is_omitted = setup.model.omits_thinking and not setup.thinking.get("display")
    return [thinking("") if is_omitted else thinking()]


def callable_tools(setup: Setup) -> list[JSON]:
    """The client's tools that the request lets the model call, and whose input can be made up."""
    if setup.tool_choice == "none":
        return []
    if setup.tool_choice == "tool":
        return [
            tool for tool in setup.tools if tool.get("name") == setup.fields["tool_choice"]["name"]
        ]
    return [t for t in setup.loaded_tools if "input_schema" in t or t.get("name") == "memory"]


def call_of(tool: JSON, variant: int = 0) -> JSON:
    if "input_schema" not in tool:
        is_memory = tool["name"] == "memory"
        return tool_use(tool["name"], {"command": "view", "path": "/memories"} if is_memory else {})
    given = sample(tool["input_schema"], variant)
    return tool_use(tool["name"], given if isinstance(given, dict) else {})


def default_draft(step: Step, number: int) -> Draft:
    setup, messages = step.setup, step.request.messages
    if setup.forces_tool and (tools := callable_tools(setup)):
        return Draft([call_of(tools[0])])
    words = f"This is fake reply {number}."
    if setup.output_format:
        words = encode(sample(setup.output_format.get("schema"))).decode()
    is_prefilled = messages[-1]["role"] == "assistant" and step.outline.summary is None
    opening = [] if is_prefilled else own_thinking(setup)
    return Draft([*opening, text(words)], may_skip_thinking=True)


def server_result(call: JSON) -> JSON:
    """A plausible result for a server call."""
    name = call["name"]
    content: Any = {"type": f"{name}_result", "stdout": "ok\n", "stderr": "", "return_code": 0}
    content["content"] = []
    if call["type"] == "mcp_tool_use":
        return {
            "type": "mcp_tool_result",
            "tool_use_id": call["id"],
            "is_error": False,
            "content": [text("ok")],
        }
    if name == "web_search":
        page = {"url": _URL, "title": "Example", "encrypted_content": "b3BhcXVl", "page_age": None}
        content = [{"type": "web_search_result", **page}]
    elif name == "web_fetch":
        source = {"type": "text", "media_type": "text/plain", "data": "An example page."}
        document = {"type": "document", "source": source, "title": "Example"}
        content = {"type": "web_fetch_result", "url": _URL, "content": document}
    return {"type": f"{name}_tool_result", "tool_use_id": call["id"], "content": content}


def overdue_results(step: Step, blocks: list[JSON]) -> list[JSON]:
    """Results for the server calls that a pause left open, unless `blocks` brings them."""
    known = [spot[2] for spot in step.outline.since("server", step.outline.visible_turn)]
    answered = {b.get("tool_use_id") for b in (*known, *blocks) if is_server_result(b["type"])}
    calls = [b for b in known if b["type"] in SERVER_CALLS and b["id"] not in answered]
    return [server_result(call) for call in calls]


def fill_in(block: JSON, setup: Setup, mint: Mint, meter: Meter) -> JSON:
    """A copy of a scripted block, with the id or signature that it lacks."""
    kind = block["type"]
    if kind in _SEALS and _SEALS[kind] not in block:
        shown = block.get("thinking", "")
        if shown and setup.thinking.get("display") != "omitted":
            return {**block, "signature": mint.signature()}
        # As in real ones, the length of the signature tells the size of what it hides.
        size = meter.signature_bytes(meter.text(shown) or _HIDDEN_TOKENS)
        block = {**block, _SEALS[kind]: mint.signature(size)}
        if shown:
            block["thinking"] = ""
    elif kind in _ID_PREFIXES and "id" not in block:
        block = {"type": kind, "id": mint.id(_ID_PREFIXES[kind]), **block}
    return block


def cut_at_stop_sequence(blocks: list[JSON], stops: list[str]) -> tuple[list[JSON], str | None]:
    for at, block in enumerate(blocks):
        words = block["text"] if block["type"] == "text" else ""
        if hits := [(words.find(stop), stop) for stop in stops if stop and stop in words]:
            end, stop = min(hits)
            return blocks[:at] + _shortened_text(block, end), stop
    return blocks, None


def cut_to_fit(blocks: list[JSON], sizes: list[int], room: int) -> list[JSON]:
    """The blocks that `room` output tokens pay for; the last is unfinished."""
    for at, (block, size) in enumerate(zip(blocks, sizes, strict=True)):
        if size > room:
            if block["type"] == "text":
                return blocks[:at] + _shortened_text(block, len(block["text"]) * room // size)
            if block["type"] == "tool_use" and room:
                return [*blocks[:at], unfinished(block)]
            return blocks[: at + (block["type"] == "thinking" and room > 0)]
        room -= size
    return blocks


def cap_summary(summary: JSON, limit: int, meter: Meter) -> tuple[JSON, int]:
    """A compaction block within `max_tokens`, and its output tokens."""
    content = summary.get("content") or ""
    size = meter.text(content)
    if size > limit:
        summary = {**summary, "content": content[: max(1, len(content) * limit // size)]}
    return summary, max(1, min(size, limit))


def unfinished(call: JSON) -> JSON:
    """A call that was cut off before its last argument."""
    return {**call, "input": dict(list(call["input"].items())[:-1])}


def _shortened_text(block: JSON, end: int) -> list[JSON]:
    words = block["text"][:end]
    return [{**block, "text": words}] if words.strip() else []
