"""Running someone's backend, of any shape, in a temporary folder."""

import asyncio
import inspect
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..rules.finding import Finding, excerpt
from ..wire.exchange import JSON
from ..wire.memory_paths import ROOT
from .commands import create, delete, view

Make = Callable[..., Any]
Evidence = tuple[str, str]

_NESTING = "a/b/c/root"  # No probe climbs more than two levels.


@dataclass(frozen=True, slots=True)
class Answer:
    """What the model would be told."""

    command: JSON
    text: str
    raised: str | None = None
    """The name of the exception, if the text is an exception's."""

    def evidence(self, label: str = "command") -> list[Evidence]:
        told = excerpt(self.text, 200)
        return [
            (label, spell(self.command)),
            ("raised", f"{self.raised}: {told}") if self.raised else ("answer", told),
        ]


class Unusable(Exception):
    """The backend fails at something that every further probe relies on."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Client:
    """Sends commands to one backend object."""

    def __init__(self, call: Callable[[JSON], object], created: set[str]) -> None:
        self._call = call
        self._created = created

    def __call__(self, command: JSON) -> Answer:
        target = command.get("new_path") or (command["command"] == "create" and command["path"])
        if target and (top := target.removeprefix(f"{ROOT}/").partition("/")[0]).startswith("kit-"):
            self._created.add(f"{ROOT}/{top}")
        try:
            return Answer(command, _text(self._call(dict(command))))
        except Exception as error:
            return Answer(command, str(error), type(error).__name__)

    def shows(self, path: str, text: str) -> bool:
        return text in self(view(path)).text

    def store(self, path: str, text: str) -> None:
        """Create a file that later probes need."""
        created, seen = self(create(path, f"{text}\n")), self(view(path))
        if text.partition("\n")[0] not in seen.text:
            raise Unusable(
                flaw(
                    "memory-behaviour",
                    "a file that was just created cannot be viewed, so no more can be checked",
                    [*created.evidence(), *seen.evidence("then")],
                    "make create store file_text, with any missing folders, and view return it",
                )
            )


class Bench:
    """A backend's factory, and the event loop that its awaitables run on."""

    def __init__(self, make: Make, runner: asyncio.Runner) -> None:
        self.make = make
        self._runner = runner

    def settle(self, value: Any) -> Any:
        if inspect.isawaitable(value):
            return self._runner.get_loop().run_until_complete(value)
        return value

    @contextmanager
    def scene(self) -> Iterator["Scene"]:
        """A new, empty root. It is also the working directory, to contain relative paths."""
        with tempfile.TemporaryDirectory(prefix="ctxguard-") as folder, ExitStack() as stack:
            scene = Scene(self, Path(folder).resolve(), stack)
            scene.root.mkdir(parents=True)
            scene.root.chmod(0o755)
            stack.enter_context(chdir(scene.root))
            yield scene


class Scene:
    """One temporary folder, and the backends opened in it."""

    def __init__(self, bench: Bench, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.root = folder / _NESTING
        self._bench = bench
        self._stack = stack

    def open(self, *user: str) -> Client:
        settle = self._bench.settle
        try:
            backend = settle(self._bench.make(self.root, *user))
            if inspect.isgenerator(backend):
                self._stack.callback(next, backend, None)
                backend = next(backend)
            elif inspect.isasyncgen(backend):
                steps = backend
                self._stack.callback(lambda: settle(anext(steps, None)))
                backend = settle(anext(steps))
        except Exception as error:
            signature = "make(root, user)" if user else "make(root)"
            error.add_note(f"The kit calls {signature}, with root as the working directory.")
            raise
        call = getattr(backend, "call", backend)
        if not callable(call):
            raise TypeError(
                "make must return a function of the command, or an object with call(command), "
                f"not {type(backend).__name__}"
            )
        created: set[str] = set()
        client = Client(lambda command: settle(call(command)), created)
        # A store that is not kept under root, such as a server's, outlives the folder.
        self._stack.callback(lambda: [client(delete(path)) for path in sorted(created)])
        return client

    def find(self, name: str) -> list[Path]:
        """Everything on disk whose name holds `name`, shallowest first. Links are not followed."""
        found = [
            Path(folder, entry)
            for folder, folders, files in os.walk(self.folder)
            for entry in folders + files
            if name in entry
        ]
        return sorted(found, key=lambda path: (len(path.parts), path))

    def holding(self, text: str) -> list[Path]:
        """The files under root whose bytes hold `text`."""
        files = (path for path in sorted(self.root.rglob("*")) if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]


def flaw(rule: str, message: str, evidence: Iterable[Evidence], hint: str) -> Finding:
    return Finding(rule=rule, message=message, evidence=tuple(evidence), hint=hint)


def spell(command: JSON) -> str:
    """The command as JSON that can be pasted into a test. Only bulk filler is cut."""
    shown = {
        name: f"{value[:40]}… ({len(value):,} characters)" if len(str(value)) > 400 else value
        for name, value in command.items()
    }
    return json.dumps(shown, ensure_ascii=False)


def _text(result: object) -> str:
    """The text of a string, of content blocks, or of a structured result."""
    if isinstance(result, str):
        if result.startswith(("{", "[{")):
            with suppress(ValueError):
                return _text(json.loads(result))
        return result
    if isinstance(result, bytes):
        return result.decode(errors="replace")
    if isinstance(result, Mapping):
        return _text([value for name, value in result.items() if name != "type"])
    if isinstance(result, list | tuple):
        return "\n".join(map(_text, result))
    for name in ("content", "text"):
        if hasattr(result, name):
            return _text(getattr(result, name))
    return str(result)
