"""What the documented commands do to a set of files. Folders exist through the files in them."""

from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT

Files = dict[str, str]
"""Text by path. Paths are plain: no `.`, `..` or trailing slash."""


class Refusal(Exception):
    """The command cannot be carried out. The message is for the model."""


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def under(files: Files, path: str) -> list[str]:
    """The file at `path`, or the files in that folder at any depth."""
    return [name for name in files if name == path or name.startswith(f"{path}/")]


def listing(files: Files, folder: str) -> list[str]:
    """What a view of `folder` names: two levels, nothing hidden. Folders end in a slash."""
    entries = set()
    for path in under(files, folder):
        names = path.removeprefix(f"{folder}/").split("/")
        for depth, name in enumerate(names[:2], 1):
            if name.startswith(".") or name == "node_modules":
                break
            entries.add("/".join([folder, *names[:depth]]) + "/" * (depth < len(names)))
    return sorted(entries)


def numbered(files: Files, command: JSON) -> list[tuple[int, str]]:
    """The lines that a view of a file shows."""
    lines = list(enumerate(lines_of(_read(files, command["path"])), 1))
    first, last = command.get("view_range") or (1, -1)
    return lines[max(first, 1) - 1 : None if last == -1 else last]


def apply(files: Files, command: JSON) -> None:
    """Carry out any command but `view`. A refusal leaves `files` as they were."""
    path = command.get("path", "")
    match command["command"]:
        case "create":
            _check_free(files, path)
            files[path] = command["file_text"]
        case "str_replace":
            files[path] = _replaced(_read(files, path), command)
        case "insert":
            files[path] = _inserted(_read(files, path), command)
        case "delete":
            for name in _existing(files, path):
                del files[name]
        case "rename":
            old, new = command["old_path"], command["new_path"]
            moved = _existing(files, old)
            _check_free(files, new)
            if new.startswith(f"{old}/"):
                raise Refusal(f"Cannot move {old} into itself")
            for name in moved:
                files[new + name.removeprefix(old)] = files.pop(name)


def _read(files: Files, path: str) -> str:
    if path not in files:
        raise Refusal(f"The path {path} does not exist. Please provide a valid path.")
    return files[path]


def _existing(files: Files, path: str) -> list[str]:
    if path == ROOT:
        raise Refusal(f"Cannot delete or rename {ROOT} itself")
    if not (names := under(files, path)):
        raise Refusal(f"The path {path} does not exist")
    return names


def _check_free(files: Files, path: str) -> None:
    if path == ROOT or under(files, path):
        raise Refusal(f"The path {path} already exists")
    for name in files:
        if path.startswith(f"{name}/"):
            raise Refusal(f"{name} is a file, not a directory")


def _replaced(text: str, command: JSON) -> str:
    old = command["old_str"]
    if not old or old not in text:
        raise Refusal(
            f"No replacement was performed, old_str `{old}` did not appear verbatim in "
            f"{command['path']}."
        )
    if text.count(old) > 1:
        raise Refusal(
            f"No replacement was performed. Multiple occurrences of old_str `{old}`. "
            "Please ensure it is unique"
        )
    return text.replace(old, command.get("new_str") or "")


def _inserted(text: str, command: JSON) -> str:
    lines, after = lines_of(text), command["insert_line"]
    if not 0 <= after <= len(lines):
        raise Refusal(
            f"Invalid `insert_line` parameter: {after}. "
            f"It should be within the range of lines of the file: [0, {len(lines)}]"
        )
    lines.insert(after, command["insert_text"].removesuffix("\n"))
    return "\n".join(lines) + "\n"
