"""Faults that leave only a slight trace, each beside its near miss. Model-labelled."""

import pytest
from story import ASK, COMPACTS, MORE, RULE, SAID, TOOLS, summarised
from traffic import SMALL, bot, call, ex, marked, result, signed, text, user
from twins_cache import WROTE

from pytest_ctxguard import check

RECAP = "They plan a move to Leeds with a piano, and"
DOCUMENT = text("Clause after clause of the lease. " * 10)
KEY = "q7Lm2Xv9Rt4Bn8Kd3Wp6Zc1Hs5Jf0YaE"


def clipped_prompt(bug):
    long = f"Check these rows against the ledger. {RULE}"
    return [
        ex([user(long)], bot("Fine.")),
        ex([user(long[:30] if bug else long), bot("Fine."), MORE]),
    ]


def fallback_in_a_tool_loop(bug):
    history = [ASK, bot(call(1)), user(result(1))]
    first = ex([ASK], history[1], system=RULE, **TOOLS)
    return [first, ex(history, model=SMALL, **TOOLS, **({} if bug else {"system": RULE}))]


def null_becomes_a_word(bug):
    def reply(content):
        return bot({"type": "compaction", "content": content}, "Boxes.")

    history = [ASK, reply("null" if bug else None), MORE]
    return [ex([ASK], reply(None), **COMPACTS), ex(history, **COMPACTS)]


def marker_has_a_scope(bug):
    block = text("You plan moves.") | {"cache_control": {"type": "ephemeral", "scope": "global"}}
    return [ex([ASK], system=[block]) | {"betas": [] if bug else ["a-beta-that-brings-scopes"]}]


def key_follows_its_label(bug):
    note = f"Weather API Key {KEY if bug else 'is in the vault'}"
    command = {"command": "create", "path": "/memories/a.md", "file_text": note}
    return [ex([ASK, bot(call(1, "memory", input=command)), user(result(1, "Created."))])]


def every_call_has_a_new_number(bug):
    prompts = [[marked(f"Ticket {n}. Be brief.")] for n in ((1, 2, 3) if bug else (1, 2))]
    return [ex([user(f"Case {n}?")], SAID, used=WROTE, system=p) for n, p in enumerate(prompts)]


def marker_is_on_the_question(bug):
    def ask(words):
        return [user(DOCUMENT, marked(words)) if bug else user(marked(DOCUMENT), marked(words))]

    return [ex(ask("Who signed?"), SAID, used=WROTE), ex(ask("When does it end?"))]


def cut_summary_is_used(bug):
    chore = [ASK, SAID, user("Summarise the conversation.")]
    side = ex(chore, bot(RECAP), model=SMALL, stop="max_tokens" if bug else "end_turn")
    return [ex([ASK], SAID), side, ex([user(f"Summary: {RECAP}"), MORE])]


def pause_is_thrown_away(bug):
    paused = bot("Looking.")
    return [ex([ASK], paused, stop="pause_turn"), ex([ASK] if bug else [ASK, paused], SAID)]


def summarised_turns_follow_the_block(bug):
    kept = [ASK, SAID] if bug else [ASK]
    first = summarised([ASK, SAID], signed())
    return [first, ex([bot(signed()), *kept, MORE]) | {"betas": first["betas"]}]


@pytest.mark.parametrize(
    ("traffic", "rule"),
    [
        (clipped_prompt, "constraint-lost"),
        (fallback_in_a_tool_loop, "constraint-lost"),
        (null_becomes_a_word, "compaction-damaged"),
        (marker_has_a_scope, "extra-field"),
        (key_follows_its_label, "memory-secret"),
        (every_call_has_a_new_number, "cache-bust"),
        (marker_is_on_the_question, "cache-bust"),
        (cut_summary_is_used, "stop-reason"),
        (pause_is_thrown_away, "stop-reason"),
        (summarised_turns_follow_the_block, "compaction-misplaced"),
    ],
)
def test_it_is_found_and_its_near_miss_is_not(traffic, rule):
    pins = [RULE] if rule == "constraint-lost" else []
    assert [finding.rule for finding in check(traffic(True), pins=pins)] == [rule]
    assert check(traffic(False), pins=pins) == []
