"""Reading cassettes, traffic logs and saved requests, whoever wrote them."""

import os
import zlib
from collections.abc import Hashable, Iterator
from typing import Any

from ..wire.exchange import JSON, Exchange
from ..wire.models import load_table
from ..wire.request import Store
from .documents import read_documents
from .errors import UnreadableFile, located
from .foreign import from_http, from_row
from .format_reader import MARKER, from_document
from .interaction import Interaction
from .names import is_bare_name, resolve, shipped

_OTHER_FORMAT = (
    "it is not in a supported format (a ctxguard, vcrpy or cassetter cassette, HAR, a JSON Lines "
    "traffic log, a request body, or an array of messages)"
)


def load(path: str | os.PathLike[str]) -> list[Exchange]:
    """The Messages API calls in a file, or in the shipped cassette of that name.

    Requests share the messages that they have in common, so copy one before you change it.
    Raises `UnreadableFile`.
    """
    return [interaction.exchange() for _, interaction in read(path)]


def read(path: str | os.PathLike[str]) -> Iterator[tuple[Hashable, Interaction]]:
    """Each interaction of a file, after the name of the recording that it belongs to."""
    table = load_table()
    file = resolve(path)
    name = os.fspath(path)
    recording, store = None, Store(table)
    position = 0
    try:
        for line, document in read_documents(file):
            for entry in _entries(document, line):
                position += 1
                named = (str(entry.get("source")), str(entry.get("file")))
                if named != recording:
                    recording, store = named, Store(table)
                alone = entry is document
                place = f"line {line}" if line else "" if alone else f"entry {position}"
                origin = f"{name}:{line}" if line and alone else f"{name}#{position}"
                with located("" if MARKER in entry else place):
                    found = _interactions(entry, store, name, origin)
                yield from ((recording, each) for each in found if each)
    except FileNotFoundError:
        known = f"; the shipped cassettes are {', '.join(shipped())}" if is_bare_name(path) else ""
        raise UnreadableFile(path, f"there is no such file{known}") from None
    except (EOFError, zlib.error) as error:
        raise UnreadableFile(path, f"its gzip data is damaged: {error}") from None
    except OSError as error:
        raise UnreadableFile(path, error.strerror or str(error)) from None
    except ValueError as error:
        raise UnreadableFile(path, str(error)) from None
    except RecursionError:
        raise UnreadableFile(path, "it is nested too deeply") from None
    except MemoryError:
        raise UnreadableFile(path, "it does not fit in memory") from None


def _entries(document: Any, line: int | None) -> list[JSON]:
    """The calls in a document, each still in its recorder's shape."""
    match document:
        case dict() if MARKER in document or "messages" in document:
            entries = [document]
        case (
            {"interactions": list(entries)}
            | {"http_interactions": list(entries)}
            | {"log": {"entries": list(entries)}}
            | {"entries": list(entries)}
        ):
            pass
        case {"requests": list(requests), "responses": list(responses)}:
            if len(requests) != len(responses):
                raise ValueError(f"it has {len(requests)} requests but {len(responses)} responses")
            entries = [
                {"request": q, "response": a} for q, a in zip(requests, responses, strict=True)
            ]
        case list() if any(isinstance(item, dict) and "role" in item for item in document):
            entries = [{"messages": document}]
        case list(entries):
            pass
        case _:
            entries = [document]
    if not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f"line {line}: {_OTHER_FORMAT}" if line else _OTHER_FORMAT)
    return entries


def _interactions(entry: JSON, store: Store, name: str, origin: str) -> list[Interaction | None]:
    if MARKER in entry:
        return [*from_document(entry, store, name)]
    match entry:
        case {"request": {"uri": _} | {"url": _} as request} if "messages" not in request:
            return [from_http(request, entry.get("response"), store, origin)]
        case {"when": {"path": _} as request, "then": response}:  # httpmock
            return [from_http(request, response, store, origin)]
        case {"scope": str(scope), "path": str(path)}:  # nock
            request = {**entry, "url": scope + path, "headers": entry.get("reqheaders")}
            return [from_http(request, _nock_response(entry), store, origin)]
        case {"request": _}:
            return [from_row(entry, store, origin)]
        case {"messages": _}:
            return [from_row({"request": entry}, store, origin)]
    raise ValueError(_OTHER_FORMAT)


def _nock_response(entry: JSON) -> JSON:
    body = entry.get("response")
    if isinstance(body, list):  # A compressed body, as chunks of hex.
        body = bytes.fromhex("".join(map(str, body)))
    return {"status": entry.get("status"), "headers": entry.get("rawHeaders"), "body": body}
