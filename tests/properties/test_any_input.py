from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given
from hypothesis import strategies as st
from traffic_kit import (
    ALL_BETAS,
    CONVERSATIONS,
    assert_answered,
    assert_checked,
    damaged,
    guard_for,
    json_values,
    quick,
    traffic,
)

from pytest_ctxguard import Guard, check

ENDPOINTS = st.sampled_from(["/v1/messages", "/v1/messages/count_tokens"])


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_the_undamaged_conversations_are_sound_and_repeatable(name):
    guard = guard_for(name)
    assert_answered(guard, traffic(name))
    assert [e.response for e in guard.exchanges] == [row["response"] for row in traffic(name)]
    assert [finding for finding in check(traffic(name)) if finding.severity == "error"] == []


@quick
@given(json_values, ENDPOINTS)
def test_any_json_value_is_answered(value, endpoint):
    assert_answered(Guard(), [{"request": value, "endpoint": endpoint, "betas": ALL_BETAS}])


@quick
@given(damaged(["request"]))
def test_a_request_with_any_part_replaced_is_answered(case):
    name, rows = case
    assert_answered(guard_for(name), rows)


@quick
@given(json_values, json_values)
def test_any_json_values_can_be_checked(request_body, response):
    assert_checked([{"request": request_body, "response": response}])


@quick
@given(damaged(["request", "response"]))
def test_traffic_with_any_part_replaced_can_be_checked(case):
    assert_checked(case[1])


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("pause", (3, "request", "messages", 1, "content", 0, "cache_control"), True),
        ("forced", (0, "request", "tools", 0, "input_schema", "required", 0), 0),
        ("forced", (1, "request", "output_config", "format", "schema", "required", 0), None),
        ("paused server", (0, "request", "tools", 0), {"type": "text"}),
    ],
)
def test_damage_that_once_crashed(name, path, value):
    rows = deepcopy(traffic(name))
    reduce(getitem, path[:-1], rows)[path[-1]] = value
    assert_answered(guard_for(name), rows)
    assert_checked(rows)
