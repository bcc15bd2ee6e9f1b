"""Real clients' requests, answered by a stub."""

import pytest
from traffic import DATA, report

from pytest_ctxguard import check, load

FAULTS = {
    "litellm-compaction-stream": "compaction-damaged",
    "litellm-server": "thinking-modified",
}


@pytest.mark.parametrize("path", sorted(DATA.glob("captures/*.jsonl")), ids=lambda path: path.stem)
def test_a_capture_gives_only_its_own_fault(path):
    findings = check(load(path))
    expected = [FAULTS[path.stem]] if path.stem in FAULTS else []
    assert [finding.rule for finding in findings] == expected, report(findings)
