"""The memory tool's six commands, as the model sends them."""

from typing import Any

from ..fake.builders import tool_use
from ..wire.exchange import JSON

_REQUIRED = {
    "view": ("path",),
    "create": ("path", "file_text"),
    "str_replace": ("path", "old_str"),
    "insert": ("path", "insert_line", "insert_text"),
    "delete": ("path",),
    "rename": ("old_path", "new_path"),
}
_OPTIONAL = {"view": ("view_range",), "str_replace": ("new_str",)}
_TYPES = {"insert_line": int, "view_range": list}


def memory_command(command: str, **arguments: Any) -> JSON:
    """A call to the memory tool, for `ctxguard.api.reply(...)`. Paths are sent as they are."""
    tool_input = {"command": command, **arguments}
    if problem := malformed(tool_input):
        raise ValueError(problem)
    known = _REQUIRED[command] + _OPTIONAL.get(command, ())
    if unknown := sorted(arguments.keys() - known):
        raise ValueError(f"{command} takes {', '.join(known)}, not {', '.join(unknown)}")
    return tool_use("memory", tool_input)


def malformed(command: JSON) -> str | None:
    """Why `command` does not fit the tool's schema."""
    name = command.get("command")
    if not isinstance(name, str) or name not in _REQUIRED:
        return f"unknown memory command {name!r}: use one of {', '.join(_REQUIRED)}"
    given = [argument for argument in _OPTIONAL.get(name, ()) if command.get(argument) is not None]
    for argument in (*_REQUIRED[name], *given):
        kind = _TYPES.get(argument, str)
        if not isinstance(command.get(argument), kind):
            return f"{name} needs {argument}, of type {kind.__name__}"
    if "view_range" in given and list(map(type, command["view_range"])) != [int, int]:
        return "view_range must be two line numbers"
    return None


def view(path: str, *lines: int) -> JSON:
    return {"command": "view", "path": path} | ({"view_range": list(lines)} if lines else {})


def create(path: str, text: str) -> JSON:
    return {"command": "create", "path": path, "file_text": text}


def str_replace(path: str, old: str, new: str | None = None) -> JSON:
    command = {"command": "str_replace", "path": path, "old_str": old}
    return command if new is None else command | {"new_str": new}


def insert(path: str, line: int, text: str) -> JSON:
    return {"command": "insert", "path": path, "insert_line": line, "insert_text": text}


def delete(path: str) -> JSON:
    return {"command": "delete", "path": path}


def rename(old: str, new: str) -> JSON:
    return {"command": "rename", "old_path": old, "new_path": new}
