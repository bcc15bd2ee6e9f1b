"""Which findings fail a test: not those that it ignores, expected, or has already been told."""

from collections.abc import Hashable, Iterable

from .catalog import known_rules
from .finding import Finding
from .mishaps import INTERNAL_ERROR
from .step import Step
from .verdict import cause_of, distinct

Found = list[tuple[Step | None, Finding]]


def fault_of(step: Step | None, finding: Finding) -> Hashable:
    """Finer than a cause: the same habit, losing another block, is another fault."""
    return cause_of(step, finding), finding.message.removeprefix(step.request_name if step else "")


class Docket:
    def __init__(self, ignore: Iterable[str], strict: bool) -> None:
        self._ignored = known_rules(ignore) - {INTERNAL_ERROR}
        self._strict = strict
        self._expected: set[Hashable] = set()
        self._expected_refusals: dict[int, Finding] = {}
        """By `id`; holding the finding keeps its id from being used again."""
        self._judged: set[Hashable] = set()

    def excuse(self, expected: Found) -> None:
        self._expected.update(fault_of(*pair) for pair in expected)
        self._expected_refusals.update({id(f): f for _, f in expected if f.api_error})

    def judge(self, found: Found, keep: bool) -> tuple[list[Finding], list[Finding]]:
        open_cases = [pair for pair in found if self._counts(*pair)]
        if not keep:
            self._judged.update(cause_of(*pair) for pair in open_cases)
        findings = distinct(open_cases)
        failing = [f for f in findings if self._strict or f.severity == "error"]
        return failing, [f for f in findings if not self._strict and f.severity == "warning"]

    def _counts(self, step: Step | None, finding: Finding) -> bool:
        if finding.rule in self._ignored or cause_of(step, finding) in self._judged:
            return False
        # A silent fault stays in the history after `expect`; a new 400 is a new failure.
        if finding.api_error:
            return id(finding) not in self._expected_refusals
        return fault_of(step, finding) not in self._expected
