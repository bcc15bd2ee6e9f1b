"""The report in Chromium. CTXGUARD_PICTURE=docs/report.png retakes the README's picture."""

import os
import runpy
import shutil
from pathlib import Path

import pytest

from pytest_ctxguard.cli import main
from pytest_ctxguard.report.conversations import conversations
from pytest_ctxguard.report.html import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None:
    pytest.skip("chromium is not on PATH", allow_module_level=True)
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
traffic = runpy.run_path(str(Path(__file__).parents[1] / "report" / "report_traffic.py"))

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-lcd-text"),
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a page, which may fetch nothing and complain of nothing."""
    pages, noise = [], []

    def open_page(path, width=1180, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or noise.append(r.url))
        page.on("console", lambda message: noise.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not noise


@pytest.fixture(scope="module")
def agent_report(tmp_path_factory):
    guard, path = traffic["run_agent"](), tmp_path_factory.mktemp("report") / "agent.html"
    write_report(
        path, conversations(guard.checker, guard.findings, "test_agent.py::test_migration")
    )
    return path


def report_of(rows, folder):
    log, page = traffic["write_log"](folder / "log.jsonl", rows), folder / "report.html"
    assert main(["report", str(log), "-o", str(page)]) == 0
    return page


def test_the_chart_shows_each_part_limit_and_event(visit, agent_report):
    page = visit(agent_report)
    series = "system tools text thinking tool-results cleared cache-read cache-write cost"
    for name in series.split():
        expect(page.locator(f".chart .bar.{name}")).to_be_visible()
    expect(page.locator("text.limit")).to_have_text(
        ["↑ window 1M", "compaction trigger 60k", "clearing trigger 40k"]
    )
    expect(page.locator(".chart .compaction")).to_have_count(2)
    expect(page.locator(".chart .title").first).to_have_text("Input tokens (estimated)")
    if picture := os.environ.get("CTXGUARD_PICTURE"):
        card = page.locator(".finding").bounding_box()
        area = {"x": 20, "y": 0, "width": 1140, "height": card["y"] + card["height"] + 9}
        page.screenshot(path=picture, clip=area, full_page=True)


def test_compaction_is_drawn_where_a_bar_crosses_the_trigger(visit, agent_report):
    page = visit(agent_report)
    line = page.locator("path.limit.compaction-trigger").bounding_box()
    mark = page.locator(".chart .compaction").first.bounding_box()
    assert 0 <= line["y"] + line["height"] / 2 - (mark["y"] + mark["height"] / 2) < 15


def test_a_bar_leads_to_its_diff_and_a_flag_to_its_finding(visit, agent_report):
    page = visit(agent_report, java_script_enabled=False)
    diff = page.locator("#c1-20 .diff")
    expect(diff).to_be_hidden()
    page.locator(".column").nth(19).click()
    expect(diff).to_be_in_viewport()
    expect(diff).to_contain_text("module_20.py")
    page.locator(".flag circle").click()
    expect(page.locator(":target .removed")).to_contain_text("- assistant compaction")


def test_it_follows_the_colour_scheme(visit, agent_report):
    brightness = """() => {
        const {color, backgroundColor} = getComputedStyle(document.body);
        return [color, backgroundColor].map(value => Number(value.match(/\\d+/)[0]));
    }"""
    ink, paper = visit(agent_report, color_scheme="light").evaluate(brightness)
    assert paper - ink > 150
    ink, paper = visit(agent_report, color_scheme="dark").evaluate(brightness)
    assert ink - paper > 150


def test_a_phone_needs_no_sideways_scrolling(visit, agent_report):
    assert visit(agent_report, width=390).evaluate("document.documentElement.scrollWidth") <= 390


def test_markup_in_a_conversation_is_shown_as_text(visit, tmp_path):
    text = "</title><img src=x><script>document.title = 1</script>"
    page = visit(report_of(traffic["chat_rows"](1, text), tmp_path))
    expect(page.locator(".about")).to_contain_text(text)
    expect(page.locator("img, script")).to_have_count(0)


def test_only_estimated_bars_are_hatched(visit, tmp_path):
    rows = list(traffic["chat_rows"](3, usage=lambda turn: {"input_tokens": 500 + turn}))
    del rows[2]["response"]
    page = visit(report_of(rows, tmp_path))
    hatched = page.locator(".chart .estimate").bounding_box()
    column = page.locator(".column").last.bounding_box()
    assert (
        column["x"] < hatched["x"] < hatched["x"] + hatched["width"] < column["x"] + column["width"]
    )


def test_a_thousand_turns_fit_one_chart(visit, tmp_path):
    page = visit(report_of(traffic["chat_rows"](1000), tmp_path))
    expect(page.locator(".column")).to_have_count(1000)
    expect(page.locator(".column").last).to_be_in_viewport()
    expect(page.locator("footer")).to_be_in_viewport()


def test_among_thousands_of_conversations_the_faulty_ones_are_at_hand(visit, tmp_path):
    rows = [row for number in range(2000) for row in traffic["chat_rows"](1, f"Ticket {number}")]
    rows += [{"request": {"messages": []}, "source": str(number)} for number in range(4)]
    rows[0]["request"]["model"] = "claude-haiku-9"
    page = visit(report_of(rows, tmp_path))
    expect(page.locator(".conversation")).to_have_count(2004)
    expect(page.locator(".finding").first).to_be_in_viewport()
    expect(page.locator(".finding.warning")).to_be_hidden()
    page.locator(".rules a").last.click()
    expect(page.locator(".finding.warning")).to_be_in_viewport()
