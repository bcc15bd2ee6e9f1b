"""Checked traffic as the figures that the report shows."""

from collections.abc import Iterable
from itertools import groupby, pairwise

from ..rules.checker import Checker
from ..rules.evidence import prose
from ..rules.finding import Finding, excerpt, printable
from ..rules.size import recorded_size, size_of
from ..rules.step import Step
from ..wire.blocks import CALLS, THINKING, is_summary
from ..wire.call import error_of
from ..wire.gauge import Gauge
from ..wire.history import Fold, Prefix
from ..wire.usage import applied_edits, billed, iterations
from .model import PARTS, Bill, Conversation, FindingCard, RequestRow
from .transcript import transcript

_PART_OF = {
    "compaction": "summary",
    **dict.fromkeys(THINKING, "thinking"),
    **dict.fromkeys(CALLS, "tool calls"),
}
_RUN_START, _RUN_END, _MOST_LINES, _LONGEST_TEXT = 3, 3, 40, 600


def conversations(
    checker: Checker, findings: Iterable[Finding], title: str, *, is_recording: bool = False
) -> list[Conversation]:
    """One entry for each conversation. Findings of no request go with the first.

    Unless the traffic `is_recording`, its usage may be the fake's, which is itself an estimate.
    """
    steps = checker.steps
    cards: dict[int | None, list[FindingCard]] = {}
    for finding in findings:
        cards.setdefault(finding.exchange, []).append(_card(finding))
    # Counting tokens is free, and its requests repeat the real ones.
    shown = [step for step in steps if not step.setup.counts_only or step.index in cards] or steps
    groups: dict[int, list[Step]] = {}
    for step in shown:
        groups.setdefault(step.conversation if step.conversation >= 0 else step.index, []).append(
            step
        )
    rows = _Rows(checker, is_recording)
    found = [
        Conversation(
            title=printable(title) + (f" ({number} of {len(groups)})" if len(groups) > 1 else ""),
            opening=_opening(group[0]),
            models=[
                _short(name) for name in dict.fromkeys(s.setup.model_name for s in group) if name
            ],
            requests=[rows.row(step) for step in group],
            findings=[card for step in group for card in cards.pop(step.index, ())],
        )
        for number, group in enumerate(groups.values(), 1)
    ]
    if loose := [card for rest in cards.values() for card in rest]:
        found = found or [
            Conversation(title=printable(title), opening="", models=[], requests=[], findings=[])
        ]
        found[0]["findings"] += loose
    return found


def _opening(step: Step) -> str:
    texts = (prose(m.blocks) for m in step.request.tip.messages() if m.role == "user")
    text = next(filter(None, texts), "")
    return excerpt(text, 100) if text else ""


def _short(text: str | None) -> str:
    shown = printable(text or "")
    return shown if len(shown) <= _LONGEST_TEXT else f"{shown[:_LONGEST_TEXT]}…"


def _card(finding: Finding) -> FindingCard:
    return FindingCard(
        rule=finding.rule,
        severity=finding.severity,
        request=None if finding.exchange is None else finding.exchange + 1,
        message=_short(finding.message),
        origin=_short(finding.origin),
        path=_short(finding.path),
        evidence=[[_short(label), _short(text)] for label, text in finding.evidence],
        api_error=_short(finding.api_error),
        consequence=_short(finding.consequence),
        hint=_short(finding.hint),
    )


class _Rows:
    def __init__(self, checker: Checker, is_recording: bool) -> None:
        self._checker = checker
        self._histories: dict[Gauge, Fold[list[int]]] = {}
        self._diffs = _diffs(checker.steps)
        # The fake reports the estimate as its usage, to the token. The real API does not.
        self._has_real_counts = is_recording or any(
            step.view and _believable_size(step) not in (0, step.view.tokens)
            for step in checker.steps
        )

    def row(self, step: Step) -> RequestRow:
        recorded = _believable_size(step)
        size = recorded or (size_of(step) if step.view else 0)
        response, model = step.exchange.response, step.setup.model
        usage, bill = billed(response, model), None
        cost = usage.cost_usd
        if iterations(response):
            bill = Bill(
                uncached=usage.input_tokens,
                read=usage.cache_read_tokens,
                written=usage.cache_write_tokens,
                output=usage.output_tokens,
            )
        elif step.exchange.status in (None, 200) and not (step.refusal or step.setup.counts_only):
            cost = size * model.price.input / 1e6
        is_made_up = step.view is not None and recorded != recorded_size(step)
        is_priced = bill is not None and self._has_real_counts and model.known and not is_made_up
        return RequestRow(
            number=step.index + 1,
            parts=self._parts(step, size),
            is_estimate=not (recorded and self._has_real_counts),
            limits=self._limits(step),
            cleared=_cleared(step),
            is_compacted=bool(step.reply and any(map(is_summary, step.reply.blocks))),
            is_side_call=step.is_side_call,
            bill=bill,
            cost=cost,
            is_cost_estimate=bool(cost) and not is_priced,
            outcome=_short(_outcome(step)),
            diff=self._diffs[step.index],
        )

    def _parts(self, step: Step, size: int) -> list[int]:
        """The estimated shares, stretched to add up to `size`."""
        if step.view is None:
            return [0] * len(PARTS)
        setup = step.setup
        gauge = self._checker.viewer.gauge(setup)
        if gauge not in self._histories:
            self._histories[gauge] = Fold([0] * len(PARTS), lambda t, node: _add(t, node, gauge))
        parts = list(self._histories[gauge](step.view.tip))
        head = gauge.head(setup)
        end_of_tools = head[len(setup.loaded_tools)]
        parts[PARTS.index("system")] += head[-1] - end_of_tools
        parts[PARTS.index("tools" if setup.tools else "text")] += end_of_tools
        parts[PARTS.index("text")] += gauge.meter.closing
        total = sum(parts) or 1
        stretched = [part * size // total for part in parts]
        stretched[parts.index(max(parts))] += size - sum(stretched)
        return stretched

    def _limits(self, step: Step) -> dict[str, int]:
        setup = step.setup
        limits = {
            "window": setup.window if setup.model_name else None,
            "compaction trigger": setup.compaction_trigger,
            "budget": self._checker.budget,
        }
        if edit := setup.edits.get("clear_tool_uses"):
            trigger = setup.clearing_trigger(edit)
            if trigger.get("type") != "tool_uses":
                limits["clearing trigger"] = trigger["value"]
        return {name: tokens for name, tokens in limits.items() if tokens and 0 < tokens < 1 << 53}


def _add(earlier: list[int], node: Prefix, gauge: Gauge) -> list[int]:
    parts, message = list(earlier), node.message
    ends = pairwise([0, *gauge.ends(message)[1:]])  # The framing goes with the first block.
    for block, (start, end) in zip(message.blocks, ends, strict=True):
        kind = block["type"]
        part = "tool results" if kind.endswith("tool_result") else _PART_OF.get(kind, "text")
        parts[PARTS.index(part)] += end - start
    return parts


def _believable_size(step: Step) -> int:
    """The recorded size; 0 if there is none, or the checker took it for a mock's."""
    recorded = recorded_size(step)
    return recorded if step.view and recorded == size_of(step) else 0


def _cleared(step: Step) -> int:
    if (edits := applied_edits(step.exchange.response)) is not None:
        counts = (edit.get("cleared_input_tokens") for edit in edits)
        return sum(count for count in counts if isinstance(count, int) and 0 < count < 1 << 53)
    return step.view.cleared_tokens if step.view else 0


def _outcome(step: Step) -> str:
    if step.reply:
        return step.stop_reason or "broken off"
    if step.setup.counts_only and step.exchange.status in (None, 200):
        return "count_tokens"
    error = error_of(step.exchange.response).get("type") or ""
    return f"{step.exchange.status or ''} {error}".strip() or "no response"


def _diffs(steps: list[Step]) -> list[list[str]]:
    """The transcript, cut at each request's heading."""
    diffs: list[list[str]] = []
    for line in transcript(steps).split("\n"):
        if line.startswith("request "):
            diffs.append([])
        elif line.startswith(" "):
            diffs[-1].append(line.strip())
    return [_abridged(lines) for lines in diffs]


def _abridged(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for _, run in groupby(lines, lambda line: line[0]):
        kept += _without_middle(list(run), _RUN_START, _RUN_END)
    return [line[:_LONGEST_TEXT] for line in _without_middle(kept, _MOST_LINES, _RUN_END)]


def _without_middle(lines: list[str], start: int, end: int) -> list[str]:
    hidden = len(lines) - start - end
    return [*lines[:start], f"… {hidden:,} more", *lines[-end:]] if hidden > 2 else lines
