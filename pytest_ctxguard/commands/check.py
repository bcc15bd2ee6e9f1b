"""`ctxguard check`."""

import json
from argparse import Namespace

from ..report.wording import tally
from ..rules.finding import Finding, printable, render
from .formats import annotation, as_json, naming_file, unreadable_annotation
from .survey import Survey
from .terminal import CLEAN, FAULTY, UNUSABLE, complain, say


def run(options: Namespace) -> int:
    survey = Survey(options)
    found: list[tuple[Finding, str | None]] = []

    def note(findings: list[Finding], file: str | None) -> None:
        found.extend((finding, file) for finding in findings)
        if findings and options.format != "json":
            survey.progress.clear()
            say(_shown(findings, file, options))

    for recording in survey.recordings():
        note(recording.findings, recording.file)
    note(survey.loose_findings, None)

    if options.format == "github":
        for error in survey.unreadable:
            say(unreadable_annotation(error))
    if options.format == "json":
        say(_document(survey, found))
    elif survey.requests or not survey.is_incomplete:
        say(f"checked {survey.summary()}: {tally(finding.severity for finding, _ in found)}")
    if survey.is_incomplete:
        if not survey.requests:
            complain(f"nothing was checked: found {survey.summary()}")
        return UNUSABLE
    is_faulty = any(options.strict or finding.severity == "error" for finding, _ in found)
    return FAULTY if is_faulty else CLEAN


def _shown(findings: list[Finding], file: str | None, options: Namespace) -> str:
    if options.format == "github":
        return "\n".join(annotation(finding, file, options.strict) for finding in findings)
    return render(naming_file(finding, file) if file else finding for finding in findings) + "\n"


def _document(survey: Survey, found: list[tuple[Finding, str | None]]) -> str:
    document = {
        "findings": [as_json(finding, file) for finding, file in found],
        "requests": survey.requests,
        "checked": [printable(file) for file in survey.checked],
        "skipped": [printable(file) for file in survey.skipped],
        "unreadable": [{"file": printable(e.path), "cause": e.cause} for e in survey.unreadable],
    }
    return json.dumps(document, indent=2)
