"""The line of the user's code that made a call."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

_STDLIB = Path(os.__file__).parent
_NOT_THE_USERS = (_STDLIB, Path(__file__).parent.parent, Path(sysconfig.get_path("scripts")))
_EVENT_LOOP = str(_STDLIB / "asyncio" / "events.py")
_MOST_WAITERS = 16


def find_origin() -> str | None:
    """The nearest frame outside libraries, such as `chatbot.py:31, in say`."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        filename = frame.f_code.co_filename
        if is_users(filename):
            return _describe(frame)
        # `gather` and `wait_for` run the SDK's coroutine as a task, with no caller on its stack.
        if filename == _EVENT_LOOP and (waiting := _waiting_frame()):
            return _describe(waiting)
        frame = frame.f_back
    return None


@lru_cache(maxsize=1024)
def is_users(filename: str) -> bool:
    path = Path(filename)
    return not (
        filename.startswith("<")
        or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or any(path.is_relative_to(folder) for folder in _NOT_THE_USERS)
    )


def _describe(frame: FrameType) -> str:
    path = frame.f_code.co_filename
    with suppress(OSError):  # The test may have deleted its working directory.
        path = path.removeprefix(os.getcwd() + os.sep)
    return f"{path}:{frame.f_lineno}, in {frame.f_code.co_name}"


def _waiting_frame() -> FrameType | None:
    """Where the user's code is waiting for the current task, if asyncio lets us see it."""
    import asyncio

    futures: list[Any] = [asyncio.current_task()]
    for future in futures:
        for waiter in _held_by_callbacks(future):
            if isinstance(waiter, asyncio.Task) and (frame := _suspended_at(waiter.get_coro())):
                return frame
            if asyncio.isfuture(waiter) and len(futures) < _MOST_WAITERS:
                futures.append(waiter)
    return None


def _held_by_callbacks(future: Any) -> Iterator[Any]:
    for callback, _ in getattr(future, "_callbacks", None) or ():
        owner = getattr(callback, "__self__", None)
        yield getattr(owner, "_parent_task", owner)  # A task group, or the awaiting task itself.
        yield from getattr(callback, "args", ())
        for cell in getattr(callback, "__closure__", None) or ():
            with suppress(ValueError):
                yield cell.cell_contents


def _suspended_at(coroutine: Any) -> FrameType | None:
    innermost = None
    while frame := getattr(coroutine, "cr_frame", None):
        if is_users(frame.f_code.co_filename):
            innermost = frame
        coroutine = coroutine.cr_await
    return innermost
