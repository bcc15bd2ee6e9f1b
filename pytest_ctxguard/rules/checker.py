"""Runs every rule over traffic, one exchange at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from ..wire.cache_keys import CacheKeys
from ..wire.call import error_of
from ..wire.codec import NotJSON, encode, plain
from ..wire.exchange import COUNT_TOKENS, JSON, MESSAGES, Exchange
from ..wire.history import Message
from ..wire.models import Table, load_table
from ..wire.request import Request, Store, TooManyMessages
from ..wire.tokens import Counter
from ..wire.view import Viewer
from . import size
from .cache import CacheBusts, check_markers
from .calibration import Calibration
from .compaction import Summaries
from .compaction_protocol import check_blocks
from .content import check_content, check_turn_ends, too_many_messages
from .finding import MOST_FINDINGS, Finding
from .latest_turn import check_latest_turn
from .linking import Linker
from .mishaps import blaming, crash, not_json, unexplained
from .pauses import Pauses
from .pins import Pin, pins_of
from .reader import Reader
from .references import References
from .server_tools import check_server_tools, retyped_call
from .step import Step
from .thinking import Signatures
from .threads import Threads
from .tool_runs import ToolRuns
from .tools import check_tools
from .verdict import Recoveries, distinct, without_effects


class Checker:
    """Call `open` when a request is sent and `close` when it is answered. Not thread-safe."""

    def __init__(
        self,
        table: Table | None = None,
        *,
        counter: Counter | None = None,
        scale: float = 1,
        is_complete: bool = True,
        unavailable: Iterable[str] = (),
    ) -> None:
        """Unless `is_complete`, what a request leaves out is not held against it."""
        self.store = Store(table or load_table())
        self.viewer = Viewer(self.store.root, counter and blaming(counter), scale)
        self.steps: list[Step] = []
        self.pins: list[Pin] = []
        self.budget: int | None = None
        self.threads = Threads(self.store)
        self.reader = Reader(self.store, self.threads, is_complete, frozenset(unavailable))
        self.linker = Linker()
        self.signatures = Signatures(self.linker)
        self.summaries = Summaries()
        self._calibration = Calibration(self.viewer)
        self._tool_runs = ToolRuns()
        self._pauses = Pauses()
        self._references = References()
        self._recoveries = Recoveries()
        self._of_the_whole: list[tuple[Step | None, Finding]] = []

    @cached_property
    def cache_keys(self) -> CacheKeys:
        return CacheKeys()

    @cached_property
    def _cache_busts(self) -> CacheBusts:
        return CacheBusts(self.cache_keys, self.viewer)

    def add(self, exchange: Exchange) -> Step:
        """Check an exchange that is already over. It is copied, never changed."""
        try:
            body = encode(exchange.request)
            response = plain(exchange.response)
        except NotJSON as error:
            raise ValueError(f"exchange {len(self.steps) + 1} is not JSON: {error}") from None
        step = self.open(body, replace(exchange))
        self.close(step, exchange.status, response)
        return step

    def open(self, body: bytes, exchange: Exchange, platform: str = "anthropic") -> Step:
        """Parse `body` into `exchange.request`, and run the rules that need no response."""
        route = (exchange.endpoint, exchange.betas, exchange.version, platform)
        try:
            request = self.store.parse(body, *route)
        except NotJSON as error:
            step = self.open(b"{}", exchange, platform)
            step.findings = []
            limit = self.store.table.limits["messages"]
            is_long = isinstance(error, TooManyMessages)
            self.report(step, [too_many_messages(limit) if is_long else not_json(str(error))])
            return step
        exchange.request = request.body
        step = self.read(exchange, request)
        step.sent_bytes = len(body)
        self.inspect(step)
        return step

    def read(self, exchange: Exchange, request: Request, fits_schema: bool = False) -> Step:
        step = self.reader.read(len(self.steps), exchange, request, fits_schema)
        self.steps.append(step)
        return step

    def inspect(self, step: Step, link: bool = True) -> None:
        """Run the rules on a request. With `link` false, its place in a conversation is given."""
        found, step.findings = step.findings, []
        try:
            if link:
                self.linker.link(step)
            if step.is_readable:
                self._check_request(step, found)
            elif step.parent:
                found += self.summaries.check(step)
        except Exception as error:
            found.append(crash(error))
        if found:
            self.report(step, without_effects(distinct((step, finding) for finding in found)))
        if self._pauses.is_watching:
            self.report(step, self._pauses.check(step))

    def _check_request(self, step: Step, found: list[Finding]) -> None:
        spots = step.outline.spots
        if spots["compaction"] or step.setup.asks_for_summary:
            found += check_blocks(step)
        if spots["tool_use"] and (retyped := retyped_call(step)):
            found.append(retyped)
        else:
            found += islice(check_tools(step, self.linker.reissued_ids), MOST_FINDINGS)
            found += check_server_tools(step) if spots["server"] else ()
        found += check_content(step)
        found += check_turn_ends(step)
        if step.request.is_stored and not any(finding.api_error for finding in found):
            self.reader.mark_sound(step)
        if step.uses_cache:
            found += check_markers(step)
        # A block's own damage is more to the point than the refusal that follows from it.
        found[:0] = self.summaries.check(step)
        found += check_latest_turn(step)
        if spots["thinking"]:
            found += self.signatures.check(step)
        if spots["tool_result"]:
            found += self._tool_runs.check(step)

    def measure(self, step: Step, is_recorded: bool = False, is_staged: bool = False) -> None:
        """Compute the model's view and check the window; by the response's counts, if recorded."""
        if step.view is not None or not step.is_readable:
            return
        try:
            if is_recorded:
                self._calibration.measure(step, may_be_mocked=is_staged)
            else:
                step.view = self.viewer.view(step.request, step.outline, step.dropped_seals)
            self.report(step, size.check_window(step))
        except Exception as error:
            step.is_readable, step.view = False, None
            self.report(step, [crash(error)])

    def close(
        self, step: Step, status: int | None, response: JSON | None, is_staged: bool = False
    ) -> None:
        """Note the answer. If it `is_staged` by the test, its errors are not the client's fault."""
        exchange = step.exchange
        exchange.status, exchange.response = status, response
        try:
            if status in (200, None) and isinstance(response, dict) and "content" in response:
                self._read_reply(step, response)
            self.measure(step, is_recorded=True, is_staged=is_staged)
            if status == 400 and not is_staged and not step.refusal:
                self.report(step, [unexplained(error_of(response))])
            if step.view:
                self.report(step, self._check_outcome(step))
            if not step.setup.counts_only:
                self._remember(step)
            self._recoveries.update(step)
        except Exception as error:
            self.report(step, [crash(error)])

    def _read_reply(self, step: Step, response: JSON) -> None:
        blocks = self.reader.schema.readable(response["content"], from_api=True)
        step.reply = Message({"role": "assistant", "content": blocks})
        reason = response.get("stop_reason")
        # Only a stream can break off; a plain reply without a reason is a careless mock's.
        is_broken = step.setup.fields.get("stream") and "stop_reason" in response
        step.stop_reason = reason if isinstance(reason, str) else None if is_broken else "end_turn"

    def _check_outcome(self, step: Step) -> Iterator[Finding]:
        if self.budget is not None:
            yield from size.check_budget(step, self.budget)
        for pin in self.pins:
            yield from pin.check(step, self.viewer)
        if step.uses_cache or (step.parent and step.parent.uses_cache):
            yield from self._cache_busts.check(step)
        yield from self._references.check(step)

    def _remember(self, step: Step) -> None:
        self.linker.remember(step)
        self.summaries.remember(step)
        if step.reply:
            self.signatures.issue(step.setup, step.request.tip, step.reply, step.name)
            self._tool_runs.remember(step)
            self._pauses.remember(step)
            if step.exchange.request.get("thread"):
                self.threads.remember(step)

    def report(self, step: Step, findings: Iterable[Finding]) -> None:
        """Attach findings, whose messages go on from the name of the request."""
        for finding in findings:
            step.findings.append(_placed(step, finding))

    def ending(self, pauses_must_resume: bool = False) -> list[tuple[Step | None, Finding]]:
        """What would be found if the traffic ended here."""
        ends = [
            *self.summaries.never_carried(self.steps),
            *self._pauses.never_resumed(pauses_must_resume),
        ]
        unseen = [pin for pin in self.pins if not any(map(pin.was_sent, self.steps))]
        return [
            *((step, _placed(step, finding)) for step, finding in ends),
            *((None, pin.never_seen()) for pin in unseen),
        ]

    def settle(self, ending: list[tuple[Step | None, Finding]]) -> None:
        self._of_the_whole = ending

    def occurrences(self, start: int = 0) -> list[tuple[Step | None, Finding]]:
        """Every finding from the exchange at `start` on, repeats of one cause included."""
        found = [(step, f) for step in self.steps[start:] for f in step.findings]
        return [*found, *self._of_the_whole]

    @property
    def findings(self) -> list[Finding]:
        return distinct(self.occurrences())


def check_all(
    exchanges: Iterable[Exchange],
    *,
    pins: Sequence[str] = (),
    budget: int | None = None,
    table: Table | None = None,
) -> Checker:
    """A checker that has seen all of some recorded traffic."""
    checker = Checker(table, is_complete=False)
    checker.pins = pins_of(pins)
    checker.budget = size.valid_budget(budget)
    for exchange in exchanges:
        path = exchange.endpoint.partition("?")[0]
        endpoint = COUNT_TOKENS if path.endswith(("count_tokens", "count-tokens")) else MESSAGES
        checker.add(replace(exchange, endpoint=endpoint))
    checker.settle(checker.ending())
    return checker


def _placed(step: Step, finding: Finding) -> Finding:
    message = f"{step.request_name} {finding.message}"
    index = None if step.label else step.index
    return replace(finding, message=message, exchange=index, origin=step.exchange.origin)
