import pytest
from model_switching import SwitchingChat

LARGE, SMALL = "claude-opus-5-6", "claude-haiku-4-5"


def test_thinking_is_kept_for_the_switch_back(ctxguard):
    chat = SwitchingChat(ctxguard.client, LARGE)
    chat.say("Design the migration.")
    chat.switch_to(SMALL)
    with ctxguard.expect("thinking-model-switch"):  # A warning: it works without that reasoning.
        chat.say("List the steps.")
    chat.switch_to(LARGE)
    chat.say("Review the list.")

    first_reply = ctxguard.exchanges[-1].request["messages"][1]
    assert first_reply["content"][0]["type"] == "thinking"


@pytest.mark.ctxguard(scale=1000)  # Each token counts as 1,000, so a short chat fills a window.
def test_the_history_is_cut_to_the_smaller_window(ctxguard):
    chat = SwitchingChat(ctxguard.client, LARGE)
    for step in range(10):
        chat.say(f"Carry out step {step} of the migration, and tell me how it went.")
    assert ctxguard.exchanges[-1].response["usage"]["input_tokens"] > 200_000

    chat.switch_to(SMALL)
    chat.say("What is left?")
    assert ctxguard.exchanges[-1].response["usage"]["input_tokens"] < 200_000
