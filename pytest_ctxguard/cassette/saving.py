"""Saving a recording: vcrpy's cassette, with a serializer and a persister of our own."""

import gzip
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from vcr.cassette import Cassette  # type: ignore[import-untyped]
from vcr.patch import PATCHER_NAMES  # type: ignore[import-untyped]
from vcr.persisters.filesystem import CassetteNotFoundError  # type: ignore[import-untyped]

from ..wire.call import Answer
from ..wire.exchange import JSON
from ..wire.request import Request
from .format_writer import to_document
from .load import load
from .yaml_writer import write_yaml


def save(path: Path, calls: Iterable[tuple[Request, Answer]], source: str, in_test: int) -> None:
    """Replace the file at `path`, or leave it as it was and raise `OSError` or `ValueError`."""
    with Cassette.use(
        path=path,
        serializer=_Serializer(source, in_test),
        persister=_AtomicPersister,
        record_on_exception=False,
        skip_patchers=PATCHER_NAMES,
    ) as cassette:
        for request, answer in calls:
            cassette.append(request, answer)


class _Serializer:
    def __init__(self, source: str, in_test: int) -> None:
        self._source = source
        self._in_test = in_test

    def serialize(self, cassette: JSON) -> str:
        calls = zip(cassette["requests"], cassette["responses"], strict=True)
        return write_yaml(to_document(calls, self._source, self._in_test))


class _AtomicPersister:
    @staticmethod
    def load_cassette(path: Path, serializer: Any) -> NoReturn:
        """A recording starts empty: it replaces the old one, which vcrpy would add to."""
        raise CassetteNotFoundError

    @staticmethod
    def save_cassette(path: Path, cassette: JSON, serializer: _Serializer) -> None:
        data = serializer.serialize(cassette).encode()
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("xb") as file:
                file.write(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
                file.flush()
                os.fsync(file.fileno())
            load(draft)  # What cannot be read back must not replace what can.
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
