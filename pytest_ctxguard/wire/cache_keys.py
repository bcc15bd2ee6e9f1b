"""The prefixes of a request under which the prompt cache reads and writes."""

from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import NamedTuple

from .blocks import THINKING, cache_identity, system_identity
from .exchange import JSON
from .gauge import Gauge
from .history import Fold, Message, Prefix
from .outline import Spot
from .setup import Setup


class Position(NamedTuple):
    """The end of a tool, a system block or a message block."""

    key: int
    """A hash of everything up to here, and of the settings that the cache depends on."""
    tokens: int
    length: int
    """How many messages reach to here; 0 among the tools and the system prompt."""


class Breakpoint(NamedTuple):
    ttl: str
    marked: Position
    earlier: Iterator[Position]
    """The positions before it where a read still looks, nearest first. It can be read once."""

    def reach(self) -> Iterator[Position]:
        return chain([self.marked], self.earlier)


def ttl_of(marker: JSON) -> str:
    return marker.get("ttl") or "5m"


def message_settings(setup: Setup) -> dict[str, str]:
    """The settings whose change invalidates cached messages, but not tools or system."""
    named = (setup.fields.get("tool_choice") or {}).get("name") or ""
    return {
        "tool_choice": f"{setup.tool_choice} {named}".strip(),
        "thinking": f"{setup.thinking['type']} {setup.thinking.get('budget_tokens') or ''}".strip(),
        "output_config.effort": setup.effort or "high",
    }


class CacheKeys:
    def __init__(self) -> None:
        self._chain: Fold[int] = Fold(0, lambda key, node: _keys_in(node.message, key)[-1])
        self._heads: dict[Setup, tuple[list[Position], list[tuple[int, str]], int]] = {}

    def breakpoints(
        self, setup: Setup, tip: Prefix, markers: list[Spot], sent: int, gauge: Gauge
    ) -> list[Breakpoint]:
        """The breakpoints of `tip`, which lines up from the end with the `sent` messages."""
        lookback = setup.table.limits["cache_lookback"]
        head, marked, _ = self._head(setup, gauge)
        found = [
            Breakpoint(ttl, head[at], islice(reversed(head[:at]), lookback - 1))
            for at, ttl in marked
        ]
        places: dict[tuple[Prefix, int], str] = {}
        for i in dict.fromkeys(spot[0] for spot in markers):
            node = tip.first(max(0, tip.length - (sent - 1 - i)))
            for j, block in enumerate(node.message.blocks):
                if isinstance(block.get("cache_control"), dict):
                    places[node, j] = ttl_of(block["cache_control"])
        automatic = setup.fields.get("cache_control")
        if automatic and (last := _last_cacheable(tip)):
            places[last] = ttl_of(automatic)
        for (node, j), ttl in places.items():
            backwards = self._backwards(setup, node, j + 1, gauge)
            found.append(Breakpoint(ttl, next(backwards), islice(backwards, lookback - 1)))
        return found

    def holds(self, setup: Setup, tip: Prefix, position: Position, gauge: Gauge) -> bool:
        """Whether a request starts with the prefix that ends at another's `position`."""
        node = tip.first(position.length)
        for candidate in self._backwards(setup, node, len(node.message.blocks), gauge):
            if candidate.key == position.key:
                return True
            if candidate.length < position.length:
                break
        return False

    def _backwards(
        self, setup: Setup, node: Prefix, blocks: int, gauge: Gauge
    ) -> Iterator[Position]:
        head, _, salt = self._head(setup, gauge)
        head_tokens = gauge.head(setup)[-1]
        while node.length:
            keys = _keys_in(node.message, self._chain(node.parent))
            ends = gauge.ends(node.message)
            before = head_tokens + gauge.history(node) - ends[-1]
            for j in range(blocks, 0, -1):
                yield Position(hash((salt, keys[j])), before + ends[j], node.length)
            node = node.parent
            blocks = len(node.message.blocks)
        yield from reversed(head)

    def _head(
        self, setup: Setup, gauge: Gauge
    ) -> tuple[list[Position], list[tuple[int, str]], int]:
        """The positions before the messages, the marked ones, and a salt for the messages."""
        if setup not in self._heads:
            speed = setup.fields.get("speed") == "fast"
            parts = [tool_identity(tool) for tool in setup.loaded_tools]
            parts += [hash((system_identity(block), speed)) for block in setup.system]
            keys = list(accumulate(parts, lambda a, b: hash((a, b)), initial=hash(setup.model.id)))
            positions = [Position(*pair, 0) for pair in zip(keys, gauge.head(setup), strict=True)]
            marked = [
                (at, ttl_of(part["cache_control"]))
                for at, part in enumerate([*setup.loaded_tools, *setup.system])
                if part.get("cache_control")
            ]
            salt = hash((keys[-1], speed, repr(message_settings(setup))))
            self._heads[setup] = (positions[1:], marked, salt)
        return self._heads[setup]


def tool_identity(tool: JSON) -> int:
    """A schema is shown to the model as written, so its key order counts."""
    rest = sorted((k, repr(v)) for k, v in tool.items() if k != "cache_control" and v is not None)
    return hash(tuple(rest))


def exact_keys(message: Message) -> list[int]:
    keys: list[int] | None = message.memo.get("cache")
    if keys is None:
        keys = message.memo["cache"] = list(map(cache_identity, message.blocks, message.keys))
    return keys


def _keys_in(message: Message, before: int) -> list[int]:
    keys = [before]
    for key in exact_keys(message):
        keys.append(hash((keys[-1], message.role, key)))
    return keys


def _last_cacheable(node: Prefix) -> tuple[Prefix, int] | None:
    while node.length:
        for j, block in reversed(list(enumerate(node.message.blocks))):
            if block["type"] not in THINKING:
                return node, j
        node = node.parent
    return None
