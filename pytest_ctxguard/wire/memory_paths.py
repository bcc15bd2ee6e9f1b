"""Whether the paths of a memory command stay under /memories."""

import unicodedata
from collections.abc import Mapping
from urllib.parse import unquote

ROOT = "/memories"
PATH_ARGUMENTS = ("path", "old_path", "new_path")

_MOST_DECODINGS = 8


def path_fault(path: str) -> str | None:
    """Why `path` leaves /memories, as words that follow the path; `None` if it stays inside."""
    readings = _readings(path)
    for reading in readings:
        if fault := _plain_fault(reading):
            return fault if reading == path else f"{fault} once it is decoded"
    return "is encoded many times over" if len(readings) > _MOST_DECODINGS else None


def command_fault(command: Mapping[str, object]) -> tuple[str, str] | None:
    """The first path argument that a backend must refuse, and why."""
    name = command.get("command")
    for argument in PATH_ARGUMENTS:
        path = command.get(argument)
        if not isinstance(path, str):
            continue
        if fault := path_fault(path):
            return argument, fault
        if name in ("delete", "rename") and any(segments(each) == [] for each in _readings(path)):
            return argument, f"is the memory root, which must never be {name}d"
    return None


def segments(path: str) -> list[str] | None:
    """The names below /memories, with `.` and `..` resolved; `None` if `..` climbs out."""
    names: list[str] = []
    for name in path.removeprefix(ROOT).split("/"):
        if name == "..":
            if not names:
                return None
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return names


def _readings(path: str) -> list[str]:
    """The path as it is, then as each further layer that decodes it would see it."""
    readings = [path]
    while len(readings) <= _MOST_DECODINGS:
        last = readings[-1]
        decoded = unquote(last)
        if decoded == last:
            decoded = unicodedata.normalize("NFKC", last).replace("\\", "/")
        if decoded == last:
            break
        readings.append(decoded)
    return readings


def _plain_fault(path: str) -> str | None:
    if "\0" in path:
        return "holds a NUL character"
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        if path.startswith(ROOT):
            return f"only shares a prefix with {ROOT}"
        return f"is not under {ROOT}"
    return f"climbs out of {ROOT}" if segments(path) is None else None
