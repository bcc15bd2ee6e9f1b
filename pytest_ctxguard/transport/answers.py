"""An `Answer` as HTTP, and back."""

import re
from collections.abc import Iterator
from contextlib import suppress

from ..wire.call import Answer
from ..wire.codec import NotJSON, decode, encode
from ..wire.exchange import JSON
from ..wire.streams import parse_sse, to_sse
from . import bedrock
from .routes import Route

# These describe the bytes of a recorded answer, not the ones that we send.
_FRAMING = {"connection", "content-encoding", "content-length", "content-type", "transfer-encoding"}
_SSE_OPENINGS = (b"event:", b"data:")
_WHOLE_FRAMES = re.compile(rb".*(?:\n\r?\n|\r\r)", re.DOTALL)
_LONGEST_FRAME_END = 3


def render(route: Route, answer: Answer) -> tuple[dict[str, str], bytes | Iterator[bytes]]:
    """The headers, and the body or a stream's frames, as the route's platform sends them."""
    headers = {key: value for key, value in answer.headers.items() if key.lower() not in _FRAMING}
    if answer.events is not None:
        if route.bedrock_runtime:
            headers["content-type"] = bedrock.CONTENT_TYPE
            return headers, bedrock.to_frames(answer.events)
        headers["content-type"] = "text/event-stream; charset=utf-8"
        return headers, to_sse(answer.events)
    body = answer.body
    if route.bedrock_runtime and body is not None:
        body = bedrock.to_body(answer.status, body)
        if answer.status >= 400:
            headers.setdefault("x-amzn-errortype", bedrock.exception_name(answer.status))
    content = b"" if body is None else encode(body)
    headers["content-type"] = "application/json"
    headers["content-length"] = str(len(content))
    return headers, content


class AnswerReader:
    """Builds the first-party `Answer` from a response's decompressed bytes, as they arrive."""

    def __init__(self, route: Route, status: int, headers: dict[str, str]) -> None:
        self._route = route
        self._status = status
        self._headers = headers
        self._buffer = bytearray()
        self._framed = route.bedrock_runtime and route.stream and status < 400
        streamed = self._framed or "text/event-stream" in headers.get("content-type", "")
        self._events: list[JSON] | None = [] if streamed and status < 400 else None

    def feed(self, data: bytes) -> bool:
        """Take the next bytes; true once a stream's last event is in."""
        unseen = max(len(self._buffer) - _LONGEST_FRAME_END, 0)
        self._buffer += data
        if self._events is None:
            # The SDK reads a stream whatever its content type, so mocks often leave that out.
            if not self._buffer[:64].lstrip().startswith(_SSE_OPENINGS):
                return False
            self._events = []
        if self._framed:
            self._events += bedrock.take_events(self._buffer)
        elif whole := _WHOLE_FRAMES.match(self._buffer, unseen):
            self._events += parse_sse(bytes(self._buffer[: whole.end()]))
            del self._buffer[: whole.end()]
        return bool(self._events) and self._events[-1].get("type") in ("message_stop", "error")

    def answer(self, *, broken: bool = False) -> Answer | None:
        """What has arrived. A plain body that broke off is no answer."""
        answer = Answer(status=self._status, headers=self._headers)
        if self._events is not None:
            answer.events = self._events + ([] if self._framed else parse_sse(bytes(self._buffer)))
            answer.cut = broken
            return answer
        if broken:
            return None
        with suppress(NotJSON):
            if isinstance(body := decode(bytes(self._buffer)), dict):
                from_bedrock = self._route.bedrock_runtime
                answer.body = bedrock.from_body(self._status, body) if from_bedrock else body
        return answer
