"""Checks of histories that stand alone, outside any traffic."""

from collections.abc import Iterable
from typing import Any

from ..wire.codec import encode, plain
from ..wire.exchange import JSON, Exchange
from ..wire.request import Request
from ..wire.setup import Route
from .checker import Checker
from .finding import ContextError, Finding
from .schema import is_ordinary
from .step import Step
from .verdict import distinct

# Arguments of the SDK's methods that are not fields of the body.
_NOT_SENT = frozenset({"betas", "extra_headers", "extra_query", "extra_body", "timeout"})
_MOST_TOKENS_PER_FILE = 5000


def given(arguments: JSON) -> JSON:
    """Keyword arguments, less those that hold the SDK's marks for "left out"."""
    return {k: v for k, v in arguments.items() if type(v).__name__ not in ("Omit", "NotGiven")}


def read_alone(checker: Checker, messages: Iterable[Any], fields: JSON, label: str = "") -> Step:
    """A step for `messages`, which may hold SDK objects, under the SDK's keyword arguments."""
    if isinstance(messages, str | bytes | dict) or not isinstance(messages, Iterable):
        raise TypeError(f"messages must be a list of messages, not a {type(messages).__name__}")
    listed = messages if isinstance(messages, list) else list(messages)
    is_checked = is_ordinary(listed)
    fields = given(fields)
    betas = fields.get("betas")
    sent = {k: v for k, v in fields.items() if k not in _NOT_SENT} | (
        fields.get("extra_body") or {}
    )
    setup = checker.store.setup(Route(betas=None if betas is None else tuple(betas)), sent)
    body = {**setup.fields, "messages": listed if is_checked else plain(listed)}
    step = checker.read(Exchange(request=body), Request(checker.store, setup, body), is_checked)
    step.label = label
    return step


def read_or_raise(checker: Checker, messages: Iterable[Any], fields: JSON) -> Step:
    """As `read_alone`, but raises `ContextError` if the request is too malformed to read."""
    step = read_alone(checker, messages, fields, "the request")
    if not step.is_readable:
        checker.inspect(step, link=False)
        raise ContextError(step.findings)
    return step


def check_history(messages: Iterable[Any], fields: JSON) -> list[Finding]:
    """Why the API would refuse a history. What `fields` leaves out is not held against it."""
    checker = Checker(is_complete=False)
    step = read_alone(checker, messages, fields, "the history")
    checker.inspect(step, link=False)
    if step.setup.model_name and step.is_readable and _could_overflow(step):
        checker.measure(step)
    return distinct((step, f) for f in step.findings if is_fair(f, fields))


def _could_overflow(step: Step) -> bool:
    """No text has more tokens than bytes, and measuring costs more than all the other rules."""
    files = len(step.outline.spots["media"]) * _MOST_TOKENS_PER_FILE
    output = step.setup.fields.get("max_tokens") or 0
    return bool(len(encode(step.request.body)) + files + output > step.setup.window * 0.9)


def is_fair(finding: Finding, fields: JSON) -> bool:
    needs_edit = finding.rule == "compaction-config" and "require a" in (finding.api_error or "")
    return not needs_edit or "context_management" in fields
