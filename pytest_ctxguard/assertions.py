"""Checks that need no guard: on recorded traffic, and on histories."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .rules.checker import Checker, check_all
from .rules.finding import ContextError, Finding
from .rules.lone_history import check_history, read_or_raise
from .rules.replayed import check_replayed
from .rules.trim import check_trim
from .wire.exchange import Exchange
from .wire.tokens import Counter


def check(
    exchanges: Iterable[Exchange | Mapping[str, Any]],
    *,
    pins: Sequence[str] = (),
    budget: int | None = None,
) -> list[Finding]:
    """The findings for traffic in the order sent. Of a dict's keys, only `request` is required."""
    if isinstance(exchanges, str | bytes | Mapping):
        raise TypeError("check takes a list of exchanges; for a file, use check(load(path))")
    return check_all(map(_as_exchange, exchanges), pins=pins, budget=budget).findings


def _as_exchange(item: object) -> Exchange:
    if isinstance(item, Mapping):
        return Exchange.from_row(item)
    if not isinstance(item, Exchange):
        raise TypeError(f"an exchange is an Exchange or a dict, not a {type(item).__name__}")
    return item


def count_tokens(request: Mapping[str, Any], *, counter: Counter | None = None) -> int:
    """The offline estimate of a request's input tokens, after compaction and context editing."""
    checker = Checker(counter=counter, is_complete=False)
    fields = dict(request)
    step = read_or_raise(checker, fields.pop("messages", []), fields)
    return checker.viewer.view(step.request, step.outline).tokens


def assert_valid_history(messages: Iterable[Any], **request: Any) -> None:
    """The API would accept this history. What `request` leaves out is not held against it."""
    __tracebackhide__ = True
    _raise_for([f for f in check_history(messages, request) if f.severity == "error"])


def assert_replayed(response: Any, messages: Iterable[Any]) -> None:
    """The response is in the history, whole."""
    __tracebackhide__ = True
    _raise_for(check_replayed(response, messages))


def assert_trim_safe(
    before: Iterable[Any],
    after: Iterable[Any],
    *,
    pins: Sequence[str] = (),
    budget: int | None = None,
    **request: Any,
) -> None:
    """`after` is valid, and keeps all of `before` that must survive a trim."""
    __tracebackhide__ = True
    _raise_for(check_trim(before, after, request, pins, budget))


def _raise_for(findings: list[Finding]) -> None:
    __tracebackhide__ = True
    if findings:
        raise ContextError(findings)
