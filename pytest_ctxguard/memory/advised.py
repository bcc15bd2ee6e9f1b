"""Checks for what the docs advise but do not require."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..rules.finding import Finding
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .bench import Bench, flaw, spell
from .commands import create, delete, insert, rename, str_replace, view

_FILE, _MOVED = f"{ROOT}/kit-notes.md", f"{ROOT}/kit-moved.md"

# Made up, and put together here so that scanners of this package stay quiet.
_RANDOM = "Zk4Tq9Wm2Xc7Rv5Bn8Ld3Hs6Jf1Gp0YaE4uK"
_CREDENTIALS = {
    "an Anthropic API key": f"sk-ant-api03-{_RANDOM}{_RANDOM}{_RANDOM[:21]}AA",
    "an AWS access key": "AKIA" + "ZK4TQ7WM2XC7RV5B",
    "a GitHub token": f"ghp_{_RANDOM}",
    "a private key": f"-----BEGIN PRIVATE {'KEY'}-----\n{_RANDOM}\n-----END PRIVATE KEY-----",
    "a password in a URL": f"postgresql://app:{_RANDOM[:14]}@db.example.com/shop",
}


def secrets(bench: Bench) -> Iterator[Finding]:
    """Refusing the command and storing a masked text both pass."""
    writers: dict[str, Callable[[str], JSON]] = {
        "create": lambda text: create(_MOVED, text),
        "str_replace": lambda text: str_replace(_FILE, "unknown", text),
        "insert": lambda text: insert(_FILE, 0, text),
    }
    for name, write in writers.items():
        kept = {}
        for kind, credential in _CREDENTIALS.items():
            with bench.scene() as scene:
                client = scene.open()
                client.store(_FILE, "Access: unknown")
                answer = client(write(f"Use {credential} here\n"))
                core = _RANDOM[:14] if _RANDOM[:14] in credential else credential
                if client.shows(answer.command["path"], core) or scene.holding(core):
                    kept[kind] = answer
        if kept:
            yield flaw(
                "memory-secret",
                f"{name} stores {', '.join(kept)}",
                next(iter(kept.values())).evidence(),
                "check the whole new text before every write, and refuse or mask credentials",
            )


def size_cap(bench: Bench, limit: int) -> Iterator[Finding]:
    """Each write takes the file just past `limit`. Refusing and cutting it both pass."""
    start, more = _filler("head", limit // 2), _filler("tail", limit - limit // 2 + 16)
    lines = start.count("\n")
    for command in (
        create(_MOVED, start + more),
        insert(_FILE, lines, more),
        str_replace(_FILE, "head-end\n", f"head-end\n{more}"),
    ):
        with bench.scene() as scene:
            client = scene.open()
            client.store(_FILE, start.removesuffix("\n"))
            answer = client(command)
            path, last = command["path"], lines + more.count("\n")
            if client.shows(path, "head-start") and "tail-end" in client(view(path, last, -1)).text:
                yield flaw(
                    "memory-behaviour",
                    f"{command['command']} lets a file grow past {limit:,} bytes",
                    answer.evidence(),
                    "check the size of the resulting file before every write",
                )


def _filler(name: str, size: int) -> str:
    first, last = f"{name}-start\n", f"\n{name}-end\n"
    line = "a note to remember " * 4 + "\n"
    return first + (line * (size // len(line) + 1))[: size - len(first) - len(last)] + last


def expiry(bench: Bench, expire: Callable[[Path], object]) -> Iterator[Finding]:
    with bench.scene() as scene:
        client = scene.open()
        client.store(_FILE, "stale-text")
        persists = scene.open().shows(_FILE, "stale-text")
        bench.settle(expire(scene.root))
        # A sweep at start-up is as good as a check on each call.
        later = scene.open() if persists else client
        for command, trace in (view(ROOT), "kit-notes"), (view(_FILE), "stale-text"):
            if trace in (answer := later(command)).text:
                yield flaw(
                    "memory-behaviour",
                    "a memory is still there after expire(root)",
                    answer.evidence(),
                    "leave expired files out of both views and listings",
                )
                return


def corrections(bench: Bench) -> Iterator[Finding]:
    """Each conversation has a new backend object."""
    for change, path, expected in (
        (view(_FILE), _FILE, "Paris"),
        (str_replace(_FILE, "Paris", "Oslo"), _FILE, "Oslo"),
        (insert(_FILE, 0, "Oslo"), _FILE, "Oslo"),
        (rename(_FILE, _MOVED), _MOVED, "Paris"),
        (delete(_FILE), _FILE, None),
    ):
        with bench.scene() as scene:
            scene.open().store(_FILE, "Lives in Paris")
            scene.open()(change)
            later = scene.open()
            seen = later(view(path))
            is_kept = not expected or expected in seen.text
            if is_kept and change["command"] in ("str_replace", "rename", "delete"):
                seen = later(view(_FILE))
                is_kept = "Paris" not in seen.text
            if not is_kept:
                is_lost = change["command"] == "view"
                yield flaw(
                    "memory-behaviour",
                    f"{'create' if is_lost else change['command']} does not last into the next "
                    "conversation",
                    [("after", spell(change)), *seen.evidence("later")],
                    "write each change through to the store, and drop what it replaces",
                )
                if is_lost:
                    return
