"""Which requests are Anthropic's, and their first-party form."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from ..wire.call import Call
from ..wire.codec import encode, raw_fields
from ..wire.exchange import COUNT_TOKENS, MESSAGES, split_betas

_ADDRESSES = {
    "anthropic": r"api[^/]*\.anthropic\.com/|[^/]+\.(anthropic|claude)\.com/v1/"
    r"|aws-external-anthropic\.[^/]+\.api\.aws/|claude\.googleapis\.com/",
    "bedrock": r"bedrock[^/]*\.(api\.aws|amazonaws\.com)/anthropic/",
    "foundry": r"[^/]+\.azure\.com/anthropic/",
}
_BEDROCK_PATH = re.compile(
    r"/model/(.+)/(invoke|invoke-with-response-stream|count-tokens|converse|converse-stream)$"
)
_VERTEX_PATH = re.compile(r"/publishers/anthropic/models/([^/]+):(rawPredict|streamRawPredict)$")
_FIRST_PARTY_VERSIONS = {"bedrock-2023-05-31": "2023-06-01", "vertex-2023-10-16": "2023-06-01"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """What a URL says about a request."""

    url: str
    endpoint: str
    platform: str = "anthropic"
    certain: bool = False
    """The URL alone shows that the request is for Anthropic."""
    model: str | None = None
    stream: bool = False
    bedrock_runtime: bool = False
    """Bodies, errors and streams have Bedrock's own shapes."""

    @property
    def takes_messages(self) -> bool:
        return self.endpoint in (MESSAGES, COUNT_TOKENS)


@lru_cache(maxsize=256)
def route_of(url: str) -> Route:
    parts = urlsplit(url)
    path = unquote(parts.path) or "/"
    if found := _BEDROCK_PATH.search(path):
        model, action = found.groups()
        endpoint = COUNT_TOKENS if action == "count-tokens" else MESSAGES
        return Route(
            url=url,
            endpoint=found[0] if action.startswith("converse") else endpoint,
            platform="bedrock",
            certain="anthropic." in model,
            model=model,
            stream=action.endswith("stream"),
            bedrock_runtime=True,
        )
    if found := _VERTEX_PATH.search(path):
        model, action = found.groups()
        counts = model == "count-tokens"
        return Route(
            url=url,
            endpoint=COUNT_TOKENS if counts else MESSAGES,
            platform="vertex",
            certain=True,
            model=None if counts else model,
            stream=action == "streamRawPredict",
        )
    endpoint = path[max(path.rfind("/v1/"), 0) :]
    address = (parts.hostname or "").rstrip(".") + path
    for platform, pattern in _ADDRESSES.items():
        if re.match(pattern, address):
            return Route(url=url, endpoint=endpoint, platform=platform, certain=True)
    return Route(url=url, endpoint=endpoint)


def read_headers(headers: Iterable[tuple[bytes, bytes]]) -> tuple[str | None, tuple[str, ...]]:
    """The API version and the betas that a request's headers name."""
    version = None
    betas: tuple[str, ...] = ()
    for name, value in headers:
        name = name.lower()
        if name == b"anthropic-version":
            version = value.decode("latin-1")
        elif name == b"anthropic-beta":
            betas += tuple(split_betas(value.decode("latin-1")))
    return version, betas


def has_messages_body(route: Route, body: bytes) -> bool:
    """Tells a gateway's or an inference profile's traffic from a stranger's on the same path."""
    fields = _fields(route, body) or {}
    if route.bedrock_runtime:
        return "anthropic_version" in fields
    return "model" in fields and "messages" in fields


def to_call(
    route: Route, method: str, version: str | None, betas: tuple[str, ...], body: bytes
) -> Call:
    call = Call(
        body=body,
        endpoint=route.endpoint,
        method=method,
        betas=betas,
        version=version,
        platform=route.platform,
        url=route.url,
    )
    if route.platform in ("bedrock", "vertex") and route.takes_messages:
        _undo_cloud_form(route, call)
    return call


def _undo_cloud_form(route: Route, call: Call) -> None:
    fields = _fields(route, call.body)
    if fields is None:
        return  # The handler says what is wrong with it.
    if route.bedrock_runtime and "prompt" in fields and "messages" not in fields:
        call.endpoint = "/v1/complete"
    if version := _take(fields, "anthropic_version", str):
        call.version = _FIRST_PARTY_VERSIONS.get(version, version)
    if betas := _take(fields, "anthropic_beta", list[str]):
        call.betas = tuple(dict.fromkeys([*call.betas, *split_betas(",".join(betas))]))
    fields.pop("user_profile_id", None)  # A header on the first-party API.
    if route.bedrock_runtime and route.endpoint == COUNT_TOKENS:
        fields.pop("max_tokens", None)  # Bedrock counts a whole request, so clients make one up.
    if route.model is not None:
        fields["model"] = route.model
    if route.stream:
        fields["stream"] = True
    call.body = encode(fields)


def _fields(route: Route, body: bytes) -> dict[str, Any] | None:
    try:
        if route.bedrock_runtime and route.endpoint == COUNT_TOKENS:
            body = base64.b64decode(msgspec.json.decode(body)["input"]["invokeModel"]["body"])
        # Only the top level is parsed: the history stays as the bytes that were sent.
        fields: dict[str, Any] = raw_fields(body)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        return None
    return fields


def _take(fields: dict[str, Any], name: str, kind: Any) -> Any:
    """Remove a field and give its value. One of the wrong type stays, to be refused."""
    with suppress(KeyError, ValueError, msgspec.DecodeError):
        value = msgspec.json.decode(fields[name], type=kind)
        del fields[name]
        return value
    return None
