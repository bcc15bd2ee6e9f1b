"""How a test scripts the fake."""

import inspect
import os
from collections.abc import Callable
from typing import Any

from ..wire.call import error_of
from ..wire.exchange import COUNT_TOKENS, JSON, Exchange
from .engine import Engine
from .faults import Fault
from .script import Compaction, Reply, read_draft

Loader = Callable[[str | os.PathLike[str]], list[Exchange]]


class FakeAPI:
    """`ctxguard.api`. Unscripted, it answers as the real model would, with made-up words."""

    def __init__(self, engine: Engine, load: Loader) -> None:
        self._engine = engine
        self._script = engine.script
        self._load = load

    def reply(
        self,
        *blocks: Any,
        stop_reason: str | None = None,
        when: Callable[[JSON], object] | None = None,
    ) -> None:
        """Queue one reply. A block is a `str`, a dict or a builder's result.

        Only a request for which `when(request)` is true takes it. With a `stop_reason` it is
        sent as written; without one, `max_tokens` and stop sequences can cut it.
        """
        if when is not None:
            _check_callback("when", when)
        draft = read_draft(blocks, stop_reason, self._engine.checker.reader.schema)
        self._script.replies.append(Reply(draft, when))

    def respond_with(self, function: Callable[[JSON], Any]) -> None:
        """Compute replies from the request, whenever none is queued.

        `function` returns a block, a list of them, a dict with `content` and `stop_reason`, or
        `None` for the default reply.
        """
        _check_callback("respond_with", function)
        self._script.responder = function

    def play(self, name_or_path: str | os.PathLike[str]) -> None:
        """Queue the responses of a cassette, as recorded, whatever the requests."""
        answered = [e for e in self._load(name_or_path) if e.response is not None]
        if not answered:
            raise ValueError(f"{os.fspath(name_or_path)} holds no response to play")
        for exchange in answered:
            response, status = exchange.response or {}, exchange.status or 200
            if error := error_of(response):
                status = 529 if status == 200 else status
                fault = Fault(status, error.get("message"), error.get("details"))
                self._script.replies.append(Reply(fault))
            elif exchange.endpoint == COUNT_TOKENS:
                self._script.counts.append(response)
            else:
                self._script.replies.append(Reply({"id": "msg_played", "usage": {}, **response}))

    def compact(self, summary: str | None = None) -> None:
        """Compact the next request that allows it, whatever its size.

        The default summary keeps nothing. `""` makes the summary fail, as real ones can.
        """
        if not isinstance(summary, str | None):
            raise TypeError(f"a summary is a str, not {summary!r}")
        self._script.compactions.append(Compaction(summary))

    def counts(self, *tokens: int) -> None:
        """Queue the answers of `count_tokens`."""
        if not all(isinstance(count, int) and count >= 0 for count in tokens):
            raise ValueError(f"counts takes whole numbers of tokens, not {tokens!r}")
        self._script.counts.extend(tokens)

    def fail(
        self,
        status: int,
        times: int = 1,
        *,
        message: str | None = None,
        error_code: str | None = None,
        mid_stream: bool = False,
    ) -> None:
        """Queue an error. With `mid_stream`, a streamed request gets it after part of a reply."""
        if not isinstance(status, int) or not 400 <= status < 600:
            raise ValueError(f"an error's status is from 400 to 599, not {status!r}")
        details = {"error_code": error_code} if error_code else None
        self._script.queue_fault(Fault(status, message, details, mid_stream), times)

    def disconnect(self, times: int = 1) -> None:
        """Drop the connection: in mid-stream, or before the answer to a plain request."""
        self._script.queue_fault(Fault(None, mid_stream=True), times)

    def advance(self, seconds: float) -> None:
        """Move the clock that expires the prompt cache and threads."""
        if seconds < 0:
            raise ValueError(f"the clock cannot go back, by {seconds} seconds")
        self._engine.composer.cache.now += seconds


def _check_callback(name: str, function: object) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} takes a function of the request, not async; got {function!r}")
