"""How large a request is, and whether it fits the window and the budget."""

from collections.abc import Iterator

from ..wire.usage import iterations, read_usage
from .finding import Finding
from .step import Step

TRIM = "count input, cached tokens included, before sending; trim or compact in time"


def size_of(step: Step) -> int:
    assert step.view
    return step.view.tokens if step.size is None else step.size


def recorded_size(step: Step) -> int:
    """The input size that the response reports for this request alone, or 0."""
    response, model = step.exchange.response, step.setup.model
    if step.setup.counts_only:
        return read_usage(response, model).input_tokens if isinstance(response, dict) else 0
    entries = iterations(response)
    if not entries or step.reply is None:
        return 0
    # Without iterations, the usage of a reply that ran server tools adds up several passes.
    if "type" not in entries[0] and any("tool_use_id" in block for block in step.reply.blocks):
        return 0
    return read_usage(entries[0], model).total_input_tokens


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


def valid_budget(budget: int | None) -> int | None:
    if budget is not None and (type(budget) is not int or budget <= 0):
        raise ValueError(f"a budget is a number of tokens above 0, not {budget!r}")
    return budget


def check_budget(step: Step, budget: int) -> Iterator[Finding]:
    if not step.setup.counts_only and (size := size_of(step)) > budget:
        yield Finding(
            rule="budget",
            message=f"has about {size:,} input tokens, over the budget of {budget:,}",
            hint=TRIM,
        )
