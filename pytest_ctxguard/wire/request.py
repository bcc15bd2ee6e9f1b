"""Requests, parsed so that what a conversation resends is neither parsed nor stored again."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from .codec import NotJSON, check_breadth, decode, decode_with, encode, raw_fields
from .exchange import JSON, MESSAGES
from .history import Message, Prefix
from .models import Table
from .setup import Route, Setup

_items = msgspec.json.Decoder(list[msgspec.Raw])
_WORTH_SETTLING = 4096
_UNSETTLED = 4
"""How many of its last messages a client may rewrite in passing, as it moves cache markers."""


class TooManyMessages(NotJSON):
    """Refused before any message is read."""


class _Settled(NamedTuple):
    """A recent body, up to a message that the next one of its conversation may well repeat."""

    text: memoryview
    start: int
    """Where in it the first message begins."""
    messages: list[JSON]
    tip: Prefix


class Request:
    """A request's `setup` and `messages`. Nothing here is known to be well-formed."""

    __slots__ = ("_store", "_tip", "body", "messages", "setup")

    def __init__(self, store: "Store", setup: Setup, body: JSON, tip: Prefix | None = None) -> None:
        self._store = store
        self._tip = tip
        self.setup = setup
        self.body = body
        messages = body.get("messages")
        self.messages: list[JSON] = messages if isinstance(messages, list) else []

    @property
    def tip(self) -> Prefix:
        """The messages as a path in the store. Checking a lone history never needs it."""
        if self._tip is None:
            self._tip = self._store.path(self.messages)
        return self._tip

    @property
    def is_stored(self) -> bool:
        return self._tip is not None


class Store:
    """Every distinct message and setting of some traffic, once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.root = Prefix()
        self._messages: dict[bytes, Message] = {}
        self._values: dict[bytes, Any] = {}
        self._setups: dict[Hashable, Setup] = {}
        self._recent: deque[_Settled] = deque(maxlen=8)

    def parse(
        self,
        data: bytes,
        endpoint: str = MESSAGES,
        betas: Sequence[str] | None = None,
        version: str | None = None,
        platform: str = "anthropic",
    ) -> Request:
        """Read a request body. Raises `NotJSON` unless it is a JSON object within the limits."""
        check_breadth(data)
        settled = self._take_settled(data)
        # Without the messages that are known, the body is still a request, and a small one.
        news = data[: settled.start] + data[len(settled.text) :] if settled else data
        try:
            sent = raw_fields(news)
        except msgspec.ValidationError:
            raise NotJSON("it is not a JSON object") from None
        if settled and not news.startswith(sent["messages"], settled.start - 1):
            return self.parse(data, endpoint, betas, version, platform)  # The key comes twice.
        order = list(sent)
        # These differ in every request of a conversation, so they are no part of its setup.
        varying: JSON = {}
        if "thread" in sent:
            varying["thread"] = decode(bytes(sent.pop("thread")))
        tip = self.root
        if "messages" in sent:
            array = sent.pop("messages")
            try:
                varying["messages"], tip = self._read_messages(array, data, settled)
            except msgspec.ValidationError:
                varying["messages"] = decode(bytes(array))
        route = Route(endpoint, None if betas is None else tuple(betas), version, platform)
        setup = self._setup(route, tuple(sent), tuple(map(bytes, sent.values())))
        return Request(self, setup, {**dict.fromkeys(order), **setup.fields, **varying}, tip)

    def setup(self, route: Route, fields: JSON) -> Setup:
        return self._setup(route, tuple(fields), tuple(map(encode, fields.values())))

    def request(self, setup: Setup, tip: Prefix) -> Request:
        """The request that sends the messages of `tip` under `setup`."""
        messages = [message.raw for message in tip.messages()]
        return Request(self, setup, {**setup.fields, "messages": messages}, tip)

    def path(self, messages: Iterable[Any], after: Prefix | None = None) -> Prefix:
        return (after or self.root).extend(self._intern([encode(item) for item in messages]))

    def _take_settled(self, data: bytes) -> _Settled | None:
        for at, recent in enumerate(self._recent):
            if data.startswith(recent.text) and data.startswith(b"{", len(recent.text)):
                del self._recent[at]
                return recent
        return None

    def _read_messages(
        self, array: msgspec.Raw, data: bytes, settled: _Settled | None
    ) -> tuple[list[JSON], Prefix]:
        """The messages of the body `data`: those `settled`, if any, then those of `array`."""
        raws = decode_with(_items, array)
        if len(raws) + (settled.tip.length if settled else 0) > self.table.limits["messages"]:
            raise TooManyMessages(f"it has more than {self.table.limits['messages']:,} messages")
        added = self._intern(items := list(map(bytes, raws)))
        messages = [message.raw for message in added]
        tip = (settled.tip if settled else self.root).extend(added)
        if settled:
            messages = settled.messages + messages
        if len(data) < _WORTH_SETTLING or len(messages) <= _UNSETTLED:
            return messages, tip
        text = bytes(array)
        if settled:
            start, shift = settled.start, len(settled.text) - 1
        else:
            shift = data.find(text)
            start = shift + 1
            if data.find(text, start) >= 0:
                return messages, tip  # Another field holds a copy, so the place is in doubt.
        unsettled, end = items[-_UNSETTLED:], len(text)
        for item in reversed(unsettled):
            end = text.rindex(item, 0, end)
        length = len(messages) - len(unsettled)
        opening = memoryview(data)[: shift + end]
        self._recent.appendleft(_Settled(opening, start, messages[:length], tip.first(length)))
        return messages, tip

    def _intern(self, items: list[bytes]) -> list[Message]:
        known = self._messages
        return [known.get(data) or self._add(data) for data in items]

    def _add(self, data: bytes) -> Message:
        message = self._messages[data] = Message(decode(data), crc32(data))
        return message

    def _setup(self, route: Route, names: tuple[str, ...], sent: tuple[bytes, ...]) -> Setup:
        key = (route, names, sent)
        setup = self._setups.get(key)
        if setup is None:
            for data in sent:
                if data not in self._values:
                    self._values[data] = (data, decode(data))
            shared = [self._values[data] for data in sent]
            fields = {name: value for name, (_, value) in zip(names, shared, strict=True)}
            key = (route, names, tuple(data for data, _ in shared))
            setup = self._setups[key] = Setup(route, fields, self.table)
        return setup
