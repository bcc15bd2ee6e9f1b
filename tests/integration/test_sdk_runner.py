"""The SDK's `tool_runner`: sync and async, plain and streamed, with and without threads."""

import asyncio

import anthropic
import pytest
from conversation_kit import (
    COMPACTION_BETA,
    MODEL,
    NO_COMPACTION,
    SUMMARY,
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

from pytest_ctxguard import thinking, tool_use


class Chat:
    """One runner for each turn, as the SDK's examples have it."""

    def __init__(self, client, stream, **settings):
        self.client, self.stream, self.messages = client, stream, []
        self.settings = {"model": MODEL, "max_tokens": 4096, "system": SYSTEM, "thinking": THINKING}
        self.settings |= settings

    def runner(self, words, tools):
        self.messages.append({"role": "user", "content": words})
        return self.client.beta.messages.tool_runner(
            messages=self.messages, tools=[*tools, WEB_SEARCH], stream=self.stream, **self.settings
        )

    def say(self, words, compact=False):
        runner = self.runner(words, map(anthropic.beta_tool, (lookup, ping)))
        for item in runner:
            reply = item.get_final_message() if self.stream else item
            self.keep(runner, reply, compact)
            if reply.stop_reason == "tool_use":
                self.messages.append(runner.generate_tool_call_response())
        return text_of(reply)

    def keep(self, runner, reply, compact):
        if reply.stop_reason == "compaction" and "context_management" not in self.settings:
            self.messages.clear()
        self.messages.append({"role": "assistant", "content": reply.content})
        if compact and reply.stop_reason == "tool_use":
            runner.compact_before_next_turn()


class AsyncChat(Chat):
    def __init__(self, loop, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.loop = loop

    def say(self, words, compact=False):
        return self.loop.run(self.say_async(words, compact))

    async def say_async(self, words, compact):
        runner = self.runner(words, ASYNC_TOOLS)
        async for item in runner:
            reply = await item.get_final_message() if self.stream else item
            self.keep(runner, reply, compact)
            if reply.stop_reason == "tool_use":
                self.messages.append(await runner.generate_tool_call_response())
        return text_of(reply)


@anthropic.beta_async_tool(name="lookup")
async def async_lookup(query: str) -> str:
    """Look up a fact."""
    return lookup(query)


@anthropic.beta_async_tool(name="ping")
async def async_ping() -> str:
    """Check that the service is up."""
    return ping()


ASYNC_TOOLS = async_lookup, async_ping


def text_of(reply):
    return "".join(block.text for block in reply.content if block.type == "text")


@pytest.fixture(params=["plain", "streamed"])
def mode(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def make_chat(request, ctxguard, mode):
    stream = mode == "streamed"
    if request.param == "sync":
        yield lambda **settings: Chat(ctxguard.client, stream, **settings)
    else:
        with asyncio.Runner() as loop:
            yield lambda **settings: AsyncChat(loop, ctxguard.async_client, stream, **settings)


def compacting(pause=False):
    return {"betas": [COMPACTION_BETA], "context_management": compaction(pause)}


THREADS = {"threads": {}, "stateless": {"thread": False}}


@pytest.mark.parametrize("pause", [False, True])
@pytest.mark.parametrize("threads", THREADS)
def test_it_holds_a_conversation_through_compaction(ctxguard, make_chat, threads, pause):
    chat = make_chat(**THREADS[threads], **compacting(pause))
    converse_through_compaction(ctxguard, chat, pauses=pause)
    assert ctxguard.findings == []
    # Threads refuse compaction, and each runner then goes on without one.
    refused = [exchange for exchange in ctxguard.exchanges if exchange.status == 400]
    assert len(refused) == (len(TURNS) if threads == "threads" else 0)


def test_a_thread_sends_only_what_is_new(ctxguard, make_chat):
    ctxguard.api.reply(thinking(), tool_use("ping"))
    converse(make_chat())
    continued = ctxguard.exchanges[1].request
    assert continued["thread"]["type"] == "continue"
    assert [message["role"] for message in continued["messages"]] == ["user"]
    assert ctxguard.findings == []


@pytest.mark.parametrize("threads", THREADS)
def test_it_compacts_on_demand(ctxguard, make_chat, threads):
    chat = make_chat(**THREADS[threads], betas=["compact-2026-09-04"])
    chat.say(TURNS[0])
    ctxguard.api.reply(thinking(), tool_use("ping"))
    ctxguard.api.compact(SUMMARY)
    assert "fake reply" in chat.say(TURNS[1], compact=True)
    ctxguard.api.reply(thinking(), tool_use("lookup", {"query": "rest"}))
    chat.say(TURNS[2])
    chat.say(TURNS[3])
    last = ctxguard.exchanges[-1].request["messages"]
    assert [block["content"] for block in blocks_of(last[:1], "compaction")] == [SUMMARY]
    assert TURNS[0] not in str(last)
    assert ctxguard.findings == []


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("setup", ["threads", "threads-refused", "stateless"])
def test_scenarios(make_chat, mode, setup, ctxguard_scenario, expect_verdict):
    # The runner rightly stops at a cut call. `Chat` keeps it, and so leaves it unanswered.
    verdicts = {**USUAL[mode], "max-tokens": "raised BadRequestError error[tool-pairing]"}
    settings = compacting(pause=ctxguard_scenario == "compaction-pause")
    if setup == "threads":
        settings = {}
        verdicts |= NO_COMPACTION
    elif setup == "stateless":
        settings["thread"] = False
    expect_verdict(verdicts.get(ctxguard_scenario, "passed"))
    converse(make_chat(**settings))
