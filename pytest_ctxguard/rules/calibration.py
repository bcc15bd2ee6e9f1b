"""The size of recorded requests: the estimate, corrected by what the API counted."""

from ..wire.blocks import MEDIA, THINKING, as_blocks, identity
from ..wire.history import Place, Prefix
from ..wire.usage import applied_edits, iterations, read_usage
from ..wire.view import Viewer
from .size import recorded_size, size_of
from .step import Step

_MOST_BYTES_PER_TOKEN = 6
_NEW_TO_OLD = 1.3
"""Roughly how many tokens the newer tokenizer makes of one of the older."""
_RATIOS = {("old", "new"): _NEW_TO_OLD, ("new", "old"): 1 / _NEW_TO_OLD}


class Calibration:
    """Tokens that only a recorded count shows go on counting while their source is resent.

    They are put down to files given by id or URL, if there are any; else to the whole history.
    """

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._of_file: dict[int, float] = {}
        self._of_history: dict[Step, float] = {}
        self._counted: dict[Place, Step] = {}

    def measure(self, step: Step, may_be_mocked: bool) -> None:
        request, viewer = step.request, self._viewer
        has_files = bool(step.outline.spots["media"])
        recorded = recorded_size(step)
        is_plain = not (has_files or step.setup.edits or step.dropped_thinking)
        if is_plain and step.sent_bytes // _MOST_BYTES_PER_TOKEN < recorded < step.sent_bytes:
            # The count is credible as it stands, so the text need not be estimated at all.
            step.view, step.size = viewer.view(request, step.outline), recorded
            self._counted[step.place] = step
            return
        inherited = self._inherited(step)
        sent = _files_in(viewer.compacted(request.tip)) if has_files else []
        unseen = round(inherited + self._total(sent))
        dropped = step.dropped_seals
        view = step.view = viewer.view(request, step.outline, dropped, _was_cleared(step), unseen)
        if view.applied_edits:
            inherited, sent = 0, _files_in(view.tip) if has_files else []
        # A mock's counts are made up, and are told by being far from the estimate.
        is_inflated = may_be_mocked and not sent and recorded > 4 * view.tokens
        if recorded * 2 > view.tokens and not is_inflated:
            surplus = recorded - view.tokens - self._total(sent)
            new = [key for key in sent if key not in self._of_file]
            if new and surplus > inherited:
                self._of_file |= dict.fromkeys(new, (surplus - inherited) / len(new))
            else:
                inherited = surplus
            self._counted[step.place] = step
        self._of_history[step] = inherited
        step.size = view.tokens + round(inherited + self._total(sent))

    def _total(self, files: list[int]) -> float:
        return sum(self._of_file.get(key, 0) for key in files)

    def _inherited(self, step: Step) -> float:
        replay, source, unseen = step.replay, self._counted.get(step.place), 0.0
        if source is None and replay and replay.in_place:
            source = replay.source
            unseen = self._unseen_output(step, source)
        if source is None or step.outline.summary_text != source.outline.summary_text:
            return 0
        then, now = source.setup, step.setup
        if len(now.tools) < len(then.tools) or len(now.system) < len(then.system):
            return 0
        if source.view:
            unseen += self._of_history.get(source, size_of(source) - source.view.tokens)
        return unseen * _RATIOS.get((then.model.tokenizer, now.model.tokenizer), 1)

    def _unseen_output(self, step: Step, source: Step) -> int:
        reply, replay = source.reply, step.replay
        if not (reply and replay and self._counted.get(source.place) is source):
            return 0
        thinks = any(block["type"] in THINKING for block in reply.blocks)
        if len(replay.blocks) != len(reply.blocks) or (
            thinks and not step.setup.model.keeps_thinking
        ):
            return 0
        usage = read_usage(iterations(source.exchange.response)[-1], source.setup.model)
        return max(0, usage.output_tokens - self._viewer.gauge(source.setup).ends(reply)[-1])


def _files_in(tip: Prefix) -> list[int]:
    found = []
    for message in tip.messages():
        if "files" not in message.memo:
            results = [block for block in message.blocks if block["type"] == "tool_result"]
            nested = [part for block in results for part in as_blocks(block.get("content"))]
            message.memo["files"] = [
                identity(block)
                for block in (*message.blocks, *nested)
                if block["type"] in MEDIA and block["source"].get("type") in ("file", "url")
            ]
        found += message.memo["files"]
    return found


def _was_cleared(step: Step) -> bool | None:
    """Whether the response says that tool results were cleared; `None` if it does not say."""
    edits = applied_edits(step.exchange.response)
    return None if edits is None else any("cleared_tool_uses" in edit for edit in edits)
