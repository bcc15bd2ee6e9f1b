"""Findings that no rule raises: a refusal that none explains, an unreadable body, a crash."""

import traceback

from ..wire.exchange import JSON
from ..wire.tokens import Counter
from . import size
from .finding import Finding

INTERNAL_ERROR = "internal-error"


class CounterFailed(Exception):
    """The user's token counter raised; the cause is attached."""


def unexplained(error: JSON) -> Finding:
    text = str(error.get("message") or "(the response gives no reason)")
    details = error.get("details")
    is_overflow = "prompt is too long" in text or "exceed context limit" in text
    return Finding(
        rule="overflow" if is_overflow else "invalid-request",
        path="messages" if "prompt is too long" in text else "",
        message="was refused as too long" if is_overflow else "was refused",
        api_error=text,
        error_details=details if isinstance(details, dict) else None,
        hint=size.TRIM if is_overflow else "change what the error names",
    )


def not_json(reason: str) -> Finding:
    return Finding(
        rule="invalid-request",
        message="has a body that cannot be read",
        api_error=f"The request body is not valid JSON: {reason}",
        hint="send a JSON object, and never cut a string inside a surrogate pair",
    )


def blaming(counter: Counter) -> Counter:
    def count(text: str, model: str) -> int:
        try:
            return int(counter(text, model))
        except Exception as error:
            raise CounterFailed(f"{type(error).__name__}: {error}") from error

    return count


def crash(error: Exception) -> Finding:
    if isinstance(error, CounterFailed):
        return Finding(
            rule=INTERNAL_ERROR,
            message=f"could not be measured, because counter= raised {error}",
            hint="make counter(text, model) return the number of tokens in any text",
        )
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Finding(
        rule=INTERNAL_ERROR,
        message="was not checked in full, because ctxguard itself failed",
        evidence=(("error", repr(error)), ("at", f"{frame.filename}:{frame.lineno}")),
        hint="this is a fault in pytest-ctxguard, not in your code: please report it",
    )
