"""Whether messages have the shape that the API takes."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import islice
from types import GenericAlias, NoneType
from typing import Any, Literal

import msgspec

from ..wire.blocks import THINKING, is_server_result
from ..wire.exchange import JSON
from ..wire.models import Table
from .finding import MOST_FINDINGS, Finding
from .shapes import (
    BLOCKS,
    MESSAGE,
    SERVER_RESULT,
    SYSTEM_MESSAGE,
    WRONG_SHAPE,
    Kind,
    Misfit,
    Path,
    Shape,
    as_finding,
    marker_misfits,
    misfits,
    source_misfits,
)

_ROLES = ("user", "assistant", "system")
_NESTED_MARKER = (
    "cache_control may not be specified within `tool_result.content`. "
    "Instead, place it directly on `tool_result`"
)
_VERBATIM = "store the block exactly as it was received"


class MessageSchema:
    """Checks messages, and lets through any field that the API itself was seen to send."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sent_by_api: set[tuple[str, str]] = set()

    def check(self, messages: list[Any], start: int = 0) -> tuple[list[Finding], set[int]]:
        """The findings from `start` on, and which messages are too malformed to read further."""
        if is_ordinary(messages[start:]):
            return [], set()
        findings: list[Finding] = []
        malformed: set[int] = set()
        for i in range(start, len(messages)):
            found = list(islice(self._message(messages[i], ("messages", i)), MOST_FINDINGS))
            if len(found) == MOST_FINDINGS or not all(misfit.is_extra for misfit in found):
                malformed.add(i)
            if found and len(findings) < MOST_FINDINGS:
                findings += _findings(found, messages[i])
        return findings, malformed

    def readable(self, content: object, from_api: bool = False) -> list[JSON]:
        """The well-formed blocks. Fields that come `from_api` are accepted from now on."""
        if is_ordinary([{"role": "assistant", "content": content}]) and isinstance(content, list):
            return content
        blocks = []
        for block in content if isinstance(content, list) else ():
            faults = list(self.block(block, ()))
            if all(misfit.is_extra for misfit in faults):
                blocks.append(block)
                if from_api:
                    self._sent_by_api.update((block["type"], str(f.path[-1])) for f in faults)
        return blocks

    def _message(self, message: Any, path: Path) -> Iterator[Misfit]:
        if not isinstance(message, dict):
            yield Misfit(path, WRONG_SHAPE)
            return
        role = message.get("role")
        if isinstance(role, str) and role not in _ROLES:
            yield Misfit((*path, "role"), "Input should be 'user' or 'assistant'")
        for misfit in misfits(message, SYSTEM_MESSAGE if role == "system" else MESSAGE, path):
            if not (misfit.is_extra and self._is_known("message", misfit.path[-1])):
                yield misfit
        if isinstance(message.get("content"), list):
            for j, block in enumerate(message["content"]):
                yield from self.block(block, (*path, "content", j))

    def block(self, block: Any, path: Path) -> Iterator[Misfit]:
        if not isinstance(block, dict):
            yield Misfit(path, "Input should be a valid dictionary")
            return
        kind = block.get("type")
        if not isinstance(kind, str):
            yield from misfits(block, Shape({"type": str}), path, closed=False)
            return
        path = (*path, kind)
        shape = BLOCKS.get(kind)
        if shape is None:
            # An unknown type passes untouched, but for the fields that other rules go on to read.
            shape = SERVER_RESULT if is_server_result(kind) else Shape({}, {"cache_control": dict})
        closed = kind in BLOCKS or kind in self._table.fields
        for misfit in misfits(block, shape, path, closed):
            if not (misfit.is_extra and self._is_known(kind, misfit.path[-1])):
                yield misfit
        yield from marker_misfits(block.get("cache_control"), (*path, "cache_control"))
        if kind in ("image", "document"):
            yield from source_misfits(block, path)
        elif kind in ("tool_result", "search_result") and isinstance(block.get("content"), list):
            for k, part in enumerate(block["content"]):
                yield from self.block(part, (*path, "content", k))
                if kind == "tool_result" and isinstance(part, dict) and part.get("cache_control"):
                    yield Misfit((*path[:-1], "content", k, "cache_control"), _NESTED_MARKER)

    def _is_known(self, kind: str, name: str | int) -> bool:
        return (kind, name) in self._sent_by_api or name in self._table.fields.get(kind, ())


def _findings(found: list[Misfit], message: Any) -> Iterator[Finding]:
    extras: dict[Path, list[Misfit]] = {}
    for misfit in found:
        if misfit.is_extra and "cache_control" not in misfit.path:
            extras.setdefault(misfit.path[:-1], []).append(misfit)
        else:
            yield _explain(misfit, message)
    yield from map(_extra_fields, extras.values())


def _extra_fields(extras: list[Misfit]) -> Finding:
    names = [str(misfit.path[-1]) for misfit in extras]
    hint = ""
    if len(extras[0].path) == 3 and "stop_reason" in names:
        hint = 'append {"role": "assistant", "content": response.content}, not the whole response'
    finding = as_finding(extras[0], hint=hint)
    return replace(finding, message=", ".join([finding.message, *map(repr, names[1:8])]))


def _explain(misfit: Misfit, message: Any) -> Finding:
    """Name the rule for what the client did, which says more than "bad schema"."""
    path = misfit.path
    kind = path[4] if len(path) > 5 else None
    if "cache_control" in path:
        hint = "mark a text, tool_use or tool_result block with {'type': 'ephemeral'}"
        return as_finding(misfit, "cache-control", hint)
    if kind in THINKING:
        finding = as_finding(misfit, "thinking-modified", _VERBATIM)
        return replace(finding, message=f"has a {kind} block that lost its {path[-1]} field")
    if kind == "compaction":
        return as_finding(misfit, "compaction-damaged", _VERBATIM)
    if path[-1] in ("id", "tool_use_id"):
        return as_finding(misfit, "tool-pairing", "give a result the id of the call it answers")
    lacks_content = path[2:] == ("content",) and message.get("content") is None
    if lacks_content or (
        path[4:] == ("text", "text") and not message["content"][path[3]].get("text")
    ):
        return as_finding(misfit, "empty-content", "append response.content, which is never None")
    return as_finding(misfit)


def is_ordinary(messages: list[Any]) -> bool:
    """Whether messages plainly fit the commonest shapes. This runs in C; a doubt goes to Python."""
    try:
        msgspec.convert(messages, _ordinary_messages())
    except (msgspec.ValidationError, RecursionError, UnicodeError):
        return False
    return True


@cache
def _ordinary_messages() -> Any:
    """A strict subset of the shapes, as a type that msgspec can check."""

    def struct(shape: Shape, tag: str | None, **narrowed: Any) -> Any:
        def type_of(name: str, kind: Kind) -> Any:
            return narrowed.get(name, Any if kind is object else kind)

        fields: list[Any] = [(n, type_of(n, k)) for n, k in shape.required.items() if n != "type"]
        fields += [(n, type_of(n, k) | None, None) for n, k in shape.optional.items()]
        return msgspec.defstruct("Ordinary", fields, tag=tag, forbid_unknown_fields=True, gc=False)

    def list_of(*items: Any) -> Any:
        return GenericAlias(list, reduce(operator.or_, items))

    ttl = ("ttl", Literal["5m", "1h"], "5m")
    marker = msgspec.defstruct("Marker", [("type", Literal["ephemeral"]), ttl])
    # Two kinds, because msgspec requires the "type" tag only where it has a choice.
    parts = [struct(BLOCKS[kind], kind, cache_control=NoneType) for kind in ("text", "thinking")]
    blocks = [
        struct(BLOCKS[kind], kind, cache_control=marker, content=str | list_of(*parts))
        for kind in ("text", "thinking", "redacted_thinking", "tool_use", "tool_result")
    ]
    roles = Literal["user", "assistant"]
    return list_of(struct(MESSAGE, None, role=roles, content=str | list_of(*blocks)))
