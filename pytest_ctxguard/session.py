"""One guard's traffic: each call goes to the checker, and to whatever answers it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from .fake.engine import Engine
from .fake.faults import Fault
from .fake.listing import MODELS, answer_models
from .rules.checker import Checker
from .rules.finding import Finding
from .rules.step import Step
from .wire.call import Answer, Call, Listener, final_error
from .wire.codec import MAX_REQUEST_BYTES
from .wire.exchange import COUNT_TOKENS, MESSAGES, Exchange
from .wire.streams import accumulate

if TYPE_CHECKING:
    from .cassette.tape import Tape


class Session:
    """Without an engine or a tape, it only watches."""

    _calls = 0
    """Across all sessions, since a guard that is nested in this one takes its calls."""

    def __init__(self, checker: Checker, engine: Engine | None, tape: "Tape | None") -> None:
        self.checker = checker
        self.engine = engine
        self.tape = tape
        self.is_offline = engine is not None or (tape is not None and not tape.recording)
        # Re-entrant, because a test's callback may call the API, and the collector a listener.
        self.lock = threading.RLock()
        self._calls_before = Session._calls
        self.findings: list[Finding] = []
        """Those that belong to no exchange."""
        self.errors: list[Exception] = []
        """Raised while answering. The SDK would disguise them as connection errors."""
        self.on_step: Callable[[Step], None] | None = None
        """Told of each exchange once it is answered."""

    @property
    def saw_call(self) -> bool:
        return Session._calls > self._calls_before

    def handle(self, call: Call) -> Answer | Listener | None:
        with self.lock:
            try:
                return self._handle(call)
            except Exception as error:
                self.errors.append(error)
                return final_error(f"answering raised {error!r}", 500) if self.is_offline else None

    def answer(self, call: Call) -> Answer:
        """As `handle`, for an offline session, which answers everything."""
        answer = self.handle(call)
        assert isinstance(answer, Answer)
        return answer

    def _handle(self, call: Call) -> Answer | Listener | None:
        if call.endpoint not in (MESSAGES, COUNT_TOKENS) or call.method != "POST":
            return self._other_endpoint(call) if self.is_offline else None
        Session._calls += 1
        if len(call.body) > MAX_REQUEST_BYTES:
            return self._too_large(call)
        exchange = Exchange(
            endpoint=call.endpoint,
            betas=list(call.betas),
            request={},
            version=call.version,
            origin=call.origin,
        )
        step = self.checker.open(call.body, exchange, call.platform)
        if self.engine:
            answer = self.engine.answer(step)
        elif self.tape and not self.tape.recording:
            answer = self._replay(self.tape, call, step)
        else:
            return self._listener(step, self.tape.record(call, step.as_sent) if self.tape else None)
        step.progress = answer.progress
        if self.on_step:
            self.on_step(step)
        return answer

    def _replay(self, tape: "Tape", call: Call, step: Step) -> Answer:
        played = tape.play(step.as_sent)
        if isinstance(played, Answer):
            self._close(step, played, is_staged=False)
            return played
        step.findings.insert(0, replace(played, exchange=step.index, origin=call.origin))
        self.checker.close(step, None, None)
        return final_error(f"cassette-miss: {played.message}")

    def _listener(self, step: Step, record: Listener | None) -> Listener:
        def listen(answer: Answer | None) -> None:
            with self.lock:
                if record:
                    record(answer)
                # A 400 that no rule explains, from the test's own mock, is one that it queued.
                self._close(step, answer, is_staged=record is None)

        return listen

    def _close(self, step: Step, answer: Answer | None, is_staged: bool) -> None:
        status = response = None
        if answer:
            response = accumulate(answer.events) if answer.events else answer.body
            status = answer.status if response or not answer.cut else None
        self.checker.close(step, status, response, is_staged)

    def _other_endpoint(self, call: Call) -> Answer:
        if call.method == "GET" and f"{call.endpoint}/".startswith(f"{MODELS}/"):
            Session._calls += 1
            return answer_models(call.endpoint, self.checker.store.table)
        reason = (
            f"{call.method} {call.endpoint} is not modelled, and was not sent. Only messages, "
            "count_tokens and models are; mock this call yourself"
        )
        self.findings.append(
            Finding(
                rule="nothing-checked",
                severity="warning",
                message=reason,
                origin=call.origin,
                subject=call.endpoint,
            )
        )
        return final_error(reason, 501)

    def _too_large(self, call: Call) -> Answer | None:
        finding = Finding(
            rule="overflow",
            message=f"a request has {len(call.body):,} bytes; the limit is {MAX_REQUEST_BYTES:,}",
            consequence="The API answers 413.",
            hint="upload large files, and refer to them by id",
            origin=call.origin,
        )
        self.findings.append(finding)
        return Fault(413).answer("req_too_large") if self.is_offline else None
