"""Masking credentials in bodies, and leaving whole what the API must get back unchanged."""

import re
from typing import Any

from ..wire.codec import NotJSON, decode, encode
from ..wire.secrets import REDACTED, mask

_KEPT_HEADERS = ("request-id", "retry-after", "x-should-retry")
_OPAQUE = frozenset({"id", "tool_use_id", "file_id", "previous_message_id", "signature"})
_OPAQUE |= {"encrypted_content", "encrypted_index", "encrypted_stdout"}
_ENCODED = ("base64", "redacted_thinking")
_LABEL = re.compile("key|token|secret|pass|pwd|auth|card", re.IGNORECASE)
_NAMES_A_CREDENTIAL = re.compile(
    r"(\w+[_-])?(password|passwd|passphrase|secret|api[_-]?key|access_token)|authorization", re.I
)
_SIGNED_QUERY = re.compile(
    r"([?&](?:[\w-]{0,30}[_-])?(?:(?:api)?key|token|secret|sig|signature|credential|auth)=)"
    r"[\w%+/=.~-]{15,}[\w=]",
    re.IGNORECASE | re.ASCII,
)
# An MCP server's address is often its credential, in no shape that gives it away.
_PRIVATE_IN_URL = re.compile(
    r"(?<=//)[^/@]+(?=@)|(?<==)[^&#]+|(?<=/)(?=[^/?#]*\d)[\w=%-]{24,}(?![^/?#])"
)


def kept_headers(headers: dict[str, str]) -> dict[str, str]:
    """The response headers that are stored and replayed: those that the SDK reads."""
    lowered = {name.lower(): value for name, value in headers.items()}
    kept = {name: lowered[name] for name in _KEPT_HEADERS if name in lowered}
    return {name: value for name, value in kept.items() if value.isascii() and value.isprintable()}


def scrub(value: Any, key: str = "", *, free: bool = False) -> Any:
    """A copy of JSON with its credentials masked. Scrubbing twice changes nothing.

    A tool's input is `free`: there, a key such as `id` or `data` means nothing to the API.
    """
    if free and type(value) in (str, int) and _NAMES_A_CREDENTIAL.fullmatch(key):
        return value and REDACTED
    if isinstance(value, str):
        return _scrub_text(value, key)
    if isinstance(value, list):
        return [scrub(item, key, free=free) for item in value]
    if not isinstance(value, dict):
        return value
    if key == "mcp_servers" and isinstance(value.get("url"), str):
        value = {**value, "url": _PRIVATE_IN_URL.sub(REDACTED, value["url"])}
    scrubbed = {}
    for name, child in value.items():
        is_encoded = name == "data" and value.get("type") in _ENCODED
        if not (isinstance(child, str) and (is_encoded or (name in _OPAQUE and not free))):
            # In {"name": "x-api-key", "value": ...}, the label is not the key of the value.
            label = str(value.get("name", key)) if free and name == "value" else name
            child = scrub(child, label, free=free or name == "input")
        scrubbed[mask(name) if free else name] = child
    return scrubbed


def _scrub_text(text: str, key: str) -> str:
    if key == "authorization_token":
        return text and REDACTED
    if key == "partial_json":
        return _scrub_streamed_input(text)
    text = mask(_SIGNED_QUERY.sub(rf"\1{REDACTED}", text) if "://" in text else text)
    if _LABEL.search(key):
        # Some credentials are known only by their label, which here is the key.
        label = f"{mask(key)}: "
        labelled = mask(label + text)
        return labelled.removeprefix(label) if labelled.startswith(label) else REDACTED
    return text


def _scrub_streamed_input(source: str) -> str:
    """Masked just as the parsed input will be, when the client sends it back."""
    try:
        value = decode(source.encode())
    except NotJSON:
        return _scrub_text(source, "")
    scrubbed = scrub(value, free=True)
    return source if scrubbed == value else encode(scrubbed).decode()
