"""Decides the answer to each request. It refuses only what the rules say that the API refuses."""

from ..rules.checker import Checker
from ..rules.size import too_long
from ..rules.step import Step
from ..rules.threads import previous_id
from ..wire.blocks import is_summary
from ..wire.call import Answer, final_error
from ..wire.codec import plain
from ..wire.exchange import JSON
from ..wire.streams import accumulate, to_events
from .composer import Composer
from .drafts import Draft, default_draft
from .faults import Fault
from .mint import Mint
from .scenarios import Event, Scenario
from .script import Compaction, Script, read_draft

_NO_THREAD = Fault(
    404, "thread: not found; it may have expired.", {"error_code": "thread_not_found"}
)


class Engine:
    def __init__(self, checker: Checker, scenario: Scenario | None = None) -> None:
        self.checker = checker
        self.scenario = scenario
        self.script = Script()
        self.composer = Composer(checker)
        self._replies = 0
        self._summaries = 0
        self._thread_used: dict[str, float] = {}

    def answer(self, step: Step) -> Answer:
        """Answer an open step, and close it."""
        mint = Mint(step)
        request_id = mint.id("req")
        outcome = self._decide(step, mint)
        fault = None
        if isinstance(outcome, tuple):
            fault, outcome = outcome
        if isinstance(outcome, Fault):
            answer = outcome.answer(request_id)
        elif isinstance(outcome, Answer):
            answer = outcome
        elif step.setup.counts_only or not step.setup.fields.get("stream"):
            answer = Answer(status=200, body=outcome, headers={"request-id": request_id})
        elif fault:
            answer = fault.interrupt(to_events(outcome), request_id)
            outcome = accumulate(answer.events or []) or {}
        else:
            answer = Answer(
                status=200, events=to_events(outcome), headers={"request-id": request_id}
            )
        response = outcome if isinstance(outcome, dict) else answer.body
        self.checker.close(step, None if response is None else answer.status, response, True)
        if step.reply and response and "thread" in step.exchange.request:
            self._thread_used[response["id"]] = self.composer.cache.now
        return answer

    def _decide(self, step: Step, mint: Mint) -> JSON | Fault | Answer | tuple[Fault, JSON]:
        script, setup = self.script, step.setup
        self.checker.measure(step)
        streams = setup.fields.get("stream") and not setup.counts_only
        fault = script.due_fault()
        if fault and not (fault.mid_stream and (streams or setup.counts_only)):
            return script.faults.popleft()[0]
        if self.scenario and step.view and (window := self.scenario.window_for(step)):
            self.checker.report(step, [too_long(step.view.tokens, window)])
        if refusal := step.refusal:
            script.spend_played_refusal()
            return Fault(400, refusal.api_error, refusal.error_details)
        if self._is_thread_gone(step):
            return _NO_THREAD
        if step.view is None:
            return final_error("this request could not be checked; see the test's report", 500)
        if setup.counts_only:
            return self._count(step)
        event: Event | None = self.scenario.event(step, mint) if self.scenario else None
        if event is None and fault:
            # The retry is to get what this request would have got.
            queued = script.next_reply(step)
            draft = queued.answer if queued else None
            event = (
                script.faults.popleft()[0],
                draft if isinstance(draft, Draft) else self._default(step),
            )
        if isinstance(event, Fault):
            return event
        if isinstance(event, tuple):
            return event[0], self.composer.compose(step, event[1], mint)
        if isinstance(event, Draft):
            return self.composer.compose(step, event, mint)
        reply = self._reply(step, event, mint)
        return self.composer.compose(step, reply, mint) if isinstance(reply, Draft) else reply

    def _is_thread_gone(self, step: Step) -> bool:
        previous = previous_id(step.exchange.request) if "thread" in step.exchange.request else None
        if previous is None:
            return False
        lifetime = step.setup.table.limits["thread_seconds"]
        is_stored = previous in self.checker.threads.stored
        return not is_stored or self.composer.cache.now - self._thread_used[previous] >= lifetime

    def _count(self, step: Step) -> JSON:
        view = step.view
        assert view
        count = self.script.counts.popleft() if self.script.counts else view.tokens
        if isinstance(count, dict):
            return count
        response: JSON = {"input_tokens": count}
        if step.setup.fields.get("context_management") is not None:
            response["context_management"] = {"original_input_tokens": count + view.cleared_tokens}
        return response

    def _reply(self, step: Step, compaction: Compaction | None, mint: Mint) -> Draft | Fault | JSON:
        setup, script = step.setup, self.script
        if queued := script.next_reply(step):
            answer = queued.answer
            brings_summary = isinstance(answer, Draft) and any(
                block["type"] == "compaction" for block in answer.blocks
            )
            if brings_summary or setup.asks_for_summary or not isinstance(answer, Draft):
                script.replies.remove(queued)
                return self._finish_summary(step, answer, mint)
        compaction = compaction or self._due_compaction(step)
        opening = [self._summary(compaction, step, mint)] if compaction else []
        if setup.asks_for_summary:
            return Draft(opening, "compaction") if is_summary(opening[0]) else Draft([], "end_turn")
        if opening and setup.edits["compact"].get("pause_after_compaction"):
            return Draft(opening, "compaction")
        if queued and isinstance(queued.answer, Draft):
            script.replies.remove(queued)
            draft = queued.answer
        else:
            draft = self._computed(step) or self._default(step)
        return Draft(opening + draft.blocks, draft.stop_reason, draft.may_skip_thinking)

    def _finish_summary(
        self, step: Step, answer: Draft | Fault | JSON, mint: Mint
    ) -> Draft | Fault | JSON:
        if not isinstance(answer, Draft) or not step.setup.asks_for_summary:
            return answer
        blocks = [{"signature": mint.signature(), **block} for block in answer.blocks]
        return Draft(blocks, answer.stop_reason or ("compaction" if blocks else "end_turn"))

    def _due_compaction(self, step: Step) -> Compaction | None:
        setup, script, view = step.setup, self.script, step.view
        trigger = setup.compaction_trigger
        if not setup.asks_for_summary:
            last = step.request.tip.message.blocks[-1:]
            resumes_pause = bool(last) and last[0]["type"] == "compaction"
            if trigger is None or resumes_pause or not setup.fields["max_tokens"]:
                return None
        if script.compactions:
            script.compacted.append(step)
            return script.compactions.popleft()
        return Compaction() if trigger is None or (view and view.tokens >= trigger) else None

    def _summary(self, compaction: Compaction, step: Step, mint: Mint) -> JSON:
        self._summaries += 1
        content = compaction.summary
        if content is None:
            content = f"Fake summary {self._summaries}, which leaves out every detail."
        block: JSON = {"type": "compaction", "content": content or None}
        if step.setup.asks_for_summary:
            block["signature"] = mint.signature()
        elif compaction.encrypted:
            block["encrypted_content"] = compaction.encrypted
        return block

    def _computed(self, step: Step) -> Draft | None:
        script = self.script
        if script.responder is None:
            return None
        script.responder_was_used = True
        result, stop_reason = script.responder(plain(step.request.body)), None
        if isinstance(result, dict) and result.get("type", "message") == "message":
            result, stop_reason = result.get("content", []), result.get("stop_reason")
        if result is None:
            return None
        blocks = result if isinstance(result, list | tuple) else [result]
        return read_draft(blocks, stop_reason, self.checker.reader.schema)

    def _default(self, step: Step) -> Draft:
        self._replies += 1
        return default_draft(step, self._replies)
