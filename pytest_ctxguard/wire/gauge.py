"""The size of a history, counted once for each message."""

from collections.abc import Callable
from itertools import accumulate

from .exchange import JSON
from .history import Fold, Message, Prefix
from .setup import Setup
from .tokens import Meter


class Gauge:
    """Token counts under one meter, remembered for each message and prefix."""

    def __init__(self, meter: Meter, scale: float) -> None:
        self.meter = meter
        self._scale = scale
        self.history: Fold[int] = Fold(0, self._add)
        self._has_cited: Fold[bool] = Fold(False, lambda cited, node: cited or _cites(node))
        self._heads: dict[Setup, list[int]] = {}
        self._parts: dict[int, tuple[JSON, int]] = {}

    def _add(self, total: int, node: Prefix) -> int:
        is_first_to_cite = _cites(node) and not self._has_cited(node.parent)
        return total + self.ends(node.message)[-1] + self.meter.citations * is_first_to_cite

    def ends(self, message: Message) -> list[int]:
        """The running count in a message: after its framing, then after each block."""
        ends: list[int] | None = message.memo.get(self)
        if ends is None:
            meter, scale = self.meter, self._scale
            total = round(meter.per_message * scale)
            ends = message.memo[self] = [total]
            for block in message.blocks:
                tokens = meter.block(block)
                total += tokens if block["type"] == "compaction" else round(tokens * scale)
                ends.append(total)
        return ends

    def head(self, setup: Setup) -> list[int]:
        """The running count before the messages: hidden prompt, each tool, each system block."""
        ends = self._heads.get(setup)
        if ends is None:
            parts = [self._part(self.meter.tool, tool) for tool in setup.loaded_tools]
            parts += [self._part(self.meter.block, block) for block in setup.system]
            overhead = self.meter.overhead(setup.fields)
            ends = self._heads[setup] = list(accumulate(parts, initial=overhead))
        return ends

    def total(self, setup: Setup, tip: Prefix) -> int:
        return self.head(setup)[-1] + self.history(tip) + self.meter.closing

    def _part(self, count: Callable[[JSON], int], part: JSON) -> int:
        # Setups that differ in one field share the objects of the others.
        if id(part) not in self._parts:
            self._parts[id(part)] = (part, count(part))
        return self._parts[id(part)][1]


def _cites(node: Prefix) -> bool:
    for block in node.message.blocks:
        if "citations" in block and block["citations"] == {"enabled": True}:
            return True
    return False
