"""JSON in and out, within stated limits."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

MAX_REQUEST_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 128
MAX_VALUES = 8_000_000


class NotJSON(ValueError):
    """The input is not JSON, or is nested too deeply."""


def _too_deep() -> NotJSON:
    return NotJSON(f"nested deeper than the limit of {MAX_DEPTH} levels")


def _from_object(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        # The same fields that the SDK sends when it is handed one of its own objects.
        exclude = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=exclude)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encoder = msgspec.json.Encoder(enc_hook=_from_object)
_any_decoder = msgspec.json.Decoder()
_fields_decoder = msgspec.json.Decoder(dict[str, msgspec.Raw])
encode_sorted = msgspec.json.Encoder(enc_hook=_from_object, order="sorted").encode


def encode(value: Any) -> bytes:
    """JSON for dicts, SDK objects or a mix."""
    try:
        return _encoder.encode(value)
    except RecursionError:
        raise _too_deep() from None
    except (TypeError, UnicodeEncodeError) as error:
        raise NotJSON(str(error)) from None


def decode_with(decoder: "msgspec.json.Decoder[Any]", data: bytes | str | msgspec.Raw) -> Any:
    """Parse with a typed decoder. JSON of another shape raises `msgspec.ValidationError`."""
    try:
        return decoder.decode(data)
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.DecodeError, UnicodeError) as error:
        if isinstance(error, msgspec.ValidationError) and decoder is not _any_decoder:
            raise
        raise NotJSON(str(error)) from None


def raw_fields(data: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """An object's fields, their values left unparsed."""
    fields: dict[str, msgspec.Raw] = decode_with(_fields_decoder, data)
    return fields


def decode(data: bytes) -> Any:
    """Parse JSON that is nested no deeper than `MAX_DEPTH`."""
    value = decode_with(_any_decoder, data)
    if len(data) > MAX_DEPTH and data.count(b"[") + data.count(b"{") > MAX_DEPTH:
        _check_depth(value)
    return value


def check_breadth(data: bytes) -> None:
    """Refuse what would take gigabytes to parse. No model's window holds as much punctuation."""
    if len(data) > MAX_VALUES and sum(map(data.count, b",{[")) > MAX_VALUES:
        raise NotJSON(f"it has more than the limit of {MAX_VALUES:,} values")


def plain(value: Any) -> Any:
    """A copy of `value` that holds only JSON types."""
    return decode(encode(value))


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise _too_deep()
