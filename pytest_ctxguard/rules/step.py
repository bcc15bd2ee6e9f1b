"""An exchange as the rules see it: parsed, and placed in its conversation."""

from dataclasses import dataclass, field

from ..wire.blocks import seal
from ..wire.call import Progress
from ..wire.exchange import JSON, Exchange
from ..wire.history import START, Message, Place
from ..wire.outline import Outline, Spot
from ..wire.request import Request
from ..wire.setup import Setup
from ..wire.view import View
from .finding import Finding


@dataclass(slots=True, eq=False)
class Replay:
    """The assistant turn of a request that stands for an earlier reply."""

    source: "Step"
    turn: int
    start: int
    """The index of the turn's first message; where it would be, if the turn is missing."""
    blocks: list[JSON]
    by_content: bool
    """False if only its position identifies it."""
    in_place: bool
    """Whether all that precedes it is what the reply was given for."""


@dataclass(slots=True, eq=False)
class Step:
    index: int
    exchange: Exchange
    as_sent: Request
    request: Request
    """Well-formed, and whole: a thread is rebuilt, and malformed parts are blanked."""
    setup: Setup
    outline: Outline
    is_readable: bool = True
    """False if parts were blanked or are unknown, so that most rules would misjudge it."""
    is_open_ended: bool = False
    """No reply is asked for, so the history may end anywhere."""
    first_sent: int = 0
    """How many leading messages came from a stored thread."""

    place: Place = START
    parent: "Step | None" = None
    """The exchange that this one follows or retries."""
    replay: Replay | None = None
    conversation: int = -1
    """The index of the conversation's first exchange."""
    is_side_call: bool = False
    """It borrows the conversation for a summary, a title or a sub-agent."""
    is_continued: bool = False

    reply: Message | None = None
    stop_reason: str | None = None
    progress: Progress | None = None
    dropped_thinking: list[tuple[str, list[Spot]]] = field(default_factory=list)
    """The thinking blocks that the API discards, by its reason."""
    view: View | None = None
    size: int | None = None
    """The input tokens, where recorded counts say more than the estimate does."""
    sent_bytes: int = 0
    findings: list[Finding] = field(default_factory=list)
    label: str = ""
    """Names the request where it is not one of a numbered series."""

    @property
    def request_name(self) -> str:
        return self.label or f"request {self.index + 1}"

    @property
    def name(self) -> str:
        """The name of the reply. Reports count from 1."""
        return self.label or f"response {self.index + 1}"

    @property
    def is_abandoned(self) -> bool:
        """Whether the client left the stream before its stop reason, the last event but one."""
        return self.progress is not None and self.progress.unread > 1

    @property
    def dropped_seals(self) -> frozenset[str]:
        return frozenset(seal(spot[2]) for _, spots in self.dropped_thinking for spot in spots)

    @property
    def refusal(self) -> Finding | None:
        """The API reports only the first fault."""
        for finding in self.findings:
            if finding.api_error:
                return finding
        return None

    @property
    def markers(self) -> list[Spot]:
        """The `cache_control` markers on messages. Those that a thread stored are spent."""
        spots = self.outline.spots["marker"]
        return [spot for spot in spots if spot[0] >= self.first_sent] if self.first_sent else spots

    @property
    def uses_cache(self) -> bool:
        return bool(self.setup.marks_cache or self.markers)


def same_agent(one: Step, other: Step) -> bool:
    a, b = one.setup, other.setup
    return a is b or (a.model is b.model and a.system_key == b.system_key)
