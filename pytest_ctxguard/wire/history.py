"""Histories as paths in a tree, so that a prefix is stored, and worked on, only once."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar
from zlib import crc32

from .blocks import THINKING, as_blocks, identity
from .exchange import JSON

T = TypeVar("T")


class Message:
    """One distinct message. `raw` is shared by every request that sent it: never change it."""

    __slots__ = ("_keys", "blocks", "memo", "raw", "role", "stamp")

    def __init__(self, raw: Any, stamp: int = 0) -> None:
        self.raw = raw
        self.stamp = stamp
        """A checksum of the bytes sent, the same in every process."""
        is_object = isinstance(raw, dict)
        self.role: str = raw.get("role", "") if is_object else ""
        self.blocks: list[JSON] = as_blocks(raw.get("content")) if is_object else []
        self.memo: dict[Hashable, Any] = {}
        self._keys: list[int] | None = None

    @property
    def keys(self) -> list[int]:
        """The `identity` of each block."""
        if self._keys is None:
            self._keys = [identity(block) for block in self.blocks]
        return self._keys

    def with_blocks(self, blocks: list[JSON]) -> "Message":
        return Message({"role": self.role, "content": blocks}, self.stamp)


class Prefix:
    """A sequence of messages: `parent`, then `message`. Equal sequences are the same object."""

    __slots__ = ("_first_child", "_other_children", "length", "message", "parent")

    def __init__(self, parent: "Prefix | None" = None, message: Message | None = None) -> None:
        self.parent: Prefix = parent or self
        self.message = message or Message(None)
        self.length: int = parent.length + 1 if parent else 0
        # A sliding window makes a new path for each request, so a node has to be small.
        self._first_child: Prefix | None = None
        self._other_children: dict[Message, Prefix] | None = None

    def extend(self, messages: Iterable[Message]) -> "Prefix":
        node = self
        for message in messages:
            child = node._first_child
            if child is None:
                child = node._first_child = Prefix(node, message)
            elif child.message is not message:
                others = node._other_children = node._other_children or {}
                child = others.get(message) or others.setdefault(message, Prefix(node, message))
            node = child
        return node

    def is_landmark(self, tip: "Prefix") -> bool:
        """Whether to remember a result for this part of `tip`: near its end, and at intervals."""
        return tip.length - self.length < 8 or not self.length % 32

    def first(self, length: int) -> "Prefix":
        """The first `length` messages."""
        node = self
        for _ in range(self.length - length):
            node = node.parent
        return node

    def shared_with(self, other: "Prefix") -> "Prefix":
        """The longest prefix of both."""
        one, other = self.first(other.length), other.first(self.length)
        while one is not other and one.length:
            one, other = one.parent, other.parent
        return one

    def messages(self, start: int = 0) -> list[Message]:
        found = []
        node = self
        for _ in range(self.length - start):
            found.append(node.message)
            node = node.parent
        found.reverse()
        return found


class Fold(Generic[T]):
    """A value built up message by message, and remembered, so that a longer history resumes it."""

    __slots__ = ("_initial", "_known", "step")

    def __init__(self, initial: T, step: Callable[[T, Prefix], T]) -> None:
        self._initial = initial
        self.step = step
        self._known: dict[Prefix, T] = {}

    def __call__(self, node: Prefix) -> T:
        known = self._known
        pending = []
        while node not in known:
            if not node.length:
                known[node] = self._initial
                break
            pending.append(node)
            node = node.parent
        value = known[node]
        for node in reversed(pending):
            value = self.step(value, node)
            if node.is_landmark(pending[0]):
                known[node] = value
        return value


Place = tuple[int, int]
"""Where in a conversation something stands: a hash of all that precedes it, thinking aside.

Splitting or merging messages of one role, or adjacent assistant texts, leaves a place unchanged.
That is why the trailing run of assistant text is kept apart, as a running checksum.
"""

START: Place = (0, 0)


def advance(place: Place, role: str, block: JSON, key: int) -> Place:
    """The place after `block`, whose identity is `key`."""
    kind = block["type"]
    if kind == "text" and role == "assistant":
        return place[0], crc32(block["text"].encode(), place[1])
    if kind in THINKING:
        return place
    return hash((place, role, key)), 0
