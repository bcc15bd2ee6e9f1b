import pytest
from compaction import THRESHOLD_BETA, OnDemandChat, ThresholdChat


def block_types(message):
    return [block["type"] for block in message["content"]]


def test_a_threshold_summary_is_appended(ctxguard):
    ctxguard.api.play("compaction-threshold")
    chat = ThresholdChat(ctxguard.client)
    for question in ("Plan the move of the orders table.", "Did the copy work?", "What is left?"):
        chat.say(question)

    assert block_types(ctxguard.exchanges[-1].request["messages"][3])[0] == "compaction"


def test_an_on_demand_summary_replaces_the_history(ctxguard):
    ctxguard.api.play("compaction-on-demand")
    chat = OnDemandChat(ctxguard.client)
    chat.say("Plan the move of the orders table.")
    assert chat.compact()
    chat.say("What is left?")

    summary, question = ctxguard.exchanges[-1].request["messages"]
    assert (block_types(summary), question["content"]) == (["compaction"], "What is left?")


def test_a_failed_summary_replaces_nothing(ctxguard):
    chat = OnDemandChat(ctxguard.client)
    chat.say("Plan the move of the orders table.")
    ctxguard.api.compact(summary="")

    assert not chat.compact()
    chat.say("What is left?")
    assert len(ctxguard.exchanges[-1].request["messages"]) == 3


@pytest.mark.ctxguard(unavailable=[THRESHOLD_BETA])
def test_without_the_beta_the_client_summarises(ctxguard):
    chat = ThresholdChat(ctxguard.client)
    for step in range(10):
        chat.say(f"Carry out step {step}.")

    assert [exchange.status for exchange in ctxguard.exchanges].count(400) == 1
    assert chat.messages[1]["content"].startswith("Summary of the conversation")
