"""Which recorded request a live one is, and if none, how it differs from the nearest."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from ..rules.finding import excerpt
from ..wire.codec import encode, encode_sorted
from ..wire.exchange import JSON
from ..wire.history import Fold, Message, Prefix
from ..wire.request import Request
from ..wire.setup import Setup
from .interaction import beside_messages

_VOLATILE = "<volatile>"
_ABSENT = object()
_CONTEXT = 20


def _unchanged(value: Any) -> Any:
    return value


class Keys:
    """Equal keys for requests whose bodies are equal once `normalise`d, key order aside."""

    def __init__(self, normalise: Callable[[Any], Any] = _unchanged) -> None:
        self.normalise = normalise
        self._numbers: dict[Hashable, int] = {}
        self._parts: dict[Message | Setup, int] = {}
        self._history = Fold(-1, self._extend)

    def __call__(self, request: Request) -> Hashable:
        extra = encode_sorted(self.normalise(beside_messages(request)))
        setup = self._part(request.setup, request.setup.fields)
        history = self._history(request.tip) if "messages" in request.body else None
        return request.setup.route.endpoint, setup, history, extra

    def parts(self, request: Request) -> set[int]:
        """Numbers for the setup and the messages; requests that share many are alike."""
        messages = (self._part(message, message.raw) for message in request.tip.messages())
        return {self._part(request.setup, request.setup.fields), *messages}

    def _extend(self, before: int, node: Prefix) -> int:
        return self._number((before, self._part(node.message, node.message.raw)))

    def _part(self, part: Message | Setup, value: Any) -> int:
        if part not in self._parts:
            self._parts[part] = self._number(encode_sorted(self.normalise(value)))
        return self._parts[part]

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def blanker(volatile: Sequence[str | re.Pattern[str]]) -> Callable[[Any], Any]:
    """A function that blanks, in JSON, the `volatile` text."""
    patterns = list(_compiled(volatile))

    def blank(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: blank(child) for key, child in value.items()}
        if isinstance(value, list):
            return [blank(child) for child in value]
        if isinstance(value, str):
            for pattern in patterns:
                value = pattern.sub(lambda found: found[0] and _VOLATILE, value)
        return value

    return blank if patterns else _unchanged


def _compiled(volatile: Iterable[str | re.Pattern[str]]) -> Iterator[re.Pattern[str]]:
    for pattern in volatile:
        try:
            compiled = re.compile(pattern)
            compiled.search("")
        except (re.error, TypeError) as error:
            raise ValueError(f"volatile: {pattern!r} is not a pattern for text: {error}") from None
        yield compiled


class Difference(NamedTuple):
    path: str
    recorded: str
    sent: str


def first_difference(recorded: JSON, sent: JSON) -> Difference | None:
    """Where two bodies first differ. The messages come last, as they do in the prompt."""
    keys = sorted({**recorded, **sent}, key=lambda key: key == "messages")
    return _among((key, recorded.get(key, _ABSENT), sent.get(key, _ABSENT)) for key in keys)


def _among(children: Iterable[tuple[str, Any, Any]]) -> Difference | None:
    return next(filter(None, (_difference(*child) for child in children)), None)


def _difference(path: str, old: Any, new: Any) -> Difference | None:
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted({**old, **new}, key=lambda key: key not in ("role", "type"))
        return _among((f"{path}.{k}", old.get(k, _ABSENT), new.get(k, _ABSENT)) for k in keys)
    if isinstance(old, list) and isinstance(new, list):
        pairs = zip_longest(old, new, fillvalue=_ABSENT)
        return _among((f"{path}[{at}]", *pair) for at, pair in enumerate(pairs))
    if type(old) is type(new) and old == new:
        return None
    if isinstance(old, str) and isinstance(new, str):
        parted = next(at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
        start = max(0, parted - _CONTEXT)
        return Difference(path, _from(start, old), _from(start, new))
    return Difference(path, _shown(old), _shown(new))


def _from(start: int, text: str) -> str:
    """Spelled as JSON, so that a difference in white space shows."""
    end = start + 3 * _CONTEXT
    return encode("…" * (start > 0) + text[start:end] + "…" * (end < len(text))).decode()


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    return _from(0, value) if isinstance(value, str) else excerpt(encode(value).decode(), 80)[1:-1]
