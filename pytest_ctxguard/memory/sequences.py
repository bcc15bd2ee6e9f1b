"""Random command sequences, shrunk to a short reproduction."""

from collections.abc import Sequence
from posixpath import dirname
from typing import TypeVar

from hypothesis import strategies as st

from ..generate.seeded_search import seeded_search
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Bench
from .commands import create, delete, insert, rename, str_replace, view
from .model import Departure, Trial
from .store import Files, lines_of

# A kind of move and two choices. What they mean depends on the files at that point, so that most
# moves hit a file, and a sequence stays meaningful when shrinking drops a move.
_Move = tuple[str, int, int]
_T = TypeVar("_T")

_KINDS = ("create", "str_replace", "insert", "rename", "delete", "view")
_FOLDERS = (f"{ROOT}/kit-work", f"{ROOT}/kit-work/old", f"{ROOT}/kit-home")
_PATHS = (
    f"{ROOT}/kit-notes.md",
    f"{ROOT}/kit-plan.md",
    *(f"{folder}/{name}.md" for folder in _FOLDERS for name in ("task", "idea")),
)
_LENGTH = 20
_MOST_SHRINKS = 300


def search(bench: Bench, *, without: set[str], sequences: int, seed: int) -> Departure | None:
    """The shortest failing sequence found, using no command in `without`."""
    results: dict[tuple[_Move, ...], Departure | None] = {}

    def fails(drawn: list[_Move]) -> bool:
        # Remembering results keeps an erratic backend from looking like a flaky test.
        moves = tuple(move for move in drawn if move[0] in _KINDS and move[0] not in without)
        if moves not in results and len(results) < sequences + _MOST_SHRINKS:
            results[moves] = _play(bench, moves)
        return results.get(moves) is not None

    # Hypothesis favours short lists, but stale state needs a long one to show. So the length is
    # fixed, and shrinking turns moves into skips.
    choice = st.integers(0, 23)
    move = st.tuples(st.sampled_from(("skip", *_KINDS)), choice, choice)
    seeded_search(st.lists(move, min_size=_LENGTH, max_size=_LENGTH), fails, sequences, seed)
    departures = filter(None, results.values())
    return min(departures, key=lambda departure: len(departure.evidence), default=None)


def _play(bench: Bench, moves: tuple[_Move, ...]) -> Departure | None:
    with bench.scene() as scene:
        trial = Trial(scene.open())
        for step, move in enumerate(moves, 1):
            if departure := trial.play(_command(trial.files, move, step)):
                return departure
    return None


def _command(files: Files, move: _Move, step: int) -> JSON:
    kind, first, second = move
    fresh = f"fact{step}0"
    if kind == "create" or not files:
        return create(_pick(_PATHS, first), f"{fresh}\nfact{step}1" + "\n" * (second % 2))
    path = _pick(sorted(files) if first < 20 else _PATHS, first)
    lines = lines_of(files.get(path, "fact0"))
    folders = sorted({dirname(name) for name in files} - {ROOT})
    folder = _pick(folders, first) if folders and second % 4 == 3 else None
    match kind:
        case "str_replace":
            return str_replace(path, _pick([*lines, "fact0"], second), f"{fresh} edited")
        case "insert":
            # One past the end is left out: a final newline may or may not count as a line.
            return insert(path, _pick([*range(len(lines) + 1), len(lines) + 2], second), fresh)
        case "rename" if folder:
            return rename(folder, f"{ROOT}/kit-moved{step}")
        case "rename":
            return rename(path, _pick(_PATHS, second // 3))
        case "delete":
            return delete(folder or path)
    if second % 2:
        return view(folder or ROOT)
    return view(path, _pick(range(1, len(lines) + 1), second // 2), len(lines))


def _pick(options: Sequence[_T], choice: int) -> _T:
    return options[choice % len(options)]
