"""Bedrock's shapes for answers: its errors, token counts and binary event stream."""

import base64
import struct
import zlib
from collections.abc import Iterator

from ..wire.call import ERROR_TYPES, error_body, error_of
from ..wire.codec import decode, encode
from ..wire.exchange import JSON

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_EXCEPTIONS = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    500: "InternalServerException",
    504: "ModelTimeoutException",
    529: "ServiceUnavailableException",
}
_STATUS_OF_TYPE = {kind: status for status, kind in ERROR_TYPES.items()}
_STATUS_OF_EXCEPTION = {name.lower(): status for status, name in _EXCEPTIONS.items()}

_LENGTHS = struct.Struct(">II")
_PRELUDE_SIZE = 12
_CHECKSUM_SIZE = 4
_STRING = 7


def exception_name(status: int) -> str:
    return _EXCEPTIONS.get(status, _EXCEPTIONS[500 if status >= 500 else 400])


def to_body(status: int, body: JSON) -> JSON:
    if status >= 400:
        return {"message": error_of(body).get("message", "")}
    return {"inputTokens": body["input_tokens"]} if "input_tokens" in body else body


def from_body(status: int, body: JSON) -> JSON:
    if status >= 400 and "error" not in body:
        return error_body(status, str(body.get("message", body.get("Message", ""))))
    return {"input_tokens": body["inputTokens"]} if "inputTokens" in body else body


def to_frames(events: list[JSON]) -> Iterator[bytes]:
    """One frame for each event."""
    for event in events:
        if event.get("type") == "error":
            error = error_of(event)
            name = exception_name(_STATUS_OF_TYPE.get(str(error.get("type")), 500))
            headers = {":exception-type": name[0].lower() + name[1:], ":message-type": "exception"}
            yield _frame(headers, {"message": error.get("message", "")})
        else:
            headers = {":event-type": "chunk", ":message-type": "event"}
            yield _frame(headers, {"bytes": base64.b64encode(encode(event)).decode()})


def _frame(headers: dict[str, str], payload: JSON) -> bytes:
    head = b"".join(
        struct.pack(f">{len(name) + 1}pBH", name.encode(), _STRING, len(value)) + value.encode()
        for name, value in {**headers, ":content-type": "application/json"}.items()
    )
    rest = head + encode(payload)
    lengths = _LENGTHS.pack(_PRELUDE_SIZE + len(rest) + _CHECKSUM_SIZE, len(head))
    return _with_checksum(_with_checksum(lengths) + rest)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_SIZE)


def take_events(buffer: bytearray) -> list[JSON]:
    """Remove the whole frames from the front of `buffer`. Those with no event are left out."""
    events = []
    while len(buffer) >= _PRELUDE_SIZE:
        size, head_size = _LENGTHS.unpack_from(buffer)
        if not _PRELUDE_SIZE < size <= len(buffer):
            break
        frame = bytes(buffer[_PRELUDE_SIZE : size - _CHECKSUM_SIZE])
        del buffer[:size]
        if (event := _event(frame[:head_size], frame[head_size:])) is not None:
            events.append(event)
    return events


def _event(head: bytes, payload: bytes) -> JSON | None:
    try:
        content = decode(payload)
        if (exception := _header(head, b":exception-type")) is not None:
            status = _STATUS_OF_EXCEPTION.get(exception.lower(), 500)
            return error_body(status, str(content["message"]))
        event = decode(base64.b64decode(content["bytes"]))
    except (ValueError, LookupError, TypeError):
        return None
    return event if isinstance(event, dict) else None


def _header(head: bytes, name: bytes) -> str | None:
    _, found, rest = head.partition(bytes([len(name), *name, _STRING]))
    return rest[2 : 2 + int.from_bytes(rest[:2])].decode() if found else None
