"""The fields of messages and blocks, and the API's words for a value of the wrong shape."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..wire.exchange import JSON
from .finding import Finding

Path = tuple[str | int, ...]
Kind = type | tuple[type, ...]

_NOUNS: dict[type, str] = {
    str: "string",
    list: "list",
    dict: "dictionary",
    bool: "boolean",
    int: "integer",
    float: "number",
}


class Shape(NamedTuple):
    """The fields of an object. An optional one may be null; `object` admits anything."""

    required: Mapping[str, Kind]
    optional: Mapping[str, Kind] = {}


def _block(required: Mapping[str, Kind], *others: str, **optional: Kind) -> Shape:
    return Shape(
        {"type": str, **required},
        {"cache_control": dict, **dict.fromkeys(others, object), **optional},
    )


CONTENT = (list, str)
_CALL: dict[str, Kind] = {"id": str, "name": str, "input": dict}
SERVER_RESULT = _block({"tool_use_id": str}, "content", "caller", "is_error")
BLOCKS: dict[str, Shape] = {
    "text": _block({"text": str}, "citations"),
    "image": _block({"source": dict}, "transformations"),
    "document": _block({"source": dict}, "citations", "context", "title"),
    "search_result": _block({"content": list}, "source", "title", "citations"),
    "thinking": Shape({"type": str, "thinking": str, "signature": str}),
    "redacted_thinking": Shape({"type": str, "data": str}),
    "tool_use": _block(_CALL, "caller", "toolset_name"),
    "tool_result": _block(
        {"tool_use_id": str}, "status", "toolset_name", content=CONTENT, is_error=bool
    ),
    "server_tool_use": _block(_CALL, "caller"),
    "mcp_tool_use": _block(_CALL, "server_name"),
    "compaction": _block({}, "tool_changes", content=str, encrypted_content=str, signature=str),
}
MESSAGE = Shape({"role": str, "content": CONTENT})
SYSTEM_MESSAGE = Shape({"role": str}, {"content": CONTENT, "clear_at": str, "output_config": dict})

_SOURCE_TYPES = {"image": ("base64", "url"), "document": ("base64", "content", "text", "url")}


class Misfit(NamedTuple):
    """A value that the schema refuses. `path` is the API's: it names each block's type."""

    path: Path
    reason: str

    @property
    def is_extra(self) -> bool:
        return self.reason == EXTRA


EXTRA = "Extra inputs are not permitted"
WRONG_SHAPE = "Input does not match the expected shape."


def misfits(value: JSON, shape: Shape, path: Path, closed: bool = True) -> Iterator[Misfit]:
    """The faults among an object's own fields. Unless `closed`, unknown fields are let be."""
    for name, kind in shape.required.items():
        if name not in value:
            yield Misfit((*path, name), "Field required")
        elif not _fits(value[name], kind):
            yield wrong_type((*path, name), kind)
    for name, field in value.items():
        if name in shape.optional:
            if field is not None and not _fits(field, shape.optional[name]):
                yield wrong_type((*path, name), shape.optional[name])
        elif closed and name not in shape.required:
            yield Misfit((*path, name), EXTRA)


def _fits(value: Any, kind: Kind) -> bool:
    return isinstance(value, kind) and not (isinstance(value, bool) and kind is int)


def wrong_type(path: Path, kind: Kind) -> Misfit:
    noun = _NOUNS[kind if isinstance(kind, type) else kind[0]]
    return Misfit(path, f"Input should be a valid {noun}")


def wrong_tag(path: Path, tag: object, expected: tuple[str, ...]) -> Misfit:
    tags = ", ".join(map(repr, expected))
    reason = f"Input tag {tag!r} found using 'type' does not match any of the expected tags: {tags}"
    return Misfit(path, reason)


def source_misfits(block: JSON, path: Path) -> Iterator[Misfit]:
    source, expected = block.get("source"), _SOURCE_TYPES[block["type"]]
    if isinstance(source, dict) and source.get("type") not in (*expected, "file"):
        yield wrong_tag((*path, "source"), source.get("type"), expected)


def marker_misfits(marker: object, path: Path) -> Iterator[Misfit]:
    if not isinstance(marker, dict):
        return
    if marker.get("type") != "ephemeral":
        yield wrong_tag(path, marker.get("type"), ("ephemeral",))
    elif marker.get("ttl") not in (None, "5m", "1h"):
        yield Misfit((*path, "ephemeral", "ttl"), "Input should be '5m' or '1h'")


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def bracketed(path: Path) -> str:
    """A path as Python would index it, without the type tags that follow the API's indexes."""
    parts = []
    for at, part in enumerate(path):
        is_tag = at > 1 and isinstance(path[at - 1], int) and path[at - 2] != "messages"
        if isinstance(part, int):
            parts.append(f"[{part}]")
        elif not (is_tag and at < len(path) - 1 and path[at - 2] != "system"):
            parts.append(f".{part}")
    return "".join(parts).lstrip(".")


def as_finding(misfit: Misfit, rule: str = "", hint: str = "") -> Finding:
    name = misfit.path[-1]
    if misfit.is_extra:
        message = f"sends what the API does not take: {name!r}"
        default = "extra-field", "send the fields that the API sent; keep your own elsewhere"
    else:
        message = "does not fit the API's schema"
        default = "invalid-request", "give the value the shape that the error names"
    return Finding(
        rule=rule or default[0],
        path=bracketed(misfit.path),
        message=message,
        hint=hint or default[1],
        api_error=f"{dotted(misfit.path)}: {misfit.reason}",
        subject=name if isinstance(name, str) else "",
    )
