import anthropic
import pytest
from support import (
    PLAIN_MODEL,
    READ,
    WEB_SEARCH,
    Chat,
    compacting,
    kinds,
    rules,
    tool,
)

from pytest_ctxguard import ContextError, Guard

TOOLS = [READ, WEB_SEARCH]
SEARCH = ["server_tool_use", "web_search_tool_result"]


@pytest.mark.parametrize("stream", [False, pytest.param(True, marks=pytest.mark.new_sdk)])
@pytest.mark.parametrize(
    ("scenario", "params", "at", "blocks", "stop_reason"),
    [
        ("compaction", compacting(), 1, ["compaction", "thinking", "text"], "end_turn"),
        ("compaction-pause", compacting(pause_after_compaction=True), 1, ["compaction"], None),
        ("redacted-thinking", {}, 0, ["thinking", "redacted_thinking", "tool_use"], "tool_use"),
        (
            "redacted-thinking",
            {"tools": None},
            0,
            ["thinking", "redacted_thinking", "text"],
            "end_turn",
        ),
        ("parallel-tools", {"model": PLAIN_MODEL}, 0, ["text", "tool_use", "tool_use"], "tool_use"),
        ("server-tools", {}, 0, ["thinking", "text", *SEARCH, "thinking", "text"], "end_turn"),
        ("pause-turn", {}, 0, ["thinking", "server_tool_use"], "pause_turn"),
        ("max-tokens", {}, 0, ["thinking", "tool_use"], "max_tokens"),
        ("empty-reply", {}, 0, [], "end_turn"),
        ("refusal", {}, 0, ["text"], "refusal"),
    ],
)
def test_a_scenario_happens_once_and_sound_code_is_quiet(
    scenario, params, at, blocks, stop_reason, stream
):
    with Guard(scenario=scenario) as guard:
        bot = Chat(guard.client, stream=stream, **{"tools": TOOLS, **params})
        for _ in range(3):
            bot.finish()
    replies = [(kinds(e.response), e.response["stop_reason"]) for e in guard.exchanges]
    assert replies.pop(at) == (blocks, stop_reason or "compaction")
    assert all((kinds[-1], reason) == ("text", "end_turn") for kinds, reason in replies)
    assert guard.findings == []


@pytest.mark.ctxguard(scenario="compaction")
def test_compaction_brings_encrypted_content_that_must_be_kept(ctxguard, chat):
    bot = chat(model=PLAIN_MODEL, **compacting())
    bot.say()
    assert bot.say()["content"][0].pop("encrypted_content")
    with ctxguard.expect("compaction-damaged"):
        bot.say()


@pytest.mark.ctxguard(scenario="server-tools")
def test_server_tools_end_in_cited_text(chat):
    assert chat(tools=TOOLS).say()["content"][-1]["citations"]


@pytest.mark.ctxguard(scenario="parallel-tools")
def test_calls_use_the_requests_own_tools(chat):
    tools = [READ, tool("add", n={"type": "integer", "minimum": 5})]
    read, add = chat(tools=tools).say()["content"][-2:]
    assert (read["name"], add["name"]) == ("read", "add")
    assert isinstance(read["input"]["path"], str)
    assert add["input"]["n"] >= 5


@pytest.mark.parametrize(
    ("scenario", "params"),
    [
        ("compaction", {}),
        ("compaction-pause", compacting()),
        ("redacted-thinking", {"model": PLAIN_MODEL}),
        ("parallel-tools", {"tools": [READ], "tool_choice": {"type": "none"}}),
        (
            "parallel-tools",
            {"tools": [READ], "tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        ),
        ("server-tools", {"tools": [READ]}),
        ("pause-turn", {"tools": [tool("web_search")]}),
        ("stream-cut", {}),
    ],
)
def test_a_scenario_does_nothing_that_the_request_rules_out(scenario, params):
    with Guard(scenario=scenario) as guard:
        bot = Chat(guard.client, **params)
        assert all(set(kinds(bot.say())) <= {"thinking", "text"} for _ in range(3))


@pytest.mark.ctxguard(scenario="overloaded")
def test_overloaded_is_one_529(ctxguard, chat):
    chat().say()
    assert [exchange.status for exchange in ctxguard.exchanges] == [529, 200]


@pytest.mark.ctxguard(scenario="stream-cut")
def test_a_cut_stream_can_be_sent_again(ctxguard, chat):
    bot = chat(stream=True, tools=[READ])
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        bot.say()
    assert bot.send()["stop_reason"] == "end_turn"
    assert ctxguard.findings == []


def overflowed(guard):
    bot = Chat(guard.client, model=PLAIN_MODEL)
    bot.say()
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        bot.say()
    return bot


@pytest.mark.ctxguard(scenario="overflow")
def test_overflow_ends_when_the_history_is_trimmed(ctxguard):
    bot = overflowed(ctxguard)
    del bot.messages[:2]
    bot.send()
    assert [bot.say()["stop_reason"] for _ in range(3)] == ["end_turn"] * 3


def test_resending_the_same_overflow_is_the_codes_fault():
    with pytest.raises(ContextError) as raised, Guard(scenario="overflow") as guard:
        overflowed(guard).send()
    assert rules(raised.value.findings) == ["overflow"]


def test_a_pause_that_is_never_resumed_is_an_error_under_a_scenario():
    with pytest.raises(ContextError) as raised, Guard(scenario="pause-turn") as guard:
        Chat(guard.client, tools=TOOLS).say()
    assert rules(raised.value.findings) == ["stop-reason"]


def test_running_a_truncated_call_is_an_error():
    with pytest.raises(ContextError) as raised, Guard(scenario="max-tokens") as guard:  # noqa: PT012
        bot = Chat(guard.client, tools=TOOLS)
        assert bot.say()["content"][-1]["input"] == {}
        bot.answer()
    assert rules(raised.value.findings) == ["stop-reason"]


@pytest.mark.parametrize("scenario", ["server-tools", "pause-turn"])
@pytest.mark.parametrize(
    "kind", ["web_search_20250305", "web_fetch_20250910", "code_execution_20250825"]
)
@pytest.mark.new_sdk
def test_each_server_tool_gets_a_result_of_the_sdks_type(scenario, kind):
    name = kind.rpartition("_")[0]
    with Guard(scenario=scenario, strict=True) as guard:
        bot = Chat(guard.client, tools=[{"type": kind, "name": name}])
        assert f"{name}_tool_result" in kinds(bot.finish())
        bot.finish()
    for exchange in guard.exchanges:
        anthropic.types.beta.BetaMessage.model_validate(exchange.response)


@pytest.mark.ctxguard(scenario="redacted-thinking")
def test_the_memory_tool_gets_a_safe_command(chat):
    reply = chat(tools=[{"type": "memory_20250818", "name": "memory"}]).say()
    assert reply["content"][-1]["input"] == {"command": "view", "path": "/memories"}
