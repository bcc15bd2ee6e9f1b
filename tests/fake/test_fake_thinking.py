import anthropic
import pytest
from support import (
    BINDING,
    MANUAL_THINKING,
    MODEL,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    Chat,
    assistant,
    count_words,
    kinds,
    rules,
    said,
    user,
    words,
)

from pytest_ctxguard import Guard, thinking, tool_use

ADAPTIVE = {"type": "adaptive"}


def binding(behaviour):
    config = {**ADAPTIVE, "block_binding": {"prefix_mismatch_behavior": behaviour}}
    return {"betas": [BINDING], "thinking": config}


@pytest.mark.parametrize(
    ("model", "config", "shown"),
    [
        (MODEL, None, "omitted"),
        (MODEL, {**ADAPTIVE, "display": "summarized"}, "text"),
        ("claude-fable-5-2", None, "omitted"),
        ("claude-opus-5", None, "omitted"),
        ("claude-opus-5", {"type": "disabled"}, None),
        ("claude-sonnet-5-5", {"type": "between_tools"}, None),
        ("claude-opus-4-8", None, None),
        ("claude-opus-4-7", ADAPTIVE, "omitted"),
        (PLAIN_MODEL, None, None),
        (PLAIN_MODEL, ADAPTIVE, "text"),
        (PLAIN_MODEL, {**ADAPTIVE, "display": "omitted"}, "omitted"),
        (SMALL_MODEL, None, None),
        (SMALL_MODEL, MANUAL_THINKING, "text"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_each_model_thinks_as_the_real_one_does(chat, model, config, shown, stream):
    bot = chat(model=model, thinking=config, stream=stream)
    reply = bot.say()
    assert kinds(reply) == ["thinking"] * bool(shown) + ["text"]
    if shown:
        assert reply["content"][0]["signature"]
        assert bool(reply["content"][0]["thinking"]) == (shown == "text")
    bot.say()


def without_thinking(messages):
    return [
        assistant([block for block in message["content"] if block["type"] != "thinking"])
        if message["role"] == "assistant"
        else message
        for message in messages
    ]


@pytest.mark.ctxguard(counter=count_words)
@pytest.mark.parametrize(("model", "keeps"), [(PLAIN_MODEL, True), (SMALL_MODEL, False)])
def test_earlier_thinking_is_billed_only_where_it_is_kept(ctxguard, chat, model, keeps):
    ctxguard.api.reply(thinking(words(500)), tool_use("read"))
    bot = chat(model=model, thinking=MANUAL_THINKING, tools=[READ])
    first = bot.say()["usage"]
    assert first["output_tokens"] >= 500
    assert bot.answer()["usage"]["input_tokens"] >= first["input_tokens"] + 500
    bot.messages.append(user("Next."))
    extra = bot.size() - bot.size(messages=without_thinking(bot.messages))
    assert extra >= 500 if keeps else extra == 0


@pytest.mark.ctxguard(counter=count_words)
def test_omitted_thinking_is_billed_at_its_hidden_size(ctxguard, chat):
    ctxguard.api.reply(thinking(words(1500)), "Done.")
    bot = chat(thinking={**ADAPTIVE, "display": "omitted"})
    reply = bot.say()
    assert reply["content"][0]["thinking"] == ""
    assert reply["usage"]["output_tokens"] >= 1500
    assert bot.say()["usage"]["input_tokens"] >= 1500


def test_a_signature_from_elsewhere_is_taken_on_trust(chat):
    thought = {"type": "thinking", "thinking": "", "signature": "EqQBCkYIBRgCKkBv" * 20}
    saved = [user("Hi"), assistant([thought, {"type": "text", "text": "Hello."}])]
    assert said(chat(messages=saved).say())


def test_a_history_saved_under_one_guard_works_under_the_next():
    messages = []
    for system in ("Be brief.", "Be brief.", "Be brief."):
        with Guard(strict=True) as guard:
            bot = Chat(guard.client, messages, system=system)
            bot.say()
            messages = bot.messages
    assert len({message["content"][0]["signature"] for message in messages[1::2]}) == 3


@pytest.mark.parametrize(
    "params", [{}, binding("error"), {"model": "claude-opus-5-5", **binding("error")}]
)
def test_a_changed_prefix_is_refused(ctxguard, chat, params):
    bot = chat(system="Monday.", **params)
    bot.say()
    with ctxguard.expect("thinking-prefix"), pytest.raises(anthropic.BadRequestError) as raised:
        bot.say(system="Tuesday.")
    assert "messages.1.content.0: Invalid `signature`" in str(raised.value)
    assert ("That setting requires" in str(raised.value)) == (not params)


def test_an_older_model_lets_the_prefix_change(ctxguard, chat):
    bot = chat(model="claude-opus-5", system="Monday.")
    bot.say()
    bot.say(system="Tuesday.")
    assert ctxguard.findings == []


@pytest.mark.parametrize("stream", [False, True])
def test_drop_block_drops_the_failing_block_and_later_ones_unbilled(chat, stream):
    bot = chat(stream=stream, **binding("drop_block"))
    assert [bot.say(f"Turn {n}.")["input_transformations"] for n in range(3)] == [[], [], []]
    bot.messages[2] = user("Rewritten.")
    bot.messages.append(user("Go on."))
    reply = bot.peek()
    assert reply["input_transformations"] == [
        {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
        for path in ("messages.3.content.0", "messages.5.content.0")
    ]
    stripped = bot.messages[:2] + without_thinking(bot.messages[2:])
    assert reply["usage"]["input_tokens"] == bot.size() == bot.size(messages=stripped)


def test_transformations_are_reported_only_with_the_beta(chat):
    assert "input_transformations" not in chat().say()


@pytest.mark.parametrize(
    ("author", "reader", "is_dropped"),
    [
        ("claude-opus-5", MODEL, False),
        (MODEL, "claude-opus-5", True),
        ("claude-fable-5-2", MODEL, True),
        ("claude-fable-5-2", "claude-mythos-5-2", False),
    ],
)
@pytest.mark.ctxguard(ignore=["thinking-model-switch"])
def test_a_model_switch_drops_what_the_new_model_cannot_read(
    ctxguard, chat, author, reader, is_dropped
):
    bot = chat(model=author, betas=[BINDING])
    bot.say()
    bot.messages.append(user("Go on."))
    switched = bot.peek(model=reader)
    reasons = [entry["reason"] for entry in switched["input_transformations"]]
    assert reasons == ["model_binding_mismatch"] * is_dropped
    bare = bot.size(model=reader, messages=without_thinking(bot.messages))
    assert (switched["usage"]["input_tokens"] == bare) == is_dropped
    assert set(rules(ctxguard.findings)) <= {"thinking-model-switch"}
    assert bot.peek()["input_transformations"] == []
