"""LangChain's `create_agent`, with its history in a checkpointer."""

import asyncio

import pytest
from conversation_kit import (
    COMPACTION_BETA,
    MODEL,
    PAUSE_PASSED_OVER,
    SYSTEM,
    THINKING,
    TURNS,
    USUAL,
    WEB_SEARCH,
    blocks_of,
    compaction,
    converse,
    converse_through_compaction,
    lookup,
    ping,
)
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import trim_messages
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

MODES = ["plain", "streamed"]
CONFIG = {"configurable": {"thread_id": "1"}}


class Chat:
    def __init__(self, mode, pause=False, middleware=(), model=MODEL, tools=(lookup, ping)):
        self.mode = mode
        edits = {"betas": [COMPACTION_BETA], "context_management": compaction(pause)}
        self.agent = create_agent(
            ChatAnthropic(model=model, max_tokens=4096, thinking=THINKING, **edits),
            [*tools, WEB_SEARCH],
            system_prompt=SYSTEM,
            middleware=middleware,
            checkpointer=InMemorySaver(),
        )

    def say(self, words):
        turn = {"messages": [{"role": "user", "content": words}]}
        if self.mode == "plain":
            self.agent.invoke(turn, CONFIG)
        elif self.mode == "async":
            asyncio.run(self.agent.ainvoke(turn, CONFIG))
        else:
            list(self.agent.stream(turn, CONFIG, stream_mode="messages"))
        return self.agent.get_state(CONFIG).values["messages"][-1].text


@pytest.mark.parametrize("mode", [*MODES, "async"])
def test_it_holds_a_conversation_through_compaction(ctxguard, mode):
    converse_through_compaction(ctxguard, Chat(mode))
    assert {bool(e.request.get("stream")) for e in ctxguard.exchanges} == {mode == "streamed"}
    assert ctxguard.findings == []


# The agent takes either kind of pause for the answer.
FAULTS = {
    "compaction-pause": PAUSE_PASSED_OVER,
    "pause-turn": "raised AnthropicInvalidRequestError error[server-tool-pair]",
}


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("mode", MODES)
def test_scenarios(mode, ctxguard_scenario, expect_verdict):
    expect_verdict((USUAL[mode] | FAULTS).get(ctxguard_scenario, "passed"))
    converse(Chat(mode, pause=ctxguard_scenario == "compaction-pause"))


@pytest.mark.ctxguard(scenarios=["compaction-pause", "pause-turn"])
@pytest.mark.parametrize("mode", MODES)
def test_a_test_that_ends_on_a_pause_fails(mode, ctxguard_scenario, expect_verdict):
    expect_verdict("failed error[stop-reason]")
    is_compaction = ctxguard_scenario == "compaction-pause"
    assert converse(Chat(mode, pause=is_compaction), turns=1 + is_compaction)[-1] == ""


@pytest.mark.ctxguard(scenario="max-tokens")
@pytest.mark.parametrize("mode", MODES)
def test_it_runs_a_call_that_was_cut_short(mode, expect_verdict):
    def write(path: str, words: str = "") -> str:
        """Write a file."""
        return "Written."

    expect_verdict("failed error[stop-reason]")
    converse(Chat(mode, tools=[write]))


def keeping(count):
    @wrap_model_call
    def trim(request, handler):
        kept = trim_messages(request.messages, max_tokens=count, token_counter=len)
        return handler(request.override(messages=kept))

    # This model accepts thinking whatever came before it, so only the trim's own faults show.
    return {"middleware": [trim], "model": "claude-sonnet-4-6"}


@pytest.mark.ctxguard(scenario="parallel-tools")
@pytest.mark.parametrize("mode", MODES)
def test_trim_messages_orphans_a_tool_result(mode, expect_verdict):
    expect_verdict("raised AnthropicInvalidRequestError error[tool-pairing]")
    converse(Chat(mode, **keeping(2)))


@pytest.mark.ctxguard(scenario="compaction")
@pytest.mark.parametrize("mode", MODES)
def test_trim_messages_cuts_the_summary(mode, expect_verdict):
    expect_verdict("failed error[compaction-dropped]")
    converse(Chat(mode, **keeping(3)))


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        ("claude-sonnet-4-6", "passed"),
        (MODEL, "raised AnthropicInvalidRequestError error[thinking-prefix]"),
    ],
)
def test_its_own_summary_unbinds_the_thinking_that_it_keeps(model, verdict, expect_verdict):
    summariser = ChatAnthropic(model="claude-haiku-4-5")
    middleware = SummarizationMiddleware(summariser, trigger=("messages", 5), keep=("messages", 3))
    expect_verdict(verdict)
    converse(Chat("plain", middleware=[middleware], model=model))


@pytest.mark.ctxguard(scale=100)
@pytest.mark.parametrize("mode", MODES)
def test_a_cached_conversation_reaches_the_real_trigger(ctxguard, mode):
    chat = Chat(mode, middleware=[AnthropicPromptCachingMiddleware()])
    for turn in TURNS * 2:
        chat.say(turn * 20)
    assert blocks_of(ctxguard.exchanges[-1].request["messages"], "compaction")
    assert ctxguard.usage.cache_read_tokens > 0
    assert ctxguard.findings == []


def test_structured_output_fits_bounds_that_travel_in_descriptions(ctxguard):
    class Plan(BaseModel):
        steps: int = Field(ge=3)

    model = ChatAnthropic(model=MODEL).with_structured_output(Plan, method="json_schema")
    assert model.invoke(TURNS[0]).steps >= 3
