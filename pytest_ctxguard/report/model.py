"""What the report shows. It is plain JSON, so that it can cross from an xdist worker.

Every string is already masked and printable.
"""

from typing import TypedDict

PARTS = ("system", "tools", "summary", "text", "thinking", "tool calls", "tool results")
"""What a request's input is made of, from the bottom of its bar to the top."""


class Bill(TypedDict):
    """What a response was billed, compaction included."""

    uncached: int
    read: int
    written: int
    output: int


class RequestRow(TypedDict):
    number: int
    """Its place in all the traffic, from 1, as findings name it."""
    parts: list[int]
    """Input tokens by `PARTS`. They add up to the request's size."""
    is_estimate: bool
    limits: dict[str, int]
    """The window, and any triggers and budget, by name."""
    cleared: int
    """The tokens that context editing removed."""
    is_compacted: bool
    is_side_call: bool
    bill: Bill | None
    cost: float
    is_cost_estimate: bool
    outcome: str
    diff: list[str]
    """Its lines of the transcript: how it differs from the request before, and its reply."""


class FindingCard(TypedDict):
    rule: str
    severity: str
    request: int | None
    message: str
    origin: str
    path: str
    evidence: list[list[str]]
    api_error: str
    consequence: str
    hint: str


class Conversation(TypedDict):
    title: str
    opening: str
    models: list[str]
    requests: list[RequestRow]
    findings: list[FindingCard]
