"""The plan of a history, and which shapes it may take under a request."""

from collections.abc import Iterable
from typing import NamedTuple

from ..rules.checker import Checker
from ..rules.lone_history import read_alone, read_or_raise
from ..wire.exchange import JSON
from ..wire.setup import Setup

SHAPES = (
    *("tools", "parallel-tools", "tool-errors", "server-tools", "thinking", "redacted-thinking"),
    *("images", "compaction", "follow-ups", "string-content", "block-content"),
)
PREAMBLE = "preamble"
"""Text before a call. Every program with tools meets it, so it cannot be left out."""

_NEEDS = {
    "parallel-tools": "tools",
    "tool-errors": "tools",
    PREAMBLE: "tools",
    "redacted-thinking": "thinking",
}


class Beat(NamedTuple):
    """A reply, and the user message after it. The first beat of a plan is only its user message.

    Any sequence of beats is a valid history, so a plan can be cut anywhere.
    """

    shapes: frozenset[str] = frozenset()
    bulk: int = 0
    """How many sentences of padding it has."""
    pads_reply: bool = False
    """The padding is in the reply, and not in the user message."""


Plan = tuple[Beat, ...]


def setup_of(request: JSON) -> Setup:
    if "messages" in request:
        raise TypeError("messages are generated; pass only the rest of the request")
    messages = [{"role": "user", "content": "Hello."}]
    return read_or_raise(Checker(is_complete=False), messages, request).setup


def size_of(messages: list[JSON], request: JSON) -> int:
    checker = Checker(is_complete=False)
    step = read_alone(checker, messages, request)
    return checker.viewer.view(step.request, step.outline).tokens


class Repertoire:
    """The shapes that a program can meet: all but those it names, or its request rules out."""

    def __init__(self, setup: Setup, without: Iterable[str]) -> None:
        names = [without] if isinstance(without, str) else list(without)
        if unknown := [name for name in names if name not in SHAPES]:
            raise ValueError(f"without: no shape is called {unknown[0]!r}; use {', '.join(SHAPES)}")
        self._banned = set(names)
        if "tools" in names:
            self._banned.add("server-tools")
        if {"string-content", "block-content"} <= self._banned:
            raise ValueError("without: text has to be string-content or block-content")
        on_threshold = "compact" in setup.edits
        self.is_on_demand = setup.has_beta("on_demand_compaction") and not on_threshold
        self.names_compaction = on_threshold or self.is_on_demand
        says_otherwise = "context_management" in setup.fields or setup.route.betas is not None
        if not setup.model.compaction or (says_otherwise and not self.names_compaction):
            self._banned.add("compaction")
        if setup.fields.get("thinking") and not setup.thinks:
            self._banned.add("thinking")

    def allows(self, shape: str) -> bool:
        return shape not in self._banned

    def fit(self, plan: Iterable[Beat]) -> Plan:
        """The nearest plan that has only allowed shapes, each where it can stand."""
        first, *rest = plan
        opening = first.shapes & {"images", "block-content"}
        if self.is_on_demand and any("compaction" in each.shapes for each in (first, *rest)):
            # A signed block replaces all that came before it.
            opening |= {"compaction"}
            rest = [each._replace(shapes=each.shapes - {"compaction"}) for each in rest]
        return tuple(map(self._allowed, (Beat(opening, first.bulk), *rest)))

    def _allowed(self, each: Beat) -> Beat:
        shapes = each.shapes - self._banned
        shapes -= {shape for shape, needed in _NEEDS.items() if needed not in shapes}
        if "tools" in shapes:
            shapes -= {"follow-ups"}
        if "string-content" in self._banned:
            shapes |= {"block-content"}
        return each._replace(shapes=shapes)
