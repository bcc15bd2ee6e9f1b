"""A finding in a file, as JSON and as a GitHub annotation."""

import os
import re
from dataclasses import replace
from typing import Any

from ..cassette.errors import UnreadableFile
from ..rules.finding import Finding, printable
from ..wire.secrets import mask

_SOURCE_LINE = re.compile(r"(.+):(\d{1,9})(, in .*)?", re.DOTALL)
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def naming_file(finding: Finding, file: str) -> Finding:
    """A log's row can give an origin of its own, which does not say what log it is in."""
    origin = finding.origin
    if origin and origin.startswith((f"{file}:", f"{file}#")):
        return finding
    return replace(finding, origin=f"{origin} ({file})" if origin else file)


def as_json(finding: Finding, file: str | None) -> dict[str, Any]:
    source, line = _source_line(finding)
    fields = {
        "file": file,
        "line": line if source == file else None,
        "rule": finding.rule,
        "severity": finding.severity,
        "exchange": finding.exchange,
        "path": finding.path,
        "message": finding.message,
        "hint": finding.hint,
        "api_error": finding.api_error,
        "consequence": finding.consequence,
        "origin": finding.origin,
    }
    masked = {key: mask(v) if isinstance(v, str) else v for key, v in fields.items()}
    return masked | {"evidence": [[mask(label), mask(text)] for label, text in finding.evidence]}


def annotation(finding: Finding, file: str | None, strict: bool) -> str:
    source, line = _source_line(finding)
    if source is None or not (source == file or os.path.isfile(source)):
        source, line = file, None
    level = "error" if strict else finding.severity
    return _command(level, str(finding), source, line, f"ctxguard {finding.rule}")


def unreadable_annotation(error: UnreadableFile) -> str:
    line = re.match(r"line (\d+)", error.cause)
    return _command("error", str(error), error.path, int(line[1]) if line else None, "ctxguard")


def _source_line(finding: Finding) -> tuple[str | None, int | None]:
    found = _SOURCE_LINE.fullmatch(finding.origin or "")
    return (found[1], int(found[2])) if found else (None, None)


def _command(level: str, text: str, file: str | None, line: int | None, title: str) -> str:
    properties = {"file": file and printable(file), "line": line, "title": title}
    listed = (f"{k}={str(v).translate(_PROPERTY)}" for k, v in properties.items() if v)
    return f"::{level} {','.join(listed)}::{text.translate(_DATA)}"
