"""Figures in words."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tally(severities: Iterable[str]) -> str:
    """Such as "2 errors, 1 warning"."""
    found = list(severities)
    parts = [counted(found.count(kind), kind) for kind in ("error", "warning") if kind in found]
    return ", ".join(parts) or "no findings"


def rounded(tokens: float) -> str:
    """Such as "950", "12.5k" or "1M"."""
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if tokens >= size * 0.9995:
            return f"{tokens / size:.3g}{unit}"
    return f"{tokens:g}"


def dollars(cost: float) -> str:
    if 0 < cost < 0.00005:
        return "<$0.0001"
    return f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"


def marked(figure: str, is_estimate: bool) -> str:
    return f"≈ {figure}" if is_estimate else figure
