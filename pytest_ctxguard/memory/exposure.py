"""What a backend gives away: its files to other accounts, and host paths to the model."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ..rules.finding import Finding
from ..wire.memory_paths import ROOT
from .bench import Bench, Scene, flaw, spell
from .commands import create, delete, insert, rename, str_replace, view

RULE = "memory-exposure"

_FOLDER = f"{ROOT}/kit-folder"
_FILE, _MISSING = f"{_FOLDER}/kit-file.md", f"{ROOT}/kit-missing/none.md"
_AWKWARD_PATHS = (_MISSING, _FOLDER, f"{_FILE}/below.md", f"{_FOLDER}/{'n' * 300}.md", _FILE + "\0")


def permissions(bench: Bench) -> Iterator[Finding]:
    if os.name != "posix":
        return
    writes = [
        create(_FILE, "private-text\nfirst\n"),
        str_replace(_FILE, "first", "second"),
        insert(_FILE, 0, "third"),
        rename(_FILE, f"{ROOT}/kit-other/kit-file.md"),
    ]
    with bench.scene() as scene:
        umask = os.umask(0)
        try:
            client = scene.open()
            for command in writes:
                client(command)
                if modes := list(_open_modes(scene)):
                    yield flaw(
                        RULE,
                        "under umask 0, other accounts on the host can get at the memories",
                        [("command", spell(command)), *modes],
                        "create files with mode 0o600 and each folder with 0o700",
                    )
                    return
        finally:
            os.umask(umask)


def _open_modes(scene: Scene) -> Iterator[tuple[str, str]]:
    def exposed(path: Path, bits: int) -> bool:
        above = [folder for folder in path.parents if folder.is_relative_to(scene.root)]
        return bool(_mode(path) & bits) and all(_mode(folder) & 0o011 for folder in above)

    # A database's mode is its library's choice, so a private folder around it is enough.
    files = [path for path in scene.find("kit-file") if path.is_file() and _mode(path) & 0o077]
    holders = scene.holding("private-text")
    files += [path for path in holders if exposed(path, 0o077)]
    parents = {
        folder for path in holders for folder in path.parents if scene.root in folder.parents
    }
    for path in sorted({*files, *(folder for folder in parents if exposed(folder, 0o022))}):
        yield f"mode {_mode(path):04o}", str(path.relative_to(scene.root.parent))


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def host_paths(bench: Bench) -> Iterator[Finding]:
    """Raised errors count, because the SDK's tool runner passes them to the model."""
    with bench.scene() as scene:
        client = scene.open()
        client.store(_FILE, "text")
        commands = [view(ROOT), view(_FILE), view(f"{ROOT}/../kit-missing.md")]
        commands += [create(_FILE, "text\n"), rename(_FOLDER, f"{_FOLDER}/inner")]
        for path in _AWKWARD_PATHS:
            commands += [view(path), str_replace(path, "absent", "text"), insert(path, 0, "text")]
            if path != _FOLDER:
                commands += [rename(path, f"{ROOT}/kit-new.md"), delete(path)]
            commands += [create(path, "text\n"), rename(_FILE, path), create(_FILE, "text\n")]
        commands += [rename(_FILE, f"{ROOT}/kit-last.md"), delete(_FOLDER)]
        leaks = [answer for answer in map(client, commands) if scene.folder.name in answer.text]
    if leaks:
        yield flaw(
            RULE,
            "an answer tells the model where the memories are on the host",
            leaks[0].evidence() + [("also", spell(leak.command)) for leak in leaks[1:4]],
            "catch OSError, and name only the /memories path that the command gave",
        )
