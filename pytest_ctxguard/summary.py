"""The plugin's part of pytest's closing summary."""

from pathlib import Path
from typing import Any

import pytest

from .report.wording import counted
from .rules.finding import printable

_TESTS_NAMED = 3


def write_summary(
    terminal: pytest.TerminalReporter,
    results: list[tuple[str, dict[str, Any]]],
    watched: int | None,
) -> None:
    """`watched` is the number of requests seen, if the whole suite was watched."""
    results = sorted(results, key=lambda result: result[0])
    tests_by_warning: dict[str, dict[str, None]] = {}
    # One line of code that earns a warning in many tests is shown once, as the first saw it.
    first_texts: dict[str, str] = {}
    for test, result in results:
        for habit, text in result["warnings"]:
            tests_by_warning.setdefault(first_texts.setdefault(habit, text), {})[test] = None
    terminal.section("ctxguard", yellow=bool(tests_by_warning))
    for warning, tests in tests_by_warning.items():
        for test in list(tests)[:_TESTS_NAMED]:
            terminal.line(printable(test))
        if len(tests) > _TESTS_NAMED:
            terminal.line(f"… and {len(tests) - _TESTS_NAMED} more tests")
        terminal.line(warning, yellow=True)
        terminal.line("")
    if watched:
        terminal.line(f"checked {counted(watched, 'request')} to the Messages API")
    elif watched == 0:
        terminal.line(
            "warning[nothing-checked]: no test called the Messages API through httpx or httpx2",
            yellow=True,
        )
    config = terminal.config
    if config.option.ctxguard_report:
        from .report.html import write_report

        path = Path(config.invocation_params.dir, config.option.ctxguard_report)
        try:
            write_report(path, [each for _, result in results for each in result["conversations"]])
        except OSError as error:
            terminal.line(f"the report could not be written: {error}", red=True)
        else:
            terminal.line(f"wrote {path}")
