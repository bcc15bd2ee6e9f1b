"""Which findings stand, once later traffic has had its say."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from ..wire.call import error_of
from .compaction import ACCEPTED, APPEND_CONTENT
from .finding import Finding
from .size import size_of
from .step import Step, same_agent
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
    if any(finding.hint == APPEND_CONTENT and finding.rule == "tool-pairing" for finding in found):
        found = [finding for finding in found if finding.rule != "thinking-dropped"]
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


def may_be_side_call(step: Step, finding: Finding) -> bool:
    """Whether a finding falls if the conversation turns out to go on without its request."""
    if step.parent is None or finding.api_error:
        return False
    here, there = step.setup, step.parent.setup
    if finding.rule == "cache-bust":
        return here.system_key != there.system_key or here.model is not there.model
    if finding.rule == "compaction-dropped":
        return "compact" not in here.edits
    return finding.rule == "constraint-lost" and here is not there


class Recoveries:
    """Withdraws a refusal that the client goes on to recover from."""

    def __init__(self) -> None:
        self._pending: list[tuple[Step, Finding]] = []
        self._passed_over: set[Step] = set()

    def update(self, step: Step) -> None:
        if self._pending and not (step.setup.counts_only or step.is_side_call):
            self._pending = [pair for pair in self._pending if not self._withdraw(*pair, step)]
        for finding in step.findings:
            if may_be_withdrawn(finding) or may_be_side_call(step, finding):
                self._pending.append((step, finding))

    def _withdraw(self, earlier: Step, finding: Finding, later: Step) -> bool:
        """Withdraw the finding if `later` answers it. Returns whether its fate is settled."""
        if not may_be_withdrawn(finding) and earlier.is_continued:
            return True
        # Starting afresh counts only at once; any later, it is somebody else's conversation.
        may_restart = same_agent(earlier, later) and earlier not in self._passed_over
        if may_restart and later.reply:
            self._passed_over.add(earlier)
        if _answers(earlier, finding, later, may_restart):
            earlier.findings = [other for other in earlier.findings if other is not finding]
            return True
        return False


def _answers(earlier: Step, finding: Finding, later: Step, may_restart: bool) -> bool:
    then, now, parent = earlier.setup, later.setup, later.parent
    if not may_be_withdrawn(finding):
        # The conversation goes on from before it, as it was, so the request was an aside.
        is_sibling = parent is not None and parent is earlier.parent and same_agent(parent, later)
        return is_sibling and all(other.rule != finding.rule for other in later.findings)
    if finding.error_details:
        is_refused_alike = later.refusal and later.refusal.error_details == finding.error_details
        is_resent = later.place == earlier.place or not earlier.is_readable
        return is_resent and not is_refused_alike
    if later.refusal or error_of(later.exchange.response):
        return False
    is_restart = may_restart and later.conversation > earlier.index
    if later.conversation != earlier.conversation and not is_restart:
        return False
    if finding.path == "messages" and later.view and earlier.view:
        return size_of(later) < size_of(earlier) or now.window > then.window
    return True
