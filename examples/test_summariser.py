from functools import partial

from faker import Faker
from summariser import CHEAP_MODEL, summarise_old_turns

from pytest_ctxguard import HistoryProvider, assert_policy

MODEL = "claude-sonnet-5-6"
TASK = "Move the orders table without any downtime."


def is_for_the_summariser(request):
    return request["model"] == CHEAP_MODEL


def test_no_history_breaks_the_summariser(ctxguard):
    assert_policy(partial(summarise_old_turns, ctxguard.client), pins=[TASK], model=MODEL)


def test_what_the_two_models_are_sent(ctxguard, snapshot):
    ctxguard.pin(TASK)
    ctxguard.api.reply("The copy is done and checked.", when=is_for_the_summariser)
    messages = []
    for question in (TASK, "Copy it.", "Compare the rows.", "What is left?"):
        messages.append({"role": "user", "content": question})
        messages = summarise_old_turns(ctxguard.client, messages, limit=3, keep=1)
        reply = ctxguard.client.messages.create(model=MODEL, max_tokens=1024, messages=messages)
        messages.append({"role": "assistant", "content": reply.to_dict()["content"]})

    assert ctxguard.transcript() == snapshot


def test_a_summary_that_was_cut_off_replaces_nothing(ctxguard):
    fake = Faker()
    fake.add_provider(HistoryProvider)
    fake.seed_instance(1)
    history = fake.history(turns=12)
    ctxguard.api.reply("The user asked", stop_reason="max_tokens")

    assert summarise_old_turns(ctxguard.client, history) == history
