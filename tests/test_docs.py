"""The manual's code runs: a page's Python blocks, joined in order, are one test module."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python( fails)?\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)(?:#[^)]*)?\)")


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.new_sdk
@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
def test_the_examples_pass_or_fail_as_marked(page, pytester):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    pytester.makepyfile(test_page="\n\n".join(code for _, code in blocks))
    pytester.syspathinsert(ROOT / "examples")
    run = pytester.inline_run("-p", "no:asyncio", "--snapshot-update")
    passed, _, failed = run.listoutcomes()
    meant_to_fail = {
        test for fails, code in blocks if fails for test in re.findall(r"def (test_\w+)", code)
    }
    assert {report.head_line.partition("[")[0] for report in failed} == meant_to_fail
    assert passed or failed


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert [link for link in LINK.findall(text) if not (page.parent / link).exists()] == []
