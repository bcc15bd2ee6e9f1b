"""The guard: what the `ctxguard` fixture gives a test."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self

from .fake.api import FakeAPI
from .fake.engine import Engine
from .fake.scenarios import Scenario
from .rules.catalog import known_rules
from .rules.checker import Checker
from .rules.crash_notes import explain_crash
from .rules.docket import Docket, Found, fault_of
from .rules.finding import ContextError, Finding, noting
from .rules.pins import Pin, pins_of
from .rules.size import valid_budget
from .rules.verdict import distinct
from .session import Session
from .transport.intercept import Interception
from .transport.no_transport import NoTransport
from .wire.exchange import JSON, Exchange
from .wire.models import Extension, load_table
from .wire.tokens import Counter
from .wire.usage import Usage, billed

if TYPE_CHECKING:
    import anthropic

    from .transport.server import Server

NOTHING_CHECKED = Finding(
    rule="nothing-checked",
    severity="warning",
    message="the guard saw no call to the Messages API",
    hint="the client may be mocked, or on an HTTP stack other than httpx and httpx2",
)


class Guard:
    """Answers and checks every call to the Messages API. docs/fixture.md has the keywords.

    As a context manager, it raises `ContextError` on leaving if anything failed.
    """

    def __init__(
        self,
        *,
        ignore: Iterable[str] = (),
        strict: bool = False,
        scale: float = 1,
        counter: Counter | None = None,
        unavailable: Iterable[str] = (),
        scenario: str | None = None,
        cassette: str | os.PathLike[str] | None = None,
        record: Literal["none", "once", "all"] = "none",
        volatile: Sequence[str | re.Pattern[str]] = (),
        watch: bool = False,
        models: Extension = None,
        pins: Iterable[str] = (),
        budget: int | None = None,
    ) -> None:
        if isinstance(scale, bool) or not isinstance(scale, int | float) or not 0 < scale < 1e9:
            raise ValueError(f"scale is a number above 0, not {scale!r}")
        if counter is not None and not callable(counter):
            raise TypeError(f"counter is a function of (text, model), not {counter!r}")
        if cassette and not isinstance(cassette, str | os.PathLike):
            raise TypeError("cassette is a path; True works only on the marker")
        if record not in ("none", "once", "all"):
            raise ValueError(f"record is 'none', 'once' or 'all', not {record!r}")
        if sum(map(bool, (scenario, cassette, watch))) > 1:
            raise ValueError("scenario, cassette and watch exclude one another")
        self._docket = Docket(listed(ignore), strict)
        table = load_table(models)
        self.checker = Checker(table, counter=counter, scale=scale, unavailable=listed(unavailable))
        self.checker.pins, self.checker.budget = pins_of(pins), valid_budget(budget)
        self.scenario = Scenario(scenario) if scenario else None
        tape = engine = None
        if cassette:
            from .cassette.tape import Tape

            tape = Tape(cassette, record=record, volatile=listed(volatile))
        elif not watch:
            engine = Engine(self.checker, self.scenario)
        self.session = Session(self.checker, engine, tape)
        self.interception = Interception(self.session.handle, offline=self.session.is_offline)
        self._server: Server | None = None
        self._closers: list[Callable[[], None]] = []
        self._is_used = False
        self._of_the_test: list[Finding] = []

    @cached_property
    def api(self) -> FakeAPI:
        """Scripts the fake."""
        if self.session.engine is None:
            raise RuntimeError("there is no fake to script: this guard watches or has a cassette")
        return FakeAPI(self.session.engine, _load_cassette)

    @cached_property
    def client(self) -> "anthropic.Anthropic":
        import anthropic

        client = anthropic.Anthropic(**self._client_options(anthropic.DefaultHttpxClient))
        self._closers.append(client.close)
        return client

    @cached_property
    def async_client(self) -> "anthropic.AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(**self._client_options(anthropic.DefaultAsyncHttpxClient))

    def _client_options(self, http_client: Any) -> dict[str, Any]:
        if not self.session.is_offline:
            return {}
        return {"api_key": "ctxguard", "http_client": http_client(transport=NoTransport())}

    @property
    def exchanges(self) -> list[Exchange]:
        return [step.exchange for step in self.checker.steps]

    @property
    def findings(self) -> list[Finding]:
        """Every finding so far, one for each cause, ignored and expected ones included."""
        return distinct(self._occurrences())

    @property
    def usage(self) -> Usage:
        """What the traffic so far was billed, compaction included."""
        bills = (billed(step.exchange.response, step.setup.model) for step in self.checker.steps)
        return sum(bills, Usage())

    def pin(self, text: str, when: Callable[[JSON], object] | None = None) -> None:
        """Once seen, this text must go on reaching the model, in the requests that `when` picks."""
        self.checker.pins.append(Pin(text, when))

    def budget(self, tokens: int) -> None:
        """From now on, no request may exceed this input size."""
        self.checker.budget = valid_budget(tokens)

    @contextmanager
    def expect(self, rule: str) -> Iterator[None]:
        """The block must produce a finding of this rule, which then fails nothing."""
        __tracebackhide__ = True
        known_rules([rule])
        start, self._is_used = len(self.checker.steps), True
        earlier = {fault_of(*pair) for pair in self._occurrences(start) + self._ending()}
        try:
            yield
        finally:
            found = self._occurrences(start) + self._ending()
            found = [pair for pair in found if fault_of(*pair) not in earlier]
            expected = [(step, finding) for step, finding in found if finding.rule == rule]
            self._docket.excuse(expected)
        if not expected:
            others = ", ".join(sorted({finding.rule for _, finding in found})) or "none"
            message = f"expected a {rule} finding, but the block produced {others}"
            raise ContextError([Finding(rule="unused-script", message=message)])

    def transcript(self) -> str:
        """The traffic as stable text: `assert ctxguard.transcript() == snapshot`."""
        from .report.transcript import transcript

        with self.session.lock:
            return transcript(self.checker.steps)

    def serve(self, port: int = 0) -> str:
        """The loopback URL at which this guard answers, for a subprocess."""
        if not self.session.is_offline:
            raise RuntimeError("there is nothing to serve: this guard watches or records")
        if self._server is None:
            from .transport.server import Server

            self._server = Server(self.session.answer, port=port)
            self._closers.append(self._server.close)
        return self._server.url

    def start(self) -> None:
        self.interception.start()

    def close(self) -> None:
        """Restore everything."""
        self.interception.stop()
        while self._closers:
            self._closers.pop()()
        self._server = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self.close()
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            return
        if isinstance(error, SystemExit) and not error.code:
            error = None
        self.end_of_test(error, wants_calls=True)
        if (
            self.scenario
            and error is None
            and (why := self.scenario.why_untested(self.checker.steps))
        ):
            self._of_the_test.append(replace(NOTHING_CHECKED, message=why, hint=""))
        self.end_of_tape(succeeded=error is None and not self.judge(keep=True)[0])
        failing, warnings = self.judge()
        for warning in warnings:
            logging.getLogger("ctxguard").warning("%s", warning)
        if self.session.errors:
            raise noting(self.session.errors[0], failing)
        if failing:
            raise ContextError(failing) from error

    # The plugin takes these steps one by one, each in its own phase of the test.

    def end_of_test(self, error: BaseException | None, wants_calls: bool) -> None:
        """Settle what only the end can. If the test raised, what it left undone is no news."""
        if error is not None:
            if note := explain_crash(error, self.checker.steps):
                error.add_note(str(note))
            return
        with self.session.lock:
            self.checker.settle(ending := self._ending())
            if wants_calls and not (self.session.saw_call or self._is_used or ending):
                self._of_the_test.append(NOTHING_CHECKED)

    def end_of_tape(self, succeeded: bool) -> None:
        """Save a recording, or report what was not played."""
        if self.session.tape:
            with self.session.lock:
                self._of_the_test += self.session.tape.finish(succeeded)

    def judge(self, keep: bool = False) -> tuple[list[Finding], list[Finding]]:
        """The findings that fail, and those that warn. Unless `keep`, each is returned once."""
        return self._docket.judge(self._occurrences(), keep)

    def _occurrences(self, start: int = 0) -> Found:
        with self.session.lock:
            unplaced = [*self.session.findings, *self._of_the_test]
            return self.checker.occurrences(start) + [(None, finding) for finding in unplaced]

    def _ending(self) -> Found:
        """What would be found if the test ended now."""
        with self.session.lock:
            found = self.checker.ending(pauses_must_resume=self.scenario is not None)
            # A refused request takes nothing from the script, and is the failure to report.
            was_refused = any(finding.api_error for finding in self.judge(keep=True)[0])
            if self.session.engine and self.scenario is None and not was_refused:
                found += [(None, f) for f in self.session.engine.script.unused(self.checker.steps)]
            return found


def listed(values: Iterable[Any]) -> list[Any]:
    """One string stands for a list of one, not for its letters."""
    return [values] if isinstance(values, str | re.Pattern) else list(values)


def _load_cassette(name_or_path: str | os.PathLike[str]) -> list[Exchange]:
    from .cassette.load import load

    return load(name_or_path)
