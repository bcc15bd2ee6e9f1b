import anthropic
import pytest
from support import (
    EDITING,
    ON_DEMAND,
    READ,
    THRESHOLD,
    Chat,
    assistant,
    compacting,
    count_words,
    error_of,
    kinds,
    rules,
    said,
    tokens,
    user,
    words,
)

from pytest_ctxguard import ContextError, Guard, tool_use

pytestmark = pytest.mark.ctxguard(counter=count_words)
either_way = pytest.mark.parametrize(
    "stream", [False, pytest.param(True, marks=pytest.mark.new_sdk)], ids=["plain", "streamed"]
)
SUMMARIZE = {"type": "summarize"}


def passes(reply):
    return [entry["type"] for entry in reply["usage"]["iterations"]]


@pytest.mark.parametrize(
    ("options", "size", "fires"),
    [
        ({}, 149_900, False),
        ({}, 150_000, True),
        ({"trigger": tokens(50_000)}, 49_900, False),
        ({"trigger": tokens(50_000)}, 50_000, True),
    ],
)
def test_the_trigger(chat, options, size, fires):
    reply = chat(**compacting(**options)).say(words(size))
    assert kinds(reply) == ["compaction"] * fires + ["thinking", "text"]
    assert passes(reply) == ["compaction"] * fires + ["message"]
    assert reply["context_management"] == {"applied_edits": []}


@either_way
def test_the_top_level_usage_leaves_compaction_out(ctxguard, chat, stream):
    bot = chat(stream=stream, messages=[user(words(150_000))], **compacting())
    size = bot.size()
    usage = bot.send()["usage"]
    summary, message = usage["iterations"]
    assert summary["input_tokens"] == size
    assert usage["input_tokens"] == message["input_tokens"] < 1000
    assert usage["output_tokens"] == message["output_tokens"]
    assert ctxguard.usage.input_tokens == size + message["input_tokens"]
    assert ctxguard.usage.output_tokens == summary["output_tokens"] + message["output_tokens"]


def test_what_precedes_the_block_is_ignored_and_may_be_dropped(chat):
    bot = chat(**compacting())
    bot.say(words(150_000))
    bot.messages.append(user("Go on."))
    assert bot.size() == bot.size(messages=bot.messages[1:]) < 1000
    assert passes(bot.peek()) == passes(bot.peek(messages=bot.messages[1:])) == ["message"]


@pytest.mark.ctxguard(scale=100)
@either_way
def test_a_long_chat_is_compacted_again_and_again(chat, stream):
    bot = chat(stream=stream, **compacting(trigger=tokens(50_000)))
    replies = [bot.say(words(200)) for _ in range(12)]
    summaries = [r["content"][0]["content"] for r in replies if "compaction" in kinds(r)]
    assert len(set(summaries)) == len(summaries) >= 3
    assert max(reply["usage"]["input_tokens"] for reply in replies) < 50_000


def test_compact_waits_for_a_request_that_allows_it(ctxguard, chat):
    ctxguard.api.compact("The plan.")
    assert "compaction" not in kinds(chat(system="Write a title.").say())
    ctxguard.api.reply("Scripted.", tool_use("read"))
    bot = chat(messages=[user("Hi")], tools=[READ], **compacting())
    bot.count()
    reply = bot.send()
    assert (kinds(reply), said(reply)) == (["compaction", "text", "tool_use"], "Scripted.")
    assert reply["content"][0] == {"type": "compaction", "content": "The plan."}
    assert "compaction" not in kinds(bot.answer())


@either_way
def test_a_pause_holds_only_the_block_and_keeps_the_script(ctxguard, chat, stream):
    ctxguard.api.compact()
    ctxguard.api.reply("After the pause.")
    bot = chat(stream=stream, **compacting(pause_after_compaction=True))
    paused = bot.say()
    assert (kinds(paused), paused["stop_reason"]) == (["compaction"], "compaction")
    assert (paused["usage"]["input_tokens"], paused["usage"]["output_tokens"]) == (0, 0)
    assert passes(paused) == ["compaction"]
    assert said(bot.send()) == "After the pause."
    bot.say()


@either_way
def test_a_failed_summary_is_null_and_hides_nothing(ctxguard, chat, stream):
    ctxguard.api.compact("")
    bot = chat(stream=stream, **compacting())
    assert bot.say(words(5000))["content"][0]["content"] is None
    assert bot.say()["usage"]["input_tokens"] > 5000


def test_max_tokens_caps_the_summary(ctxguard, chat):
    ctxguard.api.compact(words(500))
    bot = chat(max_tokens=100, **compacting())
    assert bot.say()["usage"]["iterations"][0]["output_tokens"] <= 100
    bot.say()


@pytest.mark.parametrize(
    ("summary", "found"), [(None, ["constraint-lost"]), ("The user said: Never deploy.", [])]
)
def test_a_summary_keeps_a_pin_only_if_the_test_supplies_it(summary, found):
    with Guard(ignore=["constraint-lost"]) as guard:
        guard.pin("Never deploy.")
        bot = Chat(guard.client, **compacting())
        bot.say("Never deploy.")
        guard.api.compact(summary)
        bot.say()
        bot.say()
    assert rules(guard.findings) == found


def test_a_lost_block_is_paid_for_again(ctxguard, chat):
    bot = chat(model="claude-sonnet-4-6", **compacting())
    bot.messages[1:] = [assistant(said(bot.say(words(150_000))))]
    with ctxguard.expect("compaction-dropped"):
        assert passes(bot.say()) == ["compaction", "message"]


@pytest.mark.ctxguard(unavailable=[THRESHOLD])
def test_an_unavailable_beta_leaves_the_others_alone(chat):
    assert said(chat(betas=[ON_DEMAND]).say())
    bot = chat(**compacting())
    with pytest.raises(anthropic.BadRequestError, match=THRESHOLD):
        bot.say()
    assert said(bot.send(betas=None, context_management=None))


def test_no_fallback_for_an_unavailable_beta_fails():
    with pytest.raises(ContextError, match=THRESHOLD), Guard(unavailable=[THRESHOLD]) as guard:
        Chat(guard.client, **compacting()).say()


@pytest.fixture
def talked(chat):
    bot = chat(betas=[ON_DEMAND])
    bot.say(words(5000))
    return bot


@either_way
def test_an_on_demand_summary_replaces_the_history(talked, stream):
    talked.stream = stream
    reply = talked.peek(compaction=SUMMARIZE)
    (block,) = reply["content"]
    assert block["type"] == reply["stop_reason"] == "compaction"
    assert block["signature"]
    assert (reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]) == (0, 0)
    assert passes(reply) == ["compaction"]
    assert reply["usage"]["iterations"][0]["input_tokens"] > 5000
    talked.messages = [assistant([block])]
    usage = talked.say(system="Another prompt.")["usage"]
    assert usage["input_tokens"] < 1000
    assert "compaction" not in [entry["type"] for entry in usage.get("iterations") or []]


def test_an_on_demand_summary_takes_compact_but_no_queued_reply(ctxguard, talked):
    ctxguard.api.reply("For the next turn.")
    ctxguard.api.compact("Mine.")
    (block,) = talked.peek(compaction=SUMMARIZE)["content"]
    talked.messages = []
    assert block["content"] == "Mine."
    assert said(talked.say([block, {"type": "text", "text": "Go on."}])) == "For the next turn."


@pytest.mark.parametrize(
    ("script", "stop_reason"),
    [
        (lambda api: api.compact(""), "end_turn"),
        (lambda api: api.reply(stop_reason="max_tokens"), "max_tokens"),
        (lambda api: api.reply(stop_reason="refusal"), "refusal"),
    ],
)
def test_no_summary_is_still_a_billed_200(ctxguard, talked, script, stop_reason):
    script(ctxguard.api)
    reply = talked.peek(compaction=SUMMARIZE)
    assert (reply["content"], reply["stop_reason"]) == ([], stop_reason)
    assert ctxguard.usage.input_tokens > 10_000
    talked.say()


def test_count_tokens_ignores_the_compaction_parameter(talked):
    talked.messages.append(user("Go on."))
    assert talked.size(compaction=SUMMARIZE) == talked.size()


@pytest.mark.parametrize(
    ("history", "code"),
    [
        (lambda b: [user("Hi"), assistant([b])], "compaction_block_misplaced"),
        (lambda b: [assistant([b, b])], "compaction_block_ambiguous"),
        (lambda b: [assistant([{**b, "content": "Other."}])], "compaction_content_mismatch"),
        (
            lambda b: [assistant([{**b, "signature": b["signature"][:-8]}])],
            "compaction_signature_invalid",
        ),
    ],
)
def test_a_mishandled_summary_gets_its_code(history, code):
    with pytest.raises(ContextError) as failed, Guard() as guard:  # noqa: PT012
        bot = Chat(guard.client, betas=[ON_DEMAND])
        bot.say()
        bot.messages = history(bot.peek(compaction=SUMMARIZE)["content"][0])
        with pytest.raises(anthropic.BadRequestError) as raised:
            bot.say()
    assert error_of(raised)["details"]["error_code"] == code
    assert [rule.partition("-")[0] for rule in rules(failed.value.findings)] == ["compaction"]


def test_an_unfinished_turn_cannot_be_summarised():
    with pytest.raises(ContextError), Guard() as guard:  # noqa: PT012
        guard.api.reply(tool_use("read"))
        bot = Chat(guard.client, betas=[ON_DEMAND])
        bot.say()
        with pytest.raises(anthropic.BadRequestError) as raised:
            bot.peek(compaction=SUMMARIZE)
    assert error_of(raised)["details"]["error_code"] == "compaction_incomplete_turn"


@pytest.mark.new_sdk
def test_compaction_can_be_unavailable(ctxguard, talked):
    ctxguard.api.fail(529, times=3, error_code="compaction_unavailable")
    with pytest.raises(anthropic.types.CompactionUnavailableError):
        talked.peek(compaction=SUMMARIZE)
    talked.say()


def test_a_scripted_block_needs_no_trigger(ctxguard, chat):
    ctxguard.api.reply({"type": "compaction", "content": "Mine."}, "Hello.")
    bot = chat(**compacting())
    assert passes(bot.say(words(5000))) == ["compaction", "message"]
    assert bot.say()["usage"]["input_tokens"] < 1000


def test_a_cut_stream_leaves_the_compaction_for_its_retry(ctxguard, chat):
    ctxguard.api.compact()
    ctxguard.api.fail(529, mid_stream=True)
    bot = chat(**compacting())
    bot.stream = True
    with pytest.raises(anthropic.APIStatusError):
        bot.say()
    bot.stream = False
    assert kinds(bot.send())[0] == "compaction"
    bot.say()


def test_turns_may_be_put_back_after_a_paused_block(ctxguard, chat):
    bot = chat(**compacting(pause_after_compaction=True))
    bot.say(words(5000))
    ctxguard.api.compact()
    bot.say("The latest question.")
    bot.messages = [bot.messages[-1], bot.messages[-2]]
    assert kinds(bot.send()) == ["thinking", "text"]
    assert ctxguard.findings == []


def test_recent_turns_keep_their_thinking_after_an_on_demand_block(ctxguard, talked):
    talked.say("A recent turn.")
    summary = talked.peek(messages=talked.messages[:2], compaction=SUMMARIZE)
    talked.messages[:2] = [assistant(summary["content"])]
    assert talked.say()["usage"]["input_tokens"] < 1000
    assert ctxguard.findings == []


def test_clearing_can_keep_a_history_under_the_compaction_trigger(ctxguard, chat):
    edits = [
        {"type": "clear_tool_uses_20250919", "keep": {"type": "tool_uses", "value": 1}},
        {"type": "compact_20260112"},
    ]
    bot = chat(betas=[EDITING, THRESHOLD], context_management={"edits": edits})
    for _ in range(2):
        ctxguard.api.reply(tool_use("read"))
    bot.say()
    bot.answer(words(80_000))
    assert passes(bot.answer(words(80_000))) == ["message"]


@pytest.mark.new_sdk
@pytest.mark.parametrize(("limit", "ending"), [(2, "max_tokens"), (200, "compaction")])
def test_an_on_demand_summary_that_does_not_fit_is_not_given(ctxguard, limit, ending):
    reply = ctxguard.client.beta.messages.create(
        model="claude-sonnet-5-6",
        max_tokens=limit,
        messages=[{"role": "user", "content": "Plan it."}],
        betas=["compact-2026-09-04"],
        compaction={"type": "summarize"},
    )
    assert (reply.stop_reason, len(reply.content)) == (ending, ending == "compaction")
