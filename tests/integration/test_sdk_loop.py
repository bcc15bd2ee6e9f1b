"""A hand-written loop on the SDK."""

import anthropic
import pytest
from conversation_kit import (
    COMPACTION_BETA,
    MODEL,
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

TOOLS = {tool.__name__: anthropic.beta_tool(tool) for tool in (lookup, ping)}
MODES = ["plain", "streamed"]


class Chat:
    """It minds every stop reason, so no scenario may find fault with it."""

    def __init__(self, client, mode, pause=False):
        self.client, self.mode, self.messages = client, mode, []
        self.settings = {
            "model": MODEL,
            "max_tokens": 4096,
            "system": SYSTEM,
            "thinking": THINKING,
            "tools": [*(tool.to_dict() for tool in TOOLS.values()), WEB_SEARCH],
        }
        self.edits = {"context_management": compaction(pause)}

    def say(self, words):
        start = len(self.messages)
        self.messages.append({"role": "user", "content": words})
        while True:
            reply = self.call()
            if reply.stop_reason in ("refusal", "max_tokens") or not reply.content:
                del self.messages[start:]
                return ""
            self.messages.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason == "tool_use":
                results = [run(block) for block in reply.content if block.type == "tool_use"]
                self.messages.append({"role": "user", "content": results})
            elif reply.stop_reason not in ("pause_turn", "compaction"):
                return "".join(block.text for block in reply.content if block.type == "text")

    def call(self):
        request = {"messages": self.messages, **self.settings}
        if self.mode == "plain":
            return self.client.beta.messages.create(
                **request, **self.edits, betas=[COMPACTION_BETA]
            )
        if self.mode == "streamed":
            opened = self.client.beta.messages.stream(
                **request, **self.edits, betas=[COMPACTION_BETA]
            )
        else:
            headers = {"anthropic-beta": COMPACTION_BETA}
            opened = self.client.messages.stream(
                **request, extra_body=self.edits, extra_headers=headers
            )
        with opened as stream:
            return stream.get_final_message()


def run(call):
    result = TOOLS[call.name].call(call.input)
    return {"type": "tool_result", "tool_use_id": call.id, "content": result}


@pytest.fixture
def client(ctxguard):
    with anthropic.Anthropic() as client:
        yield client


@pytest.mark.parametrize("pause", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_it_holds_a_conversation_through_compaction(ctxguard, client, mode, pause):
    converse_through_compaction(ctxguard, Chat(client, mode, pause), pauses=pause)
    assert ctxguard.findings == []


VERDICTS = {
    **USUAL,
    # `client.messages.stream` ignores compaction deltas, and leaves the summary null.
    "streamed-without-beta": {
        **USUAL["streamed"],
        "compaction": "raised BadRequestError error[compaction-damaged]",
        "compaction-pause": "failed error[compaction-damaged]",
    },
}


@pytest.mark.ctxguard(scenarios="all")
@pytest.mark.parametrize("mode", VERDICTS)
def test_scenarios(client, mode, ctxguard_scenario, expect_verdict):
    expect_verdict(VERDICTS[mode].get(ctxguard_scenario, "passed"))
    converse(Chat(client, mode, pause=ctxguard_scenario == "compaction-pause"))
