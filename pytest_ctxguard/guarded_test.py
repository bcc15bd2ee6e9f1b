"""A guard's life through the phases of one test."""

from typing import Any, cast

import pytest

from .guard import NOTHING_CHECKED, Guard
from .options import keywords_for
from .rules.crash_notes import causes
from .rules.finding import ContextError, Finding, noting
from .transport.intercept import clear_leftovers
from .transport.origin import is_users
from .wider_fixtures import WiderFixtures

_WIDER_FIXTURES = "ctxguard-wider-fixtures"


class GuardedTest:
    def __init__(self, item: pytest.Item, is_asked_for: bool, watcher: "GuardedTest | None"):
        """`watcher` is the suite-wide one, if the test asks for its own guard while it runs."""
        self._item = item
        self.is_asked_for = is_asked_for
        try:
            self.guard = Guard(**keywords_for(item, is_asked_for))
        except (TypeError, ValueError, OSError) as error:
            raise pytest.fail.Exception(f"ctxguard: {error}", pytrace=False) from None
        self._warnings: list[Finding] = []
        self._has_failed = False
        self._raised_refusal: Finding | None = None
        self._watcher = watcher
        self.guard.start()

    def after(self, phase: str, error: BaseException | None) -> None:
        """Raise for what was found in a phase, or add it to the exception that ended the phase."""
        __tracebackhide__ = True
        guard, tape = self.guard, self.guard.session.tape
        if isinstance(error, KeyboardInterrupt | pytest.exit.Exception):
            # pytest tears the fixtures down later, and their calls must not go live.
            self._item.config.add_cleanup(self._close)
            return
        if phase == "teardown":
            self._close()
        elif phase == "setup" and error is None:
            return
        # A unittest case reports its exception to pytest without raising it.
        hidden = getattr(self._item, "_excinfo", None) if phase == "call" else None
        cause = error or (hidden[0].value if hidden else None)
        if phase == "call":
            guard.end_of_test(cause, wants_calls=self.is_asked_for)
            if tape:
                tape.in_teardown = True
        if tape and phase == ("teardown" if tape.recording else "call"):
            is_sound = cause is None and not self._has_failed and not guard.judge(keep=True)[0]
            guard.end_of_tape(succeeded=is_sound)
        failing, warnings = guard.judge()
        if self._watcher:
            earlier = self._watcher.guard.judge()
            failing, warnings = earlier[0] + failing, earlier[1] + warnings
        self._warnings += warnings
        self._has_failed |= bool(cause or failing)
        if guard.session.errors:
            first, guard.session.errors = guard.session.errors[0], []
            raise noting(first, failing)
        story = guard.scenario.story() if guard.scenario else ""
        if failing and (cause is None or self._is_excusable(cause)):
            if hidden:
                hidden.clear()
            raise ContextError(failing, story) from None
        if failing and cause:
            noting(cause, failing)
            refusals = [finding for finding in failing if _mentions(cause, finding.api_error)]
            self._raised_refusal = refusals[0] if refusals else None
        elif phase == "call" and (reason := self._reason_to_skip(cause)):
            if hidden:
                hidden.clear()
            raise pytest.skip.Exception(reason, _use_item_location=True)
        if cause and story:
            cause.add_note(story)

    def after_wider_fixture(self, fixture: "pytest.FixtureDef[Any]") -> None:
        # A guard that the fixture opened would come first in this test only, and in no later one.
        self.guard.interception.make_innermost()
        if self.guard.session.is_offline:
            plugins = self._item.config.pluginmanager
            if not plugins.has_plugin(_WIDER_FIXTURES):
                plugins.register(WiderFixtures(), _WIDER_FIXTURES)
            cast(WiderFixtures, plugins.get_plugin(_WIDER_FIXTURES)).add(fixture)

    def _close(self) -> None:
        self.guard.close()
        if self._watcher:
            self._watcher.guard.close()
        clear_leftovers()

    def _is_excusable(self, error: BaseException) -> bool:
        """Whether an exception would let the test off, or is only our own way of stopping it."""
        is_skip = isinstance(error, pytest.skip.Exception)
        return is_skip or self._is_injected(error) or _mentions(error, "ctxguard: cassette-miss")

    def _is_injected(self, error: BaseException) -> bool:
        scenario = self.guard.scenario
        return scenario is not None and scenario.explains(error, self.guard.checker.steps)

    def _reason_to_skip(self, error: BaseException | None) -> str | None:
        scenario = self.guard.scenario
        if scenario is None:
            return None
        if error is None:
            return scenario.why_untested(self.guard.checker.steps)
        if self._is_injected(error):
            return (
                f"{scenario.name}: the code passes this on to its caller, as {type(error).__name__}"
            )
        return None

    def _tidy(self, report: pytest.TestReport, raised: pytest.ExceptionInfo[BaseException]) -> None:
        """Let the finding be what the reader sees, in the traceback and in the short summary."""
        refusal, self._raised_refusal = self._raised_refusal, None
        if refusal and hasattr(report.longrepr, "reprcrash"):
            # The SDK's frames, with their source, run to hundreds of lines.
            report.longrepr = raised.getrepr(style="short", chain=False, tbfilter=_users_frames)
        elif not raised.errisinstance(ContextError):
            return
        if crash := getattr(report.longrepr, "reprcrash", None):
            crash.message = str(refusal or raised.value)
        if traceback := getattr(report.longrepr, "reprtraceback", None):
            traceback.extraline = None  # pytest's remark that no frame is worth showing.

    def annotate(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        self._has_failed |= report.failed
        if call.excinfo and not self._item.config.option.fulltrace:
            self._tidy(report, call.excinfo)
        if call.when != "teardown":
            return
        checker = self.guard.checker
        result: dict[str, Any] = {
            "requests": len(checker.steps),
            "warnings": [
                (f"{warning.rule} {warning.origin} {warning.hint} {warning.subject}", str(warning))
                for warning in self._warnings
                if not (warning is NOTHING_CHECKED and checker.steps)  # Calls came in teardown.
            ],
            "conversations": [],
        }
        if self._item.config.option.ctxguard_report:
            from .report.conversations import conversations

            result["conversations"] = conversations(checker, self.guard.findings, self._item.nodeid)
        report.ctxguard = result  # type: ignore[attr-defined]


def _mentions(error: BaseException, text: str | None) -> bool:
    if text is None or isinstance(error, AssertionError):
        return False
    return any(text[:40] in str(cause) for cause in causes(error))


def _users_frames(raised: pytest.ExceptionInfo[BaseException]) -> Any:
    return raised.traceback.filter(lambda entry: is_users(str(entry.path)))
