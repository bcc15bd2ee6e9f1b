"""Where a compaction block may stand, and what has to be sent with it."""

from collections.abc import Iterator

from ..wire.blocks import is_summary
from ..wire.outline import Spot, api_path, path_of
from .finding import Finding, refused
from .shapes import BLOCKS, wrong_tag
from .step import Step


def check_blocks(step: Step) -> Iterator[Finding]:
    """What the API requires of any request that asks for, or carries, a compaction block."""
    setup, spots = step.setup, step.outline.spots["compaction"]
    if setup.asks_for_summary:
        yield from _summary_request(step)
    signed = [spot for spot in spots if spot[2].get("signature")]
    if len([spot for spot in spots if is_summary(spot[2])]) > 1 and signed:
        yield refused(
            "compaction-misplaced",
            path_of(spots[-1]),
            "has more than one compaction block",
            f"{api_path(spots[-1])}: a request may carry only one `compaction` block with content",
            "send only the newest block: it covers the earlier ones",
            "compaction_block_ambiguous",
        )
        return
    for spot in spots:
        if spot[2].get("content") == "":
            error = f"{api_path(spot)}.compaction.content: content cannot be empty"
            message = "has a compaction block whose content is an empty string"
            hint = "keep a null summary null, or leave the block out"
            yield refused("compaction-damaged", path_of(spot), message, error, hint)
        elif spot[2].get("signature"):
            yield from _signed(step, spot)
        elif "compact" not in setup.edits and (is_summary(spot[2]) or not _is_on_demand(step)):
            name = min(k for k, v in setup.table.strategies.items() if v == "compact")
            error = (
                f"{api_path(spot)}: `compaction` blocks require a `{name}` strategy in "
                "`context_management.edits`."
            )
            message = f"has a compaction block but no {name} edit"
            hint = "send the edit, and its beta, with every request"
            yield refused("compaction-config", path_of(spot), message, error, hint)


def _is_on_demand(step: Step) -> bool:
    return step.setup.has_beta("on_demand_compaction")


def _signed(step: Step, spot: Spot) -> Iterator[Finding]:
    setup, path, rule = step.setup, path_of(spot), "compaction-config"
    if setup.lacks_beta("on_demand_compaction"):
        kinds = tuple(sorted(BLOCKS.keys() - {"compaction"}))
        error = f"{api_path(spot)}: {wrong_tag((), 'compaction', kinds).reason}"
        hint = f"send the beta {min(setup.table.betas['on_demand_compaction'])} with every request"
        yield refused(rule, path, "has a signed compaction block without its beta", error, hint)
    elif "compact" in setup.edits or setup.states_remaining_budget:
        other = "the threshold edit" if "compact" in setup.edits else "task_budget.remaining"
        error = f"{api_path(spot)}: a signed `compaction` block cannot be combined with {other}"
        message = f"has a signed compaction block and {other}"
        yield refused(rule, path, message, error, f"leave {other} out")
    elif spot[:2] != (0, 0) or step.outline.role(spot[3]) == "system":
        yield refused(
            "compaction-misplaced",
            path,
            "has a signed compaction block that is not its first block",
            f"{api_path(spot)}: a `compaction` block must be the first block of the first message",
            "replace the summarised messages with the block; do not append it",
            "compaction_block_misplaced",
        )


def _summary_request(step: Step) -> Iterator[Finding]:
    outline, rule = step.outline, "compaction-config"
    last = len(outline.turns) - 1
    spots = outline.since("tool_use", last) + outline.since("server", last)[-1:]
    if not any(m["role"] != "system" and m.get("content") for m in outline.messages):
        error = "compaction: there is nothing to summarize"
        message, hint = "asks for a summary of nothing", "send the messages to be summarised"
        yield refused(rule, "messages", message, error, hint, "compaction_nothing_to_summarize")
    elif outline.role(last) == "assistant" and any("id" in spot[2] for spot in spots):
        error = "compaction: the conversation ends on an incomplete assistant turn"
        message, hint = "asks for a summary in mid-turn", "answer the calls first"
        yield refused(rule, path_of(spots[0]), message, error, hint, "compaction_incomplete_turn")
