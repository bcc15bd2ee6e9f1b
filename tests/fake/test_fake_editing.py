import anthropic
import pytest
from support import (
    MANUAL_THINKING,
    MODEL,
    PLAIN_MODEL,
    SMALL_MODEL,
    assistant,
    count_words,
    editing,
    tokens,
    tool_uses,
    user,
    words,
)

from pytest_ctxguard import thinking, tool_use

pytestmark = pytest.mark.ctxguard(counter=count_words)

CLEAR_TOOLS, CLEAR_THINKING = "clear_tool_uses_20250919", "clear_thinking_20251015"
SOON = {"trigger": tokens(1000)}


def tool_history(size=1000):
    """Six uses: read, grep, read, grep, read, grep. Each input has 100 words."""
    messages = [user("Look around.")]
    for n, name in enumerate(["read", "grep"] * 3):
        call = {**tool_use(name, {"query": words(100)}), "id": f"toolu_{n}"}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": words(size)}
        messages += [assistant([call]), user([result])]
    return messages


def edits_that_add_up(bot):
    """The reply's edits, once both endpoints are seen to agree on them."""
    count, reply = bot.count(), bot.peek()
    edits = reply["context_management"]["applied_edits"]
    original = count["context_management"]["original_input_tokens"]
    assert count["input_tokens"] == reply["usage"]["input_tokens"]
    assert original - count["input_tokens"] == sum(edit["cleared_input_tokens"] for edit in edits)
    return edits


@pytest.mark.parametrize(
    ("options", "uses", "about"),
    [
        ({}, 0, 0),
        (SOON, 3, 3000),
        ({"trigger": tool_uses(5)}, 3, 3000),
        ({"trigger": tool_uses(6)}, 0, 0),
        ({**SOON, "keep": tool_uses(0)}, 6, 6000),
        ({**SOON, "keep": tool_uses(1)}, 5, 5000),
        ({**SOON, "keep": tool_uses(6)}, 0, 0),
        ({**SOON, "clear_at_least": tokens(2900)}, 3, 3000),
        ({**SOON, "clear_at_least": tokens(3100)}, 0, 0),
        ({**SOON, "exclude_tools": ["grep"], "keep": tool_uses(1)}, 2, 2000),
        ({**SOON, "exclude_tools": ["grep", "read"], "keep": tool_uses(0)}, 0, 0),
        ({**SOON, "clear_tool_inputs": False}, 3, 3000),
        ({**SOON, "clear_tool_inputs": True}, 3, 3300),
        ({**SOON, "clear_tool_inputs": ["grep"]}, 3, 3100),
        ({**SOON, "clear_at_least": None, "exclude_tools": None}, 3, 3000),
    ],
)
def test_clearing_tool_uses(chat, options, uses, about):
    bot = chat(messages=tool_history(), **editing({"type": CLEAR_TOOLS, **options}))
    edits = edits_that_add_up(bot)
    saved = pytest.approx(about, abs=40)
    cleared = {"type": CLEAR_TOOLS, "cleared_tool_uses": uses, "cleared_input_tokens": saved}
    assert edits == ([cleared] if uses else [])
    original = bot.count()["context_management"]["original_input_tokens"]
    assert original == bot.size(context_management=None)


@pytest.mark.parametrize(("size", "fires"), [(16_000, False), (17_000, True)])
def test_the_default_trigger_is_100_000_tokens(chat, size, fires):
    bot = chat(messages=tool_history(size), **editing({"type": CLEAR_TOOLS}))
    assert bool(edits_that_add_up(bot)) == fires


@pytest.mark.parametrize(("margin", "fires"), [(0, False), (1, True)])
def test_the_trigger_fires_once_exceeded(chat, margin, fires):
    trigger = tokens(chat(messages=tool_history()).size() - margin)
    bot = chat(messages=tool_history(), **editing({"type": CLEAR_TOOLS, "trigger": trigger}))
    assert bool(edits_that_add_up(bot)) == fires


def test_edits_are_computed_afresh_for_each_request(chat):
    bot = chat(messages=tool_history())
    for keep in (1, 4, 2, 4):
        bot.params |= editing({"type": CLEAR_TOOLS, **SOON, "keep": tool_uses(keep)})
        assert edits_that_add_up(bot)[0]["cleared_tool_uses"] == 6 - keep


def test_parallel_calls_are_kept_one_by_one(ctxguard, chat):
    ctxguard.api.reply(*[tool_use("read")] * 5)
    bot = chat(**editing({"type": CLEAR_TOOLS, **SOON, "keep": tool_uses(2)}))
    bot.say()
    (edit,) = bot.answer(words(1000))["context_management"]["applied_edits"]
    assert edit["cleared_tool_uses"] == 3


def test_the_window_is_checked_after_editing(chat):
    edit = {"type": CLEAR_TOOLS, "keep": tool_uses(1)}
    bot = chat(model=SMALL_MODEL, messages=tool_history(40_000), **editing(edit))
    assert bot.send()["usage"]["input_tokens"] < 42_000


def test_a_stream_reports_the_same_edits(chat):
    params = {"messages": tool_history(), **editing({"type": CLEAR_TOOLS, **SOON})}
    streamed = chat(stream=True, **params).send()["context_management"]
    assert streamed["applied_edits"] == edits_that_add_up(chat(**params)) != []


def test_without_edits_there_is_no_report(chat):
    bot = chat(messages=tool_history())
    assert "context_management" not in bot.count() | bot.send()


def thoughtful(ctxguard, bot, turns=3):
    for n in range(turns):
        ctxguard.api.reply(thinking(words(300)), f"Reply {n}.")
        bot.say()
    bot.messages.append(user("And now?"))
    return bot


@pytest.mark.parametrize(
    ("model", "keep", "turns"),
    [
        (PLAIN_MODEL, None, 0),
        (PLAIN_MODEL, "all", 0),
        (PLAIN_MODEL, {"type": "all"}, 0),
        (PLAIN_MODEL, {"type": "thinking_turns", "value": 1}, 2),
        (PLAIN_MODEL, {"type": "thinking_turns", "value": 2}, 1),
        (PLAIN_MODEL, {"type": "thinking_turns", "value": 3}, 0),
        (SMALL_MODEL, None, 2),
        (SMALL_MODEL, "all", 0),
    ],
)
def test_clearing_thinking(ctxguard, chat, model, keep, turns):
    edit = {"type": CLEAR_THINKING} | ({"keep": keep} if keep else {})
    bot = thoughtful(ctxguard, chat(model=model, thinking=MANUAL_THINKING, **editing(edit)))
    edits = edits_that_add_up(bot)
    assert [edit["cleared_thinking_turns"] for edit in edits] == ([turns] if turns else [])
    assert all(edit["cleared_input_tokens"] >= 300 * turns for edit in edits)


def test_both_strategies_report_in_order_and_leave_bound_thinking_valid(ctxguard, chat):
    keep = {"type": "thinking_turns", "value": 1}
    both = editing({"type": CLEAR_THINKING, "keep": keep}, {"type": CLEAR_TOOLS, **SOON})
    bot = thoughtful(ctxguard, chat(model=MODEL, messages=tool_history(), **both))
    assert [edit["type"] for edit in edits_that_add_up(bot)] == [CLEAR_THINKING, CLEAR_TOOLS]


def test_a_pin_in_a_cleared_result_is_lost(ctxguard, chat):
    ctxguard.pin("Never touch production.")
    bot = chat(**editing({"type": CLEAR_TOOLS, "trigger": tool_uses(1), "keep": tool_uses(1)}))
    for _ in range(2):
        ctxguard.api.reply(tool_use("read"))
    bot.say()
    bot.answer(f"Never touch production. {words(100)}")
    with ctxguard.expect("constraint-lost"):
        bot.answer()


@pytest.mark.ctxguard(unavailable=["context-management-2025-06-27"])
def test_a_fallback_for_an_unavailable_beta_passes(chat):
    bot = chat(messages=tool_history(), **editing({"type": CLEAR_TOOLS}))
    with pytest.raises(anthropic.BadRequestError, match="context-management-2025-06-27"):
        bot.send()
    assert bot.send(betas=None, context_management=None)["stop_reason"] == "end_turn"
