"""The figures that the report is drawn from."""

import json

import pytest
from report_traffic import chat_rows, run_agent

from pytest_ctxguard import Exchange, Finding
from pytest_ctxguard.report.conversations import conversations
from pytest_ctxguard.report.model import PARTS
from pytest_ctxguard.rules.checker import Checker, check_all

pytestmark = pytest.mark.new_sdk


def figures(rows, **options):
    checker = check_all(map(Exchange.from_row, rows), **options)
    return conversations(checker, checker.findings, "log")


@pytest.fixture(scope="module")
def agent():
    guard = run_agent()
    (conversation,) = conversations(guard.checker, guard.findings, "test_agent")
    return guard, conversation


def test_it_is_plain_json(agent):
    assert json.loads(json.dumps(agent[1])) == agent[1]


def test_sizes_and_costs_agree_with_the_guard(agent):
    guard, rows = agent[0], agent[1]["requests"]
    assert [sum(row["parts"]) for row in rows] == [s.view.tokens for s in guard.checker.steps]
    assert sum(row["cost"] for row in rows) == pytest.approx(guard.usage.cost_usd)
    assert sum(row["bill"]["read"] for row in rows) == guard.usage.cache_read_tokens > 0
    assert sum(row["bill"]["written"] for row in rows) == guard.usage.cache_write_tokens > 0


def test_the_fakes_usage_is_marked_as_an_estimate(agent):
    assert all(row["is_estimate"] and row["is_cost_estimate"] for row in agent[1]["requests"])


def test_parts_appear_as_the_history_gains_them(agent):
    def present(row):
        return {name for name, tokens in zip(PARTS, row["parts"], strict=True) if tokens}

    rows = agent[1]["requests"]
    assert present(rows[0]) == {"system", "tools", "text"}
    assert present(rows[1]) == set(PARTS) - {"summary"}
    assert present(rows[-1]) == set(PARTS)


def test_clearing_compaction_and_the_finding_are_at_their_requests(agent):
    rows, (finding,) = agent[1]["requests"], agent[1]["findings"]
    limits = {"window": 1_000_000, "compaction trigger": 60_000, "clearing trigger": 40_000}
    for row in rows:
        assert row["limits"] == limits
        assert bool(row["cleared"]) == (sum(row["parts"]) + row["cleared"] > 40_000)
        assert row["is_compacted"] == (sum(row["parts"]) >= 60_000)
    compacted = next(row for row in rows if row["is_compacted"])
    assert (finding["rule"], finding["request"]) == ("compaction-dropped", compacted["number"] + 1)
    assert rows[compacted["number"]]["diff"][0].startswith("- assistant compaction")


def test_recorded_usage_is_used_where_there_is_one():
    rows = list(chat_rows(2, usage=lambda _: {"input_tokens": 1000, "output_tokens": 200}))
    del rows[1]["response"]
    recorded, unanswered = figures(rows)[0]["requests"]
    assert sum(recorded["parts"]) == 1000
    assert recorded["cost"] == pytest.approx((1000 * 1 + 200 * 5) / 1e6)
    assert (recorded["is_estimate"], recorded["is_cost_estimate"]) == (False, False)
    assert (unanswered["is_estimate"], unanswered["is_cost_estimate"]) == (True, True)


def test_a_mocks_made_up_count_gives_way_to_the_estimate():
    rows = chat_rows(1, "word " * 1000, usage=lambda _: {"input_tokens": 10, "output_tokens": 1})
    (row,) = figures(rows)[0]["requests"]
    assert sum(row["parts"]) > 900
    assert (row["is_estimate"], row["is_cost_estimate"]) == (True, True)


def test_a_recorded_count_that_equals_the_estimate_is_still_recorded(agent):
    (conversation,) = conversations(agent[0].checker, [], "log", is_recording=True)
    assert not any(row["is_estimate"] for row in conversation["requests"])


def test_a_refused_request_costs_nothing():
    (row,) = chat_rows(1)
    error = {"error": {"type": "overloaded_error"}}
    (shown,) = figures([row | {"status": 529, "response": error}])[0]["requests"]
    assert (shown["cost"], shown["outcome"]) == (0, "529 overloaded_error")


def test_interleaved_conversations_are_kept_apart():
    rows = [
        row for pair in zip(chat_rows(2, "A?"), chat_rows(2, "B?"), strict=True) for row in pair
    ]
    found = [
        (each["title"], each["opening"], [row["number"] for row in each["requests"]])
        for each in figures(rows)
    ]
    assert found == [("log (1 of 2)", '"A?"', [1, 3]), ("log (2 of 2)", '"B?"', [2, 4])]


def test_counting_tokens_gets_no_bar_unless_it_is_all_there_is():
    (row,) = chat_rows(1)
    count = {"endpoint": "/v1/messages/count_tokens", "request": row["request"]}
    assert [r["number"] for each in figures([count, row]) for r in each["requests"]] == [2]
    assert figures([count])[0]["requests"][0]["outcome"] == "count_tokens"


def test_a_finding_without_a_request_is_kept():
    assert conversations(Checker(), [], "test") == []
    (only,) = conversations(Checker(), [Finding(rule="unused-script", message="left")], "test")
    assert [card["request"] for card in only["findings"]] == [None]


def test_the_history_is_not_carried_along():
    rows = list(chat_rows(300, "word " * 5000))
    assert len(json.dumps(figures(rows))) < 300 * 600
    assert len(json.dumps(figures(rows[-1:]))) < 2000
