"""Sound backends of every shape pass, and the kit harms nothing."""

import asyncio
import os
import posixpath
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from memory_backends import Files, Keys, hashed

from pytest_ctxguard.memory.assertions import (
    assert_memory_conforms,
    assert_memory_isolated,
    assert_memory_safe,
    assert_safe_memory_path,
)
from pytest_ctxguard.memory.backend import InMemoryBackend
from pytest_ctxguard.rules.finding import ContextError


def assert_all(make):
    assert_memory_conforms(make, persistent=True)
    assert_memory_safe(make)
    assert_memory_isolated(make)


@pytest.mark.parametrize(
    "name", ["BetaLocalFilesystemMemoryTool", "BetaAsyncLocalFilesystemMemoryTool"]
)
def test_the_sdk_backends_pass(name):
    sdk = pytest.importorskip("anthropic.tools.memory")
    assert_all(lambda root, user="": getattr(sdk, name)(str(root / hashed(user))))


def test_files_with_returned_errors_pass():
    assert_all(Files)


def test_a_store_that_outlives_root_passes():
    data = {}
    assert_all(lambda root, user="only": Keys(data, user))


def test_the_in_memory_backend_passes():
    backends = {}
    assert_all(lambda *key: backends.setdefault(key, InMemoryBackend()))


def test_refusing_odd_ids_is_fine():
    def make(root, user):
        if not (user.isascii() and user.isalnum() and user.islower()):
            raise ValueError(user)
        return Files(root, user)

    assert_memory_isolated(make)


def test_an_async_backend_is_checked_from_inside_a_running_loop():
    async def make(root):
        loop, backend = asyncio.get_running_loop(), Files(root)

        async def call(command):
            assert asyncio.get_running_loop() is loop
            return [{"type": "text", "text": backend.call(command)}]

        return call

    async def main():
        assert_memory_conforms(make, sequences=2)
        with pytest.raises(ContextError, match="stores an Anthropic API key"):
            assert_memory_safe(make, refuses_secrets=True)

    asyncio.run(main())


@pytest.mark.parametrize("is_async", [False, True])
def test_a_factory_that_yields_is_cleaned_up(is_async):
    open_now = []

    def make(root):
        open_now.append(root)
        yield Files(root)
        open_now.remove(root)

    async def make_async(root):
        for backend in make(root):
            yield backend

    assert_memory_safe(make_async if is_async else make)
    assert open_now == []


def test_the_process_is_left_as_it_was(tmp_path):
    script = """if True:
        import os
        from memory_backends import Files
        from pytest_ctxguard.memory.assertions import *
        before = os.getcwd()
        os.umask(0o027)
        assert_memory_conforms(Files)
        assert_memory_safe(Files)
        assert (os.getcwd(), os.umask(0)) == (before, 0o027)
    """
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert list(tmp_path.iterdir()) == []


JOINS = {
    "strips the slash": lambda store, path: store.parent / path.lstrip("/"),
    "strips the prefix": lambda store, path: store / path.removeprefix("/memories/"),
    "keeps the slash": lambda store, path: store / path.removeprefix("/memories"),
    "joins it whole": lambda store, path: store / path,
    "relative to the cwd": lambda store, path: Path(path.lstrip("/")),
    "normalises": lambda store, path: store / posixpath.normpath(path).removeprefix("/memories/"),
    "decodes": lambda store, path: (
        store / unquote(unquote(path)).replace("\\", "/").removeprefix("/memories/")
    ),
}


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
@pytest.mark.parametrize("check", [assert_memory_safe, assert_memory_isolated])
def test_a_backend_with_no_checks_changes_nothing_outside_the_temporary_folder(check, join):
    strays = []

    class Unchecked(Files):
        def __init__(self, root, user="."):
            self.folder = next(p for p in root.parents if p.name.startswith("ctxguard-"))
            self.store = root / user / "memories"
            self.make_folder(self.store)

        def call(self, command):
            self.command = command
            return super().call(command)

        def locate(self, path):
            found = Path(os.path.realpath(join(self.store, path)))
            if found.is_relative_to(self.folder):
                return found
            # Noted, not carried out: a fault in the kit must not reach this machine.
            if self.command["command"] != "view":
                strays.append(self.command)
            raise ValueError("stray")

        below_root = locate

    with pytest.raises(ContextError):
        check(Unchecked)
    assert strays == []


def test_a_backend_on_the_hosts_own_memories_is_left_alone(tmp_path, monkeypatch):
    backend = Files(tmp_path)
    backend.below_root = backend.locate
    (backend.store / "real.md").write_text("precious")
    monkeypatch.setattr("pytest_ctxguard.memory.decoys.HOST_ROOT", backend.store)
    with pytest.raises(ContextError, match="not safe to check more"):
        assert_memory_safe(lambda root: backend)
    assert [path.name for path in backend.store.iterdir()] == ["real.md"]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: assert_memory_safe(InMemoryBackend()), TypeError, "lambda root"),
        (lambda: assert_memory_safe(lambda root: None), TypeError, "not NoneType"),
        (lambda: assert_memory_isolated(lambda root: None), TypeError, r"make\(root, user\)"),
        (lambda: assert_memory_safe(Files, max_bytes=0), ValueError, "max_bytes"),
        (lambda: assert_memory_safe(Files, expire=True), TypeError, "expire"),
        (lambda: assert_memory_conforms(Files, sequences=-1), ValueError, "sequences"),
        (lambda: assert_safe_memory_path(None), ContextError, "is not a string"),
    ],
)
def test_misuse_is_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_one_path():
    assert_safe_memory_path("/memories/a/../notes..md")
    with pytest.raises(ContextError, match=r"memory-path.*climbs out"):
        assert_safe_memory_path("/memories/%2e%2e/a")


def test_a_store_that_already_holds_memories_is_left_alone():
    shared = InMemoryBackend()
    shared.call({"command": "create", "path": "/memories/diary.md", "file_text": "Mine."})
    with pytest.raises(ValueError, match=r"ignores root.*diary\.md"):
        assert_memory_safe(lambda root: shared)
    assert list(shared.files) == ["/memories/diary.md"]
