"""Turns a draft into a response: limits, compaction, the cache, usage."""

from ..rules.cache import first_difference
from ..rules.checker import Checker
from ..rules.step import Step
from ..rules.thinking import PREFIX_MISMATCH
from ..wire.blocks import THINKING, is_summary
from ..wire.exchange import JSON
from ..wire.history import Message, Prefix
from ..wire.outline import api_path
from ..wire.usage import billed
from .drafts import Draft, cap_summary, cut_at_stop_sequence, cut_to_fit, fill_in, overdue_results
from .mint import Mint
from .prompt_cache import PromptCache, input_usage

_MISS_KINDS = ("model", "tools", "system")


class Composer:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.cache = PromptCache()

    def compose(self, step: Step, draft: Draft, mint: Mint) -> JSON:
        setup, view = step.setup, step.view
        assert view
        gauge = self._checker.viewer.gauge(setup)
        blocks = [fill_in(block, setup, mint, gauge.meter) for block in draft.blocks]
        summary = blocks.pop(0) if blocks and blocks[0]["type"] == "compaction" else None
        tip, size, passes = view.tip, view.tokens, []
        if summary or setup.asks_for_summary:
            written = 1
            if summary:
                whole = summary
                summary, written = cap_summary(summary, setup.fields["max_tokens"], gauge.meter)
                if setup.asks_for_summary and summary is not whole:
                    summary, draft = None, Draft([], "max_tokens")  # Half of one is never signed.
            passes.append({"type": "compaction", **self._read(step, tip, size)})
            passes[0]["output_tokens"] = written
        if summary and is_summary(summary):
            opening = Message({"role": "assistant", "content": [summary]})
            tip = self._checker.store.root.extend([opening])
            size = gauge.total(setup, tip)
        stop_reason, stop_sequence = draft.stop_reason, None
        if passes and (setup.asks_for_summary or stop_reason == "compaction"):
            usage = {**input_usage(0), "output_tokens": 0}
        else:
            blocks, stop_reason, stop_sequence, output = self._generate(step, draft, blocks, size)
            usage = self._read(step, tip, size)
            usage["output_tokens"] = output
            if passes or "compact" in setup.edits:
                passes.append({"type": "message", **usage})
        usage["service_tier"] = "standard"
        if passes:
            usage["iterations"] = passes
        response = {
            "id": mint.id("msg"),
            "type": "message",
            "role": "assistant",
            "model": _dated_name(step),
            "content": [summary, *blocks] if summary else blocks,
            "stop_reason": stop_reason,
            "stop_sequence": stop_sequence,
            "usage": usage,
        }
        self._add_reports(step, response)
        return response

    def _generate(
        self, step: Step, draft: Draft, blocks: list[JSON], size: int
    ) -> tuple[list[JSON], str, str | None, int]:
        setup = step.setup
        meter, limit = self._checker.viewer.gauge(setup).meter, setup.fields["max_tokens"]
        if draft.stop_reason:
            return blocks, draft.stop_reason, None, max(1, sum(map(meter.block, blocks)))
        if step.outline.spots["server"]:
            blocks = overdue_results(step, blocks) + blocks
        stop = None
        if stops := setup.fields.get("stop_sequences"):
            blocks, stop = cut_at_stop_sequence(blocks, stops)
        # The results of server tools are not the model's output.
        sizes = [0 if "tool_use_id" in block else meter.block(block) for block in blocks]
        room = min(limit, max(0, setup.window - size))
        if sum(sizes) > room and draft.may_skip_thinking:
            kept = [at for at, block in enumerate(blocks) if block["type"] not in THINKING]
            blocks, sizes = [blocks[at] for at in kept], [sizes[at] for at in kept]
        if sum(sizes) > room or not limit:
            reason = "max_tokens" if room == limit else "model_context_window_exceeded"
            return cut_to_fit(blocks, sizes, room), reason, None, room
        calls = any(block["type"] == "tool_use" for block in blocks)
        reason = "stop_sequence" if stop else "tool_use" if calls else "end_turn"
        return blocks, reason, stop, max(1, sum(sizes))

    def _read(self, step: Step, tip: Prefix, size: int) -> JSON:
        if not step.uses_cache:
            return input_usage(size)
        setup, sent = step.setup, len(step.request.messages)
        # Behind a new summary, no marked message is left.
        markers = step.markers if step.view and tip is step.view.tip else []
        gauge = self._checker.viewer.gauge(setup)
        points = self._checker.cache_keys.breakpoints(setup, tip, markers, sent, gauge)
        media = step.outline.since("media", step.outline.visible_turn)
        has_images = any(spot[2]["type"] == "image" for spot in media)
        return self.cache.use(points, size, setup.model.min_cache, has_images)

    def _add_reports(self, step: Step, response: JSON) -> None:
        setup = step.setup
        if step.view and setup.fields.get("context_management") is not None:
            response["context_management"] = {"applied_edits": step.view.applied_edits}
        if setup.route.betas and setup.has_beta("thinking_binding"):
            response["input_transformations"] = _transformations(step)
        if response["stop_reason"] == "refusal":
            response["stop_details"] = {"type": "refusal", "category": None, "explanation": None}
        if previous := (setup.fields.get("diagnostics") or {}).get("previous_message_id"):
            response["diagnostics"] = {"cache_miss_reason": self._miss(step, previous, response)}

    def _miss(self, step: Step, previous: str, response: JSON) -> JSON | None:
        for earlier in reversed(self._checker.steps):
            if earlier.reply and (earlier.exchange.response or {}).get("id") == previous:
                break
        else:
            return {"type": "previous_message_not_found"}
        difference = first_difference(earlier, step)
        if difference is None:
            return None
        area = difference.path.partition("[")[0]
        had = billed(earlier.exchange.response, earlier.setup.model).total_input_tokens
        return {
            "type": f"{area if area in _MISS_KINDS else 'messages'}_changed",
            "cache_missed_input_tokens": max(0, had - response["usage"]["cache_read_input_tokens"]),
        }


def _dated_name(step: Step) -> str:
    """The API answers an alias with the dated id behind it."""
    name, model = step.setup.model_name, step.setup.model
    return f"{name}-{model.snapshot}" if model.snapshot and name == model.id else name


def _transformations(step: Step) -> list[JSON]:
    # Of two reasons for one block, the API gives the model's, which sorts first.
    by_precedence = sorted(step.dropped_thinking, key=lambda pair: pair[0], reverse=True)
    reasons = {spot[:2]: (spot, reason) for reason, spots in by_precedence for spot in spots}
    allowed = [
        {"type": "thinking_mismatch_allowed", "path": _dotted(f.path), "reason": PREFIX_MISMATCH}
        for f in step.findings
        if f.rule == "thinking-prefix"
    ]
    return allowed + [
        {"type": "thinking_dropped", "path": api_path(spot), "reason": reason}
        for _, (spot, reason) in sorted(reasons.items())
    ]


def _dotted(path: str) -> str:
    return path.replace("[", ".").replace("]", "")
