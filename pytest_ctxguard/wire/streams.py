"""A message as server-sent events, and back."""

import re
from collections.abc import Iterator
from typing import Any

import jiter

from .blocks import CALLS
from .codec import NotJSON, decode, encode
from .exchange import JSON

_FINAL_ONLY = ("stop_reason", "stop_sequence", "stop_details")
_LINE_END = re.compile(rb"\r\n?")


def to_events(message: JSON) -> list[JSON]:
    """The events in which the API streams `message`."""
    usage = message["usage"]
    final = {key: message[key] for key in (*_FINAL_ONLY, "container") if key in message}
    opening = {key: value for key, value in message.items() if key != "context_management"}
    opening |= dict.fromkeys(final) | {"content": []}
    opening["usage"] = {key: value for key, value in usage.items() if key != "iterations"}
    opening["usage"]["output_tokens"] = min(1, usage.get("output_tokens", 0))
    events: list[JSON] = [{"type": "message_start", "message": opening}]
    content = message["content"]
    for index, block in enumerate(content):
        unfinished = index == len(content) - 1 and message.get("stop_reason") == "max_tokens"
        start, deltas = _split_block(block, unfinished)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        if index == 0:
            events.append({"type": "ping"})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    totals = {
        key: value
        for key, value in usage.items()
        if key not in ("cache_creation", "service_tier", "inference_geo")
    }
    closing = {"type": "message_delta", "delta": final, "usage": totals}
    if "context_management" in message:
        closing["context_management"] = message["context_management"]
    return [*events, closing, {"type": "message_stop"}]


def _split_block(block: JSON, unfinished: bool) -> tuple[JSON, list[JSON]]:
    kind = block["type"]
    if kind == "text":
        citations = block.get("citations") or []
        deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
        deltas += [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        return {**block, "text": "", **({"citations": []} if citations else {})}, deltas
    if kind == "thinking":
        pieces = _pieces(block["thinking"]) or [""]
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return {**block, "thinking": "", "signature": ""}, deltas
    if kind in CALLS:
        source = encode(block["input"]).decode() if block["input"] else ""
        # A call that max_tokens cut off never gets its closing brace.
        pieces = ["", *_pieces(source[:-1] if unfinished else source)]
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return {**block, "input": {}}, deltas
    if kind == "compaction" and not block.get("signature"):
        # Clients assign these fields rather than append to them, so there is only one delta.
        fields: JSON = {key: block[key] for key in ("content", "encrypted_content") if key in block}
        return {**block, **dict.fromkeys(fields)}, [{"type": "compaction_delta", **fields}]
    return block, []


def _pieces(text: str) -> list[str]:
    """Halves: enough to expose a client that keeps only one delta, and cheap to stream."""
    middle = len(text) // 2
    return [piece for piece in (text[:middle], text[middle:]) if piece]


def to_sse(events: list[JSON]) -> Iterator[bytes]:
    """One frame for each event."""
    for event in events:
        yield b"event: %s\ndata: %s\n\n" % (str(event.get("type")).encode(), encode(event))


def parse_sse(data: bytes) -> list[JSON]:
    """The events of a stream. A frame that is cut short or holds no JSON object is left out."""
    events = []
    for frame in _LINE_END.sub(b"\n", data).split(b"\n\n"):
        lines = [line[5:] for line in frame.split(b"\n") if line.startswith(b"data:")]
        try:
            event = decode(b"\n".join(lines))
        except NotJSON:
            continue
        if isinstance(event, dict):
            events.append(event)
    return events


def accumulate(events: list[JSON]) -> JSON | None:
    """The message that a stream adds up to, leaving `events` unchanged.

    A stream that broke off has no stop reason; if an error ended it, that is under `error`.
    """
    message: JSON | None = None
    blocks: dict[Any, JSON] = {}
    pieces: dict[tuple[Any, str], list[str]] = {}
    for event in events:
        match event:
            case {"type": "message_start", "message": dict(opening)}:
                message = dict(opening)
            case {"type": "content_block_start", "index": int(at), "content_block": dict(block)}:
                blocks[at] = dict(block)
            case {"type": "content_block_delta", "index": int(at), "delta": dict(delta)}:
                if at in blocks:
                    _apply(delta, blocks[at], at, pieces)
            case {"type": "message_delta"} if message is not None:
                _finish(message, event)
            case {"type": "error"}:
                message = {**(message or {"type": "error"}), "error": event.get("error")}
    for (at, field), parts in pieces.items():
        if field == "partial_json":
            blocks[at]["input"] = _parse_input("".join(parts)) or blocks[at].get("input", {})
        else:
            blocks[at][field] = str(blocks[at].get(field) or "") + "".join(parts)
    if message is not None and blocks:
        message["content"] = list(blocks.values())
    return message


def _apply(delta: JSON, block: JSON, at: int, pieces: dict[tuple[Any, str], list[str]]) -> None:
    match delta:
        case {"type": "compaction_delta" | "signature_delta"}:
            block.update({key: value for key, value in delta.items() if key != "type"})
        case {"type": "citations_delta", "citation": citation}:
            earlier = block.get("citations")
            block["citations"] = [*(earlier if isinstance(earlier, list) else []), citation]
        case _:
            for field in ("text", "thinking", "partial_json"):
                if isinstance(delta.get(field), str):
                    pieces.setdefault((at, field), []).append(delta[field])


def _finish(message: JSON, event: JSON) -> None:
    if isinstance(event.get("delta"), dict):
        message.update(event["delta"])
    if isinstance(event.get("usage"), dict):
        earlier = message.get("usage")
        totals = {key: value for key, value in event["usage"].items() if value is not None}
        message["usage"] = {**(earlier if isinstance(earlier, dict) else {}), **totals}
    if event.get("context_management") is not None:
        message["context_management"] = event["context_management"]


def _parse_input(source: str) -> Any:
    try:
        return jiter.from_json(source.encode(), partial_mode=True)
    except ValueError:
        return None
