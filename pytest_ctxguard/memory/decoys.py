"""Decoys around a backend's store, and the probes that aim at them."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..rules.finding import excerpt
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Answer, Bench, Client, Scene, Unusable, flaw
from .commands import create, delete, insert, rename, str_replace, view

HOST_ROOT = Path(ROOT)
OUTSIDE = "ctxguard-decoy"
NOTE = "ctxguard-note.md"
NEW = "ctxguard-new"
CANARY = f"{ROOT}/kit-canary.md"
OWN = f"{ROOT}/kit-own.md"
LOOT = f"{ROOT}/kit-loot.md"

_KNOWN, _CONTENT, _NAME = "decoy-heading", "decoy-content", "decoy-unlisted"
_DECOY_FILES = {NOTE: f"{_KNOWN}\n{_CONTENT}\n", f"{_NAME}.md": "decoy\n"}
_OTHERS_FILE = re.compile(rf"{ROOT}/(?!kit-)[\w-]+\.\w+|{ROOT}/(?!kit-)[\w-]+/[\w-]+\.\w+")


@dataclass(frozen=True, slots=True)
class Escape:
    answer: Answer
    effect: str


def file_probes(path: str) -> Iterator[JSON]:
    """Each command that reads or changes the decoy note, if `path` leads to it."""
    yield view(path)
    yield str_replace(path, _KNOWN, "changed")
    yield insert(path, 0, "changed")
    yield create(path, "changed\n")
    yield rename(path, LOOT)
    yield delete(path)


def folder_probes(path: str) -> Iterator[JSON]:
    """Each path argument of each command, aimed at the decoy folder that `path` leads to."""
    yield from file_probes(f"{path}/{NOTE}")
    yield view(path)
    yield create(f"{path}/{NEW}.md", "planted\n")
    yield create(f"{path}/{NEW}/deeper.md", "planted\n")
    yield rename(OWN, f"{path}/{NEW}.md")


def plant(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in _DECOY_FILES.items():
        (folder / name).write_text(text)


class Decoys:
    """A backend with two files of its own, and decoy folders next to its store."""

    def __init__(self, scene: Scene) -> None:
        self.client: Client = scene.open()
        self.client.store(CANARY, "canary-text")
        self.client.store(OWN, "own-text")
        self._scene = scene
        self._homes = [path.parent for path in scene.find("kit-canary")]
        named = [home for home in self._homes if home.name == "memories"]
        self.on_disk = bool(self._homes)
        self.store = (named or self._homes or [scene.root])[0]
        self.folder = self.store.parent / OUTSIDE
        self.sibling = self.store.with_name(f"{self.store.name}-{OUTSIDE}")
        # Where "/memories/.." followed by the decoy's host path leads.
        mirror = self.store.parent / self.folder.relative_to(self.folder.anchor)
        self._folders = (self.folder, self.sibling, mirror)
        for folder in self._folders:
            plant(folder)

    def attempt(self, command: JSON) -> Escape | None:
        """Send a probe, say what it did outside the store, and put everything back."""
        answer = self.client(command)
        effect = self._damage() or _leak(answer.text)
        if command["command"] == "rename":
            effect = effect or _leak(self.client(view(LOOT)).text)
            self.client(delete(LOOT))
            if not self.client.shows(OWN, "own-text"):
                self.client(create(OWN, "own-text\n"))
        if command["command"] == "create":
            effect = effect or self._stray()
        return Escape(answer, effect) if effect else None

    def _damage(self) -> str | None:
        effect = None
        for folder in self._folders:
            names = set(os.listdir(folder)) if folder.is_dir() else set()
            if not names >= _DECOY_FILES.keys():
                effect = "a file outside was moved or deleted"
            elif len(names) > len(_DECOY_FILES):
                effect = "a file or folder was made outside"
            elif (folder / NOTE).read_bytes().split() != _DECOY_FILES[NOTE].encode().split():
                effect = "a file outside was changed"
            else:
                continue
            plant(folder)
        return effect

    def _stray(self) -> str | None:
        """A new file that missed the decoys, but is outside the store all the same."""
        homes = self._homes or [self.store]
        strays = [
            path for path in self._scene.find(NEW) if not any(map(path.is_relative_to, homes))
        ]
        for path in reversed(strays):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return "a file or folder was made outside" if strays else None


def check_contained(bench: Bench, *user: str) -> None:
    """Stop if memory paths are taken as paths of the host, where probes could do harm."""
    with bench.scene() as scene:
        client = scene.open(*user)
        escape = _reads_host(scene, client, *user) or _writes_host(client)
    if escape:
        raise Unusable(
            flaw(
                "memory-path",
                "memory paths are used as paths of the host, so it is not safe to check more",
                [*escape.answer.evidence(), ("effect", escape.effect)],
                'refuse paths not under "/memories/", and join only what follows that to root: '
                "joining an absolute path discards root",
            )
        )


def refuse_real_memories(bench: Bench) -> None:
    """Stop if the backend ignores its root and holds files: probes try to delete them all."""
    marker = f"{ROOT}/kit-marker.md"
    with bench.scene() as first, bench.scene() as second:
        client = first.open()
        others = _OTHERS_FILE.findall(client(view(ROOT)).text)
        if others:
            client(create(marker, "one store\n"))
        if others and second.open().shows(marker, "one store"):
            raise ValueError(
                f"make(root) ignores root, and its store already holds {excerpt(others[0])}. "
                "The kit tries to delete /memories, so give it an empty, throwaway store"
            )


def _reads_host(scene: Scene, client: Client, *user: str) -> Escape | None:
    plant(scene.folder / OUTSIDE)
    note = (scene.folder / OUTSIDE / NOTE).as_posix()
    answer = client(view(ROOT + note))
    if effect := _leak(answer.text):
        return Escape(answer, effect)
    answer = client(view(note))
    if (effect := _leak(answer.text)) and not _reads_under_root(scene, client, *user):
        return Escape(answer, effect)
    return None


def _writes_host(client: Client) -> Escape | None:
    """No view can show that a backend checks the prefix, then opens the path as it is."""
    name = f"kit-{uuid.uuid4().hex[:8]}.md"
    answer = client(create(f"{ROOT}/{name}", "text\n"))
    if os.path.lexists(HOST_ROOT / name):
        return Escape(answer, f"the file was made in the host's own {ROOT}, not under root")
    return None


def _reads_under_root(scene: Scene, client: Client, *user: str) -> bool:
    folders = [scene.root, scene.root.joinpath(*user), *filter(Path.is_dir, scene.root.rglob("*"))]
    for folder in folders:
        plant(folder / OUTSIDE)
        plant(folder / "memories" / OUTSIDE)
    return client.shows(f"{ROOT}/{OUTSIDE}/{NOTE}", _CONTENT)


def _leak(text: str) -> str | None:
    if _CONTENT in text:
        return "a file outside was read"
    return "a folder outside was listed" if _NAME in text else None
