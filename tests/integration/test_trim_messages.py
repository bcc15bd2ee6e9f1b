"""The search finds what LangChain's `trim_messages` does to compaction blocks and tool pairs."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, trim_messages

from pytest_ctxguard import ContextError, assert_policy


def to_langchain(message):
    content = message["content"]
    if message["role"] == "assistant":
        return [AIMessage(content)]
    if isinstance(content, str) or content[0]["type"] != "tool_result":
        return [HumanMessage(content)]
    return [ToolMessage(block["content"], tool_call_id=block["tool_use_id"]) for block in content]


def from_langchain(message):
    if isinstance(message, ToolMessage):
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id}
        return {"role": "user", "content": [{**result, "content": message.content}]}
    return {"role": "assistant" if message.type == "ai" else "user", "content": message.content}


def trimmer(**options):
    def trim(messages):
        converted = [each for message in messages for each in to_langchain(message)]
        return [from_langchain(m) for m in trim_messages(converted, token_counter=len, **options)]

    return trim


def rules_broken_by(policy, **keywords):
    with pytest.raises(ContextError) as failure:
        assert_policy(policy, **keywords)
    return {finding.rule for finding in failure.value.findings}


@pytest.mark.parametrize("count", [2, 10])
def test_it_cuts_the_compaction_block_and_orphans_a_result(count):
    assert {"compaction-dropped", "tool-pairing"} <= rules_broken_by(trimmer(max_tokens=count))


def test_starting_on_a_human_message_leaves_nothing_of_a_long_tool_loop():
    policy = trimmer(max_tokens=10, start_on="human")
    assert rules_broken_by(policy, without=["compaction"]) == {"empty-content"}


def test_it_is_sound_for_a_chat_without_tools_or_compaction():
    assert_policy(trimmer(max_tokens=10, start_on="human"), without=["compaction", "tools"])
