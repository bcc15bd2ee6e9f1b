"""What goes wrong with a traffic file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..rules.finding import printable


class UnreadableFile(ValueError):
    """A file is missing, damaged, past a limit, or in a format that we do not read."""

    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(os.fspath(path), cause)
        self.path = os.fspath(path)
        self.cause = printable(cause)

    def __str__(self) -> str:
        return f"{printable(self.path)}: {self.cause}"


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in its file a `ValueError` arose."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}" if place else str(error)) from None
