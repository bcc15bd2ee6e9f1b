"""Output, progress and exit codes."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

CLEAN, FAULTY, UNUSABLE, INTERRUPTED = 0, 1, 2, 130

_QUIET_SECONDS = 1.0
_TERMINAL_SECONDS, _LOG_SECONDS = 0.1, 5.0


class UsageError(Exception):
    """The command cannot do what it was asked."""


@contextmanager
def reading_options() -> Iterator[None]:
    """What goes wrong here is the user's to put right, so it needs no traceback."""
    try:
        yield
    except (OSError, ValueError) as error:
        from ..rules.finding import printable

        name = getattr(error, "filename", None)
        cause = f"{name}: {error.strerror}" if name and isinstance(error, OSError) else str(error)
        raise UsageError(printable(cause)) from None


def say(text: str) -> None:
    """Print at once. A reader that has left, as `head` does, changes nothing else."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(text: str) -> None:
    print(f"ctxguard: {text}", file=sys.stderr, flush=True)


class Progress:
    """Silent on a short run. A terminal gets one line, rewritten; a log gets one now and then."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._shown = 0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, text: str) -> None:
        is_terminal = sys.stderr.isatty()
        self._due = time.monotonic() + (_TERMINAL_SECONDS if is_terminal else _LOG_SECONDS)
        if is_terminal:
            print(f"\r{text:<{self._shown}}", end="", file=sys.stderr, flush=True)
            self._shown = len(text)
        else:
            complain(text)

    def clear(self) -> None:
        if self._shown:
            print(f"\r{'':<{self._shown}}\r", end="", file=sys.stderr, flush=True)
            self._shown = 0
