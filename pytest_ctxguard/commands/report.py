"""`ctxguard report`."""

import os
from argparse import Namespace
from pathlib import Path

from ..report.conversations import conversations
from ..report.html import write_report
from ..report.model import Conversation
from ..report.wording import tally
from ..rules.checker import Checker
from ..rules.finding import printable
from .survey import Survey
from .terminal import CLEAN, UNUSABLE, UsageError, reading_options, say


def run(options: Namespace) -> int:
    survey, output = Survey(options), Path(options.output)
    if output.is_file():
        if any(os.path.exists(file) and output.samefile(file) for file in survey.files):
            raise UsageError(f"the report would overwrite its own input, {printable(str(output))}")
    found: list[Conversation] = []
    previous: str | None = None
    for file, checker, findings in survey.recordings():
        # A log can hold many recordings. The later ones go by the line on which they start.
        start = checker.steps[0].exchange.origin if file == previous and checker.steps else None
        found += conversations(checker, findings, start or file, is_recording=True)
        previous = file
    if not survey.requests:
        raise UsageError(f"there is nothing to report: found {survey.summary()}")
    found += conversations(Checker(), survey.loose_findings, "All files")
    with reading_options():
        write_report(output, found)
    counts = tally(finding["severity"] for each in found for finding in each["findings"])
    say(f"wrote {printable(str(output))}: {survey.summary()}: {counts}")
    return UNUSABLE if survey.unreadable else CLEAN
