"""A file as the documents in it: gzipped or not, and JSON Lines, JSON, YAML or TOML."""

import gzip
import re
import tomllib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from ..wire.codec import NotJSON, decode, decode_with, raw_fields
from .errors import located
from .limits import MAX_DOCUMENT_BYTES, MAX_GZIP_RATIO, MAX_LINES, MIB, SMALL_GZIP_BYTES, past_limit

GZIP_MAGIC = b"\x1f\x8b"

_BOM = b"\xef\xbb\xbf"
_TOML = re.compile(rb"\s*version = \d+\s")
_well_formed = msgspec.json.Decoder(msgspec.Raw)


def read_documents(path: Path) -> Iterator[tuple[int | None, Any]]:
    """Each document, with its line if the file is a log. A log is read a line at a time."""
    with path.open("rb") as file:
        if file.peek(2).startswith(GZIP_MAGIC):
            with gzip.GzipFile(fileobj=file) as expanded:
                _check_expansion(expanded, path.stat().st_size)
                yield from _documents(expanded)
        else:
            yield from _documents(file)


def _check_expansion(file: BufferedIOBase, zipped_size: int) -> None:
    while file.read(MIB):
        if file.tell() > MAX_DOCUMENT_BYTES:
            raise past_limit("its size once unzipped", MAX_DOCUMENT_BYTES)
        if file.tell() > max(SMALL_GZIP_BYTES, MAX_GZIP_RATIO * zipped_size):
            raise past_limit("its ratio of unzipped to zipped size", MAX_GZIP_RATIO)
    file.seek(0)


def _documents(file: BufferedIOBase) -> Iterator[tuple[int | None, Any]]:
    lines = _lines(file)
    number, first = next(lines, (0, b""))
    if not first:
        raise ValueError("it is empty")
    is_json = first.lstrip().startswith((b"{", b"["))
    if is_json and _is_complete(first):
        for at, line in chain([(number, first)], lines):
            with located(f"line {at}"):
                document = _decode_line(line)
            yield at, document
        return
    # Blank lines are put back so that a parser's line numbers hold.
    data = bytearray(b"\n" * (number - 1) + first)
    while chunk := file.read(MIB):
        data += chunk
        if len(data) > MAX_DOCUMENT_BYTES:
            raise past_limit("its size", MAX_DOCUMENT_BYTES)
    if data.count(b"\n") > MAX_LINES:
        raise past_limit("its number of lines", MAX_LINES)
    if is_json:
        yield None, _decode(bytes(data))
        return
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 text (at byte {error.start})") from None
    if _TOML.match(data):
        yield None, tomllib.loads(text)
    else:
        from .yaml_reader import read_yaml

        yield from ((None, document) for document in read_yaml(text))


def _lines(file: BufferedIOBase) -> Iterator[tuple[int, bytes]]:
    for number in count(1):
        line = file.readline(MAX_DOCUMENT_BYTES + 1)
        if not line:
            return
        if len(line) > MAX_DOCUMENT_BYTES:
            raise past_limit(f"line {number}", MAX_DOCUMENT_BYTES)
        if number > MAX_LINES:
            raise past_limit("its number of lines", MAX_LINES)
        line = line.removeprefix(_BOM)
        if line and not line.isspace():
            yield number, line


def _is_complete(line: bytes) -> bool:
    try:
        decode_with(_well_formed, line)
    except NotJSON:
        return False
    return True


def _decode_line(line: bytes) -> Any:
    """A row's request is left as bytes, since most of it has been parsed before."""
    try:
        row = raw_fields(line)
        is_row = "messages" in raw_fields(row.get("request", b"{}"))
    except (NotJSON, msgspec.ValidationError):
        is_row = False
    if not is_row:
        return _decode(line)
    request = bytes(row.pop("request"))
    return {key: _decode(bytes(value)) for key, value in row.items()} | {"request": request}


def _decode(data: bytes) -> Any:
    try:
        return decode(data)
    except NotJSON as error:
        raise ValueError(f"it cannot be read as JSON: {error}") from None
