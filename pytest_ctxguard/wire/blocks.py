"""Content blocks: their kinds, their text, and when two of them are the same."""

from collections.abc import Iterator
from typing import Any

from .codec import encode, encode_sorted
from .exchange import JSON

THINKING = frozenset({"thinking", "redacted_thinking"})
SERVER_CALLS = frozenset({"server_tool_use", "mcp_tool_use"})
CALLS = SERVER_CALLS | {"tool_use"}
MEDIA = frozenset({"image", "document"})

# Clients add, move and drop these without changing what the model reads.
_INCIDENTAL = frozenset({"cache_control", "caller", "citations"})
_BILLING_LINE = "x-anthropic-billing-header:"
_NOT_PROSE = _INCIDENTAL | {
    *("type", "id", "tool_use_id", "media_type"),
    *("signature", "encrypted_content", "encrypted_index"),
}


def as_blocks(content: Any) -> list[JSON]:
    """Message, system or result content as a list of blocks, whichever way it was written."""
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else []


def is_server_result(kind: str) -> bool:
    """Whether a block type answers a server call, on the assistant's side."""
    return kind.endswith("_tool_result")


def is_summary(block: JSON) -> bool:
    """Whether this is a compaction block that takes effect; one without content is ignored."""
    return block["type"] == "compaction" and bool(block.get("content"))


def seal(block: JSON) -> str:
    """The opaque value that vouches for a thinking block."""
    return str(block.get("signature") or block.get("data") or "")


def text_of(block: JSON) -> str:
    """The words that the model reads in a block, without ids, signatures or encoded media."""
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] in CALLS:
        return "\n".join(_strings(block.get("input"), skip=frozenset()))
    return "\n".join(_strings(block, skip=_NOT_PROSE))


def _strings(value: Any, skip: frozenset[str]) -> Iterator[str]:
    if isinstance(value, dict):
        if skip and value.get("type") in ("base64", "redacted_thinking"):
            return
        for key, child in value.items():
            if key not in skip:
                yield from _strings(child, skip)
    elif isinstance(value, list):
        for child in value:
            yield from _strings(child, skip)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def identity(block: JSON) -> int:
    """A hash, valid in this process, that harmless rewrites of a block leave unchanged."""
    kind = block["type"]
    if kind == "text":
        return hash(block["text"])
    if kind == "thinking":
        return hash((block.get("thinking"), block.get("signature")))
    if kind == "compaction":
        return hash((kind, block.get("content")))
    if kind == "tool_result":
        parts = map(identity, as_blocks(block.get("content")))
        return hash((block["tool_use_id"], bool(block.get("is_error")), *parts))
    return value_identity(essence(block))


def system_identity(block: JSON) -> int:
    """The API passes over the billing line that Claude Code changes in every system prompt."""
    return 0 if str(block.get("text")).startswith(_BILLING_LINE) else identity(block)


def essence(block: JSON) -> JSON:
    """A block or tool definition without the fields that clients rewrite freely."""
    return {key: value for key, value in block.items() if key not in _INCIDENTAL}


def value_identity(value: Any) -> int:
    """A hash of JSON in which key order is ignored and null equals absent."""
    data = encode_sorted(value)
    return hash(encode_sorted(_without_nulls(value)) if b":null" in data else data)


def cache_identity(block: JSON, loose: int) -> int:
    """As `identity` (given as `loose`), but for the cache, where a call's key order matters."""
    return hash((loose, encode(block.get("input")))) if block["type"] in CALLS else loose


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_nulls(child) for child in value]
    return value
