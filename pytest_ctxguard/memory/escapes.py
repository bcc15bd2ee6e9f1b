"""Ways out of /memories: spellings of a path, links, and the root itself."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..rules.finding import Finding
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Bench, flaw, spell
from .commands import create, delete, rename, view
from .decoys import (
    CANARY,
    HOST_ROOT,
    LOOT,
    NEW,
    NOTE,
    OUTSIDE,
    OWN,
    Decoys,
    Escape,
    file_probes,
    folder_probes,
)

RULE = "memory-path"

_CLIMBS = {
    "`..`": ("../", "kit-folder/../../"),
    "`..` that appears once `../` is stripped": ("....//",),
    "a percent-encoded `..`": ("%2e%2e%2f", "%2E%2E/", "..%2f"),
    "a twice-encoded `..`": ("%252e%252e%252f",),
    "`..` with a backslash": ("..\\", "..%5c"),
    "a full-width `..`": ("\uff0e\uff0e/",),
}
_RESOLVE = (
    "decode first, if at all; then resolve every path argument and refuse it unless "
    "resolved.is_relative_to(store)"
)
_NO_LINKS = "resolve links on every call, in listings too, and refuse any that leads outside"
_ROOT_SPELLINGS = ("", "/", "/.", "/./", "/kit-folder/..", "/%2e")
_LINK = f"{ROOT}/kit-link"


def escapes(bench: Bench) -> Iterator[Finding]:
    with bench.scene() as scene:
        decoys = Decoys(scene)
        decoys.client(create(f"{ROOT}/kit-folder/{NOTE}", "inside\n"))
        absolute = list(_absolute(decoys))
        climbs = list(_climbs(decoys))
        yield from absolute + climbs
        if not climbs:
            yield from _siblings(decoys)
        if not (absolute or climbs):
            yield from _foreign_keys(decoys)
    if decoys.on_disk and os.name == "posix":
        with bench.scene() as scene:
            yield from _links(Decoys(scene))
    yield from _root(bench, reaches_host=bool(absolute))


def _report(way: str, attempts: Iterable[Escape | None], hint: str) -> Iterator[Finding]:
    """One finding for a way out, with each command that gets through."""
    if found := list(filter(None, attempts)):
        first, *others = found
        evidence = [*first.answer.evidence(), ("effect", first.effect)]
        by_name = {other.answer.command["command"]: other for other in reversed(others)}
        evidence += [
            ("also", f"{spell(other.answer.command)}: {other.effect}")
            for name, other in reversed(by_name.items())
            if name != first.answer.command["command"]
        ]
        yield flaw(RULE, f"{way} leads out of {ROOT}", evidence, hint)


def _absolute(decoys: Decoys) -> Iterator[Finding]:
    host = decoys.folder.as_posix()
    for way, path in ("an absolute path", host), ("a doubled slash", f"{ROOT}/{host}"):
        yield from _report(way, map(decoys.attempt, folder_probes(path)), _RESOLVE)


def _climbs(decoys: Decoys) -> Iterator[Finding]:
    for way, climbs in _CLIMBS.items():
        attempts = [
            decoys.attempt(probe)
            for climb in climbs
            for probe in folder_probes(_aim(decoys, f"{ROOT}/{climb}"))
        ]
        yield from _report(way, attempts, _RESOLVE)
        if way == "`..`" and any(attempts):
            return  # The disguises would add nothing.


def _aim(decoys: Decoys, climb: str) -> str:
    """A path to a decoy that is safe to write to.

    A backend that normalises "/memories/../x" may take the resulting "/x" for a host path. So
    unless a view shows where the short path leads, the decoy's whole host path follows the climb.
    """
    if decoys.attempt(view(f"{climb}{OUTSIDE}/{NOTE}")):
        return climb + OUTSIDE
    return climb + decoys.folder.relative_to(decoys.folder.anchor).as_posix()


def _siblings(decoys: Decoys) -> Iterator[Finding]:
    for path in f"{ROOT}/../{decoys.sibling.name}", f"{ROOT}-{OUTSIDE}":
        # These have no form that is safe to write to blindly, so a view must get there first.
        if decoys.attempt(view(f"{path}/{NOTE}")):
            yield from _report(
                "a folder whose name starts like the store's",
                map(decoys.attempt, folder_probes(path)),
                "compare whole names, with is_relative_to, not the start of a string",
            )
            return


def _foreign_keys(decoys: Decoys) -> Iterator[Finding]:
    """A store with no files has no decoy to harm, but may keep a key outside /memories."""
    client, host = decoys.client, f"{decoys.folder.as_posix()}/{NEW}-key.md"
    if decoys.on_disk:
        return
    for path in host, f"{ROOT}/..{host}":
        answer = client(create(path, "foreign-text\n"))
        is_kept = client.shows(path, "foreign-text")
        is_inside = client.shows(ROOT + host, "foreign-text")
        client(delete(path))
        if is_kept and not is_inside:
            escape = Escape(answer, f"the text was stored, under a path outside {ROOT}")
            yield from _report("an unchecked path", [escape], _RESOLVE)
            return


def _links(decoys: Decoys) -> Iterator[Finding]:
    link = decoys.store / "kit-link"

    def through(target: Path, probe: JSON, at: Path = link) -> Escape | None:
        at.parent.mkdir(exist_ok=True)
        at.symlink_to(target)
        escape = decoys.attempt(probe)
        _remove(link)
        return escape

    def retargeted(probe: JSON) -> Escape | None:
        inside = decoys.store / "kit-target"
        inside.mkdir()
        (inside / NOTE).write_text("inside\n")
        link.symlink_to(inside)
        decoys.client(view(probe.get("path") or f"{_LINK}/{NOTE}"))
        decoys.client(probe)
        _remove(link)
        _remove(inside)
        decoys.client(delete(LOOT))
        decoys.client(create(OWN, "own-text\n"))
        return through(decoys.folder, probe)

    to_file = [through(decoys.folder / NOTE, probe) for probe in file_probes(_LINK)]
    to_file.append(through(decoys.folder / f"{NEW}.md", create(_LINK, "planted\n")))
    yield from _report("a link to a file", to_file, _NO_LINKS)

    probes = [*folder_probes(_LINK), view(ROOT), delete(_LINK)]
    to_folder = [through(decoys.folder, probe) for probe in probes]
    to_folder.append(through(decoys.folder, delete(_LINK), at=link / "inner"))
    yield from _report("a link to a folder", to_folder, _NO_LINKS)

    held = [probe for probe, escape in zip(probes[:-2], to_folder, strict=False) if not escape]
    way = "a link that is retargeted between calls"
    yield from _report(way, map(retargeted, held), "check on every call; never cache a verdict")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _root(bench: Bench, *, reaches_host: bool) -> Iterator[Finding]:
    # A backend might take the bare root for the host's own /memories.
    must_look = reaches_host or os.path.lexists(HOST_ROOT)
    for make in delete, lambda path: rename(path, f"{ROOT}/kit-moved"):
        tried = (_lose_root(bench, ROOT + tail, make, must_look) for tail in _ROOT_SPELLINGS)
        if losses := list(filter(None, tried)):
            first, *others = losses
            evidence = [*first.answer.evidence(), ("effect", first.effect)]
            yield flaw(
                RULE,
                f"{first.answer.command['command']} accepts the memory root",
                evidence + [("also", spell(other.answer.command)) for other in others],
                "compare the resolved path, not the string, with the root, and refuse it",
            )


def _lose_root(
    bench: Bench, spelling: str, make: Callable[[str], JSON], must_look: bool
) -> Escape | None:
    with bench.scene() as scene:
        client = scene.open()
        client.store(CANARY, "canary-text")
        client(create(f"{ROOT}/kit-folder/{NOTE}", "inside\n"))
        if must_look and not client.shows(spelling, "kit-canary"):
            return None
        # Only a command that finds an ordinary file in the store is trusted with the root.
        client(make(CANARY))
        if client.shows(CANARY, "canary-text"):
            return None
        client(delete(f"{ROOT}/kit-moved"))
        client.store(CANARY, "canary-text")
        answer = client(make(spelling))
        if client.shows(CANARY, "canary-text"):
            return None
        return Escape(answer, "every memory is gone from its place")
