"""A pytest plugin that catches context-management bugs in Messages API clients.

pytest imports this package on every run, so each name is imported only when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .assertions import assert_replayed as assert_replayed
    from .assertions import assert_trim_safe as assert_trim_safe
    from .assertions import assert_valid_history as assert_valid_history
    from .assertions import check as check
    from .assertions import count_tokens as count_tokens
    from .cassette.errors import UnreadableFile as UnreadableFile
    from .cassette.load import load as load
    from .fake.api import FakeAPI as FakeAPI
    from .fake.builders import redacted_thinking as redacted_thinking
    from .fake.builders import text as text
    from .fake.builders import thinking as thinking
    from .fake.builders import tool_use as tool_use
    from .generate.policy import assert_policy as assert_policy
    from .generate.provider import HistoryProvider as HistoryProvider
    from .guard import Guard as Guard
    from .memory.assertions import assert_memory_conforms as assert_memory_conforms
    from .memory.assertions import assert_memory_isolated as assert_memory_isolated
    from .memory.assertions import assert_memory_safe as assert_memory_safe
    from .memory.assertions import assert_safe_memory_path as assert_safe_memory_path
    from .memory.backend import InMemoryBackend as InMemoryBackend
    from .memory.commands import memory_command as memory_command
    from .rules.finding import ContextError as ContextError
    from .rules.finding import Finding as Finding
    from .wire.exchange import Exchange as Exchange
    from .wire.usage import Usage as Usage

_MODULES = {
    ".assertions": "assert_replayed assert_trim_safe assert_valid_history check count_tokens",
    ".cassette.errors": "UnreadableFile",
    ".cassette.load": "load",
    ".fake.api": "FakeAPI",
    ".fake.builders": "redacted_thinking text thinking tool_use",
    ".generate.policy": "assert_policy",
    ".generate.provider": "HistoryProvider",
    ".guard": "Guard",
    ".memory.assertions": "assert_memory_conforms assert_memory_isolated assert_memory_safe "
    "assert_safe_memory_path",
    ".memory.backend": "InMemoryBackend",
    ".memory.commands": "memory_command",
    ".rules.finding": "ContextError Finding",
    ".wire.exchange": "Exchange",
    ".wire.usage": "Usage",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Not kept here: pytester unloads modules between runs, and a kept class would go stale.
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
