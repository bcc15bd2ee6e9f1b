"""`ctxguard serve`."""

import signal
import time
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager

from ..guard import Guard
from ..report.wording import counted, tally
from ..rules.finding import Finding, printable
from ..rules.step import Step
from ..rules.verdict import cause_of, may_be_side_call, may_be_withdrawn
from .terminal import CLEAN, FAULTY, complain, reading_options, say

_POLL_SECONDS = 0.05


def run(options: Namespace) -> int:
    with reading_options():
        guard = Guard(
            ignore=options.ignore,
            strict=options.strict,
            scale=options.scale,
            unavailable=options.unavailable,
            scenario=options.scenario,
            models=options.models,
        )
    commentary = _Commentary(guard)
    guard.session.on_step = commentary.follow
    with _catching_signals() as received:
        with closing(guard):
            with reading_options():
                url = guard.serve(options.port)
            say(url)
            complain(f"serving the fake API; set ANTHROPIC_BASE_URL={url}, and stop it with Ctrl-C")
            while not received:
                time.sleep(_POLL_SECONDS)
        return commentary.finish()


@contextmanager
def _catching_signals() -> Iterator[list[int]]:
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda caught, _: received.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Commentary:
    """Prints each cause once, as soon as no later request can excuse it."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._seen: set[Hashable] = set()
        self._printed: set[Hashable] = set()
        self._asides: set[Step] = set()
        """Requests that may turn out to be side calls, until one follows on from them."""

    def follow(self, step: Step) -> None:
        if step.refusal and may_be_withdrawn(step.refusal):
            reason = printable(str(step.refusal.api_error))
            complain(f"{step.request_name} got a 400 that the client may recover from: {reason}")
        causes = {cause_of(step, finding) for finding in step.findings}
        # Judging reads all the traffic, so it is done only when there may be news.
        has_news = bool(causes - self._seen) or step.parent in self._asides
        self._seen |= causes
        if any(may_be_side_call(step, finding) for finding in step.findings):
            self._asides.add(step)
        if has_news:
            failing, warnings = self._guard.judge(keep=True)
            self._print([finding for finding in failing + warnings if self._stands(finding)])

    def finish(self) -> int:
        guard = self._guard
        guard.end_of_test(None, wants_calls=True)
        failing, warnings = guard.judge()
        self._print(failing + warnings)
        for error in guard.session.errors:
            complain(printable(f"a request was not checked, because ctxguard failed: {error!r}"))
        if guard.scenario and guard.scenario.happened_at is None:
            complain(f"{guard.scenario.name} never happened: it needs {guard.scenario.needs}")
        severities = (finding.severity for finding in failing + warnings)
        say(f"checked {counted(len(guard.checker.steps), 'request')}: {tally(severities)}")
        return FAULTY if failing or guard.session.errors else CLEAN

    def _step_of(self, finding: Finding) -> Step | None:
        return None if finding.exchange is None else self._guard.checker.steps[finding.exchange]

    def _stands(self, finding: Finding) -> bool:
        step = self._step_of(finding)
        if step and may_be_side_call(step, finding):
            return step.is_continued
        return not may_be_withdrawn(finding)

    def _print(self, findings: list[Finding]) -> None:
        for finding in findings:
            if (cause := cause_of(self._step_of(finding), finding)) not in self._printed:
                self._printed.add(cause)
                say(f"{finding}\n")
