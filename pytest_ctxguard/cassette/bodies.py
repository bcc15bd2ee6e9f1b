"""The bytes of an HTTP body, from each way in which recorders store one."""

import base64
import zlib
from typing import Any

from ..wire.codec import MAX_REQUEST_BYTES, decode, encode
from ..wire.exchange import JSON
from .documents import GZIP_MAGIC
from .limits import MAX_GZIP_RATIO, SMALL_BODY_BYTES, past_limit

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_PLAIN_OPENINGS = (b"{", b"event:", b"data:")


def body_of(side: JSON, content_encoding: str) -> bytes:
    """The decompressed body of a recorded request or response."""
    data = _stored(side)
    # Most recorders keep the header even when they store the body decompressed.
    if not data or data[:64].lstrip().startswith(_PLAIN_OPENINGS):
        return data
    if data.startswith(GZIP_MAGIC) or content_encoding == "deflate":
        return _inflate(data)
    return _through_httpx(data, content_encoding) if content_encoding in ("br", "zstd") else data


def _stored(side: JSON) -> bytes:
    match side:
        case {"parsed_body": parsed}:
            return encode(parsed)
        case {"content": {"encoding": "base64" | "hex" as encoding, "text": str(text)}}:
            # Polly.js writes a JSON list of chunks where HAR has one text.
            chunks = decode(text.encode()) if text.startswith("[") else [text]
            read = base64.b64decode if encoding == "base64" else bytes.fromhex
            return b"".join(read(str(chunk)) for chunk in chunks)
        case {"postData": dict(har)} | {"content": dict(har)}:
            return _as_bytes(har.get("text"))
        case {"body_type": kind}:  # cassetter's TOML
            return _unwrapped({"type": kind, "content": side.get("body_content")})
        case {"content": content}:  # vcrpy before 6, on httpx
            return _as_bytes(content)
    return _unwrapped(side.get("body"))


def _unwrapped(body: Any) -> bytes:
    match body:
        case {"base64_string": str(text)} | {"kind": "base64", "value": str(text)}:
            return base64.b64decode(text)
        case {"type": "binary", "content": str(text)}:
            return bytes.fromhex(text)
        case {"type": "none"} | {"kind": "empty"}:
            return b""
        case {"kind": "sse", "chunks": list(frames)}:
            return b"".join(_as_bytes(frame) + b"\n\n" for frame in frames)
        case {"string": inner} | {"kind": _, "value": inner}:
            return _as_bytes(inner)
        case {"type": "json" | "text", "content": inner}:
            return _as_bytes(inner)
    return _as_bytes(body)


def _as_bytes(body: Any) -> bytes:
    if isinstance(body, list) and all(isinstance(chunk, str | bytes) for chunk in body):
        return b"".join(map(_as_bytes, body))
    if isinstance(body, str):
        return body.encode()
    if body is None:
        return b""
    return body if isinstance(body, bytes) else encode(body)


def _inflate(data: bytes) -> bytes:
    try:
        inflated = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(data, _most_bytes(data) + 1)
    except zlib.error as error:
        raise ValueError(f"a compressed body is damaged: {error}") from None
    _check_size(inflated, data)
    return inflated


def _through_httpx(data: bytes, encoding: str) -> bytes:
    """httpx2 decodes these in bounded pieces, given the packages that the recorder also needed."""
    remedy = f"a body is compressed with {encoding}; reading it needs httpx2[brotli,zstd]"
    try:
        import httpx2
    except ImportError:
        raise ValueError(remedy) from None
    headers = {"content-encoding": encoding}
    decoded = bytearray()
    try:
        for piece in httpx2.Response(200, headers=headers, content=iter([data])).iter_bytes():
            decoded += piece
            _check_size(decoded, data)
    except httpx2.DecodingError as error:
        raise ValueError(f"a compressed body is damaged: {error}") from None
    if decoded == data:
        raise ValueError(remedy)
    return bytes(decoded)


def _most_bytes(compressed: bytes) -> int:
    return min(MAX_REQUEST_BYTES, max(SMALL_BODY_BYTES, MAX_GZIP_RATIO * len(compressed)))


def _check_size(body: bytes | bytearray, compressed: bytes) -> None:
    if len(body) > MAX_REQUEST_BYTES:
        raise past_limit("a body, once decompressed,", MAX_REQUEST_BYTES)
    if len(body) > _most_bytes(compressed):
        raise past_limit("a body's ratio of decompressed to stored size", MAX_GZIP_RATIO)
