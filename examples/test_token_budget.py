import pytest
from faker import Faker
from token_budget import TurnTooLarge, fit_to_budget

from pytest_ctxguard import HistoryProvider, assert_policy

OLD_TOKENIZER, NEW_TOKENIZER = "claude-sonnet-4-6", "claude-sonnet-5-6"


@pytest.fixture
def history():
    fake = Faker()
    fake.add_provider(HistoryProvider)
    fake.seed_instance(1)
    return fake.history(turns=30, tokens=4800, model=OLD_TOKENIZER)


def test_no_history_breaks_the_loop(ctxguard):
    def fit(messages):
        return fit_to_budget(ctxguard.client, messages, 500, model=NEW_TOKENIZER)

    assert_policy(fit, budget=500, model=NEW_TOKENIZER, without=["compaction"])


def test_what_fits_one_generation_is_too_much_for_the_next(ctxguard, history):
    client = ctxguard.client
    ctxguard.budget(5000)
    assert fit_to_budget(client, history, 5000, model=OLD_TOKENIZER) == history
    with ctxguard.expect("budget"):
        client.messages.create(model=NEW_TOKENIZER, max_tokens=1024, messages=history)


def test_counting_with_the_model_that_answers_keeps_the_budget(ctxguard, history):
    client = ctxguard.client
    ctxguard.budget(5000)
    fitted = fit_to_budget(client, history, 5000, model=NEW_TOKENIZER)
    client.messages.create(model=NEW_TOKENIZER, max_tokens=1024, messages=fitted)


def test_the_loop_ends_when_nothing_fits(ctxguard, history):
    ctxguard.api.counts(900_000, 6000)
    with pytest.raises(TurnTooLarge):
        fit_to_budget(ctxguard.client, history, 5000, model=NEW_TOKENIZER)
