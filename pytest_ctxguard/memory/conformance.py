"""The documented behaviour of the six commands, case by case."""

from collections.abc import Iterator

from ..rules.finding import Finding
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Bench, Unusable, flaw, spell
from .commands import create, delete, insert, rename, str_replace, view
from .model import NO_EFFECT, WRONG_EFFECT, Departure, Trial

RULE = "memory-behaviour"

_NOTES, _PLAN = f"{ROOT}/kit-notes.md", f"{ROOT}/kit-plan.md"
_FOLDER, _ARCHIVE = f"{ROOT}/kit-work", f"{ROOT}/kit-archive"
_TASK, _DEEP = f"{_FOLDER}/task.md", f"{_FOLDER}/old/done.md"

_WRITE = create(_NOTES, "fact1\nfact2\nfact3\nfact4\n")
_WRITE_PLAN = create(_PLAN, "fact5\n")
_FILL = [create(_TASK, "fact6\n"), create(_DEEP, "fact7\n")]
# A careless prefix test or an unescaped LIKE pattern takes these to be in the folder.
_NEIGHBOURS = [create(f"{_FOLDER}2/near.md", "fact8\n"), create(f"{_FOLDER}.md", "fact9\n")]
_WILDCARD = [create(f"{ROOT}/kit-a_b/one.md", "fact1\n"), create(f"{ROOT}/kit-a-b/two.md", "fact2")]

_LIST = "list a folder's files and folders, two levels deep; an empty root is not an error"
_CASES: dict[str, list[list[JSON]]] = {
    _LIST: [
        [view(ROOT), _WRITE, *_FILL, view(ROOT), view(_FOLDER)],
        [*_FILL, *_NEIGHBOURS, view(_FOLDER)],
        [*_WILDCARD, view(f"{ROOT}/kit-a_b")],
    ],
    "show the lines of view_range, both ends included, counted from 1; -1 is the last line": [
        [_WRITE, view(_NOTES, 2, 3), view(_NOTES, 3, -1), view(_NOTES, 1, 1), view(_NOTES, 4, 4)],
        [create(_NOTES, "fact1\nfact2\nfact3"), view(_NOTES, 2, -1)],
    ],
    "store file_text as it is, in UTF-8, even if it is empty": [
        [create(_NOTES, "\n  fact1 naïve 日本語 🙂\n\n\tfact2 'a' \"b\" <c> \\n %s {d}\nfact3")],
        [create(_NOTES, ""), view(ROOT)],
        [create(_NOTES, f"fact1 {'and so on ' * 30}fact2\n")],
    ],
    "refuse to create a file that exists, or replace it whole": [
        [_WRITE, create(_NOTES, "fact5\n")],
    ],
    "replace old_str, as plain text, with new_str, as plain text; no new_str means delete": [
        [_WRITE, str_replace(_NOTES, "fact2\nfact3", "fact5\nfact6\nfact7")],
        [create(_NOTES, "fact1 (a+b) $5?\n"), str_replace(_NOTES, "(a+b) $5?", r"\1 \g<0> $&")],
        [_WRITE, str_replace(_NOTES, "fact2\n", ""), str_replace(_NOTES, "fact3\n")],
    ],
    "return an error and change nothing unless old_str appears exactly once": [
        [create(_NOTES, "fact1 tea\nfact2 tea\n"), str_replace(_NOTES, "tea", "coffee")],
        [create(_NOTES, "fact1 tea tea\n"), str_replace(_NOTES, "tea", "coffee")],
        [_WRITE, str_replace(_NOTES, "fact1", "fact5"), str_replace(_NOTES, "fact1", "fact5")],
        [_WRITE, str_replace(_NOTES, "FACT1", "fact5"), str_replace(_NOTES, "f.ct1", "fact5")],
    ],
    "put insert_text on lines of its own after line insert_line; 0 is the top": [
        [_WRITE, insert(_NOTES, 2, "fact5"), insert(_NOTES, 0, "fact6\nfact7")],
        [_WRITE, insert(_NOTES, 1, "fact5\n")],
        [create(_NOTES, "fact1"), insert(_NOTES, 1, "fact2")],
        [create(_NOTES, ""), insert(_NOTES, 0, "fact1")],
    ],
    "return an error unless insert_line is between 0 and the number of lines": [
        [create(_NOTES, "fact1"), insert(_NOTES, 2, "fact2")],
        [_WRITE, insert(_NOTES, 0, "fact5"), insert(_NOTES, 99, "fact6")],
        [_WRITE, insert(_NOTES, -1, "fact5")],
    ],
    "return an error for an edit of a folder or of a missing file": [
        [_WRITE, view(_PLAN), str_replace(_PLAN, "fact1", "fact5"), view(_PLAN)],
        [_WRITE, insert(_PLAN, 0, "fact5"), view(_PLAN)],
        [*_FILL, str_replace(_FOLDER, "fact6", "fact5"), insert(_FOLDER, 0, "fact5")],
    ],
    "delete the file, or the folder with all that is in it, and nothing else": [
        [_WRITE, _WRITE_PLAN, delete(_NOTES), view(ROOT), create(_NOTES, "fact6\n")],
        [*_FILL, *_NEIGHBOURS, delete(_FOLDER), view(ROOT)],
        [*_WILDCARD, delete(f"{ROOT}/kit-a_b")],
    ],
    "refuse to delete /memories itself": [[_WRITE, delete(ROOT)]],
    "return an error when there is nothing to delete or rename": [
        [_WRITE, delete(_NOTES), delete(_NOTES)],
        [_WRITE, rename(_NOTES, _PLAN), rename(_NOTES, f"{ROOT}/kit-new.md")],
    ],
    "move the file, or the folder with all that is in it, and nothing else": [
        [_WRITE, *_FILL, rename(_NOTES, _PLAN), view(ROOT), rename(_PLAN, f"{_FOLDER}/moved.md")],
        [*_FILL, *_NEIGHBOURS, rename(_FOLDER, _ARCHIVE), view(ROOT)],
        [*_WILDCARD, rename(f"{ROOT}/kit-a_b", _ARCHIVE)],
    ],
    "return an error when new_path exists; rename never overwrites": [
        [_WRITE, _WRITE_PLAN, rename(_NOTES, _PLAN)],
        [*_FILL, create(f"{_ARCHIVE}/task.md", "fact1\n"), rename(_FOLDER, _ARCHIVE)],
        [_WRITE, rename(_NOTES, _NOTES)],
    ],
}

# The docs leave these open. Whatever a backend makes of them, the task must stay where it was,
# or arrive at the place given.
_COLLISIONS = [
    (create(_FOLDER, "fact1\n"), _TASK),
    (create(f"{_TASK}/below.md", "fact1\n"), _TASK),
    (rename(_FOLDER, f"{_FOLDER}/inner"), f"{_FOLDER}/inner/task.md"),
]


def conformance(bench: Bench, *, sequences: int, seed: int) -> Iterator[Finding]:
    if basic := _play(bench, [_WRITE, *_FILL]):
        hint = "make create store file_text, with any missing folders, and view number it from 1"
        raise Unusable(_report(basic, hint))
    faulty = set()
    for departure, hint in _directed(bench):
        faulty.add(departure.command)
        yield _report(departure, hint)
    yield from _collisions(bench)
    if sequences:
        from .sequences import search

        if found := search(bench, without=faulty, sequences=sequences, seed=seed):
            yield _report(found, "replay these commands; look for state that one leaves behind")


def _directed(bench: Bench) -> Iterator[tuple[Departure, str]]:
    """At most one departure for each requirement, and none that an earlier one explains."""
    can_list, broken = True, set()
    for hint, scripts in _CASES.items():
        for script in scripts:
            departure = _play(bench, [step for step in script if can_list or step != view(ROOT)])
            if departure and (departure.command, departure.what) not in broken:
                can_list = can_list and hint != _LIST
                if departure.what in (NO_EFFECT, WRONG_EFFECT):
                    broken.add((departure.command, departure.what))
                yield departure, hint
                break


def _report(departure: Departure, hint: str) -> Finding:
    return flaw(RULE, f"{departure.command} {departure.what}", departure.evidence, hint)


def _play(bench: Bench, script: list[JSON]) -> Departure | None:
    with bench.scene() as scene:
        return next(filter(None, map(Trial(scene.open()).play, script)), None)


def _collisions(bench: Bench) -> Iterator[Finding]:
    for command, destination in _COLLISIONS:
        with bench.scene() as scene:
            client = scene.open()
            client.store(_TASK, "fact6")
            answer = client(command)
            if not (client.shows(_TASK, "fact6") or client.shows(destination, "fact6")):
                yield flaw(
                    RULE,
                    f"{command['command']} loses a file that was in its way",
                    [("after", spell(_FILL[0])), *answer.evidence(), ("lost", _TASK)],
                    "return an error when a path needs a file to be a folder, or the reverse",
                )
