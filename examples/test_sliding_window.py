import pytest
from sliding_window import sliding_window, split_turns

from pytest_ctxguard import ContextError, assert_policy

MODEL = "claude-sonnet-5-6"


def test_no_history_breaks_the_window():
    assert_policy(sliding_window, model=MODEL)


def test_a_window_of_messages_parts_a_call_from_its_result():
    with pytest.raises(ContextError, match="tool-pairing"):
        assert_policy(lambda messages: messages[-3:])


def test_a_long_chat_stays_short(ctxguard):
    messages = []
    for number in range(20):
        messages = sliding_window([*messages, {"role": "user", "content": f"Question {number}"}])
        reply = ctxguard.client.messages.create(model=MODEL, max_tokens=1024, messages=messages)
        messages.append({"role": "assistant", "content": reply.to_dict()["content"]})

    assert max(len(split_turns(sent.request["messages"])) for sent in ctxguard.exchanges) == 8
