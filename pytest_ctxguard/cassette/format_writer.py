"""Writing our own cassette format. format_reader.py says what may change in it."""

from collections.abc import Iterable
from typing import Any

from ..wire.call import Answer
from ..wire.codec import encode, plain
from ..wire.exchange import JSON
from ..wire.history import Message, Prefix
from ..wire.request import Request
from ..wire.setup import Setup
from .format_reader import MARKER, VERSION, is_reserved
from .interaction import beside_messages
from .packing import pack
from .scrub import kept_headers, scrub


def to_document(calls: Iterable[tuple[Request, Answer]], source: str, in_test: int) -> JSON:
    """The content of a cassette, masked. Calls after the first `in_test` are the teardown's."""
    setups: dict[Setup, int] = {}
    histories = _Histories()
    items: list[JSON] = []
    for number, (request, answer) in enumerate(calls, 1):
        first = setups.setdefault(request.setup, number)
        item: JSON = {"id": number} | ({"teardown": True} if number > in_test else {})
        item["setup"] = _write_setup(request.setup) if first == number else {"same_as": first}
        if extra := beside_messages(request):
            item["extra"] = scrub(extra)
        if isinstance(request.body.get("messages"), list):
            item["messages"] = histories.write(number, request.tip)
        items.append(item | {"response": _write_answer(answer)})
    return {MARKER: VERSION, "source": source, "interactions": items, "end": True}


def _write_setup(setup: Setup) -> JSON:
    route = {key: value for key, value in setup.route._asdict().items() if value is not None}
    written: JSON = scrub(plain(route) | {"fields": setup.fields})
    return written


def _write_answer(answer: Answer) -> JSON:
    written: JSON = {"status": answer.status} if answer.status else {}
    if kept := kept_headers(answer.headers):
        written["headers"] = scrub(kept)
    if answer.events is not None:
        written["events"] = scrub(pack(answer.events))
    elif answer.body is not None:
        written["body"] = scrub(answer.body)
    return written | ({"cut": True} if answer.cut else {})


class _Histories:
    """Writes each history as slices of earlier ones, and the messages that are new."""

    def __init__(self) -> None:
        self._sent: dict[int, list[Message]] = {}
        self._prefixes: dict[Prefix, int] = {}
        self._latest: dict[Message, tuple[int, int]] = {}

    def write(self, number: int, tip: Prefix) -> list[Any]:
        messages = tip.messages()
        known = tip
        while known.length and known not in self._prefixes:
            known = known.parent
        items: list[Any] = []
        at = 0
        while at < len(messages):
            if at < known.length:
                source, start, length = self._prefixes[known], 0, known.length
            elif messages[at] in self._latest:
                source, start = self._latest[messages[at]]
                length = _shared(self._sent[source], start, messages, at)
            else:
                source, start, length = 0, 0, 1
            # A short message reads better than a reference to it.
            if source and (length > 1 or len(encode(messages[at].raw)) > 80):
                items.append({"same_as": source, "start": start, "stop": start + length})
            else:
                items.append(_write_message(messages[at].raw))
            at += length
        self._sent[number] = messages
        self._latest.update((message, (number, at)) for at, message in enumerate(messages))
        while tip.length:
            self._prefixes[tip] = number
            tip = tip.parent
        return items


def _shared(earlier: list[Message], start: int, messages: list[Message], at: int) -> int:
    most = min(len(earlier) - start, len(messages) - at)
    return next((n for n in range(most) if earlier[start + n] is not messages[at + n]), most)


def _write_message(message: Any) -> Any:
    return {"verbatim": scrub(message)} if is_reserved(message) else scrub(message)
