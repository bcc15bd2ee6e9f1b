import anthropic
import pytest
from support import (
    MODEL,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    Chat,
    compacting,
    count_words,
    error_of,
    kinds,
    rules,
    said,
    user,
    words,
)

from pytest_ctxguard import ContextError, Guard, count_tokens, thinking, tool_use

by_words = pytest.mark.ctxguard(counter=count_words)
scaled = pytest.mark.ctxguard(counter=count_words, scale=100)


@pytest.mark.parametrize("model", [MODEL, PLAIN_MODEL, SMALL_MODEL])
def test_the_count_is_what_is_billed_and_what_the_helper_says(ctxguard, chat, model):
    bot = chat(model=model, system="Be brief.", tools=[READ])
    bot.say("Plan the migration.")
    bot.messages.append(user("Go on."))
    assert bot.size() == bot.send()["usage"]["input_tokens"]
    assert bot.size(messages=bot.messages[:-1]) == count_tokens(ctxguard.exchanges[-2].request)


@scaled
def test_scale_multiplies_the_history_and_nothing_else(ctxguard, chat):
    bot = chat(messages=[user(words(10))], system=words(10), tools=[READ])
    assert bot.size(messages=[user(words(20))]) - bot.size() == 1000
    assert bot.size(system=words(20)) - bot.size() == 10
    assert 0 < bot.size(tools=[{**READ, "description": words(10)}]) - bot.size() < 100
    ctxguard.api.reply(words(50))
    assert 50 <= bot.send()["usage"]["output_tokens"] < 60


@scaled
def test_a_summary_is_not_scaled(ctxguard, chat):
    ctxguard.api.compact(words(500))
    bot = chat(**compacting())
    assert 500 <= bot.say()["usage"]["input_tokens"] < 2000
    bot.say()


def test_the_counter_is_given_the_text_and_the_models_name():
    seen = set()
    with Guard(counter=lambda text, model: seen.add((text, model)) or 5000) as guard:
        assert 5000 <= Chat(guard.client, [user("Hello")]).size() < 5100
    assert ("Hello", MODEL) in seen


@pytest.mark.parametrize(
    "counter", [lambda text, model: 1 / 0, lambda text, model: text.split(), len]
)
def test_a_broken_counter_is_named(counter):
    with pytest.raises(Exception, match="counter"), Guard(counter=counter) as guard:
        Chat(guard.client).say()


def test_counts_are_queued_and_then_estimated_again(ctxguard, chat):
    bot = chat(messages=[user("Hi")])
    estimate = bot.size()
    ctxguard.api.counts(190_000, 0)
    assert [bot.size(), bot.size(), bot.size()] == [190_000, 0, estimate]


@scaled
@pytest.mark.parametrize(("model", "window"), [(SMALL_MODEL, 200_000), (MODEL, 1_000_000)])
def test_input_over_the_window_can_be_counted_but_not_sent(ctxguard, chat, model, window):
    bot = chat(model=model, messages=[user(words(window // 100))])
    size = bot.size()
    with ctxguard.expect("overflow"), pytest.raises(anthropic.BadRequestError) as raised:
        bot.send()
    assert error_of(raised)["message"] == f"prompt is too long: {size} tokens > {window} maximum"


def overflow(guard):
    bot = Chat(guard.client, model=SMALL_MODEL)
    bot.say(words(1500))
    with pytest.raises(anthropic.BadRequestError):
        bot.say(words(1000, "more"))
    return bot


@scaled
def test_an_overflow_that_the_code_recovers_from_fails_nothing(ctxguard):
    bot = overflow(ctxguard)
    del bot.messages[:2]
    assert bot.send()["stop_reason"] == "end_turn"


def test_an_overflow_that_is_only_swallowed_fails():
    with pytest.raises(ContextError) as raised, Guard(counter=count_words, scale=100) as guard:
        overflow(guard)
    assert rules(raised.value.findings) == ["overflow"]


@by_words
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_stops_at_the_window(ctxguard, chat, stream):
    ctxguard.api.reply(words(500))
    reply = chat(model=SMALL_MODEL, stream=stream).say(words(199_900))
    assert reply["stop_reason"] == "model_context_window_exceeded"
    assert reply["usage"]["input_tokens"] + reply["usage"]["output_tokens"] == 200_000
    assert 0 < len(said(reply).split()) <= 100


@by_words
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_older_model_needs_a_beta_to_stop_at_the_window(ctxguard, chat):
    bot = chat(model="claude-sonnet-4-20250514", messages=[user(words(199_900))])
    with ctxguard.expect("overflow"), pytest.raises(anthropic.BadRequestError, match="exceed cont"):
        bot.send()
    assert said(bot.send(betas=["model-context-window-exceeded-2025-08-26"]))


@by_words
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("limit", "stop_reason"), [(20, "max_tokens"), (110, "end_turn")])
def test_max_tokens_cuts_text(ctxguard, chat, stream, limit, stop_reason):
    ctxguard.api.reply(words(100))
    reply = chat(max_tokens=limit, stream=stream).say()
    assert reply["stop_reason"] == stop_reason
    assert (
        min(limit, 100) - 2 <= len(said(reply).split()) <= reply["usage"]["output_tokens"] <= limit
    )


@pytest.mark.parametrize("stream", [False, True])
def test_max_tokens_cuts_a_tool_call(ctxguard, chat, stream):
    ctxguard.api.reply("Writing.", tool_use("write", {"path": "a", "text": words(500)}))
    reply = chat(max_tokens=100, stream=stream).say()
    assert (reply["stop_reason"], reply["content"][-1]["input"]) == ("max_tokens", {"path": "a"})


def test_max_tokens_can_be_spent_on_thinking_alone(ctxguard, chat):
    ctxguard.api.reply(thinking(words(500)), "Never said.")
    reply = chat(max_tokens=50).say()
    assert (reply["stop_reason"], kinds(reply)) == ("max_tokens", ["thinking"])


def test_a_scripted_stop_reason_is_sent_as_written(ctxguard, chat):
    ctxguard.api.reply(words(100), stop_reason="end_turn")
    assert said(chat(max_tokens=5).say()) == words(100)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        (["three", "two"], ("one ", "stop_sequence", "two")),
        (["one"], ("", "stop_sequence", "one")),
        (["four"], ("one two three", "tool_use", None)),
    ],
)
def test_the_earliest_stop_sequence_cuts(ctxguard, chat, stream, stops, expected):
    ctxguard.api.reply("one two three", tool_use("read"))
    reply = chat(stop_sequences=stops, stream=stream).say()
    assert (said(reply), reply["stop_reason"], reply["stop_sequence"]) == expected


@by_words
def test_budget_limits_each_request(ctxguard, chat):
    bot = chat(messages=[user(words(100))])
    ctxguard.budget(bot.size())
    bot.send()
    assert ctxguard.findings == []
    with ctxguard.expect("budget"):
        bot.say()
