"""A sound agent on the SDK. The clients under test each change one of its habits."""

import anthropic
from traffic import ADAPTIVE, BOUND, COMPACT, COMPACT_BETA, edits, tool

from pytest_ctxguard import redacted_thinking, thinking, tool_use

RULE = "Never book a van on a Sunday."


class Agent:
    model = BOUND

    def __init__(self):
        self.client = anthropic.Anthropic()
        self.history = []

    def settings(self):
        return {
            "model": self.model,
            "max_tokens": 4096,
            "system": "You plan house moves.",
            "thinking": ADAPTIVE,
            "tools": [tool()],
            "betas": [COMPACT_BETA],
            "context_management": edits(COMPACT),
        }

    def send(self):
        return self.client.beta.messages.create(messages=self.history, **self.settings())

    def keep(self, reply):
        return reply.content

    def run(self, call):
        return {"type": "tool_result", "tool_use_id": call.id, "content": "Two vans are free."}

    def answer(self, calls):
        self.history.append({"role": "user", "content": [self.run(call) for call in calls]})

    def say(self, words):
        self.history.append({"role": "user", "content": words})
        while True:
            reply = self.send()
            self.history.append({"role": "assistant", "content": self.keep(reply)})
            if calls := [block for block in reply.content if block.type == "tool_use"]:
                self.answer(calls)
            elif reply.stop_reason not in ("pause_turn", "compaction"):
                return words_of(reply)


def words_of(reply):
    return "".join(block.text for block in reply.content if block.type == "text")


def plan_a_move(agent, guard, compact=True):
    """Five turns, with parallel calls, redacted thinking, a pin and a compaction."""
    guard.pin(RULE)
    agent.say(f"{RULE} Plan my move to Leeds.")
    calls = [tool_use("lookup", {"van": size}) for size in ("small", "large")]
    guard.api.reply(thinking(), redacted_thinking(), "Looking.", *calls, when=has_tools)
    agent.say("Which vans are free?")
    if compact:
        guard.api.compact(f"A move to Leeds. {RULE}")
    for words in ("And the piano?", "Who carries it?", "Book it all."):
        agent.say(words)


def has_tools(request):
    return "tools" in request
