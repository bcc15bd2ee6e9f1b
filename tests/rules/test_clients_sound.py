"""Small programs on the SDK that are unusual but correct. A strict guard passes them all."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from agent import RULE, Agent, plan_a_move, words_of
from traffic import (
    BINDING_BETA,
    BOUND,
    COMPACT,
    COMPACT_BETA,
    LOOSE,
    MARK,
    ON_DEMAND_BETA,
    SMALL,
    SUMMARIZE,
    binding,
    blocks,
    bot,
    edits,
    marked,
    prose,
    system,
    user,
    without,
)

from pytest_ctxguard import Guard, thinking, tool_use

pytestmark = pytest.mark.new_sdk


@pytest.fixture
def guard():
    with Guard(strict=True) as guard:
        yield guard


def assert_clean(guard, requests):
    assert [str(finding) for finding in guard.findings] == []
    assert len(guard.exchanges) >= requests


class Streams(Agent):
    def send(self):
        with self.client.beta.messages.stream(messages=self.history, **self.settings()) as stream:
            return stream.get_final_message()


class StoresJson(Agent):
    def keep(self, reply):
        return json.loads(json.dumps(reply.to_dict(), sort_keys=True))["content"]


class CutsAtTheSummary(Agent):
    def keep(self, reply):
        if reply.content[0].type == "compaction":
            self.history.clear()
        return reply.content


class PausesAndRestatesTheRule(Agent):
    def settings(self):
        pausing = COMPACT | {"pause_after_compaction": True}
        return super().settings() | {"context_management": edits(pausing)}

    def send(self):
        if self.history[-1]["role"] == "assistant":
            self.history[:] = [self.history[-1], user(RULE), self.history[-2]]
        return super().send()


class ForgetsFinishedThinking(StoresJson):
    def say(self, words):
        for message in self.history:
            kept = [b for b in blocks(message["content"]) if "thinking" not in b["type"]]
            message["content"] = kept
        return super().say(words)


class MovesItsCacheMarker(Agent):
    def settings(self):
        return super().settings() | {"system": [marked(prose(3_000))]}

    def send(self):
        *earlier, last = blocks(self.history[-1]["content"])
        messages = [*self.history[:-1], user(*earlier, marked(last))]
        return self.client.beta.messages.create(messages=messages, **self.settings())


class CachesAutomaticallyAndForgetsNothing(Agent):
    def settings(self):
        return super().settings() | {"system": prose(3_000), "cache_control": MARK}


class LetsTheApiDropStaleThinking(Agent):
    def settings(self):
        return super().settings() | {
            "system": f"You plan. Message {len(self.history)}.",
            "thinking": binding("drop_block"),
            "betas": [COMPACT_BETA, BINDING_BETA],
        }


class TellsTheTimeBySystemMessage(Agent):
    def send(self):
        if isinstance(self.history[-1]["content"], str):
            self.history.append(system(f"It is 09:{len(self.history):02}."))
        return super().send()


class ModeratesAndTitles(Agent):
    def say(self, words):
        create = self.client.messages.create
        create(model=SMALL, max_tokens=50, system="Safe or not?", messages=[user(words)])
        answer = super().say(words)
        turn = [user(words), bot(answer), user("Give this a title.")]
        create(model=SMALL, max_tokens=50, system="You write titles.", messages=turn)
        return answer


class DelegatesItsTools(Agent):
    def run(self, call):
        return super().run(call) | {"content": Agent().say(f"Look up {call.input}")}


class CountsBeforeSending(Agent):
    def send(self):
        settings = without(self.settings(), "max_tokens")
        self.client.beta.messages.count_tokens(messages=self.history, **settings)
        return super().send()


class KeepsTheFirstOfTwo(Agent):
    def send(self):
        reply = super().send()
        super().send()
        return reply


class SendsEachResultAlone(Agent):
    def answer(self, calls):
        self.history += [user(self.run(call)) for call in reversed(calls)]


class AlternatesModels(Agent):
    def say(self, words):
        self.model = "claude-mythos-5-2" if self.model == BOUND else BOUND
        return super().say(words)


class SuggestsFollowUps(Agent):
    def say(self, words):
        answer = super().say(words)
        fork = [*self.history, user("Suggest my next question.")]
        self.client.beta.messages.create(messages=fork, **self.settings())
        return answer


@pytest.mark.parametrize(
    "client",
    [
        Agent,
        Streams,
        StoresJson,
        CutsAtTheSummary,
        PausesAndRestatesTheRule,
        ForgetsFinishedThinking,
        MovesItsCacheMarker,
        CachesAutomaticallyAndForgetsNothing,
        LetsTheApiDropStaleThinking,
        TellsTheTimeBySystemMessage,
        ModeratesAndTitles,
        DelegatesItsTools,
        CountsBeforeSending,
        KeepsTheFirstOfTwo,
        SendsEachResultAlone,
        AlternatesModels,
        SuggestsFollowUps,
    ],
)
def test_long_chat(client, guard):
    plan_a_move(client(), guard)
    assert_clean(guard, 6)


class SummarisesOnDemand(Agent):
    """Keeps its last turn, thinking and all, after the block."""

    def settings(self):
        return without(super().settings(), "context_management") | {"betas": [ON_DEMAND_BETA]}

    def say(self, words):
        if len(self.history) >= 4:
            old, recent = self.history[:-2], self.history[-2:]
            create = self.client.beta.messages.create
            reply = create(messages=old, compaction=SUMMARIZE, **self.settings())
            if reply.stop_reason == "compaction":
                self.history = [{"role": "assistant", "content": reply.content}, *recent]
        return super().say(words)


@pytest.mark.parametrize("first_summary", [None, ""], ids=["made", "failed"])
def test_rolling_on_demand_summaries(guard, first_summary):
    guard.api.compact(first_summary)
    agent = SummarisesOnDemand()
    for n in range(6):
        agent.say(f"Question {n}?")
    assert_clean(guard, 10)


def test_a_client_side_summary_restates_the_rule(guard):
    guard.pin(RULE)
    agent = Agent()
    agent.say(f"{RULE} Plan my move.")
    for n in range(3):
        answer = agent.say(f"Question {n}?")
        asked = [user(f"Summarise: {answer}")]
        recap = guard.client.messages.create(model=SMALL, max_tokens=500, messages=asked)
        agent.history = [user(f"{RULE} So far: {words_of(recap)}")]
    assert_clean(guard, 7)


def test_an_overflow_is_met_by_trimming():
    with Guard(strict=True, scale=100) as guard:
        history = []
        for n in range(12):
            history.append(user(f"Chapter {n}. {prose(300)}"))
            try:
                reply = guard.client.messages.create(model=SMALL, max_tokens=99, messages=history)
            except anthropic.BadRequestError:
                del history[:-3]
                reply = guard.client.messages.create(model=SMALL, max_tokens=99, messages=history)
            history.append({"role": "assistant", "content": reply.content})
        assert_clean(guard, 13)


def test_an_overload_falls_back_to_another_model(guard):
    agent = Agent()
    agent.model = LOOSE
    agent.say("Plan my move.")
    guard.api.fail(529, times=3)
    with pytest.raises(anthropic.APIStatusError):
        agent.say("Go on.")
    agent.model = BOUND
    agent.say("Are you there?")
    assert_clean(guard, 5)


def test_many_users_on_threads_get_the_same_words(guard):
    def chat(_):
        agent = Agent()
        return [agent.say(words) for words in ("Hello.", "Go on.", "Go on.")]

    guard.api.respond_with(lambda _: [thinking(""), "Certainly."])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(chat, range(6))) == [["Certainly."] * 3] * 6
    assert_clean(guard, 18)


def test_a_tree_search_branches_concurrently(guard):
    async def grow(history, depth):
        create = guard.async_client.messages.create
        reply = await create(model=BOUND, max_tokens=999, messages=history)
        history = [*history, {"role": "assistant", "content": reply.content}]
        ways = ("Bolder.", "Safer.") if depth else ()
        await asyncio.gather(*(grow([*history, user(way)], depth - 1) for way in ways))

    asyncio.run(grow([user("Plan my move.")], 3))
    assert_clean(guard, 15)


def test_a_chat_is_resumed_by_a_later_process():
    with Guard(strict=True) as guard:
        first = StoresJson()
        plan_a_move(first, guard)
    with Guard(strict=True) as guard:
        second = StoresJson()
        second.history = json.loads(json.dumps(first.history))
        plan_a_move(second, guard)
        assert_clean(guard, 6)


@pytest.mark.skipif(anthropic.__version__.startswith("0."), reason="the runner has no threads")
@pytest.mark.parametrize("settings", [{}, {"context_management": edits(COMPACT)}])
def test_the_tool_runner(guard, settings):
    @anthropic.beta_tool
    def lookup() -> str:
        """Find a van."""
        return "Two vans are free."

    guard.pin(RULE)
    guard.api.reply(thinking(), tool_use("lookup"))
    guard.api.reply(thinking(), tool_use("lookup"), tool_use("lookup"))
    request = {"model": BOUND, "max_tokens": 999, "betas": [COMPACT_BETA], **settings}
    runner = guard.client.beta.messages.tool_runner(
        messages=[user(RULE)], tools=[lookup], **request
    )
    runner.until_done()
    assert_clean(guard, 3)
