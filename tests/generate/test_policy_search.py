"""Which policies `assert_policy` fails, and which it passes."""

import pytest
import trimmers as t
from trimmers import BINDING, PIN

from pytest_ctxguard import ContextError, assert_policy

NO_COMPACTION = {"without": ["compaction"]}
ON_DEMAND = {"betas": ["compact-2026-09-04"]}


def name_of(value):
    return getattr(value, "__name__", "" if isinstance(value, dict) else None)


@pytest.mark.parametrize(
    ("policy", "keywords", "rule"),
    [
        (t.last_messages, NO_COMPACTION, "tool-pairing"),
        (t.last_messages_at_150k, NO_COMPACTION, "tool-pairing"),
        (t.last_messages, {}, "tool-pairing"),
        (t.pops_until_it_fits, NO_COMPACTION, "tool-pairing"),
        (t.last_of_many, NO_COMPACTION, "tool-pairing"),
        (t.first_and_last, NO_COMPACTION, "tool-pairing"),
        (t.keeps_one_result, {}, "tool-pairing"),
        (t.last_turns, {}, "compaction-dropped"),
        (t.last_turns, ON_DEMAND, "compaction-dropped"),
        (t.notes_the_omission, {}, "compaction-dropped"),
        (t.summarises_only_text, {}, "compaction-dropped"),
        (t.shortens_the_summary, {}, "compaction-damaged"),
        (t.window, {"pins": [PIN]}, "constraint-lost"),
        (t.summarises, {"pins": [PIN]}, "constraint-lost"),
        (t.text_only, {}, "empty-content"),
        (t.blanks_results, {}, "empty-content"),
        (t.forgets_server_results, {}, "server-tool-pair"),
        (t.forgets_redacted_thinking, {}, "thinking-modified"),
        (t.shortens_thinking, {}, "thinking-modified"),
        (t.thoughtless_window, {}, "thinking-dropped"),
        (t.window, {"model": BINDING}, "thinking-prefix"),
        (t.clear_old_results, {"model": "claude-opus-5-5"}, "thinking-prefix"),
        (t.window, {"budget": 3000}, "budget"),
        (t.counts_only_text, {"budget": 3000}, "budget"),
        (t.keeps_the_oldest, {}, "policy"),
        (t.clears_the_live_result, {}, "policy"),
        (t.assumes_strings, {}, "policy"),
        (t.returns_nothing_when_short, {}, "policy"),
        (t.spins_on_a_large_turn, {"time_limit": 0.2}, "policy"),
    ],
    ids=name_of,
)
def test_a_broken_policy_fails_and_so_does_the_code_to_paste(policy, keywords, rule):
    with pytest.raises(ContextError) as failure:
        assert_policy(policy, **keywords)
    assert rule in {finding.rule for finding in failure.value.findings}
    text = str(failure.value)
    assert len(text.splitlines()) < 90, text

    pasted = {}
    exec(text[text.index("def test_policy_regression") :], pasted)
    with pytest.raises(ContextError) as again:
        pasted["test_policy_regression"]()
    assert again.value.findings[0].message == failure.value.findings[0].message


@pytest.mark.parametrize(
    ("policy", "keywords"),
    [
        (t.window, {}),
        (t.window, {"model": "claude-haiku-4-5"}),
        (t.window, ON_DEMAND),
        (t.window, {"model": BINDING, "without": ["thinking"]}),
        (t.window, {"pins": [PIN], "system": f"Be brief. {PIN}"}),
        (t.last_turns, NO_COMPACTION),
        (t.last_turns, {"context_management": {"edits": []}}),
        (t.last_messages, {"without": ["tools", "compaction"]}),
        (t.pinned_window, {"pins": [PIN, "Answer in French."]}),
        (t.restates_the_pin, {"pins": [PIN]}),
        (t.within(3000), {"pins": [PIN], "budget": 3000}),
        (t.refuses_what_cannot_fit, {"pins": [PIN], "budget": 3000}),
        (t.late_window, {}),
        (t.stripped_window, {"model": BINDING}),
        (t.thoughtless_window, {"model": BINDING}),
        (t.window_in_place, {}),
        (t.window_of_sdk_objects, {}),
        (t.clear_old_results, {}),
        (t.clips_long_texts, {}),
        (t.summarises, {}),
    ],
    ids=name_of,
)
def test_a_sound_policy_passes(policy, keywords):
    assert_policy(policy, **keywords)


def test_stripping_thinking_is_no_remedy_if_nothing_is_trimmed():
    with pytest.raises(ContextError, match="thinking-dropped"):
        assert_policy(
            lambda messages: t.without_blocks(messages, "thinking", "redacted_thinking"),
            model="claude-haiku-5-5",
        )


def test_a_policy_that_never_trims_warns():
    with pytest.warns(UserWarning, match="never trimmed.* 220,000 tokens"):
        assert_policy(lambda messages: messages, model="claude-haiku-4-5")


def test_a_budget_that_nothing_fits_warns():
    with pytest.warns(UserWarning, match="budget was not checked"):
        assert_policy(t.window, budget=100, system="Be brief. " * 100)


def test_the_history_shown_is_the_smallest():
    with pytest.raises(ContextError) as failure:
        assert_policy(lambda messages: messages[-3:], without=["compaction"])
    assert "The smallest such history (5 messages" in str(failure.value)
    assert "'thinking'" not in str(failure.value)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"without": ["compation"]}, "no shape is called 'compation'"),
        ({"without": ["string-content", "block-content"]}, "text has to be"),
        ({"budget": 0}, "a budget is"),
        ({"pins": [" "]}, "a pin is"),
        ({"time_limit": 0}, "time_limit is"),
        ({"messages": []}, "messages are generated"),
        ({"histories": [{"role": "user", "content": "Hi"}]}, "each a list of messages"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        assert_policy(t.window, **keywords)


def test_a_given_history_that_is_invalid_is_not_blamed_on_the_policy():
    with pytest.raises(ContextError, match=r"histories\[0\] is invalid before any trim"):
        assert_policy(t.window, histories=[[{"role": "user", "content": ""}]])
