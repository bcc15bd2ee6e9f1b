"""The loop from LiteLLM's documentation: append the message, run its calls, go again."""

import asyncio
import json

import litellm
import pytest
from conversation_kit import (
    MODEL,
    PAUSE_PASSED_OVER,
    REACHES_CALLER,
    SYSTEM,
    THINKING,
    USUAL,
    WEB_SEARCH,
    compaction,
    converse,
    converse_through_compaction,
    lookup,
    ping,
)

litellm.telemetry = False

MODES = ["plain", "streamed"]
FUNCTIONS = {"lookup": lookup, "ping": ping}


def declare(function, *names):
    properties = {name: {"type": "string"} for name in names}
    schema = {"type": "object", "properties": properties, "required": names}
    named = {"name": function.__name__, "description": function.__doc__}
    return {"type": "function", "function": {**named, "parameters": schema}}


class Chat:
    def __init__(self, mode, pause=False):
        self.mode, self.messages = mode, [{"role": "system", "content": SYSTEM}]
        self.settings = {
            "model": f"anthropic/{MODEL}",
            "max_tokens": 4096,
            "thinking": THINKING,
            "tools": [declare(lookup, "query"), declare(ping), WEB_SEARCH],
            "context_management": compaction(pause),
        }

    def say(self, words):
        self.messages.append({"role": "user", "content": words})
        while True:
            choice = self.call().choices[0]
            self.messages.append(choice.message.model_dump())
            # Server tools are listed among the calls, too.
            calls = [c for c in choice.message.tool_calls or [] if c.function.name in FUNCTIONS]
            if not calls:
                return choice.message.content
            self.messages += [run(call, choice.finish_reason) for call in calls]

    def call(self):
        request = {"messages": self.messages, **self.settings}
        if self.mode == "plain":
            return litellm.completion(**request)
        if self.mode == "async":
            return asyncio.run(litellm.acompletion(**request))
        return litellm.stream_chunk_builder(list(litellm.completion(**request, stream=True)))


def run(call, finish_reason):
    result = "Error: the call was cut off."
    if finish_reason == "tool_calls":
        result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
    return {"role": "tool", "tool_call_id": call.id, "content": result}


@pytest.mark.parametrize("mode", [*MODES, "async"])
def test_it_holds_a_conversation_through_compaction(ctxguard, mode):
    converse_through_compaction(ctxguard, Chat(mode))
    assert ctxguard.findings == []


FAULTS = {
    # It retries nothing unless asked to.
    "overloaded": REACHES_CALLER,
    # It merges the texts of a reply, and puts them behind the later thinking.
    "server-tools": "raised BadRequestError error[thinking-modified]",
    # Resuming is left to the caller, and this loop does not.
    "pause-turn": "failed error[stop-reason]",
}
# `stream_chunk_builder` loses the summary's encrypted_content.
DAMAGED = "failed error[compaction-damaged]"
VERDICTS = {
    "plain": {**USUAL["plain"], **FAULTS, "compaction-pause": PAUSE_PASSED_OVER},
    "streamed": {
        **USUAL["streamed"],
        **FAULTS,
        "compaction": DAMAGED,
        "compaction-pause": f"{DAMAGED} warning[stop-reason]",
    },
}


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("mode", MODES)
def test_scenarios(mode, ctxguard_scenario, expect_verdict):
    expect_verdict(VERDICTS[mode].get(ctxguard_scenario, "passed"))
    converse(Chat(mode, pause=ctxguard_scenario == "compaction-pause"))
