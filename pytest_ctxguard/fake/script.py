"""What a test has queued for the fake, and what became of it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..rules.evidence import describe
from ..rules.finding import Finding
from ..rules.schema import MessageSchema
from ..rules.step import Step
from ..wire.codec import plain
from ..wire.exchange import JSON
from .builders import text
from .drafts import Draft
from .faults import Fault

STOP_REASONS = (
    *("end_turn", "max_tokens", "stop_sequence", "tool_use", "pause_turn", "refusal", "compaction"),
    *("model_context_window_exceeded", "server_timeout", "schema_enforcement_failed"),
)
_FILLED_IN = ("id", "signature", "data")


@dataclass(frozen=True, slots=True)
class Compaction:
    summary: str | None = None
    encrypted: str | None = None


@dataclass(slots=True, eq=False)
class Reply:
    answer: Draft | Fault | JSON
    """A draft to finish, or a recorded error or response to send as it is."""
    when: Callable[[JSON], object] | None = None

    def suits(self, step: Step, request: Callable[[], JSON]) -> bool:
        if isinstance(self.answer, Draft) and step.setup.asks_for_summary:
            if any(block["type"] != "compaction" for block in self.answer.blocks):
                return False
        return self.when is None or bool(self.when(request()))


def read_draft(blocks: Iterable[Any], stop_reason: str | None, schema: MessageSchema) -> Draft:
    """Check what a test scripted, so that a slip shows at its own line."""
    if stop_reason is not None and stop_reason not in STOP_REASONS:
        raise ValueError(f"stop_reason is one of {', '.join(STOP_REASONS)}, not {stop_reason!r}")
    found = [text(block) if isinstance(block, str) else plain(block) for block in blocks]
    for block in found:
        if not isinstance(block, dict):
            raise TypeError(f"a block is a str, a dict or a builder's result, not {block!r}")
        for misfit in schema.block(block, ()):
            is_left_to_us = misfit.path[-1] in _FILLED_IN and misfit.path[-1] not in block
            if not (misfit.is_extra or is_left_to_us):
                raise ValueError(f"{'.'.join(map(str, misfit.path))}: {misfit.reason}")
    return Draft(found, stop_reason)


class Script:
    def __init__(self) -> None:
        self.replies: deque[Reply] = deque()
        self.faults: deque[tuple[Fault, Reply | None]] = deque()
        """Each with the reply that was queued before it, and so goes first."""
        self.counts: deque[int | JSON] = deque()
        self.compactions: deque[Compaction] = deque()
        self.compacted: list[Step] = []
        """The requests that `compactions` were spent on."""
        self.responder: Callable[[JSON], Any] | None = None
        self.responder_was_used = False

    def queue_fault(self, fault: Fault, times: int) -> None:
        if not isinstance(times, int) or times < 1:
            raise ValueError(f"times is a number from 1 up, not {times!r}")
        before = next((reply for reply in reversed(self.replies) if reply.when is None), None)
        self.faults.extend([(fault, before)] * times)

    def due_fault(self) -> Fault | None:
        """The next fault, if its turn has come. It stays queued."""
        return self.faults[0][0] if self.faults and self.faults[0][1] not in self.replies else None

    def spend_played_refusal(self) -> None:
        """A recording's 400 has happened if the request earns one by itself."""
        answer = self.replies[0].answer if self.replies else None
        if isinstance(answer, Fault) and answer.status == 400:
            self.replies.popleft()

    def next_reply(self, step: Step) -> Reply | None:
        """The first queued reply that suits a request. It stays queued."""
        if not self.replies:
            return None
        request = cache(lambda: plain(step.request.body))  # A copy, lest a callback change it.
        return next((reply for reply in self.replies if reply.suits(step, request)), None)

    def unused(self, steps: list[Step]) -> Iterator[Finding]:
        """A script that was never used leaves the test proving less than it seems to."""
        if self.replies:
            first = self.replies[0].answer
            shown = (("first", describe(first.blocks)),) if isinstance(first, Draft) else ()
            hint = (
                "make the calls that take them in the test itself, not in teardown; check any when="
            )
            yield _unused(f"{len(self.replies)} of the queued replies went unused", hint, shown)
        if self.faults:
            yield _unused("api.fail() or api.disconnect() met no request", "make a call after it")
        if self.counts:
            yield _unused(
                "api.counts() has answers left over", "queue one for each count_tokens call"
            )
        if self.responder and not self.responder_was_used:
            yield _unused("api.respond_with() met no request", "make a call after it")
        if self.compactions:
            hint = "send the compaction edit in context_management, with its beta, after compact()"
            yield _unused("api.compact() met no request that allows compaction", hint)
        for step in self.compacted:
            if not is_followed(step, steps):
                message = f"{step.name} was compacted, but no request followed it"
                yield _unused(message, "make one more call: only that shows what the code kept")


def is_followed(step: Step, steps: list[Step]) -> bool:
    """Whether a later request could show what the client made of this one's reply."""
    return any(
        not (later.setup.counts_only or later.is_side_call)
        and (later.conversation == step.conversation or later.parent is None)
        for later in steps[step.index + 1 :]
    )


def _unused(message: str, hint: str, evidence: tuple[tuple[str, str], ...] = ()) -> Finding:
    return Finding(rule="unused-script", message=message, evidence=evidence, hint=hint)
