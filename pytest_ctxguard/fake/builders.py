"""Blocks for scripted replies. The fake fills in ids and signatures."""

from typing import Any

from ..wire.exchange import JSON


def text(s: str) -> JSON:
    return {"type": "text", "text": s}


def thinking(s: str = "Let me think about this.") -> JSON:
    return {"type": "thinking", "thinking": s}


def redacted_thinking() -> JSON:
    return {"type": "redacted_thinking"}


def tool_use(name: str, input: dict[str, Any] | None = None) -> JSON:
    return {"type": "tool_use", "name": name, "input": {} if input is None else input}
