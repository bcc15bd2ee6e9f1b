"""One request and its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

JSON = dict[str, Any]

MESSAGES = "/v1/messages"
COUNT_TOKENS = "/v1/messages/count_tokens"


@dataclass(slots=True, kw_only=True)
class Exchange:
    """A call to the Messages API. Bodies are plain JSON; a stream appears as its whole message."""

    endpoint: str = MESSAGES
    betas: Sequence[str] | None = None
    """The `anthropic-beta` values, or `None` where the headers are unknown."""
    request: JSON
    status: int | None = None
    response: JSON | None = None
    version: str | None = None
    """The `anthropic-version` header, where known."""
    origin: str | None = None
    """The line that made the call or holds its recording, such as `chatbot.py:31, in say`."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Read a row of a traffic log. Only `request` is required; unknown keys are ignored."""
        if "request" not in row:
            raise ValueError(f"an exchange needs a 'request' key; this one has {list(row)}")
        for key, kind, noun in _ROW_TYPES:
            if row.get(key) is not None and not isinstance(row[key], kind):
                raise ValueError(f"{key!r} must be {noun}, not {type(row[key]).__name__}")
        betas = row.get("betas") if row.get("betas_known", True) else None
        if isinstance(betas, str):
            betas = split_betas(betas)
        return cls(
            endpoint=row.get("endpoint") or MESSAGES,
            betas=None if betas is None else [str(beta) for beta in betas],
            request=row["request"],
            status=None if row.get("status") is None else int(row["status"]),
            response=row.get("response"),
            version=row.get("version"),
            origin=row.get("origin"),
        )


_ROW_TYPES: tuple[tuple[str, type | tuple[type, ...], str], ...] = (
    ("endpoint", str, "a string"),
    ("betas", (list, tuple, set, frozenset, str), "a list"),
    ("status", (int, float), "a number"),
    ("version", str, "a string"),
    ("origin", str, "a string"),
)


def split_betas(header: str) -> list[str]:
    """The ids in an `anthropic-beta` header."""
    return [beta for part in header.split(",") if (beta := part.strip())]
