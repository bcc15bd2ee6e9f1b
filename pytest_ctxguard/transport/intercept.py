"""Every httpx and httpx2 client's calls to Anthropic, handed to a handler."""

import threading
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

from ..wire.call import Answer, Handler
from .hooks import Hook, Hooks
from .offline import Offline, unset_dummy_keys
from .origin import find_origin
from .responses import Tap, to_response
from .routes import Route, has_messages_body, read_headers, route_of, to_call


class Interception:
    """While started, `handler` gets each call to Anthropic, from any thread.

    The innermost interception gets a call. If it lets the call go on, an `offline` one around it
    is next, so that nesting never opens a way to the network.
    """

    def __init__(self, handler: Handler, *, offline: bool) -> None:
        self.handler = handler
        self.offline = offline
        self._taps: set[Tap] = set()

    def start(self) -> None:
        """Raises `MissingHookError`, with nothing patched, if a library has changed too much."""
        _active.add(self)

    def make_innermost(self) -> None:
        """Take calls ahead of any interception that was started since this one."""
        _active.promote(self)

    def stop(self) -> None:
        """Restore everything. Listeners that are still waiting get what has arrived so far."""
        _active.discard(self)
        while self._taps:
            for tap in self._taps.copy():
                tap.finish()


def active_handlers() -> list[Handler]:
    """The handlers that a call may reach now, innermost first."""
    return [interception.handler for interception in _active.chain]


def is_offline() -> bool:
    """Whether no call can reach the network now."""
    return any(interception.offline for interception in _active.chain)


def clear_leftovers() -> None:
    """For after a test's teardown: a `monkeypatch` undone after `stop` puts our dummy key back."""
    if not is_offline():
        unset_dummy_keys()


class _Active:
    """The started interceptions, and the patches that they share."""

    def __init__(self) -> None:
        self.chain: tuple[Interception, ...] = ()
        """Those that a call may reach, in order. Replaced whole, so senders need no lock."""
        self._started: list[Interception] = []
        self._lock = threading.RLock()
        self._hooks: Hooks | None = None
        self._offline: Offline | None = None

    def add(self, interception: Interception) -> None:
        with self._lock:
            if interception in self._started:
                raise RuntimeError("this interception is already started")
            try:
                self._hooks = self._hooks or Hooks({"httpx": _plan, "httpx2": _plan})
                if interception.offline:
                    self._offline = self._offline or Offline()
                self._started.insert(0, interception)
            finally:
                self._settle()

    def promote(self, interception: Interception) -> None:
        with self._lock:
            self._started.sort(key=lambda other: other is not interception)
            self._settle()

    def discard(self, interception: Interception) -> None:
        with self._lock:
            if interception in self._started:
                self._started.remove(interception)
                self._settle()

    def _settle(self) -> None:
        self.chain = (*self._started[:1], *(outer for outer in self._started[1:] if outer.offline))
        if self._offline and not any(each.offline for each in self._started):
            self._offline.remove()
            self._offline = None
        if self._hooks and not self._started:
            self._hooks.remove()
            self._hooks = None


_active = _Active()


def _plan(http: ModuleType) -> Iterator[Hook]:
    # Mocking libraries patch transports, or the choice of transport. This step is above both,
    # so we see their answers whether they were started before us or after.
    yield http._client.Client, "_send_single_request", partial(_send, http)
    yield http._client.AsyncClient, "_send_single_request", partial(_send_async, http)


def _send(http: ModuleType, original: Any, client: Any, request: Any) -> Any:
    route = route_of(str(request.url))
    body = request.read() if route.takes_messages else b""
    taps: list[Tap] = []
    try:
        answer = _ask(_active.chain, route, request, body, taps)
        response = (
            to_response(http, request, route, answer) if answer else original(client, request)
        )
    except BaseException:
        _abandon(taps)
        raise
    for tap in taps:
        tap.attach(http, response)
    return response


async def _send_async(http: ModuleType, original: Any, client: Any, request: Any) -> Any:
    chain = _active.chain
    route = route_of(str(request.url))
    body = await request.aread() if route.takes_messages else b""
    if route.takes_messages and any(interception.offline for interception in chain):
        import anyio.lowlevel

        # As on a network, other tasks get a turn, and a timeout can strike.
        await anyio.lowlevel.checkpoint()
    taps: list[Tap] = []
    try:
        if answer := _ask(chain, route, request, body, taps):
            response = to_response(http, request, route, answer)
        else:
            response = await original(client, request)
    except BaseException:
        _abandon(taps)
        raise
    for tap in taps:
        tap.attach(http, response)
    return response


def _ask(
    chain: tuple[Interception, ...], route: Route, request: Any, body: bytes, taps: list[Tap]
) -> Answer | None:
    """The handlers' answer, if any. Those that only listen are added to `taps`."""
    version, betas = read_headers(request.headers.raw)
    addressed = route.certain or version is not None
    if not (addressed or (route.takes_messages and has_messages_body(route, body))):
        return None
    call = to_call(route, request.method, version, betas, body)
    call.origin = find_origin()
    for interception in chain:
        outcome = interception.handler(call)
        if isinstance(outcome, Answer):
            return outcome
        if outcome is not None:
            taps.append(Tap(route, outcome, interception._taps))
    return None


def _abandon(taps: list[Tap]) -> None:
    for tap in taps:
        tap.finish()
