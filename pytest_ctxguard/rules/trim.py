"""What a trim has to keep."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..wire.blocks import text_of
from ..wire.exchange import JSON, Exchange
from ..wire.history import Message
from .checker import Checker
from .compaction import Owed, damage
from .evidence import describe, prose, squash, words_of
from .finding import Finding, excerpt
from .lone_history import is_fair, read_alone
from .pins import pins_of
from .size import valid_budget
from .step import Step
from .verdict import distinct

KEEP_LAST = "keep the last user message, and keep it last"
# In traffic these only warn. Here the caller has asked whether the thinking survives.
_THINKING_LOST = ("thinking-dropped", "thinking-prefix")
_SUMS_UP = re.compile(r"summar|recap\b|digest")
_LOOKS_BACK = re.compile(r"so far|earlier|previous|prior|context|history|notes")
_ONLY_NOTES_A_CUT = re.compile(r"\b(omitted|cut|trimmed|dropped|removed|truncated|elided)\b")
_SHORT_RESULT = 200


def check_trim(
    before: Iterable[Any],
    after: Iterable[Any],
    fields: JSON,
    pins: Sequence[str] = (),
    budget: int | None = None,
) -> list[Finding]:
    """What `after` fails to keep of `before`, whose replies are taken as the API's own."""
    valid_budget(budget)
    check_keywords(fields)
    checker, pinned = Checker(is_complete=False), pins_of(pins)
    whole = read_alone(checker, before, fields, "the untrimmed history")
    if not whole.is_readable:
        checker.inspect(whole, link=False)
        return whole.findings
    latest = _assume_answered(checker, whole)
    checker.pins, checker.budget = pinned, budget
    step = read_alone(checker, after, fields, "the trimmed history")
    step.is_open_ended = whole.request.tip.message.role == "assistant"
    checker.linker.link(step)
    if step.replay and step.replay.source is not latest:
        step.replay = None
    step.parent, step.is_side_call = whole, False
    checker.inspect(step, link=False)
    checker.close(step, None, None)
    found = [f for f in step.findings if f.severity == "error" or f.rule in _THINKING_LOST]
    step.findings = [_with_remedy(f, step) for f in found if is_fair(f, fields)]
    if step.view and step.request.messages:
        _judge_summary(checker, whole, step)
        checker.report(step, _live_message(whole, step))
    for pin in pinned:
        if not pin.was_sent(whole):
            step.findings.append(pin.never_seen())
        elif step.view and not pin.was_sent(step):
            # Hidden before the trim, a pin would otherwise pass with nothing checked.
            checker.report(whole, hidden := list(pin.check(whole, checker.viewer)))
            step.findings += whole.findings[-1:] if hidden else []
    return distinct((step, finding) for finding in step.findings)


def check_keywords(fields: JSON) -> None:
    """A misspelt keyword would be taken for a field of the request, and blamed on the trim."""
    for name in fields:
        if close := difflib.get_close_matches(name, ("pins", "budget", "without"), 1, 0.8):
            raise TypeError(f"there is no keyword {name!r}; did you mean {close[0]!r}?")


def summary_lost(summary: str, message: str = "lacks the compaction block") -> Finding:
    return Finding(
        rule="compaction-dropped",
        path="messages",
        message=message,
        evidence=(("summary", excerpt(summary)),),
        consequence="The model no longer knows what the summary held.",
        hint="keep the latest compaction block, or carry its content into your own summary",
    )


def _assume_answered(checker: Checker, whole: Step) -> Step | None:
    """Note each assistant message as a reply; return the exchange that gave the last one."""
    tip, node, last = whole.request.tip, checker.store.root, None
    for message in tip.messages():
        if message.role == "assistant":
            source = f"the original messages[{node.length}]"
            checker.signatures.issue(whole.setup, node, message, source)
            last = (node, message)
        node = node.extend([message])
    checker.measure(whole)
    checker.summaries.remember(whole)
    if last is None:
        return None
    request = checker.store.request(whole.setup, last[0])
    latest = checker.read(Exchange(request=request.body), request)
    latest.label = "the latest assistant turn"
    latest.place = checker.linker.place_of(last[0])
    latest.reply, latest.stop_reason = last[1], "end_turn"
    checker.linker.remember(latest)
    return latest


def _with_remedy(finding: Finding, step: Step) -> Finding:
    if finding.rule == "thinking-dropped":
        hint = "keep the thinking of the latest assistant turn"
        if not step.setup.model_name:
            hint += "; if you strip it because your model binds it to the prefix, pass model="
        return replace(finding, hint=hint)
    return finding


def _judge_summary(checker: Checker, whole: Step, step: Step) -> None:
    """With both histories in hand, a summary's fate is known better than it is in traffic."""
    had, has = whole.outline.summary_text, step.outline.summary_text
    original = set(whole.request.tip.messages())
    added = [message for message in step.request.tip.messages() if message not in original]
    rules = {finding.rule for finding in step.findings}
    excused = None
    if has is not None and all(
        spot[2]["content"] != has for spot in whole.outline.spots["compaction"]
    ):
        # The API summarised afresh. Turns kept whole behind its block keep their thinking.
        kept = step.request.tip.messages(1)
        if kept == whole.request.tip.messages(max(0, whole.request.tip.length - len(kept))):
            excused = "thinking-prefix"
    elif had is not None and has != had:
        said = {squash(b["text"]) for m in original for b in m.blocks if b["type"] == "text"}
        texts = [b["text"] for m in added for b in m.blocks if b["type"] == "text"]
        news = " ".join(text for text in map(squash, texts) if text not in said)
        if has is None and (squash(had) in news or _is_own_summary(news)):
            excused = "compaction-dropped"
        elif not rules & {"compaction-dropped", "compaction-damaged"}:
            checker.report(step, [summary_lost(had)])
    elif whole.outline.summary and step.outline.summary:
        original_block = Owed(whole.outline.summary[2], whole, False)
        checker.report(step, filter(None, [damage(step.outline.summary, original_block)]))
    step.findings = [finding for finding in step.findings if finding.rule != excused]


def _is_own_summary(text: str) -> bool:
    return bool(
        _SUMS_UP.search(text) or (_LOOKS_BACK.search(text) and not _ONLY_NOTES_A_CUT.search(text))
    )


def _live_message(whole: Step, step: Step) -> Iterator[Finding]:
    asked, tip = whole.request.tip.message, step.request.tip
    if asked.role != "user":
        return
    while tip.message.role == "system":
        tip = tip.parent
    last, turn = tip.message, []
    while tip.message.role == "user":
        turn += tip.message.blocks
        tip = tip.parent
    if not (turn and _holds_question(last, asked) and _holds_results(turn, asked)):
        yield Finding(
            rule="policy",
            path=f"messages[{len(step.request.messages) - 1}]",
            message="does not end with the message that the model is to answer",
            evidence=(("ended with", _gist(asked)), ("ends with", _gist(last))),
            hint=KEEP_LAST,
        )


def _holds_question(last: Message, asked: Message) -> bool:
    """A policy may wrap the question in more text."""
    texts = [block["text"] for block in asked.blocks if block["type"] == "text"]
    return all(squash(text) in words_of(last) for text in texts)


def _holds_results(turn: list[JSON], asked: Message) -> bool:
    """A policy may shorten a result, or stand in for a long one, but not blank a short one."""
    kept = {block["tool_use_id"]: block for block in turn if block["type"] == "tool_result"}
    for result in (block for block in asked.blocks if block["type"] == "tool_result"):
        if result["tool_use_id"] not in kept:
            return False
        was, now = text_of(result), text_of(kept[result["tool_use_id"]])
        if was.strip() and len(was) < _SHORT_RESULT and was[:4] not in now and was[-4:] not in now:
            return False
    return True


def _gist(message: Message) -> str:
    words = prose(message.blocks) or " ".join(map(text_of, message.blocks))
    kinds = describe(message.blocks)
    return f"{message.role} {excerpt(words) if kinds == '[text]' else f'{kinds} {excerpt(words)}'}"
