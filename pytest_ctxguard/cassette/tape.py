"""One test's cassette, being replayed or recorded."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ..rules.finding import Finding
from ..wire.call import Answer, Call, Listener
from ..wire.request import Request
from .documents import read_documents
from .errors import UnreadableFile
from .format_reader import MARKER
from .load import load, read
from .matching import Keys, blanker
from .names import is_bare_name, resolve, shipped
from .player import Player

RecordMode = Literal["none", "once", "all"]

_LISTED = 8


@dataclass(slots=True)
class _Sent:
    request: Request
    in_teardown: bool
    answer: Answer | None = None


class Tape:
    """Not safe for threads by itself, except that listeners may be told from any of them."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        record: RecordMode = "none",
        volatile: Sequence[str | re.Pattern[str]] = (),
    ) -> None:
        """Raises `UnreadableFile`."""
        blank = blanker(volatile)
        self._given = path
        file = resolve(path)
        self._is_shipped = file != Path(path)
        self.path = file.absolute()
        self._exists = self.path.exists()
        wanted = record == "all" or (record == "once" and not self._exists)
        self.recording = wanted and not self._is_shipped
        self._source = ""
        self._sent: list[_Sent] = []
        self._missed = False
        self.in_teardown = False
        """Set once the test itself is over."""
        if self.recording and self._exists and _is_another_recorders(self.path):
            raise UnreadableFile(
                path, "another recorder wrote it; delete it, or name a new file, to record"
            )
        replays = self._exists and not self.recording
        self._player = Player((each for _, each in read(path)) if replays else (), blank)

    def play(self, request: Request) -> Answer | Finding:
        """The recorded answer, or else the `cassette-miss`."""
        answer = self._player.play(request)
        if answer is not None:
            return answer
        self._missed = True
        return self._miss(request)

    def record(self, call: Call, request: Request) -> Listener:
        self._source = self._source or urlsplit(call.url).hostname or ""
        sent = _Sent(request, self.in_teardown)
        self._sent.append(sent)

        def listen(answer: Answer | None) -> None:
            sent.answer = answer

        return listen

    def finish(self, succeeded: bool) -> list[Finding]:
        """Save a recording, or report what was not played. After a failure, do neither."""
        if not succeeded or self._missed:
            return []
        return self._save() if self.recording else self._unplayed()

    def _save(self) -> list[Finding]:
        if not self._sent:
            return []
        from .saving import save  # Importing vcrpy takes longer than most replays.

        # A call that got no answer replays as a dropped connection, unless a retry got one.
        keys = Keys()
        answered = {keys(sent.request) for sent in self._sent if sent.answer}
        kept = [sent for sent in self._sent if sent.answer or keys(sent.request) not in answered]
        calls = [(sent.request, sent.answer or Answer(status=0, cut=True)) for sent in kept]
        try:
            save(self.path, calls, self._source, sum(not sent.in_teardown for sent in kept))
        except (OSError, ValueError) as error:
            cause = error.cause if isinstance(error, UnreadableFile) else error
            message = f"the recording could not be saved as {self._name}: {cause}"
            return [Finding(rule="cassette-miss", message=message)]
        return []

    def _unplayed(self) -> list[Finding]:
        recorded = self._player.recorded
        left = [at for at in self._player.unplayed() if not recorded[at].in_teardown]
        if not left:
            return []
        numbers = ", ".join(str(at + 1) for at in left[:_LISTED]) + ", …" * (len(left) > _LISTED)
        return [
            Finding(
                rule="unused-script",
                message=f"{len(left)} of the {len(self._player.recorded)} interactions in "
                f"{self._name} {'was' if len(left) == 1 else 'were'} never played",
                evidence=(("unplayed", numbers),),
                consequence="The code makes fewer calls than when it was recorded.",
                hint=f"if that is intended, {self._remedy}",
            )
        ]

    def _miss(self, request: Request) -> Finding:
        hint = f"if the change is intended, {self._remedy}"
        if not self._exists:
            message = f"the cassette {self._name} does not exist"
            hint = f"record it with {_command('once')}"
            if is_bare_name(self._given):
                hint += f"; or name a shipped cassette: {', '.join(shipped())}"
        elif not self._player.recorded:
            message = f"{self._name} holds no answered call to the Messages API"
            hint = self._remedy
        elif self._player.was_played(request):
            message = f"this request was sent more often than {self._name} recorded it"
        else:
            position, difference = self._player.nearest(request)
            played = "" if position in self._player.unplayed() else ", already played"
            return Finding(
                rule="cassette-miss",
                message=f"this request is not in {self._name}; "
                f"the nearest is interaction {position + 1}{played}",
                path=difference.path,
                evidence=(("recorded", difference.recorded), ("sent", difference.sent)),
                hint=f"{hint}; name text that changes from run to run in volatile=[...]",
            )
        return Finding(rule="cassette-miss", message=message, hint=hint)

    @property
    def _name(self) -> str:
        if self._is_shipped:
            return f"the shipped cassette {os.fspath(self._given)!r}"
        with suppress(ValueError, OSError):
            return str(self.path.relative_to(Path.cwd()))
        return str(self.path)

    @property
    def _remedy(self) -> str:
        if self._is_shipped:
            return f"use api.play({os.fspath(self._given)!r}), which answers any request"
        return f"record again with {_command('all')}"


def _command(mode: RecordMode) -> str:
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    if not test:
        return f'record="{mode}"'
    return f"`{shlex.join(['pytest', test, f'--ctxguard-record={mode}'])}`"


def _is_another_recorders(path: Path) -> bool:
    """Such a file may hold other traffic, which recording over it would lose."""
    try:
        load(path)
    except UnreadableFile:
        return False
    return not any(isinstance(each, dict) and MARKER in each for _, each in read_documents(path))
