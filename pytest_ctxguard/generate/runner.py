"""Calls a policy, sync or async, and stops one that does not end."""

import asyncio
import contextvars
import ctypes
import inspect
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import takewhile
from types import FrameType
from typing import Any

_TICK = 0.02
_TICKS_TO_DIE = 25
_UNRAISABLE = ("__del__", "gc_callback")


class Stopped(BaseException):
    """Raised inside a policy that is out of time. `except Exception` does not catch it."""


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._restart()

    def _restart(self) -> None:
        self._wall, self._cpu = time.monotonic(), time.process_time()

    def has_passed(self, frame: FrameType | None) -> bool:
        # Waiting counts for half, so that a busy machine is not taken for an endless loop.
        spent = max(time.process_time() - self._cpu, (time.monotonic() - self._wall) / 2)
        codes = (each.f_code for each, _ in (traceback.walk_stack(frame) if frame else ()))
        of_policy = takewhile(lambda code: code is not Runner._finish.__code__, codes)
        running = list(of_policy)
        if any("importlib._bootstrap" in code.co_filename for code in running):
            self._restart()
            return False
        # Python swallows what is raised in these, and warns of it.
        return spent > self._seconds and all(code.co_name not in _UNRAISABLE for code in running)


class Runner:
    """All calls share one event loop, since a policy's locks and clients bind to the first."""

    def __init__(self, policy: Callable[[Any], Any]) -> None:
        self._policy = policy
        self._loop: asyncio.AbstractEventLoop | None = None

    def call(self, messages: object, seconds: float) -> Any:
        """What the policy returns or raises; `Stopped` after `seconds`."""
        deadline = _Deadline(seconds)
        if _may_use_alarm():
            return self._call_here(messages, deadline)
        return self._call_in_thread(messages, deadline)

    def close(self) -> None:
        if self._loop and not self._loop.is_running():
            self._loop.close()
        self._loop = None

    def _finish(self, messages: object) -> Any:
        result = self._policy(messages)
        if inspect.isawaitable(result):
            result = self._wait_for(result)
        return list(result) if isinstance(result, Iterator) else result

    def _wait_for(self, result: Awaitable[Any]) -> Any:
        loop = self._loop = self._loop or asyncio.new_event_loop()
        task = asyncio.ensure_future(result, loop=loop)
        try:
            return loop.run_until_complete(task)
        finally:
            if task.cancel():
                with suppress(asyncio.CancelledError):
                    loop.run_until_complete(task)

    def _call_here(self, messages: object, deadline: _Deadline) -> Any:
        """On the caller's thread, to which a database connection, for one, is tied."""
        is_running = True

        def on_alarm(_: int, frame: FrameType | None) -> None:
            in_policy = frame is not None and frame.f_code is not Runner._call_here.__code__
            if is_running and in_policy and deadline.has_passed(frame):
                raise Stopped

        started = time.monotonic()
        handler = signal.signal(signal.SIGALRM, on_alarm)
        delay, interval = signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        try:
            return self._finish(messages)
        finally:
            is_running = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            if delay:  # Another plugin's timeout.
                left = max(delay - (time.monotonic() - started), 1e-6)
                signal.setitimer(signal.ITIMER_REAL, left, interval)

    def _call_in_thread(self, messages: object, deadline: _Deadline) -> Any:
        outcome: Future[Any] = Future()

        def work() -> None:
            with suppress(Stopped):
                try:
                    outcome.set_result(self._finish(messages))
                except BaseException as error:
                    outcome.set_exception(error)

        thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
        thread.start()
        try:
            while thread.is_alive():
                thread.join(_TICK)
                if deadline.has_passed(sys._current_frames().get(thread.ident or 0)):
                    break
        finally:
            self._interrupt(thread)
        if not outcome.done():
            raise Stopped
        return outcome.result()

    def _interrupt(self, thread: threading.Thread) -> None:
        """A thread that is blocked outside Python is left behind, and dies if it ever wakes."""
        for _ in range(_TICKS_TO_DIE):
            if not thread.is_alive():
                return
            ident, error = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, error)
            if self._loop:
                self._loop.call_soon_threadsafe(int)
            thread.join(_TICK)
        self.close()


def _may_use_alarm() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and hasattr(signal, "setitimer")):
        return False
    return signal.getsignal(signal.SIGALRM) is not None and asyncio._get_running_loop() is None
