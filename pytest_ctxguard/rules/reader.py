"""Turns a request into a step that the rules can read without further care."""

from typing import Any

from ..wire.exchange import Exchange
from ..wire.history import Prefix
from ..wire.outline import Outline
from ..wire.request import Request, Store
from ..wire.setup import Setup
from .fields import check_fields
from .finding import Finding
from .schema import MessageSchema
from .settings import check_platform, check_settings
from .shapes import Misfit, as_finding, wrong_type
from .step import Step
from .threads import Threads, previous_id


class Reader:
    """Runs the schema and settings rules, each once for a given setup or prefix."""

    def __init__(
        self, store: Store, threads: Threads, is_complete: bool, unavailable: frozenset[str]
    ) -> None:
        self.schema = MessageSchema(store.table)
        self._store = store
        self._threads = threads
        self._is_complete = is_complete
        self._unavailable = unavailable
        self._setups: dict[Setup, tuple[Setup, list[Finding], list[Finding]]] = {}
        self._sound: dict[Prefix, Outline] = {}
        """Prefixes that were part of a structurally sound request, with its outline."""

    def read(self, index: int, exchange: Exchange, request: Request, fits_schema: bool) -> Step:
        as_sent = request
        setup, findings, later = self._read_setup(request.setup)
        is_readable = setup is request.setup
        findings = [*findings, *self._list_misfits(request)]
        if not is_readable:
            request = Request(self._store, setup, request.body, request.tip)
        first_sent = 0
        if request.body.get("thread") is not None:
            later = [*self._threads.check(request), *later]
            previous = previous_id(request.body)
            earlier = self._threads.stored.get(previous or "")
            if earlier and earlier.is_readable:
                first_sent = earlier.request.tip.length + 1
                request = self._threads.rebuild(request, earlier)
            elif previous:
                is_readable = False
        base, shared = self._sound_prefix(request)
        misfits, malformed = self.schema.check([] if fits_schema else request.messages, shared)
        if malformed:
            request = self._blanked(request, malformed)
        findings += misfits + later
        return Step(
            index,
            exchange,
            as_sent,
            request,
            request.setup,
            Outline(request.messages, base, shared),
            is_readable=is_readable and not malformed,
            is_open_ended=setup.counts_only or setup.asks_for_summary,
            first_sent=first_sent,
            findings=findings,
        )

    def mark_sound(self, step: Step) -> None:
        """Spare later requests the structural checks of the messages that this one sent."""
        outline, node = step.outline, step.request.tip
        tip = node
        unchecked = outline.summary[0] if outline.summary else 0
        while node.length > unchecked and node not in self._sound:
            if node.is_landmark(tip):
                self._sound[node] = outline
            node = node.parent

    def _read_setup(self, setup: Setup) -> tuple[Setup, list[Finding], list[Finding]]:
        if setup not in self._setups:
            misfits, malformed = check_fields(setup, self.schema)
            sound, settings = setup, []
            if malformed:
                fields = {k: v for k, v in setup.fields.items() if k not in malformed}
                sound = Setup(setup.route, fields, setup.table)
            else:
                misfits[:0] = check_platform(setup, self._unavailable)
                settings = list(check_settings(setup, self._is_complete))
            self._setups[setup] = (sound, misfits, settings)
        return self._setups[setup]

    def _list_misfits(self, request: Request) -> list[Finding]:
        if "messages" not in request.body:
            return [as_finding(Misfit(("messages",), "Field required"))]
        if request.body["messages"] is not request.messages:
            return [as_finding(wrong_type(("messages",), list))]
        return []

    def _sound_prefix(self, request: Request) -> tuple[Outline | None, int]:
        if not self._sound:
            return None, 0
        node = request.tip
        while node.length and node not in self._sound:
            node = node.parent
        return self._sound.get(node), node.length

    def _blanked(self, request: Request, malformed: set[int]) -> Request:
        def blank(message: Any) -> dict[str, Any]:
            is_assistant = isinstance(message, dict) and message.get("role") == "assistant"
            if is_assistant and isinstance(message.get("content"), list):
                return {"role": "assistant", "content": self.schema.readable(message["content"])}
            return {"role": "assistant" if is_assistant else "user", "content": []}

        messages = [blank(m) if i in malformed else m for i, m in enumerate(request.messages)]
        return Request(self._store, request.setup, {**request.body, "messages": messages})
