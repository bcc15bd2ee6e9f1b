"""An index of the blocks in a history that rules care about."""

from bisect import bisect_left
from collections import defaultdict
from operator import itemgetter

from .blocks import MEDIA, SERVER_CALLS, THINKING, as_blocks, is_server_result, is_summary
from .exchange import JSON

Spot = tuple[int, int, JSON, int, int]
"""`(message, index in it, block, turn, index in it)`. A turn is a run of messages of one role.

A plain tuple, because building a named one would double the cost of a scan.
"""

_message_of = itemgetter(0)
_turn_of = itemgetter(3)
_GROUPS = dict.fromkeys(THINKING, "thinking") | dict.fromkeys(SERVER_CALLS, "server")
_GROUPS |= dict.fromkeys(MEDIA, "media")
_GROUPS |= {kind: kind for kind in ("tool_use", "tool_result", "compaction")}


def path_of(spot: Spot) -> str:
    return f"messages[{spot[0]}].content[{spot[1]}]"


def api_path(spot: Spot) -> str:
    return f"messages.{spot[0]}.content.{spot[1]}"


class Outline:
    """Spots by group, in order, for well-formed messages.

    The groups are `tool_use`, `tool_result`, `server`, `thinking`, `compaction`, `media`,
    `marker` (has `cache_control`), `blank` and `cited` texts, and, with the message in place of
    the block, `system` and `empty` messages.
    """

    __slots__ = ("fresh_turn", "messages", "spots", "summary", "turns")

    def __init__(self, messages: list[JSON], base: "Outline | None" = None, shared: int = 0):
        """`base` outlines a history with the same first `shared` messages, which are skipped."""
        self.messages = messages
        self.spots: defaultdict[str, list[Spot]] = defaultdict(list)
        self.turns: list[int] = []
        """The index of each turn's first message."""
        self.fresh_turn = 0
        """The first turn that `base` did not cover whole."""
        start = 0
        if base is not None and shared:
            self.fresh_turn = bisect_left(base.turns, shared) - 1
            start = base.turns[self.fresh_turn]
            self.turns = base.turns[: self.fresh_turn]
            for group, spots in base.spots.items():
                if spots:
                    self.spots[group] = spots[: bisect_left(spots, start, key=_message_of)]
        self._scan(start)
        self.summary: Spot | None = None
        """The compaction block that is in force."""
        for spot in self.spots["compaction"]:
            if is_summary(spot[2]):
                self.summary = spot

    @property
    def summary_text(self) -> str | None:
        return self.summary[2]["content"] if self.summary else None

    @property
    def visible_turn(self) -> int:
        """The first turn that the model reads: the API ignores what precedes a summary."""
        return self.summary[3] if self.summary else 0

    def since(self, group: str, turn: int) -> list[Spot]:
        spots = self.spots[group]
        return spots and spots[bisect_left(spots, turn, key=_turn_of) :]

    def fresh(self, group: str) -> list[Spot]:
        return self.since(group, self.fresh_turn)

    def role(self, turn: int) -> str:
        return self.messages[self.turns[turn]]["role"] if 0 <= turn < len(self.turns) else ""

    def end_of(self, turn: int) -> int:
        """The index of the first message after a turn."""
        return self.turns[turn + 1] if turn + 1 < len(self.turns) else len(self.messages)

    def blocks_of(self, turn: int) -> list[JSON]:
        messages = self.messages[self.turns[turn] : self.end_of(turn)]
        return [block for message in messages for block in as_blocks(message.get("content"))]

    def _scan(self, start: int) -> None:
        spots, turns = self.spots, self.turns
        turn, slot, previous_role = len(turns) - 1, 0, None
        for i, message in enumerate(self.messages[start:], start):
            role = message["role"]
            if role != previous_role:
                previous_role, slot = role, 0
                turn += 1
                turns.append(i)
            if role == "system":
                spots["system"].append((i, 0, message, turn, slot))
            content = message.get("content")
            if not content:
                spots["empty"].append((i, 0, message, turn, slot))
            elif isinstance(content, str):
                if content.isspace():
                    spots["blank"].append((i, 0, {"text": content}, turn, slot))
                slot += 1
            else:
                for j, block in enumerate(content):
                    kind = block["type"]
                    if kind == "text":
                        if not block["text"] or block["text"].isspace():
                            spots["blank"].append((i, j, block, turn, slot))
                        if len(block) > 2 and role == "user" and block.get("citations"):
                            spots["cited"].append((i, j, block, turn, slot))
                    elif kind in _GROUPS:
                        spots[_GROUPS[kind]].append((i, j, block, turn, slot))
                        if kind == "tool_result" and isinstance(block.get("content"), list):
                            self._scan_result((i, j, block, turn, slot))
                    elif kind == "search_result":
                        self._scan_result((i, j, block, turn, slot))
                    elif is_server_result(kind):
                        spots["server"].append((i, j, block, turn, slot))
                    if "cache_control" in block and isinstance(block["cache_control"], dict):
                        spots["marker"].append((i, j, block, turn, slot))
                    slot += 1

    def _scan_result(self, spot: Spot) -> None:
        i, j, result, turn, slot = spot
        for part in result["content"]:
            if part["type"] in MEDIA:
                self.spots["media"].append((i, j, part, turn, slot))
            elif part["type"] == "text" and not part["text"]:
                self.spots["blank"].append((i, j, part, turn, slot))
            elif part["type"] == "text" and part.get("citations"):
                self.spots["cited"].append((i, j, part, turn, slot))
