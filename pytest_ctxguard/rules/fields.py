"""Whether the fields of a request, its messages aside, have the shape that the API takes."""

import re
from collections.abc import Iterator
from typing import Any

from ..wire.exchange import JSON
from ..wire.setup import Setup
from .finding import Finding
from .schema import MessageSchema
from .shapes import (
    CONTENT,
    EXTRA,
    WRONG_SHAPE,
    Misfit,
    Path,
    Shape,
    as_finding,
    marker_misfits,
    misfits,
    wrong_tag,
    wrong_type,
)

_NUMBER = (float, int)
_REQUEST = Shape(
    {},
    {
        **{"model": str, "max_tokens": int, "stream": bool, "system": CONTENT, "tools": list},
        **{"temperature": _NUMBER, "top_p": _NUMBER, "top_k": int, "stop_sequences": list},
        **dict.fromkeys(("thinking", "tool_choice", "output_config", "cache_control"), dict),
        **dict.fromkeys(("context_management", "compaction", "diagnostics"), dict),
        "container": (str, dict),
    },
)
_OBJECTS = {
    "thinking": Shape({"type": str}, {"budget_tokens": int, "display": str, "block_binding": dict}),
    "tool_choice": Shape({"type": str}, {"name": str}),
    "output_config": Shape({}, {"effort": str, "format": dict, "task_budget": dict}),
    "context_management": Shape({}, {"edits": list}),
    "compaction": Shape({"type": str}, {"instructions": str}),
    "diagnostics": Shape({}, {"previous_message_id": str}),
}
_TAGS = {
    "thinking": ("adaptive", "between_tools", "disabled", "enabled"),
    "tool_choice": ("auto", "any", "tool", "none"),
    "compaction": ("summarize",),
}
_DISPLAYS = ("summarized", "omitted", "updates", "titles")
_NEEDED_BY_TAG = {("thinking", "enabled"): "budget_tokens", ("tool_choice", "tool"): "name"}
_EDITS = {
    "clear_thinking": Shape({"type": str}, {"keep": (dict, str)}),
    "clear_tool_uses": Shape(
        {"type": str},
        {
            **dict.fromkeys(("trigger", "keep", "clear_at_least"), dict),
            **{"exclude_tools": list, "clear_tool_inputs": (bool, list)},
        },
    ),
    "compact": Shape(
        {"type": str}, {"trigger": dict, "pause_after_compaction": bool, "instructions": str}
    ),
}
# (strategy, parameter): the units that it takes, and its least value
_AMOUNTS = {
    ("clear_thinking", "keep"): (("thinking_turns", "all"), 1),
    ("clear_tool_uses", "trigger"): (("input_tokens", "tool_uses"), 1),
    ("clear_tool_uses", "keep"): (("tool_uses",), 0),
    ("clear_tool_uses", "clear_at_least"): (("input_tokens",), 0),
    ("compact", "trigger"): (("input_tokens",), 0),
}
_TOOL_NAME = "^[a-zA-Z0-9_-]{1,128}$"
_TOOL = Shape({}, {"type": str, "name": str, "cache_control": dict})


def check_fields(setup: Setup, schema: MessageSchema) -> tuple[list[Finding], set[str]]:
    """The findings, and which fields are too malformed to read further."""
    findings, malformed = [], set()
    for misfit in _misfits(setup, schema):
        rule = ""
        if "cache_control" in misfit.path:
            rule = "cache-control"
        elif misfit.path[0] == "compaction" or "compact" in str(misfit.path[3:4]):
            rule = "compaction-config"
        findings.append(as_finding(misfit, rule))
        if not misfit.is_extra:
            malformed.add(str(misfit.path[0]))
    return findings, malformed


def _misfits(setup: Setup, schema: MessageSchema) -> Iterator[Misfit]:
    fields, table = setup.fields, setup.table
    for misfit in misfits(fields, _REQUEST, (), setup.knows_its_betas):
        if not (misfit.is_extra and misfit.path[0] in table.fields["request"]):
            yield misfit
    for name, shape in _OBJECTS.items():
        if isinstance(fields.get(name), dict):
            yield from _object(name, fields[name], shape)
    yield from marker_misfits(fields.get("cache_control"), ("cache_control",))
    yield from _strings(fields.get("stop_sequences"), ("stop_sequences",))
    for i, block in enumerate(_items(fields.get("system"))):
        for misfit in schema.block(block, ("system", i)):
            yield misfit._replace(path=misfit.path[:2] + (misfit.path[3:] or misfit.path[2:]))
    for i, tool in enumerate(_items(fields.get("tools"))):
        yield from _tool(tool, ("tools", i))
    if isinstance(fields.get("context_management"), dict):
        for i, edit in enumerate(_items(fields["context_management"].get("edits"))):
            yield from _edit(edit, ("context_management", "edits", i), setup)
    if isinstance(fields.get("container"), dict) and "skills" not in fields["container"]:
        yield wrong_type(("container",), str)


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _strings(value: object, path: Path) -> Iterator[Misfit]:
    for i, item in enumerate(_items(value)):
        if not isinstance(item, str):
            yield wrong_type((*path, i), str)


def _object(name: str, value: JSON, shape: Shape) -> Iterator[Misfit]:
    yield from misfits(value, shape, (name,), closed=False)
    tag = value.get("type")
    if name == "thinking" and value.get("display") not in (None, *_DISPLAYS):
        yield Misfit((name, str(tag), "display"), f"Input should be one of {', '.join(_DISPLAYS)}")
    if isinstance(tag, str) and name in _TAGS:
        needed = _NEEDED_BY_TAG.get((name, tag))
        if tag not in _TAGS[name]:
            yield wrong_tag((name,), tag, _TAGS[name])
        elif needed and value.get(needed) is None:
            yield Misfit((name, tag, needed), "Field required")


def _tool(tool: Any, path: Path) -> Iterator[Misfit]:
    if not isinstance(tool, dict):
        yield wrong_type(path, dict)
        return
    yield from marker_misfits(tool.get("cache_control"), (*path, "cache_control"))
    yield from misfits(tool, _TOOL, path, closed=False)
    if tool.get("type") not in (None, "custom"):
        return
    path = (*path, "custom")
    yield from misfits(tool, Shape({"name": str, "input_schema": object}), path, closed=False)
    if isinstance(tool.get("name"), str) and not re.fullmatch(_TOOL_NAME, tool["name"]):
        yield Misfit((*path, "name"), f"String should match pattern '{_TOOL_NAME}'")
    schema, path = tool.get("input_schema"), (*path, "input_schema")
    if not isinstance(schema, dict):
        if "input_schema" in tool:
            yield Misfit(path, WRONG_SHAPE)
    elif "type" not in schema:
        yield Misfit((*path, "type"), "Field required")
    elif schema["type"] != "object":
        yield Misfit((*path, "type"), "Input should be 'object'")
    elif schema.keys() & {"oneOf", "allOf", "anyOf"}:
        yield Misfit(path, "input_schema does not support oneOf, allOf, or anyOf at the top level")


def _edit(edit: Any, path: Path, setup: Setup) -> Iterator[Misfit]:
    if not isinstance(edit, dict):
        yield wrong_type(path, dict)
        return
    strategies, tag = setup.table.strategies, edit.get("type")
    if not isinstance(tag, str) or tag not in strategies:
        yield wrong_tag(path, tag, tuple(strategies))
        return
    strategy, path = strategies[tag], (*path, tag)
    yield from misfits(edit, _EDITS[strategy], path)
    for name, value in edit.items():
        yield from _strings(value, (*path, name))
        if (strategy, name) in _AMOUNTS and isinstance(value, dict | str) and value != "all":
            yield from _amount(value, (*path, name), *_AMOUNTS[strategy, name])


def _amount(value: JSON | str, path: Path, units: tuple[str, ...], least: int) -> Iterator[Misfit]:
    if isinstance(value, str):
        yield wrong_type(path, dict)
    elif value.get("type") not in units:
        yield wrong_tag(path, value.get("type"), units)
    elif value["type"] != "all":
        yield from misfits(value, Shape({"type": str, "value": int}), path)
        if isinstance(value.get("value"), int) and value["value"] < least:
            yield Misfit((*path, "value"), f"Input should be greater than or equal to {least}")


def missing_beta(path: Path, setup: Setup, feature: str, rule: str = "invalid-request") -> Finding:
    """Without its beta, a field is unknown to the API."""
    beta = min(setup.table.betas[feature])
    return as_finding(Misfit(path, EXTRA), rule, f"send the beta {beta}")
