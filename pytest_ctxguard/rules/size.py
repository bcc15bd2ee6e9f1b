"""How large a request is, and whether it fits the window and the budget."""

from collections.abc import Iterator

from ..wire.blocks import THINKING
from ..wire.usage import iterations, read_usage
from ..wire.view import Viewer
from .finding import Finding
from .step import Step

_NEW_TO_OLD = 1.3
"""Roughly how many tokens the newer tokenizer makes of one of the older."""
TRIM = "count input, cached tokens included, before sending; trim or compact in time"


def size_of(step: Step) -> int:
    assert step.view
    return step.view.tokens + step.unseen_tokens


def recorded_size(step: Step) -> int | None:
    """The input size that the response reports, where it reports that of this request alone."""
    response = step.exchange.response
    entries = iterations(response)
    if not entries or step.reply is None:
        return None
    looped = any(block["type"].endswith("_tool_result") for block in step.reply.blocks)
    if looped and "type" not in entries[0]:
        return None
    return read_usage(entries[0], step.setup.model).total_input_tokens or None


def recorded_clearing(step: Step) -> bool | None:
    """Whether the response says that tool results were cleared; `None` if it does not say."""
    match step.exchange.response:
        case {"context_management": {"applied_edits": list(edits)}}:
            return any(isinstance(edit, dict) and "cleared_tool_uses" in edit for edit in edits)
    return None


def inherited_tokens(step: Step, viewer: Viewer) -> int:
    """What recorded counts showed beyond the estimate, in the history that is resent."""
    replay = step.replay
    if replay is None or not replay.in_place or (source := replay.source).reply is None:
        return 0
    if step.outline.summary_text != source.outline.summary_text:
        return 0
    unseen = float(source.unseen_tokens)
    if step.setup.model.keeps_thinking or all(b["type"] not in THINKING for b in replay.blocks):
        is_whole = len(replay.blocks) == len(source.reply.blocks)
        if is_whole and recorded_size(source):
            output = read_usage(iterations(source.exchange.response)[-1], source.setup.model)
            estimate = viewer.gauge(source.setup).ends(source.reply)[-1]
            unseen += max(0, output.output_tokens - estimate)
    tokenizers = (source.setup.model.tokenizer, step.setup.model.tokenizer)
    ratio = {("old", "new"): _NEW_TO_OLD, ("new", "old"): 1 / _NEW_TO_OLD}.get(tokenizers, 1)
    return round(unseen * ratio)


def too_long(size: int, window: int) -> Finding:
    return Finding(
        rule="overflow",
        path="messages",
        message=f"has about {size:,} tokens, and the window holds {window:,}",
        api_error=f"prompt is too long: {size} tokens > {window} maximum",
        hint=TRIM,
    )


def check_window(step: Step) -> Iterator[Finding]:
    setup, size = step.setup, size_of(step)
    window, output = setup.window, setup.fields.get("max_tokens") or 0
    if setup.counts_only or size + output <= window:
        return
    trigger = setup.compaction_trigger
    if size > window and trigger is not None and size >= trigger:
        yield Finding(
            rule="overflow",
            severity="warning",
            path="messages",
            message=f"has about {size:,} tokens, over the window of {window:,}, to be compacted",
            consequence="Whether compaction rescues input that is already too long is not known.",
            hint="keep what one turn adds well below the window less the trigger",
        )
    elif size > window:
        yield too_long(size, window)
    elif not setup.model.stops_at_window and setup.lacks_beta("stop_at_window"):
        yield Finding(
            rule="overflow",
            path="max_tokens",
            message="leaves no room in the window for max_tokens",
            api_error=f"input length and `max_tokens` exceed context limit: {size} + {output} > "
            f"{window}, decrease input length or `max_tokens` and try again",
            hint=TRIM,
        )


def check_budget(step: Step, budget: int) -> Iterator[Finding]:
    if not step.setup.counts_only and (size := size_of(step)) > budget:
        yield Finding(
            rule="budget",
            path="messages",
            message=f"has about {size:,} input tokens, over the budget of {budget:,}",
            hint=TRIM,
        )
