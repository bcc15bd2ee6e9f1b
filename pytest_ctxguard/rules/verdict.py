"""Which findings stand, once later traffic has had its say."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from ..wire.call import error_of
from .compaction import ACCEPTED
from .finding import Finding
from .linking import same_agent
from .size import size_of
from .step import Step
from .threads import RECOVERABLE

# A cause, and the rules that it sets off in its own message.
_EFFECTS = {
    "compaction-dropped": ("empty-content",),
    "compaction-damaged": ("compaction-config",),
    "thinking-modified": (),
}


def cause_of(step: Step | None, finding: Finding) -> Hashable:
    """A fault is resent with its history, so within a conversation one cause has many findings."""
    conversation = step.conversation if step else None
    is_between_conversations = finding.rule == "cache-bust" and step and step.parent is None
    if finding.rule == "unknown-model" or is_between_conversations:
        conversation = None
    return conversation, finding.rule, finding.severity, finding.hint, finding.subject


def distinct(found: Iterable[tuple[Step | None, Finding]]) -> list[Finding]:
    """The first finding of each cause; or the first that is refused, since that says more."""
    causes: dict[Hashable, Finding] = {}
    for step, finding in found:
        first = causes.setdefault(cause := cause_of(step, finding), finding)
        if finding.api_error and not first.api_error:
            causes[cause] = finding
    return list(causes.values())


def without_effects(found: list[Finding]) -> list[Finding]:
    """One cause, one finding: what follows from a lost or changed block joins that finding."""
    for rule, related in _EFFECTS.items():
        cause = next((finding for finding in found if finding.rule == rule), None)
        if cause is None:
            continue
        turn = cause.path.partition(".")[0]
        effects = [
            other
            for other in found
            if other.rule in (rule, "thinking-prefix", "thinking-dropped")
            or (other.rule in related and other.path.partition(".")[0] == turn)
        ]
        refusal = next((finding for finding in effects if finding.api_error), None)
        merged = cause
        if refusal:
            details = refusal.error_details
            merged = replace(
                cause, api_error=refusal.api_error, error_details=details, consequence=""
            )
        elif any(finding.api_error for finding in found):
            merged = replace(cause, consequence=cause.consequence.removeprefix(ACCEPTED))
        found = [merged if f is cause else f for f in found if f is cause or f not in effects]
    return found


def may_be_withdrawn(finding: Finding) -> bool:
    code = (finding.error_details or {}).get("error_code")
    is_overflow = finding.rule == "overflow" and finding.api_error is not None
    return is_overflow or code in RECOVERABLE or finding.path == "anthropic-beta"


class Recoveries:
    """Withdraws a refusal that the client goes on to recover from."""

    def __init__(self) -> None:
        self._pending: list[tuple[Step, Finding]] = []

    def update(self, step: Step) -> None:
        if self._pending and not (step.setup.counts_only or step.is_side_call):
            self._pending = [pair for pair in self._pending if not _withdraw(*pair, step)]
        for finding in step.findings:
            if may_be_withdrawn(finding) or may_be_side_call(step, finding):
                self._pending.append((step, finding))


def may_be_side_call(step: Step, finding: Finding) -> bool:
    if finding.rule not in ("constraint-lost", "cache-bust") or step.parent is None:
        return False
    return step.setup.system_key != step.parent.setup.system_key


def _withdraw(earlier: Step, finding: Finding, later: Step) -> bool:
    """Withdraw the finding if `later` answers it. Returns whether its fate is settled."""
    if not may_be_withdrawn(finding) and earlier.is_continued:
        return True
    if _answers(earlier, finding, later):
        earlier.findings = [other for other in earlier.findings if other is not finding]
        return True
    return False


def _answers(earlier: Step, finding: Finding, later: Step) -> bool:
    then, now, parent = earlier.setup, later.setup, later.parent
    if not may_be_withdrawn(finding):
        # The conversation goes on from before it, as it was, so the request was an aside.
        return parent is not None and parent is earlier.parent and same_agent(parent, later)
    if finding.error_details:
        is_refused_alike = later.refusal and later.refusal.error_details == finding.error_details
        is_resent = later.place == earlier.place or not earlier.is_readable
        return is_resent and not is_refused_alike
    if later.refusal or error_of(later.exchange.response):
        return False
    if later.conversation != earlier.conversation and not same_agent(earlier, later):
        return False
    if finding.path == "messages" and later.view and earlier.view:
        return size_of(later) < size_of(earlier) or now.window > then.window
    return True
