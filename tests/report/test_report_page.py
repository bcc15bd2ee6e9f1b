"""The page as a file. tests/integration/test_report_browser.py opens it in a browser."""

from html.parser import HTMLParser

import pytest
from report_traffic import chat_rows

from pytest_ctxguard import Exchange
from pytest_ctxguard.report.conversations import conversations
from pytest_ctxguard.report.html import write_report
from pytest_ctxguard.report.wording import dollars, rounded
from pytest_ctxguard.rules.checker import check_all

KEY = "sk-ant-api03-" + "Zq7x" * 23 + "AA"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.text = source, set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


@pytest.fixture
def page_of(tmp_path):
    def build(logs, **options):
        found = []
        for title, rows in logs.items():
            checker = check_all(map(Exchange.from_row, rows), **options)
            found += conversations(checker, checker.findings, title)
        write_report(tmp_path / "report.html", found)
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return build


def test_errors_come_first_and_then_warnings(page_of):
    hello = [{"role": "user", "content": "Hello."}]
    page = page_of(
        {
            "is-clean": chat_rows(1),
            "has-warning": [{"request": {"model": "claude-haiku-9", "messages": hello}}],
            "has-error": [{"request": {"messages": []}}],
        }
    )
    titles = ["has-error", "has-warning", "is-clean"]
    assert sorted(titles, key=page.text.index) == titles


def test_every_link_leads_to_one_place_on_the_page(page_of):
    page = page_of({"a": chat_rows(4), "b": chat_rows(4)}, budget=20)
    ids, links = page.values("id"), set(page.values("href")) - {"data:,"}
    assert len(ids) == len(set(ids))
    assert any(link.endswith("-findings") for link in links)
    assert links <= {f"#{name}" for name in ids}
    assert not page.values("src")


def test_users_text_stays_text_and_secrets_are_masked(page_of):
    text = f'"><script>x</script><b onclick=x> {KEY} \udc80'
    sent = text[:-1]
    (row,) = chat_rows(1, sent)
    row["request"] |= {"model": sent, "system": sent, sent: 1}
    row["response"]["stop_reason"] = row["origin"] = sent
    page = page_of({text: [row], "other": chat_rows(1)})
    assert "script" not in page.tags
    assert not page.values("onclick")
    assert '"><script>x</script>' in page.text
    assert KEY[13:21] not in page.source


@pytest.mark.parametrize(
    "changes",
    [
        {"request": {}},
        {"request": {"messages": "Hello", "tools": 3}},
        {"request": {"messages": [None, {"role": 1}, {"role": "user", "content": [{}]}]}},
        {"response": {"content": None, "usage": {"input_tokens": "many"}}},
        {"response": {"content": [], "usage": {"input_tokens": 10**15, "output_tokens": -1}}},
        {"response": {"content": [], "context_management": {"applied_edits": [1, {}]}}},
        {"response": {"error": "down"}, "status": 500},
    ],
)
def test_malformed_traffic_is_still_shown(page_of, changes):
    (row,) = chat_rows(1)
    assert "1 request" in page_of({"log": [row | changes]}).text


def test_a_run_without_requests_says_so(page_of):
    page = page_of({})
    assert "No request was seen." in page.text


def test_figures_are_rounded_for_reading():
    assert list(map(rounded, (0, 999, 1250, 999_600, 1_000_000))) == [
        "0",
        "999",
        "1.25k",
        "1M",
        "1M",
    ]
    assert list(map(dollars, (0, 1e-6, 0.0123, 1234.5))) == [
        "$0.00",
        "<$0.0001",
        "$0.0123",
        "$1,234.50",
    ]


def test_a_pytest_run_writes_one_page_under_xdist(pytester):
    pytester.makepyfile(
        test_chat="""
        import pytest

        @pytest.mark.parametrize("text", ["Hello.", ""])
        def test_say(ctxguard, text):
            ctxguard.client.messages.create(
                model="claude-haiku-4-5", max_tokens=9, messages=[{"role": "user", "content": text}]
            )
        """
    )
    result = pytester.runpytest_subprocess("-n", "1", "--ctxguard-report=out/report.html")
    result.assert_outcomes(passed=1, failed=1)
    text = Page((pytester.path / "out" / "report.html").read_text("utf-8")).text
    assert text.index("test_say[]") < text.index("test_say[Hello.]")
    assert "empty-content" in text
