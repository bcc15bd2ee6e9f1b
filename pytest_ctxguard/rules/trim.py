"""What a trim has to keep."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..wire.exchange import JSON, Exchange
from .checker import Checker
from .evidence import describe, prose, squash, words_of
from .finding import Finding
from .lone_history import is_fair, read_alone
from .pins import pins_of
from .step import Step
from .verdict import distinct


def check_trim(
    before: Iterable[Any],
    after: Iterable[Any],
    fields: JSON,
    pins: Sequence[str] = (),
    budget: int | None = None,
) -> list[Finding]:
    """What `after` fails to keep of `before`, whose replies are taken as the API's own."""
    checker = Checker(is_complete=False)
    whole = read_alone(checker, before, fields, "the untrimmed history")
    if not whole.is_readable:
        checker.report(whole, [whole.findings.pop(0)])
        return whole.findings[-1:]
    latest = _assume_answered(checker, whole)
    checker.pins, checker.budget = pins_of(pins), budget
    step = read_alone(checker, after, fields, "the trimmed history")
    step.is_open_ended = whole.outline.role(len(whole.outline.turns) - 1) == "assistant"
    checker.linker.link(step)
    if step.replay and step.replay.source is not latest:
        step.replay = None
    step.parent, step.is_side_call = whole, False
    checker.inspect(step, link=False)
    checker.close(step, None, None)
    if step.is_readable:
        checker.report(step, _live_question(whole, step))
    unseen = [(None, pin.never_seen()) for pin in checker.pins if not pin.was_sent(whole)]
    found = [(step, f) for f in step.findings if is_fair(f, fields) and f.rule != "unknown-model"]
    return distinct([*found, *unseen])


def _assume_answered(checker: Checker, whole: Step) -> Step | None:
    """Note each assistant message as a reply; return the exchange that gave the last one."""
    tip, node, last = whole.request.tip, checker.store.root, None
    for message in tip.messages():
        if message.role == "assistant":
            checker.signatures.issue(whole.setup, node, message, f"messages[{node.length}]")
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


def _live_question(whole: Step, step: Step) -> Iterator[Finding]:
    asked, last = whole.request.tip.message, step.request.tip.message
    if asked.role != "user" or not step.request.messages:
        return
    # A policy may shorten a result, or wrap the question in more text.
    results = {block["tool_use_id"] for block in asked.blocks if block["type"] == "tool_result"}
    start = step.outline.turns[-1]
    ending = step.request.tip.messages(start) if last.role == "user" else []
    kept = {block.get("tool_use_id") for message in ending for block in message.blocks}
    question = squash(prose(asked.blocks))
    if not (ending and results <= kept and any(question in words_of(m) for m in ending[-1:])):
        yield Finding(
            rule="policy",
            path=f"messages[{len(step.request.messages) - 1}]",
            message="does not end with the message that the model is to answer",
            evidence=(
                ("ended with", describe(asked.raw["content"])),
                ("ends with", describe(last.raw.get("content"))),
            ),
            hint="keep the last user message, and keep it last",
        )
