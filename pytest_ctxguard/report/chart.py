"""One conversation as an SVG: input, cache use and cost, with a bar for each request."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from .markup import Markup, tag
from .model import PARTS, Conversation, FindingCard, RequestRow
from .wording import dollars, marked, rounded

BILLED = ("cache read", "cache write", "not cached")

_WIDTH, _LEFT, _RIGHT = 1060, 56, 900
_TOP, _MAIN, _STRIP, _GAP, _FOOT = 46, 220, 52, 32, 24
_WIDEST_SLOT, _NARROWEST_LABELLED_SLOT, _NARROWEST_GAPPED_SLOT = 120, 56, 5
_FEW = 3
_FARTHEST_LIMIT = 2.5
"""The axis goes no higher than this multiple of the tallest bar, lest it flatten the bars."""
_LINE_HEIGHT = 13

HATCHING = tag(
    "svg.patterns",
    tag(
        "pattern",
        tag("path", d="M0 0V6"),
        id="hatching",
        width=6,
        height=6,
        patternUnits="userSpaceOnUse",
        patternTransform="rotate(45)",
    ),
    aria_hidden="true",
)
"""Marks the bars that are estimates. A page needs it once."""


def style_of(name: str) -> str:
    return name.replace(" ", "-")


def billed_parts(row: RequestRow) -> list[int]:
    """Tokens by `BILLED`."""
    bill = row["bill"]
    return [bill["read"], bill["written"], bill["uncached"]] if bill else [0, 0, 0]


def uses_cache(rows: Sequence[RequestRow]) -> bool:
    return any(sum(billed_parts(row)[:2]) for row in rows)


class _Panel(NamedTuple):
    top: float
    height: float
    most: float

    def y(self, value: float) -> float:
        return round(self.top + self.height * (1 - min(value / self.most, 1)), 1)


class Chart:
    def __init__(self, conversation: Conversation, anchor: Callable[[int], str]) -> None:
        """`anchor` gives the id of the element that a request's bar leads to."""
        self._rows = conversation["requests"]
        self._findings: dict[int | None, list[FindingCard]] = {}
        for card in conversation["findings"]:
            self._findings.setdefault(card["request"], []).append(card)
        self._anchor = anchor
        self._slot = min(_WIDEST_SLOT, (_RIGHT - _LEFT) / len(self._rows))
        # Bars too thin for gaps overlap a little, or rounding would leave seams.
        self._bar = self._slot * 0.8 if self._slot >= _NARROWEST_GAPPED_SLOT else self._slot + 0.1

    def svg(self) -> Markup:
        rows = self._rows
        ceiling = _FARTHEST_LIMIT * max(sum(row["parts"]) for row in rows)
        tallest = min(ceiling, max(sum(row["parts"]) + row["cleared"] for row in rows))
        limits = (tokens for row in rows for tokens in row["limits"].values())
        most = max([tallest, *(limit for limit in limits if limit <= ceiling)])
        main = _Panel(_TOP, _MAIN if len(rows) > _FEW else _MAIN / 2, most * 1.12)
        title = "Input tokens" + " (estimated)" * all(row["is_estimate"] for row in rows)
        stacks = [[*row["parts"], row["cleared"]] for row in rows]
        drawn = [
            *self._axis(main, title, rounded, ticks=3 if len(rows) > _FEW else 2),
            *self._stacks(main, (*PARTS, "cleared"), stacks),
            *self._estimates(main),
            *self._limits(main),
            *self._compactions(main),
            *self._sizes(main),
        ]
        bottom = main.top + main.height
        for title, names, values, spell in self._strips():
            strip = _Panel(bottom + _GAP, _STRIP, max(map(sum, values)))
            drawn += [
                *self._axis(strip, title, spell, ticks=1),
                *self._stacks(strip, names, values),
            ]
            bottom += _GAP + _STRIP
        return tag(
            "svg.chart" if self._bar < self._slot else "svg.chart.dense",
            drawn,
            self._numbers(bottom),
            self._columns(bottom),
            self._flags(main),
            viewBox=f"0 0 {_WIDTH} {bottom + _FOOT}",
            role="group",
            aria_label="Input tokens of each request. The table of requests has the same figures.",
        )

    def _strips(
        self,
    ) -> Iterator[tuple[str, Sequence[str], Sequence[Sequence[float]], Callable[[float], str]]]:
        rows = self._rows
        if uses_cache(rows):
            yield "Billed input tokens", BILLED, [billed_parts(row) for row in rows], rounded
        if len(rows) > _FEW and any(row["cost"] for row in rows):
            yield "Cost", ["cost"], [[row["cost"]] for row in rows], _cost_tick

    def _centre(self, at: int) -> float:
        return _LEFT + (at + 0.5) * self._slot

    def _box(self, at: int, bottom: float, top: float) -> str:
        left = self._centre(at) - self._bar / 2
        return f"M{left:.5g} {bottom:g}V{top:g}h{self._bar:.4g}V{bottom:g}z"

    def _axis(
        self, panel: _Panel, title: str, spell: Callable[[float], str], ticks: int
    ) -> Iterator[Markup]:
        yield tag("text.title", title, x=_LEFT, y=14 if panel.top == _TOP else panel.top - 8)
        step = _round_step(panel.most / ticks)
        step = max(step, 1) if spell is rounded else step
        for value in (step * k for k in range(int(panel.most / step) + 1)):
            yield tag("path.grid", d=f"M{_LEFT} {panel.y(value):g}H{_RIGHT}")
            yield tag("text.tick", spell(value), x=_LEFT - 8, y=panel.y(value) + 4)

    def _stacks(
        self, panel: _Panel, names: Sequence[str], stacks: Sequence[Sequence[float]]
    ) -> Iterator[Markup]:
        """One path for each layer, however many bars there are."""
        floors = [0.0] * len(stacks)
        for layer, name in enumerate(names):
            boxes = []
            for at, stack in enumerate(stacks):
                if stack[layer]:
                    floor, floors[at] = floors[at], floors[at] + stack[layer]
                    boxes.append(self._box(at, panel.y(floor), panel.y(floors[at])))
            if boxes:
                yield tag(f"path.bar.{style_of(name)}", d="".join(boxes))

    def _estimates(self, panel: _Panel) -> Iterator[Markup]:
        """Where all are estimates, the title says so, and the bars are not hatched."""
        sizes = {at: sum(row["parts"]) for at, row in enumerate(self._rows) if row["is_estimate"]}
        if 0 < len(sizes) < len(self._rows):
            boxes = (self._box(at, panel.y(0), panel.y(size)) for at, size in sizes.items())
            yield tag("path.estimate", d="".join(boxes))

    def _limits(self, panel: _Panel) -> Iterator[Markup]:
        latest = {name: tokens for row in self._rows for name, tokens in row["limits"].items()}
        label_y = float(_LINE_HEIGHT)
        for name, tokens in sorted(latest.items(), key=lambda limit: -limit[1]):
            lines, start = [], 0
            for value, run in groupby(row["limits"].get(name, 0) for row in self._rows):
                end = start + len(list(run))
                if 0 < value <= panel.most:
                    right = _RIGHT if end == len(self._rows) else _LEFT + end * self._slot
                    lines.append(
                        f"M{_LEFT + start * self._slot:.5g} {panel.y(value):g}H{right:.5g}"
                    )
                start = end
            if lines:
                yield tag(f"path.limit.{style_of(name)}", d="".join(lines))
            is_drawn = tokens <= panel.most
            label_y = max(label_y + _LINE_HEIGHT, panel.y(tokens) + 4 if is_drawn else 0)
            label = f"{'' if is_drawn else '↑ '}{name} {rounded(tokens)}"
            style = style_of(name) if is_drawn else "distant"
            yield tag(f"text.limit.{style}", label, x=_RIGHT + 8, y=label_y)

    def _compactions(self, panel: _Panel) -> Iterator[Markup]:
        for at, row in enumerate(self._rows):
            if row["is_compacted"]:
                y = panel.y(sum(row["parts"])) - 2
                yield tag("path.compaction", d=f"M{self._centre(at):.5g} {y:g}l-6 -6 6 -6 6 6z")

    @property
    def _is_labelled(self) -> bool:
        return self._slot >= _NARROWEST_LABELLED_SLOT

    def _roof(self, panel: _Panel, row: RequestRow) -> float:
        return panel.y(sum(row["parts"])) - 14 * row["is_compacted"]

    def _sizes(self, panel: _Panel) -> Iterator[Markup]:
        for at, row in enumerate(self._rows if self._is_labelled else ()):
            if size := sum(row["parts"]):
                label = marked(rounded(size), row["is_estimate"])
                yield tag("text.number", label, x=self._centre(at), y=self._roof(panel, row) - 4)

    def _numbers(self, bottom: float) -> Iterator[Markup]:
        every = max(1, int(_round_step(100 / self._slot)))
        yield tag("text.tick", "request", x=_LEFT - 8, y=bottom + 17)
        for at, row in enumerate(self._rows):
            if (at + 1) % every == 0:
                yield tag("text.number", str(row["number"]), x=self._centre(at), y=bottom + 17)

    def _columns(self, bottom: float) -> Iterator[Markup]:
        """What the pointer finds: a request's figures, and a link to its row."""
        for at, row in enumerate(self._rows):
            column = tag(
                "rect.column",
                tag("title", _tooltip(row)),
                x=_LEFT + at * self._slot,
                y=_TOP,
                width=self._slot,
                height=bottom - _TOP,
            )
            yield tag("a", column, href=f"#{self._anchor(row['number'])}", tabindex=-1)

    def _flags(self, panel: _Panel) -> Iterator[Markup]:
        for at, row in enumerate(self._rows):
            if found := self._findings.get(row["number"]):
                x, y = self._centre(at), _TOP - 16
                roof = self._roof(panel, row) - _LINE_HEIGHT * self._is_labelled
                yield tag(
                    f"a.flag.{min(card['severity'] for card in found)}",
                    tag("title", "\n".join(f"{c['rule']}: {c['message']}" for c in found)),
                    tag("path", d=f"M{x:.5g} {y}V{max(roof, y):g}"),
                    tag("circle", cx=x, cy=y, r=8),
                    tag("text", "!", x=x, y=y + 4),
                    href=f"#{self._anchor(row['number'])}-findings",
                )


def _tooltip(row: RequestRow) -> str:
    size = marked(f"{sum(row['parts']):,}", row["is_estimate"])
    figures = zip(
        (*PARTS, "cleared", *BILLED[:2]),
        (*row["parts"], row["cleared"], *billed_parts(row)[:2]),
        strict=True,
    )
    cost = marked(dollars(row["cost"]), row["is_cost_estimate"])
    lines = [f"{name}: {tokens:,}" for name, tokens in figures if tokens]
    return "\n".join([f"Request {row['number']}: {size} tokens, {cost}", *lines])


def _cost_tick(cost: float) -> str:
    decimals = max(2, -math.floor(math.log10(cost) + 1e-9)) if cost else 0
    return f"${cost:.{decimals}f}"


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `most`."""
    unit = 10.0 ** math.floor(math.log10(most))
    return max((unit * factor for factor in (2, 5) if unit * factor <= most), default=unit)
