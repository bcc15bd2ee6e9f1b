"""Pydantic AI's `Agent`, with its history passed from run to run."""

import asyncio

import pytest
from conversation_kit import (
    MODEL,
    NO_COMPACTION,
    PAUSE_PASSED_OVER,
    REACHES_CALLER,
    SYSTEM,
    THINKING,
    USUAL,
    converse,
    converse_through_compaction,
    lookup,
    ping,
)
from pydantic_ai import Agent, WebSearchTool
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.models.anthropic import AnthropicCompaction

MODES = ["plain", "streamed"]


class Chat:
    def __init__(self, mode, *capabilities, **settings):
        self.mode, self.history = mode, []
        self.agent = Agent(
            f"anthropic:{MODEL}",
            instructions=SYSTEM,
            tools=[lookup, ping],
            capabilities=[NativeTool(WebSearchTool()), *capabilities],
            model_settings={"max_tokens": 4096, "anthropic_thinking": THINKING, **settings},
        )

    def say(self, words):
        handler = drain if self.mode == "streamed" else None
        run = self.agent.run(words, message_history=self.history, event_stream_handler=handler)
        result = asyncio.run(run)
        self.history = result.all_messages()
        return result.output


async def drain(context, events):
    async for _ in events:
        pass


def compacting(pause=False):
    return AnthropicCompaction(token_threshold=50_000, pause_after_compaction=pause)


@pytest.mark.parametrize("mode", MODES)
def test_it_holds_a_conversation_through_compaction(ctxguard, mode):
    converse_through_compaction(ctxguard, Chat(mode, compacting()))
    assert {bool(e.request.get("stream")) for e in ctxguard.exchanges} == {mode == "streamed"}
    assert ctxguard.findings == []


# It rightly raises, and does not run a cut call.
VERDICTS = {mode: {**USUAL[mode], "max-tokens": REACHES_CALLER} for mode in MODES}


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("mode", MODES)
def test_scenarios(mode, ctxguard_scenario, expect_verdict):
    verdicts = {**VERDICTS[mode], "compaction-pause": PAUSE_PASSED_OVER}
    expect_verdict(verdicts.get(ctxguard_scenario, "passed"))
    converse(Chat(mode, compacting(pause=ctxguard_scenario == "compaction-pause")))


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("mode", MODES)
def test_scenarios_on_a_thread(mode, ctxguard_scenario, expect_verdict):
    verdicts = VERDICTS[mode] | NO_COMPACTION
    expect_verdict(verdicts.get(ctxguard_scenario, "passed"))
    converse(Chat(mode, anthropic_previous_message_id="auto"))


@pytest.mark.ctxguard(scenario="compaction-pause")
@pytest.mark.parametrize("mode", MODES)
def test_it_gives_a_paused_summary_as_the_answer(mode, expect_verdict):
    expect_verdict("failed error[stop-reason]")
    assert "summary" in converse(Chat(mode, compacting(pause=True)), turns=2)[-1]


@pytest.mark.parametrize("mode", MODES)
def test_its_thread_is_rebuilt_once_expired(ctxguard, mode):
    chat = Chat(mode, anthropic_previous_message_id="auto")
    converse(chat, turns=2)
    ctxguard.api.advance(301)
    chat.say("Back again.")
    sent = [(e.request["thread"]["type"], e.status) for e in ctxguard.exchanges]
    assert sent == [("create", 200), ("continue", 200), ("continue", 404), ("create", 200)]
    assert ctxguard.findings == []
