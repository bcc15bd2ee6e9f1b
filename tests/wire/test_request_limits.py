import json

import pytest
from support import MODEL, assistant, post, rules, user

from pytest_ctxguard import ContextError, Guard, check, count_tokens
from pytest_ctxguard.wire.call import Call
from pytest_ctxguard.wire.codec import MAX_DEPTH, MAX_REQUEST_BYTES


def body(**fields):
    return json.dumps({"model": MODEL, "max_tokens": 99, "messages": [user("Hi")], **fields})


def refused(data):
    """The error for a body, which must also fail the test."""
    with pytest.raises(ContextError) as raised, Guard() as guard:
        response = post(data)
    assert "internal-error" not in rules(raised.value.findings)
    return response.status_code, response.json()["error"]["message"], guard


def nested_in(place, depth):
    call = {"type": "tool_use", "id": "a", "name": "read", "input": {"a": "HERE"}}
    result = {"type": "tool_result", "tool_use_id": "a"}
    fields = {
        "input": {"messages": [user("Hi"), assistant([call]), user([result])]},
        "schema": {"tools": [{"name": "t", "input_schema": {"type": "object", "a": "HERE"}}]},
        "metadata": {"metadata": {"a": "HERE"}},
    }[place]
    return body(**fields).replace('"HERE"', "[" * depth + "]" * depth)


@pytest.mark.parametrize("place", ["input", "schema", "metadata"])
class TestNesting:
    def test_real_depths_are_accepted(self, ctxguard, place):
        assert post(nested_in(place, MAX_DEPTH - 10)).status_code == 200
        assert ctxguard.transcript()

    @pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 1_000_000])
    def test_the_limit_is_named(self, place, depth):
        status, message, _ = refused(nested_in(place, depth))
        assert (status, f"limit of {MAX_DEPTH}" in message) == (400, True)


def test_a_body_over_the_size_limit_is_a_413_and_is_not_kept():
    status, _, guard = refused(b" " * (MAX_REQUEST_BYTES + 1))
    assert (status, guard.exchanges) == (413, [])


def test_too_many_messages_are_refused():
    status, message, _ = refused(body(messages=[user("Hi")] * 100_001))
    assert (status, "100" in message) == (400, True)


def test_a_long_history_needs_no_deep_recursion(ctxguard):
    assert post(body(messages=[user("a"), assistant("b")] * 5000 + [user("c")])).status_code == 200
    assert len(ctxguard.transcript().splitlines()) > 10_000


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe",
        body()[:-1],
        body() + "x",
        body().encode().replace(b"Hi", b"\xc3"),
        body(messages=[user("\ud83d")]),
        body(max_tokens=float("nan")),
        body(max_tokens=10**400),
        body().replace("99", "1e999"),
    ],
    ids=range(9),
)
def test_a_body_that_is_not_sound_json_is_a_400(data):
    assert refused(data)[0] == 400


@pytest.mark.parametrize("use", [count_tokens, lambda request: check([{"request": request}])])
def test_a_history_that_holds_itself_gets_a_clear_error(use):
    messages = []
    messages.append(user(messages))
    with pytest.raises((ValueError, ContextError), match="nested deeper"):
        use({"model": MODEL, "messages": messages})


def test_a_request_of_millions_of_values_is_refused_unparsed():
    body = b'{"messages": [{"role": "user", "content": [%s{}]}]}' % (b"{}," * 4_100_000)
    answer = Guard().session.answer(Call(body=body))
    assert answer.status == 400
    assert "8,000,000 values" in answer.body["error"]["message"]
