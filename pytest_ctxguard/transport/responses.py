"""Responses of httpx and httpx2: making one from an `Answer`, and listening to somebody else's."""

from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from functools import lru_cache
from types import ModuleType
from typing import Any

from ..wire.call import Answer, Listener, Progress
from .answers import AnswerReader, render
from .routes import Route

_NO_TIME = timedelta()


def to_response(http: ModuleType, request: Any, route: Route, answer: Answer) -> Any:
    """`http` is the client's own library: it accepts no other's classes."""
    if answer.cut and answer.events is None:
        message = "Server disconnected without sending a response."
        raise http.RemoteProtocolError(message, request=request)
    headers, content = render(route, answer)
    if isinstance(content, bytes):
        response = http.Response(answer.status, headers=headers, content=content, request=request)
    else:
        message = "peer closed connection without sending complete message body"
        error = http.RemoteProtocolError(message, request=request) if answer.cut else None
        answer.progress.unread = len(answer.events or ())
        stream = _stream_class(http, _Frames)(content, error, answer.progress)
        response = http.Response(answer.status, headers=headers, stream=stream, request=request)
    response.elapsed = _NO_TIME
    return response


class Tap:
    """Tells a listener, once, what came back. Until then it is a member of `waiting`."""

    def __init__(self, route: Route, listener: Listener, waiting: set["Tap"]) -> None:
        self._route = route
        self._listener = listener
        self._waiting = waiting
        self._reader: AnswerReader | None = None
        self._decoder: Any = None
        waiting.add(self)

    def attach(self, http: ModuleType, response: Any) -> None:
        self._reader = AnswerReader(self._route, response.status_code, dict(response.headers))
        try:
            content = response.content
        except http.ResponseNotRead:
            if "content-encoding" in response.headers:
                # A decoder has state, so we need one that the client is not using.
                twin = http.Response(200, headers=response.headers, stream=http.ByteStream(b""))
                self._decoder = twin._get_content_decoder()
            response.stream = _stream_class(http, _Tapped)(response.stream, self)
        else:
            self._reader.feed(content)
            self.finish()

    def feed(self, data: bytes) -> None:
        if self._reader is None or self not in self._waiting:
            return
        if self._decoder is not None:
            try:
                decoded = self._decoder.decode(data)
                data = decoded if isinstance(decoded, bytes) else b"".join(decoded)
            except Exception:  # The client's own decoder is about to raise the same.
                self.finish(broken=True)
                return
        # Some clients stop reading at the last event and never close the stream.
        if self._reader.feed(data):
            self.finish()

    def finish(self, *, broken: bool = False) -> None:
        try:
            self._waiting.remove(self)  # Atomic, so only one thread gets past it.
        except KeyError:
            return
        self._listener(self._reader.answer(broken=broken) if self._reader else None)


class _Frames:
    def __init__(
        self, frames: Iterator[bytes], error: Exception | None, progress: Progress
    ) -> None:
        self._frames = frames
        self._error = error
        self._progress = progress

    def _next(self, end: type[Exception]) -> bytes:
        if (frame := next(self._frames, None)) is None:
            raise self._error or end
        self._progress.unread -= 1
        return frame

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        return self._next(StopIteration)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        return self._next(StopAsyncIteration)


class _Tapped:
    def __init__(self, stream: Any, tap: Tap) -> None:
        self._stream = stream
        self._tap = tap

    @property
    def elapsed(self) -> Any:
        """httpx2 keeps a response's duration on its stream."""
        return self._stream.elapsed

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._stream:
                self._tap.feed(chunk)
                yield chunk
        except Exception:
            self._tap.finish(broken=True)
            raise
        self._tap.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                self._tap.feed(chunk)
                yield chunk
        except Exception:
            self._tap.finish(broken=True)
            raise
        self._tap.finish()

    def close(self) -> None:
        try:
            self._stream.close()
        finally:
            self._tap.finish()

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            self._tap.finish()


@lru_cache(maxsize=8)
def _stream_class(http: ModuleType, behaviour: type) -> type:
    return type(behaviour.__name__, (behaviour, http.SyncByteStream, http.AsyncByteStream), {})
