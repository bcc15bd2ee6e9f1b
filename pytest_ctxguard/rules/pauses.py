"""A paused turn is resumed; a summary that failed is not used."""

from collections.abc import Iterator

from ..wire.blocks import is_summary
from .evidence import prose, squash, words_of
from .finding import Finding, Severity
from .quoting import is_quoted
from .side_calls import asks_for_digest, opening_of, speaks_of_summary
from .step import Step


class Pauses:
    def __init__(self) -> None:
        self._waiting: dict[Step, None] = {}
        self._no_summary: dict[int, Step] = {}
        """On-demand compactions that failed, by system prompt."""
        self._cut_summary: Step | None = None
        self._talked_over: list[Step] = []
        """Compaction pauses followed by new words: a nudge to go on, or the user's next turn."""

    @property
    def is_watching(self) -> bool:
        return bool(self._waiting or self._no_summary or self._cut_summary)

    def remember(self, step: Step) -> None:
        if step.setup.asks_for_summary:
            if step.reply and not any(map(is_summary, step.reply.blocks)):
                self._no_summary[step.setup.system_key] = step
        elif step.stop_reason in ("pause_turn", "compaction"):
            self._waiting[step] = None
        elif step.stop_reason == "max_tokens" and asks_for_digest(step):
            self._cut_summary = step

    def check(self, step: Step) -> Iterator[Finding]:
        if step.setup.counts_only:
            return
        messages = step.request.messages
        if (paused := step.parent) and paused in self._waiting and messages:
            # After a compaction pause, the client may add messages of its own.
            is_resumed = paused.stop_reason == "compaction" or messages[-1]["role"] == "assistant"
            if is_resumed or step.refusal:
                del self._waiting[paused]
            if paused.stop_reason == "compaction" and _adds_new_words(step, paused):
                self._talked_over.append(paused)
        if self._cut_summary and not step.is_side_call:
            yield from self._uses_cut_summary(step, self._cut_summary)
        if (failed := self._no_summary.pop(step.setup.system_key, None)) and messages:
            is_emptied = messages[0]["role"] == "assistant" and not messages[0]["content"]
            if is_emptied or _starts_afresh(step, failed):
                yield Finding(
                    rule="stop-reason",
                    path="messages[0]",
                    message=f"gives up its history, though {failed.name} holds no summary of it",
                    consequence=f"That compaction stopped with {failed.stop_reason}. "
                    "The conversation is lost.",
                    hint='replace the history only when stop_reason is "compaction"',
                )

    def _uses_cut_summary(self, step: Step, source: Step) -> Iterator[Finding]:
        if step.replay and step.replay.source is source:
            self._cut_summary = None  # It is a turn like any other, and is being continued.
            return
        opening = [*map(words_of, opening_of(step.request.tip)), squash(step.setup.system_text)]
        if any(is_quoted(source.reply, text) for text in opening):
            self._cut_summary = None
            yield Finding(
                rule="stop-reason",
                path="messages",
                message=f"relies on the summary of {source.name}, which max_tokens cut off",
                consequence="Whatever the summary had not yet reached is lost.",
                hint='replace the history only when stop_reason is "end_turn"',
            )

    def never_resumed(self, is_provoked: bool) -> Iterator[tuple[Step, Finding]]:
        """If the pause `is_provoked` by a scenario, resuming it is what the test is about."""
        for step in (paused for paused in self._waiting if not paused.is_abandoned):
            yield step, _paused(step, "was never resumed", "error" if is_provoked else "warning")
        for step in self._talked_over if is_provoked else ():
            yield step, _paused(step, "was followed by a new user message", "warning")


def _starts_afresh(step: Step, failed: Step) -> bool:
    """Whether the very next request holds nothing of what was to be summarised."""
    is_next = step.index == failed.index + 1 and step.setup.model is failed.setup.model
    if not is_next or step.parent or len(step.request.messages) > 1:
        return False
    opening = step.request.tip.message
    is_known = any(opening.keys == message.keys for message in failed.request.tip.messages())
    return not is_known and not speaks_of_summary([opening], step.setup)


def _adds_new_words(step: Step, paused: Step) -> bool:
    node = step.request.tip
    while node.message.role == "system":
        node = node.parent
    last = node.message
    words = squash(prose(last.blocks)) if last.role == "user" else ""
    earlier = [words_of(message) for message in paused.request.tip.messages()]
    return bool(words) and not any(words in old or (old and old in words) for old in earlier)


def _paused(step: Step, fate: str, severity: Severity) -> Finding:
    return Finding(
        rule="stop-reason",
        severity=severity,
        message=f"got a reply that paused with {step.stop_reason}, and {fate}",
        consequence="The turn was not over, so a reply taken from it is not the answer.",
        hint="on a pause, append response.content and call again with no new message",
    )
