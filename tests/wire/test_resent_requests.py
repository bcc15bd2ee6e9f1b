"""What was sent before is not parsed again, and that must never show."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ctxguard.wire.codec import NotJSON
from pytest_ctxguard.wire.models import load_table
from pytest_ctxguard.wire.request import Store

LONG = {"role": "user", "content": "word " * 4000}
ITEMS = [LONG, {"content": '],"messages":['}, {"messages": [1]}, "é\\", 1, 12, [], [1], None]
STYLES = [{}, {"separators": (",", ":"), "ensure_ascii": False}, {"indent": 1}]
items = st.lists(st.sampled_from(ITEMS), max_size=3)
fields = st.dictionaries(st.sampled_from(["system", "thread", "tools"]), st.sampled_from(ITEMS))


@st.composite
def bodies(draw):
    """Requests that mostly extend the one before; some are then damaged."""
    messages, style, before, sent = [LONG], draw(st.sampled_from(STYLES)), draw(fields), []
    for _ in range(draw(st.integers(2, 5))):
        messages = messages[: len(messages) - draw(st.sampled_from([0, 0, 0, 1]))] + draw(items)
        body = json.dumps({**before, "messages": messages, **draw(fields)}, **style).encode()
        at = len(body) - draw(st.integers(1, 60))
        noise = draw(st.sampled_from([b"", b"", b"", b",", b"]", b"0", b" "]))
        sent.append(body[:at] + noise + body[at:])
    return sent


def assert_parsed_as_if_alone(sent):
    store = Store(load_table())
    parsed, expected = [], []
    for body in sent:
        try:
            parsed.append(store.parse(body).body)
        except NotJSON:
            parsed.append(None)
        try:
            expected.append(json.loads(body))
        except ValueError:
            expected.append(None)
    assert parsed == expected


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(bodies())
def test_a_request_is_parsed_alike_whatever_came_before(sent):
    assert_parsed_as_if_alone(sent)


def test_a_resent_message_is_stored_once():
    store = Store(load_table())
    first, second = (store.parse(json.dumps({"messages": [LONG] * n}).encode()) for n in (1, 2))
    assert first.messages[0] is second.messages[0] is second.messages[1]


def test_the_last_of_two_messages_keys_wins():
    body = json.dumps({"messages": [LONG] * 6}).encode()
    assert_parsed_as_if_alone([body, body[:-1] + b', "messages": [1]}'])
