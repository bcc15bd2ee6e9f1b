"""A handler on a loopback port, for subprocesses and other languages."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from ..wire.call import Answer, Call, final_error
from ..wire.codec import MAX_REQUEST_BYTES
from .answers import render
from .routes import Route, read_headers, route_of, to_call

_Message = dict[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]

_LOOPBACK = "127.0.0.1"
# Longer than any client's pool keeps a connection, so that we never close one as it is reused.
_KEEP_ALIVE_SECONDS = 3600
_SILENT = logging.Logger("ctxguard.server", logging.CRITICAL + 1)


class ListenError(OSError):
    """The port is taken, or out of range."""


class Server:
    """Listens from construction until `close`. The handler runs on the server's own thread."""

    def __init__(self, handler: Callable[[Call], Answer], *, port: int = 0) -> None:
        self._handler = handler
        self._config = _Config(
            self._respond,
            interface="asgi3",
            http=_Connection,
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        self._config.load()
        self._socket = _listen(port)
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_debug(False)
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="ctxguard-server", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Drop every connection and free the port."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
            self._loop.close()

    def _run(self) -> None:
        self._loop.run_until_complete(self._serve())

    async def _serve(self) -> None:
        # uvicorn's own runner logs, and sleeps for up to 0.2 s on closing.
        state = ServerState()
        server = await self._loop.create_server(
            lambda: _Connection(self._config, state, {}),
            sock=self._socket,
            backlog=socket.SOMAXCONN,
        )
        await self._closing.wait()
        # Closing the listener first would leak a connection that is still being accepted.
        self._loop.remove_reader(self._socket)
        while state.connections or len(asyncio.all_tasks()) > 1:
            for connection in tuple(state.connections):
                connection.transport.abort()
            await asyncio.sleep(0)
        server.close()

    async def _respond(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        target = scope["raw_path"] + (b"?" + query if (query := scope["query_string"]) else b"")
        route = route_of(self.url + target.decode("latin-1"))
        try:
            body = await _read_body(scope, receive)
        except ConnectionError:
            return
        try:
            if body is None:
                answer = final_error(f"the request is over {MAX_REQUEST_BYTES:,} bytes", 413)
            else:
                call = to_call(route, scope["method"], *read_headers(scope["headers"]), body)
                answer = self._handler(call)
            messages = _messages(route, answer)
        except Exception as error:
            answer = final_error(f"failed to answer: {error!r}", 500)
            messages = _messages(route, answer)
        for message in messages:
            await send(message)
        if answer.cut:
            scope["state"]["transport"].close()
            await receive()  # Returns when the connection has gone.


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise ListenError(f"cannot listen on port {port}: it must be from 0 to 65535")
    try:
        return socket.create_server((_LOOPBACK, port), backlog=socket.SOMAXCONN)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ListenError(f"cannot listen on {_LOOPBACK}:{port}: {cause}") from None


async def _read_body(scope: _Message, receive: _Receive) -> bytes | None:
    """`None` if it is too large; uvicorn then discards the rest as it arrives."""
    if int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_REQUEST_BYTES:
        return None
    chunks = []
    size = 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(message["body"])
        size += len(message["body"])
        if size > MAX_REQUEST_BYTES:
            return None
        if not message["more_body"]:
            return b"".join(chunks)
    raise ConnectionError


def _messages(route: Route, answer: Answer) -> list[_Message]:
    """The ASGI messages for an answer. One that is cut lacks its end."""
    if answer.cut and answer.events is None:
        return []
    headers, content = render(route, answer)
    fields = [(name.encode(), value.encode()) for name, value in headers.items()]
    start = {"type": "http.response.start", "status": answer.status, "headers": fields}
    if isinstance(content, bytes):
        return [start, {"type": "http.response.body", "body": content}]
    frames = [{"type": "http.response.body", "body": f, "more_body": True} for f in content]
    return [start, *frames] if answer.cut else [start, *frames, {"type": "http.response.body"}]


class _Config(uvicorn.Config):
    def configure_logging(self) -> None:
        """Logging belongs to the program under test, which may run a uvicorn of its own."""


class _Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.logger = _SILENT
        self.access_log = False
        self.app_state["transport"] = transport
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().connection_made(transport)
