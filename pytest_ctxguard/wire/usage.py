"""Token totals and cost, from the `usage` of responses."""

from dataclasses import dataclass, fields
from typing import Any, Self

from .exchange import JSON
from .models import Model

WRITE_5M, WRITE_1H = 1.25, 2.0
"""The price of writing to the cache, as multiples of the input price."""


@dataclass(frozen=True, slots=True)
class Usage:
    """What was billed. `input_tokens` leaves out cached tokens, as the API's figure does."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0.0

    @property
    def total_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


def iterations(response: JSON | None) -> list[JSON]:
    """The usage of each model call behind a response. The top level leaves compaction out."""
    usage = response.get("usage") if isinstance(response, dict) else None
    if not isinstance(usage, dict):
        return []
    listed = usage.get("iterations")
    found = (
        [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    )
    return found or [usage]


def applied_edits(response: JSON | None) -> list[JSON] | None:
    """The context edits that a response reports; `None` if it does not say."""
    match response:
        case {"context_management": {"applied_edits": list(edits)}}:
            return [edit for edit in edits if isinstance(edit, dict)]
    return None


def read_usage(entry: JSON, model: Model) -> Usage:
    """One entry of `iterations`, priced."""
    plain, output = _count(entry, "input_tokens"), _count(entry, "output_tokens")
    read = _count(entry, "cache_read_input_tokens")
    written = _count(entry, "cache_creation_input_tokens")
    for_an_hour = _count(entry.get("cache_creation"), "ephemeral_1h_input_tokens")
    price = model.price
    as_input = plain + (written - for_an_hour) * WRITE_5M + for_an_hour * WRITE_1H
    cost = as_input * price.input + read * price.cache_read + output * price.output
    return Usage(plain, output, read, written, cost / 1e6)


def billed(response: JSON | None, model: Model) -> Usage:
    """All that a response cost, compaction included."""
    return sum((read_usage(entry, model) for entry in iterations(response)), Usage())


def _count(entry: Any, key: str) -> int:
    value = entry.get(key) if isinstance(entry, dict) else None
    return value if isinstance(value, int) and 0 <= value < 1 << 53 else 0
