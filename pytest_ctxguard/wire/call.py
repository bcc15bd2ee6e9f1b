"""The seam between transports and whatever answers them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .exchange import JSON, MESSAGES


@dataclass(slots=True, kw_only=True)
class Call:
    """A request in first-party form, whichever client or cloud platform it was addressed to."""

    body: bytes
    endpoint: str = MESSAGES
    method: str = "POST"
    betas: tuple[str, ...] = ()
    version: str | None = None
    platform: str = "anthropic"
    """`anthropic`, `bedrock`, `vertex` or `foundry`."""
    url: str = ""
    origin: str | None = None


@dataclass(slots=True)
class Progress:
    """How much of a stream a client has yet to read. Only an in-process transport can tell."""

    unread: int = 0


@dataclass(slots=True, kw_only=True)
class Answer:
    """A response in first-party form: a JSON `body`, or the `events` of a stream."""

    status: int
    body: JSON | None = None
    events: list[JSON] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    cut: bool = False
    """The connection drops after the last event."""
    progress: Progress = field(default_factory=Progress, compare=False, repr=False)


Listener = Callable[[Answer | None], None]
"""Told once what came back, or `None` if nothing did. A stream read in part gives its events."""

Handler = Callable[[Call], Answer | Listener | None]
"""Answers a call; or lets it go on its way, and listens (`Listener`) or does not (`None`)."""

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def error_body(status: int, message: str, details: JSON | None = None) -> JSON:
    """The API's error envelope, without a request id."""
    kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    error: JSON = {"type": kind, "message": message}
    if details:
        error["details"] = details
    return {"type": "error", "error": error}


def final_error(message: str, status: int = 400) -> Answer:
    """An error of our own, which the SDK must not retry."""
    body = error_body(status, f"ctxguard: {message}")
    return Answer(status=status, body=body, headers={"x-should-retry": "false"})


def error_of(response: object) -> JSON:
    """The `error` object of a response, in the first-party or the Bedrock shape; else empty."""
    if not isinstance(response, dict):
        return {}
    error = response.get("error")
    if isinstance(error, dict):
        return error
    return response if isinstance(response.get("message"), str) else {}
