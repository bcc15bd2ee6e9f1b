"""What a rule reports, and how it reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..wire.exchange import JSON
from ..wire.secrets import mask

Severity = Literal["error", "warning"]

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN_PER_RULE = 5
MOST_FINDINGS = 20
"""Where a rule stops looking in one request. More of the same would only cost time."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One fault. An error is refused by the API or loses something; a warning is waste or risk."""

    rule: str
    severity: Severity = "error"
    exchange: int | None = None
    """The index of the exchange, from 0; `None` where no request is concerned."""
    path: str = ""
    message: str
    hint: str = ""
    api_error: str | None = None
    """The text of the API's 400, or `None` where it would accept the request."""
    error_details: JSON | None = field(default=None, compare=False)
    """The `details` of that 400, where the API gives it a code."""
    evidence: tuple[tuple[str, str], ...] = ()
    """Labelled lines, such as what was received and what was sent."""
    consequence: str = ""
    origin: str | None = None
    subject: str = field(default="", repr=False)
    """Tells apart causes that share a rule and a hint, such as two lost pins."""

    def __str__(self) -> str:
        lines = []
        if self.origin:
            lines.append(f"sent from {self.origin}")
        if self.path:
            lines.append(self.path)
        width = max((len(label) for label, _ in self.evidence), default=0)
        indent = "  " if self.path else ""
        lines += [f"{indent}{label:<{width}}  {value}" for label, value in self.evidence]
        if self.api_error:
            lines.append(f"The API answers 400: {self.api_error}")
        if self.consequence:
            lines.append(self.consequence)
        if self.hint:
            lines.append(f"fix: {self.hint}")
        title = f"{self.severity}[{self.rule}]: {self.message}"
        return "\n  ".join(map(printable, (title, *lines)))


class ContextError(AssertionError):
    """Raised for faults in how context is handled. `findings` lists them."""

    __module__ = "pytest_ctxguard"  # The name that tracebacks show is the one to import.

    def __init__(self, findings: Iterable[Finding], detail: str = "") -> None:
        self.findings = list(findings)
        self.detail = detail
        super().__init__("\n\n".join(filter(None, (render(self.findings), detail))))

    def __reduce__(self) -> tuple[type["ContextError"], tuple[list[Finding], str]]:
        return type(self), (self.findings, self.detail)


def render(findings: Iterable[Finding]) -> str:
    """Findings as text. Where many requests share a fault, the first few stand for all."""
    parts = []
    counts: dict[tuple[str, str], int] = {}
    for finding in findings:
        fault = (finding.rule, finding.hint)
        counts[fault] = counts.get(fault, 0) + 1
        if counts[fault] <= _SHOWN_PER_RULE or finding.exchange is None:
            parts.append(str(finding))
            counts[fault] -= finding.exchange is None
    parts += [
        f"… and {count - _SHOWN_PER_RULE} more like the {rule} above"
        for (rule, _), count in counts.items()
        if count > _SHOWN_PER_RULE
    ]
    return "\n\n".join(parts)


def refused(rule: str, path: str, message: str, error: str, hint: str, code: str = "") -> Finding:
    """A finding for which the API answers 400, with the text `error`."""
    details = {"error_code": code} if code else None
    return Finding(
        rule=rule, path=path, message=message, api_error=error, error_details=details, hint=hint
    )


def noting(error: BaseException, findings: list[Finding]) -> BaseException:
    """`error`, with the findings that it would otherwise hide."""
    if findings:
        error.add_note(f"\n{render(findings)}")
    return error


def printable(text: str) -> str:
    """One line that is safe to print: credentials masked, control characters spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], mask(text))


def excerpt(text: str, limit: int = 48) -> str:
    """The start of a user's text, quoted. It is masked before it is cut, so no half shows."""
    shown = " ".join(mask(text[: limit + 4096]).split())
    return printable(f'"{shown[:limit].rstrip()}…"' if len(shown) > limit else f'"{shown}"')
