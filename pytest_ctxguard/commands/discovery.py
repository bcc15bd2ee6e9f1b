"""Which files to read, and which of those that a search turns up are none of our business."""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from ..cassette.documents import GZIP_MAGIC, read_documents
from ..cassette.errors import UnreadableFile
from ..wire.exchange import Exchange

_DATA_FILE = re.compile(r"\.(jsonl?|ndjson|har|ya?ml|toml)(\.gz)?$", re.IGNORECASE)
_NOT_THE_USERS = ("node_modules", "site-packages", "__pycache__")
_OPENING_BYTES = 64 * 1024
_RECORDING = re.compile(
    rb"ctxguard_cassette|^(\[\[|\W{0,3})(http_)?interactions\b"
    rb'|"messages"\s*:\s*\[\s*\{\s*"(role|content)"',
    re.MULTILINE,
)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*([\[{"]|(null|true|false|[-\d.]+)\s*$)')
_COMMENT_OR_TEMPLATE = re.compile(rb"(^|\s)(//|/\*)|\{\{\s*[\w.]|\{%")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "compaction")


def find_files(
    paths: Sequence[str], exclude: Sequence[str], on_error: Callable[[OSError], None]
) -> dict[str, bool]:
    """Each file once, and whether it was named rather than found in a folder."""

    def is_excluded(path: str) -> bool:
        tail = f"/{Path(path).as_posix()}/"
        return any(fnmatch(tail, f"*/{Path(glob).as_posix().lstrip('/')}/*") for glob in exclude)

    names: dict[str, str] = {}
    files: dict[str, bool] = {}
    for path in paths:
        is_named = not os.path.isdir(path)
        for file in [path] if is_named else _walk(path, is_excluded, on_error):
            if not is_excluded(file):
                name = names.setdefault(os.path.realpath(file), file)
                files[name] = is_named or files.get(name, False)
    return files


def _walk(
    root: str, is_excluded: Callable[[str], bool], on_error: Callable[[OSError], None]
) -> Iterator[str]:
    for folder, folders, files in os.walk(root, onerror=on_error):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _NOT_THE_USERS)
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
            and not is_excluded(os.path.join(folder, name))
        )
        for name in sorted(filter(_DATA_FILE.search, files)):
            path = os.path.join(folder, name).removeprefix(f".{os.sep}")
            # Opening a pipe would wait for ever; a dangling link is worth an error.
            if not name.startswith(".") and (os.path.isfile(path) or not os.path.exists(path)):
                yield path


def is_messages_call(exchange: Exchange) -> bool:
    """Other providers' requests, and translation files, have `messages` too."""
    request, response = exchange.request, exchange.response or {}
    if "choices" in response:
        return False
    if exchange.version or exchange.betas or "claude" in str(request.get("model")).lower():
        return True
    messages = request.get("messages")
    if not messages or not isinstance(messages, list):
        return False
    if not all(isinstance(message, dict) and "content" in message for message in messages):
        return False
    lists = [message["content"] for message in messages if isinstance(message["content"], list)]
    kinds = (block.get("type") for blocks in lists for block in blocks if isinstance(block, dict))
    if response.get("type") == "message" or "system" in request:
        return True
    if any(kind in _ANTHROPIC_BLOCKS for kind in kinds):
        return True
    return "model" not in request and all(
        message.get("role") in ("user", "assistant") and "tool_calls" not in message
        for message in messages
    )


def diagnose(path: str, error: UnreadableFile) -> Literal["damaged", "unrelated", "doubtful"]:
    """What to make of a file that nobody named, and from which no call could be read."""
    try:
        with open(path, "rb") as file:
            is_zipped = file.peek(2).startswith(GZIP_MAGIC)
            opening = (gzip.GzipFile(fileobj=file) if is_zipped else file).read(_OPENING_BYTES)
    except (OSError, EOFError, zlib.error):
        return "damaged"
    suffix = (match[1] if (match := _DATA_FILE.search(path)) else "").lower()
    is_json = suffix in ("json", "jsonl", "ndjson", "har")
    # Any plain text parses as YAML, which does not make it a sound JSON file.
    is_misnamed = is_json and not _JSON_START.match(opening)
    if "not in a supported format" in error.cause and not is_misnamed:
        return "doubtful" if _RECORDING.search(opening) else "unrelated"
    if _RECORDING.search(opening):
        return "damaged"
    if suffix in ("", "toml") or (not is_misnamed and _is_well_formed(path)):
        return "unrelated"
    # Configuration comes in dialects that are not quite YAML or JSON. Logs do not.
    is_dialect = not is_json or (suffix == "json" and _COMMENT_OR_TEMPLATE.search(opening))
    return "doubtful" if is_dialect or not opening.strip() else "damaged"


def _is_well_formed(path: str) -> bool:
    try:
        for _ in read_documents(Path(path)):
            pass
    except (OSError, EOFError, zlib.error, ValueError, RecursionError):
        return False
    return True
