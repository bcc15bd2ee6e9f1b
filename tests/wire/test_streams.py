from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ctxguard.wire.streams import accumulate, parse_sse, to_events, to_sse

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)

CALL = {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "é\n", "n": [1]}}
BLOCKS = [
    {"type": "compaction", "content": "Summary.", "encrypted_content": "abc"},
    {"type": "compaction", "content": None},
    {"type": "compaction", "content": "Summary.", "signature": "abc"},
    {"type": "thinking", "thinking": "Hm.", "signature": "abc"},
    {"type": "thinking", "thinking": "", "signature": "abc"},
    {"type": "redacted_thinking", "data": "abc"},
    {"type": "text", "text": "a\r\n\ndata: \u2028🙂", "citations": [{"n": 1}, {"n": 2}]},
    {"type": "text", "text": ""},
    {"type": "hologram", "depth": 3},
    {**CALL, "type": "server_tool_use", "input": {}},
    CALL,
]
MESSAGE = {
    "id": "msg_1",
    "content": BLOCKS,
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 3, "output_tokens": 9, "iterations": [{"type": "message"}]},
    "context_management": {"applied_edits": []},
}
EVENTS = to_events(MESSAGE)
STREAM = b"".join(to_sse(EVENTS))


@pytest.mark.parametrize(
    "respell",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\ndata: ", b"\n: a comment\nid: 1\ndata:"),
        lambda data: data.replace(b"\ndata: {", b"\ndata: {\ndata: "),
        lambda data: data.rstrip() + b"\n\n\n\ndata: [DONE]\n\n",
        bytes.rstrip,
    ],
)
def test_a_message_survives_each_spelling_of_its_stream(respell):
    assert accumulate(parse_sse(respell(STREAM))) == MESSAGE


@pytest.mark.parametrize(
    ("block", "deltas"),
    [
        (BLOCKS[0], ["compaction_delta"]),
        (BLOCKS[2], []),
        (BLOCKS[3], ["thinking_delta", "thinking_delta", "signature_delta"]),
        (BLOCKS[5], []),
        (CALL, ["input_json_delta"] * 3),
    ],
)
def test_events_come_in_the_apis_order(block, deltas):
    events = to_events({**MESSAGE, "content": [block]})
    names = [e.get("delta", {}).get("type", e["type"]) for e in events if e["type"] != "ping"]
    ending = ["content_block_stop", "message_delta", "message_stop"]
    assert names == ["message_start", "content_block_start", *deltas, *ending]


def test_a_stream_cut_at_any_byte_gives_its_whole_events_and_no_stop_reason():
    for end in range(STREAM.index(b"event: message_delta")):
        events = parse_sse(STREAM[:end])
        assert events == EVENTS[: len(events)]
        assert not events or accumulate(events)["stop_reason"] is None


def test_an_error_event_is_kept():
    error = {"type": "error", "error": {"type": "overloaded_error"}}
    assert accumulate([error]) == error
    assert accumulate([*EVENTS[:3], error])["error"] == error["error"]


values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 12) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)


@quick
@given(st.data())
def test_damaged_events_are_accumulated_and_left_unchanged(data):
    events = deepcopy(data.draw(st.permutations(EVENTS) | st.just(EVENTS)))
    event = data.draw(st.sampled_from(events))
    part = data.draw(st.sampled_from([event, *(v for v in event.values() if type(v) is dict)]))
    part[data.draw(st.sampled_from(list(part)))] = data.draw(values)
    before = deepcopy(events)
    assert isinstance(accumulate(events), dict | None)
    assert events == before


@quick
@given(st.integers(0, len(STREAM)), st.binary(max_size=8))
def test_bytes_inserted_anywhere_cost_two_events_at_most(at, noise):
    assert len(parse_sse(STREAM[:at] + noise + STREAM[at:])) >= len(EVENTS) - 2
