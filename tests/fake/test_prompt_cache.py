import pytest
from support import (
    MANUAL_THINKING,
    MARK,
    MODEL,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    THREADS,
    compacting,
    count_words,
    editing,
    tool,
    tool_uses,
    total_input,
    user,
    words,
)

from pytest_ctxguard import Usage, text, thinking, tool_use

pytestmark = pytest.mark.ctxguard(counter=count_words, ignore=["cache-bust"])
HOUR = {**MARK, "ttl": "1h"}


def marked(size=5000, word="word", mark=MARK):
    return {**text(words(size, word)), "cache_control": mark}


def cached(reply):
    """Thousands of tokens read, and written."""
    usage = reply["usage"]
    assert sum(usage["cache_creation"].values()) == usage["cache_creation_input_tokens"]
    return usage["cache_read_input_tokens"] // 1000, usage["cache_creation_input_tokens"] // 1000


@pytest.mark.parametrize("stream", [False, True])
def test_a_marked_prefix_is_written_and_then_read(chat, stream):
    bot = chat(system=[marked()], messages=[user(words(100))], stream=stream)
    size = bot.size()
    first, second = bot.peek(), bot.peek()
    assert (cached(first), cached(second)) == ((0, 5), (5, 0))
    assert total_input(first["usage"]) == total_input(second["usage"]) == size == bot.size()
    assert 100 <= first["usage"]["input_tokens"] == second["usage"]["input_tokens"] < 120


def test_nothing_is_read_without_a_marker(chat):
    chat(system=[marked()]).say()
    assert cached(chat(system=words(5000)).say()) == (0, 0)


@pytest.mark.parametrize(
    ("model", "minimum"),
    [(MODEL, 512), (PLAIN_MODEL, 1024), ("claude-opus-4-7", 2048), (SMALL_MODEL, 4096)],
)
def test_a_prefix_below_the_minimum_is_not_cached(chat, model, minimum):
    short, long = (chat(model=model, system=[marked(n)]).say() for n in (minimum - 50, minimum))
    assert short["usage"]["cache_creation_input_tokens"] == 0
    assert long["usage"]["cache_creation_input_tokens"] >= minimum


@pytest.mark.parametrize(
    ("mark", "waits", "hits"),
    [
        (MARK, [299], True),
        (MARK, [301], False),
        (MARK, [200, 200, 200], True),
        (HOUR, [3599], True),
        (HOUR, [3601], False),
    ],
)
def test_an_entry_expires_unless_it_is_used(ctxguard, chat, mark, waits, hits):
    bot = chat(system=[marked(mark=mark)])
    reply = bot.say()
    for seconds in waits:
        ctxguard.api.advance(seconds)
        reply = bot.say()
    assert cached(reply) == ((5, 0) if hits else (0, 5))


def test_mixed_lifetimes_are_split_and_expire_apart(ctxguard, chat):
    bot = chat(system=[marked(mark=HOUR)], messages=[user([marked(2000)])])
    split = bot.peek()["usage"]["cache_creation"]
    assert [split[f"ephemeral_{ttl}_input_tokens"] // 1000 for ttl in ("1h", "5m")] == [5, 2]
    ctxguard.api.advance(600)
    assert cached(bot.peek()) == (5, 2)


@pytest.mark.parametrize(("distance", "hits"), [(19, True), (20, False)])
def test_a_read_looks_back_twenty_positions(chat, distance, hits):
    chat().say([marked()])
    between = [text(f"Part {n}.") for n in range(distance - 1)]
    reply = chat().say([text(words(5000)), *between, marked(1)])
    assert cached(reply) == ((5, 0) if hits else (0, 5))


def test_stable_content_before_a_changing_marked_block_is_never_read(chat):
    for time in ("noon", "night"):
        assert cached(chat().say([text(words(5000)), marked(1, time)])) == (0, 5)


def test_automatic_caching_moves_with_the_conversation(chat):
    bot = chat(cache_control=MARK)
    replies = [bot.say(words(2000)) for _ in range(3)]
    assert list(map(cached, replies)) == [(0, 2), (2, 2), (4, 2)]
    assert all(reply["usage"]["input_tokens"] < 10 for reply in replies)


BIG_TOOL = {**READ, "description": words(2000), "cache_control": MARK}


@pytest.mark.parametrize(
    ("change", "read"),
    [
        ({"max_tokens": 4000, "metadata": {"user_id": "u"}}, 8),
        ({"output_config": {"effort": "high"}}, 8),
        ({"thinking": {"type": "disabled"}}, 8),
        ({"messages": [user([marked(3000, "other")])]}, 5),
        ({"tool_choice": {"type": "any"}}, 5),
        ({"thinking": MANUAL_THINKING}, 5),
        ({"output_config": {"effort": "low"}}, 5),
        ({"system": [marked(3000, "other")]}, 2),
        ({"tools": [tool("write"), BIG_TOOL]}, 0),
        ({"model": "claude-sonnet-5"}, 0),
    ],
)
def test_what_a_change_invalidates(chat, change, read):
    prompt = {"system": [marked(3000)], "messages": [user([marked(3000)])]}
    bot = chat(model=PLAIN_MODEL, tools=[BIG_TOOL], **prompt)
    assert cached(bot.peek()) == (0, 8)
    assert cached(bot.peek(**change))[0] == read


def test_the_order_of_keys_in_a_tool_input_matters(ctxguard, chat):
    ctxguard.api.reply(tool_use("read", {"a": 1, "b": 2}))
    bot = chat(model=PLAIN_MODEL, cache_control=MARK)
    bot.say(words(2000))
    bot.answer(words(3000))
    bot.messages[1]["content"][0]["input"] = {"b": 2, "a": 1}
    assert cached(bot.say()) == (2, 3)


def test_clearing_rewrites_the_cache_from_the_first_cleared_result(ctxguard, chat):
    edit = {"type": "clear_tool_uses_20250919", "trigger": tool_uses(2), "keep": tool_uses(2)}
    bot = chat(system=[marked()], cache_control=MARK, **editing(edit))
    for _ in range(3):
        ctxguard.api.reply(tool_use("read"))
    bot.say()
    assert [cached(bot.answer(words(2000))) for _ in range(3)] == [(5, 2), (7, 2), (5, 4)]


def test_a_marker_on_system_survives_compaction(ctxguard, chat):
    bot = chat(system=[marked()], cache_control=MARK, **compacting())
    bot.say(words(3000))
    ctxguard.api.compact()
    summary, message = bot.say()["usage"]["iterations"]
    assert (cached({"usage": summary}), cached({"usage": message})) == ((8, 0), (5, 0))
    assert cached(bot.say()) == (5, 0)


def test_max_tokens_0_warms_the_cache(chat):
    bot = chat(system=[marked()], messages=[user("Hi")])
    reply = bot.peek(max_tokens=0)
    assert (reply["content"], reply["stop_reason"]) == ([], "max_tokens")
    assert (cached(reply), reply["usage"]["output_tokens"]) == ((0, 5), 0)
    assert cached(bot.peek()) == (5, 0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"model": "claude-sonnet-5"}, "model_changed"),
        ({"system": [marked(word="other")]}, "system_changed"),
        ({"tools": [READ]}, "tools_changed"),
        ({"messages": [user([marked(9, "other")])]}, "messages_changed"),
        ({"diagnostics": {"previous_message_id": "msg_x"}}, "previous_message_not_found"),
    ],
)
def test_diagnostics_name_the_cause_of_a_miss(chat, change, reason):
    bot = chat(model=PLAIN_MODEL, system=[marked()], messages=[user([marked(9)])])
    asked = {"diagnostics": {"previous_message_id": bot.peek()["id"]}}
    miss = bot.peek(**asked | change)["diagnostics"]["cache_miss_reason"]
    assert (miss and miss["type"]) == reason


@pytest.mark.parametrize(
    ("model", "mark", "prices"),
    [
        (MODEL, MARK, (2, 2.5, 0.1, 10)),
        (MODEL, HOUR, (2, 4, 0.1, 10)),
        ("claude-opus-5", MARK, (5, 6.25, 0.5, 25)),
        (SMALL_MODEL, HOUR, (1, 2, 0.1, 5)),
    ],
)
def test_usage_totals_the_tokens_and_prices_them(ctxguard, chat, model, mark, prices):
    assert ctxguard.usage == Usage()
    bot = chat(model=model, system=[marked(mark=mark)])
    bills = [bot.say()["usage"] for _ in range(3)]
    bot.count(messages=[user("Counting is free.")])
    names = ("input", "cache_creation_input", "cache_read_input", "output")
    totals = [sum(bill[f"{name}_tokens"] for bill in bills) for name in names]
    got = ctxguard.usage
    parts = [got.input_tokens, got.cache_write_tokens, got.cache_read_tokens, got.output_tokens]
    assert parts == totals
    cost = sum(count * price for count, price in zip(totals, prices, strict=True)) / 1e6
    assert got.cost_usd == pytest.approx(cost)


def test_a_new_turn_rewrites_the_cache_from_the_first_stripped_thinking(ctxguard, chat):
    ctxguard.api.reply(thinking(), tool_use("read"))
    bot = chat(model=SMALL_MODEL, thinking=MANUAL_THINKING, cache_control=MARK)
    bot.say(words(5000))
    assert (cached(bot.answer(words(2000))), cached(bot.say())) == ((5, 2), (5, 2))


def test_a_thread_reads_what_its_earlier_requests_wrote(chat):
    bot = chat(betas=[THREADS], cache_control=MARK)
    first = bot.say(words(5000), thread={"type": "create"})
    thread = {"type": "continue", "previous_message_id": first["id"]}
    assert cached(bot.peek(messages=[user(words(2000))], thread=thread)) == (5, 2)


def test_a_failed_request_writes_nothing_and_costs_nothing(ctxguard, chat):
    ctxguard.api.fail(529)
    assert cached(chat(system=[marked()]).say()) == (0, 5)
    assert ctxguard.usage.cache_write_tokens // 1000 == 5


def test_an_added_image_invalidates_the_messages(chat):
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    bot = chat(system=[marked()], cache_control=MARK)
    bot.say(words(3000))
    assert cached(bot.say([image, text("What is this?")]))[0] == 5
