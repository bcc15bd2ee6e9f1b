"""Reading our own cassette format, which docs/cassettes.md describes.

Every later release must open what this one writes: add optional keys, or raise `VERSION` and go on
reading the old ones. Nothing here may depend on how the rest of the package reads a message.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from ..wire.call import Answer
from ..wire.codec import MAX_REQUEST_BYTES, encode, plain
from ..wire.exchange import JSON, MESSAGES
from ..wire.history import Fold, Message, Prefix
from ..wire.request import Request, Store
from ..wire.setup import Route, Setup
from .errors import located
from .interaction import Interaction
from .limits import (
    MAX_CASSETTE_BYTES,
    MAX_CASSETTE_MESSAGES,
    MAX_CASSETTE_PARTS,
    MAX_HISTORY,
    past_limit,
)
from .packing import unpack
from .scrub import kept_headers

MARKER = "ctxguard_cassette"
VERSION = 1


def is_reserved(item: Any) -> bool:
    """Whether a message would be taken for a slice, or for a wrapped message."""
    return isinstance(item, dict) and ("same_as" in item or "verbatim" in item)


class _Setup(msgspec.Struct):
    same_as: int | None = None
    endpoint: str = MESSAGES
    betas: tuple[str, ...] | None = None
    version: str | None = None
    platform: str = "anthropic"
    fields: JSON = {}


class _Slice(msgspec.Struct):
    same_as: int
    start: int
    stop: int


class _Response(msgspec.Struct):
    status: Annotated[int, msgspec.Meta(ge=100, le=599)] | None = None
    headers: dict[str, str] = {}
    body: Any = None
    events: list[JSON] | None = None
    cut: bool = False


class _Item(msgspec.Struct):
    id: int
    setup: _Setup
    response: _Response
    extra: JSON = {}
    messages: list[Any] | None = None
    teardown: bool = False


def from_document(document: JSON, store: Store, name: str) -> list[Interaction]:
    """The interactions of the cassette called `name`. Raises `ValueError` if it is damaged."""
    version = document[MARKER]
    if type(version) is not int or version < 1:
        raise ValueError(f"{MARKER!r} must be a format version, such as {VERSION}")
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, which is newer than this release reads "
            f"({VERSION}); upgrade pytest-ctxguard"
        )
    if document.get("end") is not True:
        raise ValueError("it was cut short: its last line, 'end: true', is missing")
    if not isinstance(document.get("interactions"), list):
        raise ValueError("'interactions' must be a list")
    reader = _Reader(store)
    interactions = []
    for position, item in enumerate(document["interactions"], 1):
        with located(f"interaction {position}"):
            stored = _convert(item, _Item)
            interactions.append(reader.read(stored, f"{name}#{position}"))
            interactions[-1].in_teardown = stored.teardown
    return interactions


def _convert(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


class _Reader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._earlier: dict[int, Request] = {}
        self._setup_sizes: dict[Setup, int] = {}
        self._message_sizes: dict[Message, int] = {}
        self._history_size = Fold(0, self._add_size)
        self._messages = self._parts = self._bytes = 0

    def read(self, item: _Item, origin: str) -> Interaction:
        if item.id in self._earlier:
            raise ValueError(f"the id {item.id} is used twice")
        setup = self._setup(item.setup)
        tip = self._history(item.messages or ())
        size = self._setup_sizes[setup] + self._history_size(tip)
        self._bytes += size
        if size > MAX_REQUEST_BYTES:
            raise past_limit("the request", MAX_REQUEST_BYTES)
        if self._bytes > MAX_CASSETTE_BYTES:
            raise past_limit("the size of the requests so far", MAX_CASSETTE_BYTES)
        body = {**setup.fields, **plain(item.extra)}
        if item.messages is not None:
            body["messages"] = [message.raw for message in tip.messages()]
        request = self._earlier[item.id] = Request(self._store, setup, body, tip)
        return Interaction(request, item.response.status, self._answer(item.response), origin)

    def _setup(self, setup: _Setup) -> Setup:
        if setup.same_as is not None:
            return self._named(setup.same_as).setup
        route = Route(setup.endpoint, setup.betas, setup.version, setup.platform)
        read = self._store.setup(route, setup.fields)
        self._setup_sizes[read] = len(encode(setup.fields))
        return read

    def _history(self, items: Iterable[Any]) -> Prefix:
        tip = self._store.root
        for item in items:
            if not (isinstance(item, dict) and "same_as" in item):
                message = item["verbatim"] if is_reserved(item) else item
                tip = self._store.path([message], after=tip)
                continue
            part = _convert(item, _Slice)
            source = self._named(part.same_as).tip
            if not 0 <= part.start <= part.stop <= source.length:
                raise ValueError(f"{part.same_as} has no messages {part.start} to {part.stop}")
            self._messages += source.length - part.start
            if self._messages > MAX_CASSETTE_MESSAGES:
                raise past_limit("the number of messages so far", MAX_CASSETTE_MESSAGES)
            if tip.length + part.stop - part.start > MAX_HISTORY:
                raise past_limit("the number of its messages", MAX_HISTORY)
            source = source.first(part.stop)
            if tip.length or part.start:
                self._count_parts(part.stop - part.start)
                tip = tip.extend(source.messages(part.start))
            else:
                tip = source
        return tip

    def _answer(self, response: _Response) -> Answer:
        if not isinstance(response.body, dict | None):
            raise ValueError("a response's body must be a mapping")
        events = response.events
        if response.status is None and (events is not None or not response.cut):
            raise ValueError("the response has no status")
        if events is not None:
            self._count_parts(sum(str(item.get("pieces")).count(" ") for item in events))
            events = unpack(plain(events))
        return Answer(
            status=response.status or 0,
            body=plain(response.body),
            events=events,
            headers=kept_headers(response.headers),
            cut=response.cut,
        )

    def _named(self, number: int) -> Request:
        if number not in self._earlier:
            raise ValueError(f"'same_as: {number}' names no earlier interaction")
        return self._earlier[number]

    def _add_size(self, size: int, node: Prefix) -> int:
        if node.message not in self._message_sizes:
            self._message_sizes[node.message] = len(encode(node.message.raw))
        return size + self._message_sizes[node.message]

    def _count_parts(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_CASSETTE_PARTS:
            raise past_limit("the number of deltas and moved messages", MAX_CASSETTE_PARTS)
