"""Small programs on the SDK, each with one bug that people ship."""

import contextlib
import itertools

import anthropic
import pytest
from agent import RULE, Agent, plan_a_move, words_of
from traffic import (
    LOOSE,
    MARK,
    MEMORY,
    ON_DEMAND_BETA,
    SMALL,
    SUMMARIZE,
    marked,
    prose,
    report,
    user,
    without,
)

from pytest_ctxguard import ContextError, Guard, tool_use

pytestmark = pytest.mark.new_sdk


class KnowsThreeBlockTypes(Agent):
    def keep(self, reply):
        return [b for b in reply.content if b.type in ("text", "tool_use", "thinking")]


class StoresTheRepr(Agent):
    def keep(self, reply):
        return reply.content if reply.stop_reason == "tool_use" else str(reply.content)


class RebuildsTheSummary(Agent):
    model = LOOSE

    def keep(self, reply):
        return [
            {"type": "compaction", "content": b.content[2:]} if b.type == "compaction" else b
            for b in reply.content
        ]


class StoresInANarrowColumn(Agent):
    def keep(self, reply):
        content = reply.to_dict()["content"]
        return [b | {"signature": b["signature"][:16]} if "signature" in b else b for b in content]


class TagsBlocksForItsUi(Agent):
    def keep(self, reply):
        return [block.to_dict() | {"collapsed": True} for block in reply.content]


class RunsOnlyTheFirstCall(Agent):
    def answer(self, calls):
        super().answer(calls[:1])


class LabelsEachResult(Agent):
    def answer(self, calls):
        pairs = [({"type": "text", "text": f"{call.name}:"}, self.run(call)) for call in calls]
        self.history.append(user(*itertools.chain(*pairs)))


class ReportsAnEmptyException(Agent):
    def run(self, call):
        return super().run(call) | {"content": str(TimeoutError()), "is_error": True}


class CountsTurnsInTheSystemPrompt(Agent):
    def settings(self):
        return super().settings() | {"system": f"You plan. Message {len(self.history)}."}


class CountsTurnsAheadOfTheCache(Agent):
    model = LOOSE

    def settings(self):
        prompt = f"Message {len(self.history)}. {prose(3_000)}"
        return super().settings() | {"system": prompt, "cache_control": MARK}


class KeepsTheLastTurn(Agent):
    model = LOOSE

    def say(self, words):
        starts = [i for i, m in enumerate(self.history) if isinstance(m["content"], str)]
        del self.history[: max(starts, default=0)]
        return super().say(words)


class MarksEveryQuestion(Agent):
    def say(self, words):
        return super().say([marked(words)])


class DropsThinkingToSaveTokens(Agent):
    def keep(self, reply):
        return [block for block in reply.content if "thinking" not in block.type]


class AsksForCompactionOnlyOnce(Agent):
    is_compacted = False

    def settings(self):
        return without(super().settings(), *["context_management"] * self.is_compacted)

    def keep(self, reply):
        self.is_compacted |= reply.content[0].type == "compaction"
        return reply.content


class AppendsItsSummary(Agent):
    def settings(self):
        return without(super().settings(), "context_management") | {"betas": [ON_DEMAND_BETA]}

    def say(self, words):
        if len(self.history) == 2:
            create = self.client.beta.messages.create
            reply = create(messages=self.history, compaction=SUMMARIZE, **self.settings())
            self.history.append({"role": "assistant", "content": reply.content})
        return super().say(words)


def findings_from(program, **options):
    """What a strict guard raises, though the program swallows any 400."""
    with (
        pytest.raises(ContextError) as caught,
        Guard(strict=True, **options) as guard,
        contextlib.suppress(anthropic.BadRequestError),
    ):
        program(guard)
    return caught.value.findings


def assert_caught(findings, rule, is_refused):
    assert [(f.rule, bool(f.api_error)) for f in findings] == [(rule, is_refused)], report(findings)
    assert "agent.py:" in findings[0].origin or "test_clients_buggy.py:" in findings[0].origin


@pytest.mark.parametrize(
    ("client", "rule", "is_refused"),
    [
        (KnowsThreeBlockTypes, "thinking-modified", True),
        (StoresTheRepr, "compaction-dropped", False),
        (RebuildsTheSummary, "compaction-damaged", False),
        (StoresInANarrowColumn, "thinking-modified", True),
        (TagsBlocksForItsUi, "extra-field", True),
        (RunsOnlyTheFirstCall, "tool-pairing", True),
        (LabelsEachResult, "tool-order", True),
        (ReportsAnEmptyException, "empty-content", True),
        (CountsTurnsInTheSystemPrompt, "thinking-prefix", True),
        (CountsTurnsAheadOfTheCache, "cache-bust", False),
        (MarksEveryQuestion, "cache-control", True),
        (DropsThinkingToSaveTokens, "thinking-dropped", False),
        (AsksForCompactionOnlyOnce, "compaction-config", True),
    ],
)
def test_bug_in_a_long_chat(client, rule, is_refused):
    assert_caught(findings_from(lambda guard: plan_a_move(client(), guard)), rule, is_refused)


def test_a_window_forgets_the_rule():
    findings = findings_from(lambda guard: plan_a_move(KeepsTheLastTurn(), guard, compact=False))
    assert_caught(findings, "constraint-lost", False)


def test_an_on_demand_summary_is_appended():
    def program(_):
        agent = AppendsItsSummary()
        agent.say("Plan my move.")
        agent.say("Go on.")

    assert_caught(findings_from(program), "compaction-misplaced", True)


def test_a_summariser_forgets_the_rule():
    def program(guard):
        guard.pin(RULE)
        agent = Agent()
        agent.say(f"{RULE} Plan my move.")
        asked = [*agent.history, user("Summarise this chat.")]
        recap = guard.client.messages.create(model=LOOSE, max_tokens=500, messages=asked)
        agent.history = [user(f"So far: {words_of(recap)}")]
        agent.say("Book it all.")

    findings = [f for f in findings_from(program) if f.rule != "thinking-model-switch"]
    assert_caught(findings, "constraint-lost", False)


def test_a_trimmer_watches_only_uncached_tokens():
    def program(guard):
        history = []
        for n in range(12):
            history.append(user(f"Chapter {n}. {prose(300)}"))
            reply = guard.client.messages.create(
                model=SMALL, max_tokens=100, messages=history, cache_control=MARK
            )
            history.append({"role": "assistant", "content": reply.content})
            if reply.usage.input_tokens > 100_000:
                history.clear()

    assert_caught(findings_from(program, scale=100), "overflow", True)


def test_a_cut_reply_is_continued_by_prefill():
    def program(guard):
        guard.api.reply("First, pack the", stop_reason="max_tokens")
        agent = Agent()
        agent.say("Plan my move.")
        agent.send()

    assert_caught(findings_from(program), "prefill", True)


def test_a_cut_call_is_run():
    def program(guard):
        guard.api.reply(tool_use("lookup"), stop_reason="max_tokens")
        Agent().say("Plan my move.")

    assert_caught(findings_from(program), "stop-reason", False)


class TrustsMemoryCommands(Agent):
    def settings(self):
        return super().settings() | {"tools": [MEMORY]}

    def run(self, call):
        return super().run(call) | {
            "content": f"File created successfully at: {call.input['path']}"
        }


TOKEN = "ghp" + "_Zk3vQ9xLp2Rt7YbN4mWc8HdJ5sFg1AeU6oTi"


@pytest.mark.parametrize(
    ("path", "words", "rule"),
    [("/memories/../a.md", "Tea.", "memory-path"), ("/memories/a.md", TOKEN, "memory-secret")],
    ids=["path", "secret"],
)
def test_a_memory_command_is_trusted(path, words, rule):
    def program(guard):
        guard.api.reply(tool_use("memory", {"command": "create", "path": path, "file_text": words}))
        agent = TrustsMemoryCommands()
        agent.say("Remember this.")
        agent.say("Thanks.")

    findings = findings_from(program)
    assert_caught(findings, rule, False)
    assert TOKEN[4:16] not in report(findings) + repr(findings)
