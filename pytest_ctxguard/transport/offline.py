"""The SDK with nobody to talk to: it needs no credentials, fetches none, and does not back off."""

import importlib.util
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache, lru_cache, partial
from types import ModuleType
from typing import Any

from ..wire.streams import to_sse
from . import bedrock
from .hooks import Hook, Hooks

DUMMY_KEY = "ctxguard-offline-key"
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY")
_RETRY_SECONDS = 0.001


class Offline:
    """In force from construction until `remove`."""

    def __init__(self) -> None:
        self._hooks = Hooks({"anthropic": _plan})
        self._empty = [name for name in _KEY_VARIABLES if os.environ.get(name) == ""]
        os.environ.update({name: DUMMY_KEY for name in _KEY_VARIABLES if not os.environ.get(name)})

    def remove(self) -> None:
        self._hooks.remove()
        os.environ.update({name: "" for name in self._empty if os.environ.get(name) == DUMMY_KEY})
        unset_dummy_keys()


def unset_dummy_keys() -> None:
    for name in _KEY_VARIABLES:
        if os.environ.get(name) == DUMMY_KEY:
            del os.environ[name]


def _plan(sdk: ModuleType) -> Iterator[Hook]:
    yield sdk._base_client.BaseClient, "_calculate_retry_timeout", _returns(_RETRY_SECONDS)
    yield sdk._client.Anthropic, "_validate_headers", _nothing
    yield sdk._client.AsyncAnthropic, "_validate_headers", _nothing
    clients = _sdk_subclasses(sdk._base_client.BaseClient)
    for client, method, stand_in in _CLOUD_HOOKS:
        if client in vars(sdk):  # Older SDKs have fewer platforms.
            yield clients[client], method, stand_in
    if credentials := sys.modules.get("anthropic.lib.credentials"):
        yield credentials.AccessTokenAuth, "sync_auth_flow", _send_as_it_is
        yield credentials.AccessTokenAuth, "async_auth_flow", _send_as_it_is_async
    bedrock_client = importlib.import_module(clients["BaseBedrockClient"].__module__)
    yield bedrock_client, "_infer_region", _any_region
    if not _has_botocore():
        decoder = bedrock_client.AWSEventStreamDecoder
        yield decoder, "__init__", _nothing
        yield decoder, "iter_bytes", partial(_decode_frames, sdk)
        yield decoder, "aiter_bytes", partial(_decode_frames_async, sdk)


@lru_cache(maxsize=64)
def _sdk_subclasses(base: Any) -> dict[str, type]:
    """By descent, because a test may have put a mock under the public name."""
    found: dict[str, type] = {}
    for subclass in base.__subclasses__():
        if subclass.__module__.partition(".")[0] == "anthropic":
            found |= {subclass.__name__: subclass, **_sdk_subclasses(subclass)}
    return found


def _returns(value: object) -> Callable[..., object]:
    return lambda *args, **kwargs: value


def _awaitable(function: Callable[..., object]) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> object:
        return function(*args, **kwargs)

    return call


def _on_both(client: str, method: str, stand_in: Callable[..., object]) -> list[Hook]:
    """For a method that is a coroutine on the async client."""
    return [(client, method, stand_in), (f"Async{client}", method, _awaitable(stand_in))]


def _same_options(original: Any, client: Any, options: Any) -> Any:
    return options


def _url_without_project(original: Any, client: Any, url: str) -> Any:
    """A Google Cloud client that was given no project would take it from its credentials."""
    if client._base_url_deferred:
        return client.base_url.join("https://claude.googleapis.com").join(url)
    return original(client, url)


_nothing = _returns(None)
_CLOUD_HOOKS: list[Hook] = [
    *_on_both("AnthropicAWS", "_prepare_request", _nothing),
    *_on_both("AnthropicBedrock", "_prepare_request", _nothing),
    *_on_both("AnthropicBedrockMantle", "_prepare_request", _nothing),
    *_on_both("AnthropicVertex", "_prepare_request", _nothing),
    *_on_both("AnthropicFoundry", "_get_azure_ad_token", _returns(DUMMY_KEY)),
    *_on_both("AnthropicGoogleCloud", "_prepare_request", _nothing),
    *_on_both("AnthropicGoogleCloud", "_prepare_options", _same_options),
    ("AnthropicGoogleCloud", "_prepare_url", _url_without_project),
    ("AsyncAnthropicGoogleCloud", "_prepare_url", _url_without_project),
]


def _send_as_it_is(original: Any, auth: Any, request: Any) -> Iterator[Any]:
    yield request


async def _send_as_it_is_async(original: Any, auth: Any, request: Any) -> AsyncIterator[Any]:
    yield request


def _any_region(original: Any, *args: Any, **kwargs: Any) -> Any:
    """The region often lives in an AWS profile, beside the credentials that CI lacks."""
    try:
        return original(*args, **kwargs)
    except Exception:
        return "us-east-1"


@cache
def _has_botocore() -> bool:
    return importlib.util.find_spec("botocore") is not None


def _decode_frames(sdk: ModuleType, original: Any, decoder: Any, chunks: Iterator[bytes]) -> Any:
    buffer = bytearray()
    for chunk in chunks:
        yield from _server_sent_events(sdk, buffer, chunk)


async def _decode_frames_async(
    sdk: ModuleType, original: Any, decoder: Any, chunks: AsyncIterator[bytes]
) -> AsyncIterator[Any]:
    buffer = bytearray()
    async for chunk in chunks:
        for event in _server_sent_events(sdk, buffer, chunk):
            yield event


def _server_sent_events(sdk: ModuleType, buffer: bytearray, chunk: bytes) -> Any:
    buffer += chunk
    return sdk._streaming.SSEDecoder().iter_bytes(to_sse(bedrock.take_events(buffer)))
