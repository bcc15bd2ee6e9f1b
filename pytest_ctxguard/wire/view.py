"""What the model sees of a request, after compaction and context editing, and its size."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from .blocks import CALLS, THINKING, is_server_result, is_summary, seal
from .exchange import JSON
from .gauge import Gauge
from .history import Fold, Message, Prefix
from .outline import Outline, Spot
from .request import Request
from .setup import Setup
from .tokens import Counter, Meter

CLEARED = "[cleared]"
"""Stands in for a cleared tool result. The API's own wording is not published."""


class View:
    __slots__ = ("_gauge", "_setup", "_tokens", "applied_edits", "tip")

    def __init__(self, setup: Setup, tip: Prefix, gauge: Gauge) -> None:
        self._setup = setup
        self._gauge = gauge
        self._tokens: int | None = None
        self.tip = tip
        """The messages that the model reads. From the end, they line up with those sent."""
        self.applied_edits: list[JSON] = []

    @property
    def tokens(self) -> int:
        """Counted on demand: where a recording gives the size, nothing may ever ask."""
        if self._tokens is None:
            self._tokens = self._gauge.total(self._setup, self.tip)
        return self._tokens

    @property
    def cleared_tokens(self) -> int:
        return sum(edit["cleared_input_tokens"] for edit in self.applied_edits)

    def apply(self, edit: JSON, tip: Prefix, **counts: int) -> None:
        before, self.tip, self._tokens = self.tokens, tip, None
        cleared = before - self.tokens
        self.applied_edits.append({"type": edit["type"], **counts, "cleared_input_tokens": cleared})


class _Turn(NamedTuple):
    """A user's message and all that follows from it, tool loop included."""

    start: Prefix
    has_thinking: bool
    earlier_with_thinking: int


class Viewer:
    """Computes views. An edited history is a path like any other, so its work is shared too."""

    def __init__(self, root: Prefix, counter: Counter | None = None, scale: float = 1) -> None:
        self._root = root
        self._counter = counter
        self._scale = scale
        self._gauges: dict[str, Gauge] = {}
        self._clearings: dict[Hashable, Fold[tuple[Prefix, int]]] = {}
        self.compacted: Fold[Prefix] = Fold(root, self._restart_at_summary)
        self._turn: Fold[_Turn] = Fold(_Turn(root, False, 0), _track_turn)
        self._thoughtless: Fold[Prefix] = Fold(root, _extend_without_thinking)

    def gauge(self, setup: Setup) -> Gauge:
        gauge = self._gauges.get(setup.model_name)
        if gauge is None:
            user_counter, name = self._counter, setup.model_name or setup.model.id
            counter = user_counter and (lambda text, _: user_counter(text, name))
            gauge = self._gauges[setup.model_name] = Gauge(Meter(setup.model, counter), self._scale)
        return gauge

    def view(
        self,
        request: Request,
        outline: Outline,
        dropped: frozenset[str] = frozenset(),
        clears: bool | None = None,
        unseen: int = 0,
    ) -> View:
        """`dropped` holds the seals of thinking that the API discards.

        For recorded traffic, `clears` says whether the API cleared tool results, and `unseen` is
        how many more tokens it counted than the estimate does.
        """
        setup, tip = request.setup, request.tip
        gauge = self.gauge(setup)
        if outline.summary:
            tip = self.compacted(tip)
        if dropped:
            tip = self._root.extend(_without_thinking(m, dropped) for m in tip.messages())
        thinking_edit = setup.edits.get("clear_thinking")
        has_thinking = bool(outline.spots["thinking"])
        if has_thinking and not thinking_edit and not setup.model.keeps_thinking:
            tip = self._strip_thinking(tip, self._turn(tip).start)
        view = View(setup, tip, gauge)
        if has_thinking and thinking_edit:
            self._clear_thinking(view, setup, thinking_edit)
        edit = setup.edits.get("clear_tool_uses")
        if edit and clears is not False:
            self._clear_tools(view, setup, edit, outline, unseen, forced=bool(clears))
        return view

    def _restart_at_summary(self, seen: Prefix, node: Prefix) -> Prefix:
        message = node.message
        cut = max((j for j, block in enumerate(message.blocks) if is_summary(block)), default=None)
        if cut is None:
            return seen.extend([message])
        return self._root.extend([message.with_blocks(message.blocks[cut:]) if cut else message])

    def _strip_thinking(self, tip: Prefix, up_to: Prefix) -> Prefix:
        return self._thoughtless(up_to).extend(tip.messages(up_to.length))

    def _clear_thinking(self, view: View, setup: Setup, edit: JSON) -> None:
        keep: Any = edit.get("keep") or ("all" if setup.model.keeps_thinking else {"value": 1})
        if keep == "all" or keep.get("type") == "all":
            return
        turn, remaining = self._turn(view.tip), keep["value"]
        while (remaining := remaining - turn.has_thinking) and turn.start.length:
            turn = self._turn(turn.start)
        if turn.earlier_with_thinking:
            tip = self._strip_thinking(view.tip, turn.start)
            view.apply(edit, tip, cleared_thinking_turns=turn.earlier_with_thinking)

    def _clear_tools(
        self, view: View, setup: Setup, edit: JSON, outline: Outline, unseen: int, forced: bool
    ) -> None:
        limits, gauge = setup.table.limits, self.gauge(setup)
        trigger = setup.clearing_trigger(edit)
        by_count = trigger.get("type") == "tool_uses"
        if not (forced or by_count) and view.tokens + unseen <= trigger["value"]:
            return
        calls = _visible_calls(outline)
        if not forced and by_count and len(calls) <= trigger["value"]:
            return
        excluded = frozenset(edit.get("exclude_tools") or ())
        spared = {spot[2]["id"] for spot in calls if spot[2]["name"] in excluded}
        eligible = [spot for spot in calls if spot[2]["name"] not in excluded]
        keep = (edit.get("keep") or {"value": limits["kept_tool_uses"]})["value"]
        if len(eligible) <= keep:
            return
        kept = eligible[len(eligible) - keep :]
        inputs = edit.get("clear_tool_inputs") or False
        inputs = inputs if isinstance(inputs, bool) else frozenset(inputs)

        def clear(state: tuple[Prefix, int], message: Message) -> tuple[Prefix, int]:
            cleared, count = _cleared(message, spared, inputs, gauge.meter)
            return state[0].extend([cleared]), state[1] + count

        # Up to the first kept call, the outcome does not depend on `keep`, so it is remembered.
        recent = len(outline.messages) - kept[0][0] if kept else 0
        older = view.tip.first(view.tip.length - recent)
        fold = self._clearings.setdefault(
            (excluded, inputs, gauge), Fold((self._root, 0), lambda state, _: state)
        )
        # The step is this request's, since only it knows the ids of the calls that are new.
        fold.step = lambda state, node: clear(state, node.message)
        state = fold(older)
        spared.update(spot[2]["id"] for spot in kept)
        for message in view.tip.messages(older.length):
            state = clear(state, message)
        tip, count = state
        saved = view.tokens - gauge.total(setup, tip)
        at_least = (edit.get("clear_at_least") or {"value": 0})["value"]
        if saved > 0 and (forced or saved + unseen >= at_least):
            view.apply(edit, tip, cleared_tool_uses=count)


def _visible_calls(outline: Outline) -> list[Spot]:
    turn = outline.visible_turn
    calls = outline.since("tool_use", turn)
    server = [spot for spot in outline.since("server", turn) if spot[2]["type"] in CALLS]
    return sorted(calls + server, key=lambda spot: spot[:2]) if server else calls


def _track_turn(turn: _Turn, node: Prefix) -> _Turn:
    kinds = {block["type"] for block in node.message.blocks}
    if node.message.role == "user" and "tool_result" not in kinds:
        return _Turn(node.parent, False, turn.earlier_with_thinking + turn.has_thinking)
    return turn if kinds.isdisjoint(THINKING) else turn._replace(has_thinking=True)


def _extend_without_thinking(seen: Prefix, node: Prefix) -> Prefix:
    return seen.extend([_without_thinking(node.message)])


def _without_thinking(message: Message, seals: frozenset[str] | None = None) -> Message:
    gone = tuple(
        j
        for j, block in enumerate(message.blocks)
        if block["type"] in THINKING and (seals is None or seal(block) in seals)
    )
    if not gone:
        return message
    key = ("without", gone)
    if key not in message.memo:
        blocks = [block for j, block in enumerate(message.blocks) if j not in gone]
        message.memo[key] = message.with_blocks(blocks)
    variant: Message = message.memo[key]
    return variant


def _cleared(
    message: Message, spared: set[str], inputs: bool | frozenset[str], meter: Meter
) -> tuple[Message, int]:
    """The message with its results cleared, and how many those were."""
    changes: dict[int, dict[str, Any]] = {}
    for j, block in enumerate(message.blocks):
        kind = block["type"]
        if kind in CALLS:
            named = inputs if isinstance(inputs, bool) else block["name"] in inputs
            if named and block["id"] not in spared:
                changes[j] = {"input": {}}
        elif (kind == "tool_result" or is_server_result(kind)) and block[
            "tool_use_id"
        ] not in spared:
            changes[j] = {"content": CLEARED}
    if not changes:
        return message, 0
    key = ("cleared", meter, *changes)
    if key not in message.memo:
        blocks, count = list(message.blocks), 0
        for j, change in changes.items():
            replacement = blocks[j] | change
            # The API leaves a result that is no larger than its placeholder.
            if meter.block(replacement) < meter.block(blocks[j]):
                blocks[j] = replacement
                count += "content" in change
        message.memo[key] = (message.with_blocks(blocks), count)
    result: tuple[Message, int] = message.memo[key]
    return result
