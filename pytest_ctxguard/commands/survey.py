"""Runs the rules over files, one recording at a time. `check` and `report` share it."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar

from ..cassette.errors import UnreadableFile
from ..cassette.load import read
from ..report.wording import counted
from ..rules.catalog import known_rules
from ..rules.checker import Checker, check_all
from ..rules.finding import Finding, printable
from ..rules.mishaps import INTERNAL_ERROR, crash
from ..rules.pins import pins_of
from ..wire.exchange import Exchange
from ..wire.models import load_table
from .discovery import diagnose, find_files, is_messages_call
from .terminal import Progress, complain, reading_options

T = TypeVar("T")


class Recording(NamedTuple):
    file: str
    checker: Checker
    findings: list[Finding]


class Survey:
    """Its counts and lists are complete once `recordings` has been run through."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        with reading_options():
            self._ignored = known_rules(options.ignore) - {INTERNAL_ERROR}
            self._table = load_table(options.models)
            self._unseen_pins = {pin.text: pin.never_seen() for pin in pins_of(options.pin)}
        self.requests = 0
        self.checked: dict[str, None] = {}
        self.skipped: list[str] = []
        self.unreadable: list[UnreadableFile] = []
        self.progress = Progress()
        self._position = ""
        self.files = find_files(options.paths, options.exclude, self._cannot_list)

    def recordings(self) -> Iterator[Recording]:
        try:
            for number, (file, is_named) in enumerate(self.files.items(), 1):
                self._position = f"file {number:,} of {len(self.files):,}"
                yield from self._check_file(file, is_named and not self._options.skip_unrelated)
        finally:
            self.progress.clear()

    @property
    def loose_findings(self) -> list[Finding]:
        """A pin need not be in every recording, but it has to be in one."""
        unseen = self._unseen_pins.values() if self.requests else ()
        if self._options.skip_unrelated:  # A hook is handed only some of the files.
            return []
        return [finding for finding in unseen if finding.rule not in self._ignored]

    @property
    def is_incomplete(self) -> bool:
        return bool(self.unreadable) or not (self.requests or self._options.skip_unrelated)

    def summary(self) -> str:
        parts = [f"{counted(self.requests, 'request')} in {counted(len(self.checked), 'file')}"]
        if self.skipped:
            parts.append(f"{counted(len(self.skipped), 'other file')} skipped")
        if self.unreadable:
            parts.append(f"{len(self.unreadable):,} unreadable")
        return ", ".join(parts)

    def _check_file(self, file: str, is_named: bool) -> Iterator[Recording]:
        errors: list[UnreadableFile] = []
        for _, rows in groupby(self._tracked(_read(file, errors), "reading"), itemgetter(0)):
            exchanges = [exchange for _, exchange in rows]
            if is_named or any(map(is_messages_call, exchanges)):
                self.checked[file] = None
                yield self._check(file, exchanges)
        is_traffic = file in self.checked
        if errors:
            verdict = "damaged" if is_named or is_traffic else diagnose(file, errors[0])
            if verdict == "damaged":
                self._cannot_read(errors[0])
                return
            if verdict == "doubtful":
                self._note(f"skipped {errors[0]}")
        elif is_named and not is_traffic:
            self._note(f"skipped {printable(file)}: it holds no call to the Messages API")
        if not is_traffic:
            self.skipped.append(file)

    def _check(self, file: str, exchanges: list[Exchange]) -> Recording:
        options, tracked = self._options, self._tracked(exchanges, "checking")
        try:
            checker = check_all(tracked, pins=options.pin, budget=options.budget, table=self._table)
        except Exception as error:
            return Recording(file, Checker(self._table), [crash(error)])
        self.requests += len(exchanges)
        findings = checker.findings
        unseen = {f.subject for f in findings if f.rule == "unused-script"}
        self._unseen_pins = {pin: f for pin, f in self._unseen_pins.items() if pin in unseen}
        left_out = self._ignored | {"unused-script"}
        return Recording(file, checker, [f for f in findings if f.rule not in left_out])

    def _tracked(self, items: Iterable[T], verb: str) -> Iterator[T]:
        done = self.requests
        self._show_progress("opening")
        for number, item in enumerate(items, 1):
            self._show_progress(f"{verb} request {done + number:,}")
            yield item

    def _show_progress(self, doing: str) -> None:
        if self.progress.is_due:
            self.progress.show(f"{self._position}, {doing}")

    def _cannot_list(self, error: OSError) -> None:
        self._cannot_read(UnreadableFile(error.filename, error.strerror or str(error)))

    def _cannot_read(self, error: UnreadableFile) -> None:
        self.unreadable.append(error)
        self._note(f"cannot read {error}")

    def _note(self, text: str) -> None:
        self.progress.clear()
        complain(text)


def _read(file: str, errors: list[UnreadableFile]) -> Iterator[tuple[object, Exchange]]:
    """All that precedes any damage, since a log often ends in half a line."""
    try:
        for recording, interaction in read(file):
            yield recording, interaction.exchange()
    except UnreadableFile as error:
        errors.append(error)
    except Exception as error:
        errors.append(UnreadableFile(file, f"ctxguard itself failed on it, with {error!r}"))
