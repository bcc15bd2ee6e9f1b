"""Playing commands on a backend and on the documented model, and comparing the effects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename, dirname

from ..wire.exchange import JSON
from ..wire.memory_paths import PATH_ARGUMENTS, ROOT
from . import store
from .bench import Answer, Client, Evidence, spell
from .commands import view
from .store import Files

# Every line that the kit stores holds a numbered fact, which no wording can be mistaken for.
_FACT = re.compile(r"fact\d+", re.IGNORECASE)
_LINE_NUMBER = re.compile(r"\s*(\d+)\W+")

NO_EFFECT, WRONG_EFFECT = "has no effect", "has a wrong effect"


@dataclass(frozen=True, slots=True)
class Departure:
    """The first point at which a backend and the model part."""

    command: str
    what: str
    evidence: tuple[Evidence, ...]


class Trial:
    """One backend, and the files that it should hold by now."""

    def __init__(self, client: Client) -> None:
        self.files: Files = {}
        self._client = client
        self._ever: set[str] = set()
        self._played: list[JSON] = []
        self._successes: set[str] = set()

    def play(self, command: JSON) -> Departure | None:
        answer = self._client(command)
        judge = self._judge_view if command["command"] == "view" else self._judge_change
        if fault := judge(answer):
            what, details = fault
            before = [("after", spell(earlier)) for earlier in self._played]
            return Departure(command["command"], what, (*before, *answer.evidence(), *details))
        self._played.append(command)
        return None

    def _judge_view(self, answer: Answer) -> tuple[str, list[Evidence]] | None:
        path = answer.command["path"].rstrip("/")
        if path in self.files:
            lines = store.numbered(self.files, answer.command)
            if answer.raised or not _shows(answer.text, lines):
                return "does not show the right lines", [("expected", _spell_lines(lines))]
        elif path == ROOT or store.under(self.files, path):
            return self._judge_listing(answer, path)
        elif _FACT.search(answer.text):
            return "shows text for a path that does not exist", []
        return None

    def _judge_listing(self, answer: Answer, folder: str) -> tuple[str, list[Evidence]] | None:
        if answer.raised:
            return "fails on a folder", []
        for entry in store.listing(self.files, folder):
            if basename(entry.rstrip("/")) not in answer.text:
                return "leaves an entry out of a listing", [("missing", entry)]
        present = " ".join(store.under(self.files, folder))
        for path in sorted(self._ever):
            if basename(path) in answer.text and basename(path) not in present:
                return "lists a file that is not in the folder", [("listed", path)]
        return None

    def _judge_change(self, answer: Answer) -> tuple[str, list[Evidence]] | None:
        before = self.files
        outcomes = list(_outcomes(before, answer.command))
        self._ever.update(*outcomes)
        seen = {path: self._client(view(path)) for path in sorted(self._ever)}
        misfits = [_misfit(outcome, seen) for outcome in outcomes]
        if None not in misfits:
            path = misfits[0] or ""
            lines = store.numbered(outcomes[0], view(path)) if path in outcomes[0] else None
            expected = "no such file" if lines is None else _spell_lines(lines)
            if outcomes == [before]:
                what = "must change nothing, but does"
            else:
                what = WRONG_EFFECT if _misfit(before, seen) else NO_EFFECT
            return what, [*seen[path].evidence("then"), ("expected", expected)]
        self.files = outcomes[misfits.index(None)]
        if misfits.count(None) > 1:
            return None
        if self.files != before:
            self._successes.add(_wording(answer))
            return ("is carried out, but raises", []) if answer.raised else None
        if not answer.raised and _wording(answer) in self._successes and not self._moot(answer):
            return "does nothing, but answers just as it does on success", []
        return None

    def _moot(self, answer: Answer) -> bool:
        """A rename onto itself, or a command on an emptied folder, which a store may keep."""
        path = answer.command.get("path") or answer.command["old_path"]
        was_folder = any(name.startswith(f"{path}/") for name in self._ever)
        is_emptied = was_folder and not store.under(self.files, path)
        return is_emptied or path == answer.command.get("new_path")


def _outcomes(files: Files, command: JSON) -> Iterator[Files]:
    """Each state that the command may leave, the documented one first."""
    after = dict(files)
    try:
        store.apply(after, command)
    except store.Refusal:
        yield files
        if command["command"] == "create" and command["path"] in files:
            yield files | {command["path"]: command["file_text"]}
        return
    yield after
    match command:
        case {"command": "str_replace"} if "new_str" not in command:
            yield files  # The SDK's own backend refuses this.
        case {"command": "insert", "insert_text": str(text)} if text.endswith("\n"):
            # The newline may be kept as a blank line.
            yield from _outcomes(files, command | {"insert_text": f"{text} "})
        case {"command": "rename", "new_path": new}:
            # The docs say nothing of a missing parent.
            parent = dirname(new)
            if parent != ROOT and not store.under(files, parent):
                yield files


def _misfit(files: Files, seen: dict[str, Answer]) -> str | None:
    """The first path whose view is not what `files` would give."""
    for path, answer in seen.items():
        if path not in files:
            if _FACT.search(answer.text):
                return path
        elif answer.raised or not _shows(answer.text, store.numbered(files, answer.command)):
            return path
    return None


def _shows(text: str, lines: list[tuple[int, str]]) -> bool:
    """Whether `text` holds just these lines, under any heading, numbered rightly or not at all."""
    if _FACT.findall(text) != [fact for _, line in lines for fact in _FACT.findall(line)]:
        return False
    filled = [(number, line.rstrip()) for number, line in lines if line.strip()]
    if not filled:
        return True
    rows = text.split("\n")
    top = next((index for index, row in enumerate(rows) if _FACT.search(row)), 0)
    for number, line in filled:
        index = top + number - filled[0][0]
        gutter, found, rest = rows[index].partition(line) if index < len(rows) else ("", "", "")
        shown = _LINE_NUMBER.fullmatch(gutter)
        if not found or (shown and int(shown[1]) != number) or rest[:1].isalnum():
            return False
    return True


def _spell_lines(lines: list[tuple[int, str]]) -> str:
    return ", ".join(f"{number}: {line!r}" for number, line in lines) or "an empty file"


def _wording(answer: Answer) -> str:
    text = answer.text
    for argument in PATH_ARGUMENTS:
        if argument in answer.command:
            text = text.replace(answer.command[argument], argument)
    return f"{answer.command['command']} {text}"
