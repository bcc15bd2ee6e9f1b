"""Error answers, and streams that break off."""

from dataclasses import dataclass

from ..wire.call import Answer, error_body
from ..wire.exchange import JSON

_MESSAGES = {
    400: "Invalid request.",
    401: "invalid x-api-key",
    402: "Your credit balance is too low to access the Anthropic API.",
    403: "Your API key does not have permission to use the specified resource.",
    404: "Not found.",
    409: "The request conflicts with another.",
    413: "Request exceeds the maximum allowed number of bytes.",
    429: "Number of requests has exceeded your per-minute rate limit.",
    504: "Request timed out.",
    529: "Overloaded",
}
# The SDK ignores a delay of 0, and would back off for half a second.
_RETRY_AT_ONCE = {"retry-after-ms": "1"}
_RATE_LIMITED = {
    "retry-after": "0",
    "anthropic-ratelimit-requests-limit": "50",
    "anthropic-ratelimit-requests-remaining": "0",
}


@dataclass(frozen=True, slots=True)
class Fault:
    status: int | None
    """`None` drops the connection."""
    message: str | None = None
    details: JSON | None = None
    mid_stream: bool = False

    @property
    def text(self) -> str:
        return self.message or _MESSAGES.get(self.status or 0, "Internal server error")

    def answer(self, request_id: str) -> Answer:
        if self.status is None:
            return Answer(status=200, cut=True)
        headers = {"request-id": request_id, **_RETRY_AT_ONCE}
        if self.status == 429:
            headers |= _RATE_LIMITED
        body = {**error_body(self.status, self.text, self.details), "request_id": request_id}
        return Answer(status=self.status, body=body, headers=headers)

    def interrupt(self, events: list[JSON], request_id: str) -> Answer:
        """The stream, up to the middle of its last block."""
        deltas = [at for at, event in enumerate(events) if event["type"] == "content_block_delta"]
        sent = events[: deltas[-1] if deltas else 1]
        if self.status is not None:
            sent.append(error_body(self.status, self.text, self.details))
        headers = {"request-id": request_id}
        return Answer(status=200, events=sent, headers=headers, cut=self.status is None)
