"""Requests are told apart, and tied together, as they are in real programs."""

import itertools
import json
import random

import pytest
from story import ADDED, ASK, COMPACTS, LAST, MORE, PINNED, RULE, SAID, T1, T2, T3
from traffic import (
    ADAPTIVE,
    BOUND,
    LOOSE,
    MARK,
    SMALL,
    SUMMARIZE,
    WEB_SEARCH,
    assert_one,
    assert_quiet,
    blocks,
    bot,
    call,
    ex,
    findings_of,
    found,
    marked,
    opaque,
    prose,
    redacted,
    report,
    result,
    search,
    signed,
    summary,
    table,
    talk,
    think,
    tool,
    usage,
    user,
    without,
)

FULL = {"thinking": ADAPTIVE, "tools": [tool(), WEB_SEARCH], "system": "You plan.", **COMPACTS}
PACKED = bot(summary(), ADDED["content"])
each_model = pytest.mark.parametrize("model", [LOOSE, BOUND, "claude-sonnet-5-6"])


def session(n, opening=ASK):
    """A sound conversation with every kind of block. Its words are the same for every `n`."""
    a, b, c, d = (f"{n}{letter}" for letter in "abcd")
    direct = {"caller": {"type": "direct"}}
    return [
        opening,
        bot(think(a), redacted(n + 1), "Looking.", call(a, **direct), call(b, input={}, **direct)),
        user(result(a), result(b)),
        bot(think(b), search(a), found(a), think(c), "Start with the boxes."),
        MORE,
        bot(summary(encrypted_content=opaque(n)), think(d), ADDED["content"]),
        LAST,
        bot(think(n), "All booked."),
        user("Thanks."),
    ]


def each_block(change):
    return lambda messages: [
        m | {"content": [change(block) for block in blocks(m["content"])]} for m in messages
    ]


def on(kind, change):
    return each_block(lambda block: change(block) if block["type"] == kind else block)


def drop_nulls(value):
    def hook(fields):
        return {key: item for key, item in fields.items() if item is not None}

    return json.loads(json.dumps(value), object_hook=hook)


def cut_at_compaction(messages):
    starts = [i for i, m in enumerate(messages) if blocks(m["content"])[0]["type"] == "compaction"]
    return messages[max(starts, default=0) :]


def mark_newest(messages):
    *earlier, last = blocks(messages[-1]["content"])
    return [*messages[:-1], user(*earlier, marked(last))]


def split(role):
    return lambda messages: [
        part
        for m in messages
        for part in (
            [m | {"content": [b]} for b in blocks(m["content"])] if m["role"] == role else [m]
        )
    ]


REWRITES = {
    "text-as-blocks": each_block(dict),
    "results-as-blocks": on("tool_result", lambda b: b | {"content": blocks(b["content"])}),
    "is-error-false": on("tool_result", lambda b: b | {"is_error": False}),
    "caller-dropped": on("tool_use", lambda b: without(b, "caller")),
    "compaction-nulls": on("compaction", lambda b: b | {"signature": None, "tool_changes": None}),
    "nulls-dropped": drop_nulls,
    "cut-at-compaction": cut_at_compaction,
    "keys-sorted": lambda messages: json.loads(json.dumps(messages, sort_keys=True)),
    "marker-moved": mark_newest,
    "marker-null": on("text", lambda b: b | {"cache_control": None}),
    "user-turns-split": split("user"),
    "assistant-turns-split": split("assistant"),
    "citations-null": on("text", lambda b: b | {"citations": None}),
    "citations-empty": on("text", lambda b: b | {"citations": []}),
}


def rewritten(rows, rewrite, which):
    return [
        row | {"request": row["request"] | {"messages": rewrite(row["request"]["messages"])}}
        if n in which
        else row
        for n, row in enumerate(rows)
    ]


@each_model
@table("rewrite", REWRITES)
def test_benign_rewrite(rewrite, model):
    rows = talk(*session(0), model=model, **FULL)
    for which in (range(5), (0, 2, 4), (1, 3)):
        assert_quiet(rewritten(rows, rewrite, which))


@each_model
@table("rewrite", REWRITES)
def test_benign_rewrite_hides_no_bug(rewrite, model):
    history = session(0)[:7]
    rows = talk(*history[:6], model=model, **FULL)
    rows.append(ex([*history[:5], ADDED, LAST], model=model, **FULL))
    assert assert_one(rewritten(rows, rewrite, range(4)), "compaction-dropped").exchange == 3


def interleaved(conversations, seed):
    turns = [n for n, rows in enumerate(conversations) for _ in rows]
    random.Random(seed).shuffle(turns)
    queues = [iter(rows) for rows in conversations]
    return [next(queues[n]) for n in turns]


@each_model
@pytest.mark.parametrize("seed", range(3))
def test_many_users_who_say_the_same(model, seed):
    users = [talk(*session(n), model=model, **FULL) for n in range(8)]
    assert_quiet(interleaved(users, seed))
    users[3][3:] = [ex([*session(3)[:5], ADDED, LAST], model=model, **FULL)]
    rows = interleaved(users, seed)
    assert rows[assert_one(rows, "compaction-dropped").exchange] is users[3][3]


@pytest.mark.parametrize("seed", range(3))
def test_a_pin_binds_only_its_own_conversation(seed):
    others = [talk(user(f"I am user {n}."), SAID, MORE, ADDED, LAST) for n in range(4)]
    rows = interleaved([talk(PINNED, SAID, MORE, ADDED, LAST), *others], seed)
    assert_quiet(rows, pins=[RULE])


def one_id(rows):
    return [r | {"response": r["response"] and r["response"] | {"id": "msg_1"}} for r in rows]


def sound_programs(model):
    def go(*messages, **request):
        return talk(*messages, **{"model": model, **FULL, **request})

    def send(messages, *reply, **request):
        return ex(messages, *reply, **{"model": model, **FULL, **request})

    called, answer = bot(think(1), call(1)), user(result(1))
    cached = {"cache_control": MARK, "used": usage(5, 9_000)}
    paused = bot(think(1), search(1))
    asks_summary = {"compaction": SUMMARIZE, "context_management": None, "stop": "compaction"}
    plain = {"context_management": None}
    return {
        "sub-agent": [
            send([ASK], called),
            *go(user("Find porters."), bot(think(2), call(2)), user(result(2)), T3, system="Dig."),
            send([ASK, called, answer]),
        ],
        "sub-agent-with-the-same-opening": [
            send([ASK], called),
            *go(ASK, T2, MORE, T3, system="You criticise plans.", tools=None),
            send([ASK, called, answer]),
        ],
        "regenerated-second-kept": [send([ASK], T1), send([ASK], T2), send([ASK, T2, MORE])],
        "regenerated-first-kept": [send([ASK], T1), send([ASK], T2), send([ASK, T1, MORE])],
        "regenerated-with-the-same-words": [
            send([ASK], T1),
            send([ASK], bot(think(2, thinking="Thought 1.\n"), "Boxes.")),
            send([ASK, T1, MORE]),
        ],
        "regenerated-without-thinking": [
            send([ASK], called),
            send([ASK], bot(call(2))),
            send([ASK, bot(call(2)), user(result(2))]),
        ],
        "compacted-reply-regenerated": [
            *go(ASK, SAID, MORE, PACKED),
            send([ASK, SAID, MORE], bot(summary("Leeds, again."), ADDED["content"])),
            send([bot(summary("Leeds, again."), ADDED["content"]), LAST]),
        ],
        "turn-edited": [*go(ASK, T1, MORE, T2), *go(ASK, T1, user("And the harp?"), T3, LAST)[1:]],
        "compacted-turn-edited": [
            *go(ASK, SAID, MORE, PACKED),
            send([ASK, SAID, user("And the harp?")]),
        ],
        "rewound-to-before-compaction": [
            *go(ASK, SAID, MORE, PACKED, LAST, T3),
            send([ASK, SAID, user("And the harp?")], T2),
            send([ASK, SAID, user("And the harp?"), T2, LAST]),
        ],
        "branches": [
            *go(ASK, T1, MORE, T2),
            send([ASK, T1, LAST], T3),
            send([ASK, T1, MORE, T2, LAST]),
            send([ASK, T1, LAST, T3, MORE]),
        ],
        "loaded-from-storage": go(*session(0))[2:],
        "loaded-after-compaction": go(*session(0))[3:],
        "new-chat-after-compaction": [*go(ASK, SAID, MORE, PACKED), *go(ASK, SAID, LAST)],
        "same-reply-compacted-for-one-user": [
            *go(ASK, SAID, MORE, PACKED),
            *go(user("Move me to York."), SAID, MORE, ADDED, LAST),
        ],
        "same-chat-compacted-for-one-user": [
            *go(ASK, SAID, MORE, PACKED, LAST),
            *go(ASK, SAID, MORE, ADDED, LAST),
        ],
        "every-reply-is-ok": go(ASK, bot("OK"), MORE, bot(summary(), "OK"), LAST, bot("OK"), MORE),
        "mock-repeats-its-id": one_id(go(*session(0))),
        "mock-repeats-its-reply": one_id(go(ASK, T1, MORE, T1, LAST, T1, MORE)),
        "mock-repeats-its-signature": go(
            ASK, T1, MORE, bot(think(1, thinking="Other."), "Porters."), LAST, T3, MORE
        ),
        "mock-repeats-across-users": [
            send([ASK], T1),
            send([MORE], T1, system="You tune pianos."),
            send([ASK, T1, LAST]),
            send([MORE, T1, LAST], system="You tune pianos."),
        ],
        "mock-repeats-its-call-id-across-users": [
            send([ASK], called),
            send([MORE], bot(call(1))),
            send([MORE, bot(call(1)), answer]),
            send([ASK, called, answer]),
        ],
        "finished-turns-lose-thinking": [
            *go(ASK, called, answer, T2),
            send([ASK, bot(call(1)), answer, bot("Porters."), MORE]),
        ],
        "oldest-thinking-dropped": [
            *go(ASK, T1, MORE, T2, LAST, T3),
            send([ASK, bot("Boxes."), MORE, T2, LAST, T3, MORE]),
        ],
        "newest-thinking-dropped": [
            *go(ASK, T1, MORE, T2),
            send([ASK, T1, MORE, bot("Porters."), LAST]),
        ],
        "open-call-abandoned": [send([ASK], called), send([ASK, MORE])],
        "structured-output-by-tool": [send([ASK], called), send([MORE], bot(think(2), call(2)))],
        "title-after-compaction": [
            *go(ASK, SAID, MORE, PACKED),
            ex(
                [ASK, SAID, MORE, ADDED, user("A title?")],
                bot("Move"),
                model=SMALL,
                system="Title.",
            ),
            send([PACKED, LAST]),
        ],
        "title-is-the-last-call": [
            *go(ASK, SAID, MORE, PACKED, LAST, T3),
            ex(
                [ASK, SAID, MORE, ADDED, user("A title?")],
                bot("Move"),
                model=SMALL,
                system="Title.",
            ),
        ],
        "fallback-model-gets-the-summary-as-text": [
            *go(ASK, SAID, MORE, PACKED),
            ex([user(summary()["content"]), ADDED, LAST], model=SMALL, system="You plan."),
        ],
        "pause-resumed-after-another-user": [
            send([ASK], paused, stop="pause_turn"),
            send([MORE], T2),
            send([ASK, paused], bot(found(1), "A day.")),
            send([ASK, bot(think(1), search(1), found(1), "A day."), MORE]),
        ],
        "summary-made-in-the-background": [
            *go(ASK, T1, **plain),
            send([ASK, T1], bot(signed()), **asks_summary),
            send([ASK, T1, MORE], T2, **plain),
            send([bot(signed()), MORE, T2, LAST], **plain),
        ],
        "summary-of-a-summary": [
            send([ASK, SAID], bot(signed()), **asks_summary),
            send([bot(signed()), MORE], T2, **plain),
            send([bot(signed()), MORE, T2], bot(signed("Again.")), **asks_summary),
            send([bot(signed("Again.")), LAST], **plain),
        ],
        "summary-saved-for-later": [send([ASK, SAID], bot(signed()), **asks_summary)],
        "summary-while-another-user-talks": [
            *go(user("I am Ann."), T2, **plain),
            send([ASK, SAID], bot(signed()), **asks_summary),
            send([user("I am Ann."), T2, MORE], T3, **plain),
            send([bot(signed()), LAST], **plain),
        ],
        "cached-agents-alternate": [
            send([ASK], T1, **cached),
            send([ASK], T2, system="You criticise plans.", **cached),
            send([ASK, T1, MORE], cache_control=MARK),
            send([ASK, T2, MORE], system="You criticise plans.", cache_control=MARK),
        ],
        "cached-turn-edited": [
            send([ASK], T1, **cached),
            send([ASK, T1, MORE], T2, cache_control=MARK, used=usage(5, 40, 9_000)),
            send([ASK, T1, LAST], cache_control=MARK),
        ],
        "cached-users-have-their-own-prompts": [
            send([user(f"Hello from {name}.")], bot(think(name), "Hi."), system=prompt, **cached)
            for name, prompt in (("Ann", "You help Ann, a vet."), ("Bo", "Bo is a welder. Help."))
        ],
        "cached-then-compacted": [
            send([ASK], SAID, **cached),
            send([ASK, SAID, MORE], PACKED, **cached),
            send([PACKED, LAST], cache_control=MARK),
        ],
        "cached-then-summarised-on-demand": [
            send([ASK], SAID, **cached, **plain),
            send([ASK, SAID], bot(signed()), **asks_summary),
            send([bot(signed()), MORE], cache_control=MARK, **plain),
        ],
        "cached-then-a-side-call": [
            send([ASK], SAID, **cached),
            ex([ASK, SAID, user("A title?")], bot("Move"), model=model, system="Title."),
            send([ASK, SAID, MORE], cache_control=MARK),
        ],
        "search-usage-is-not-the-context-size": [
            send(
                [ASK],
                bot(search(1), found(1), search(2), found(2), "A day."),
                used=usage(1_200_000, server_tool_use={"web_search_requests": 2}),
            ),
            send([ASK, bot(search(1), found(1), search(2), found(2), "A day."), MORE]),
        ],
    }


@pytest.mark.parametrize("model", [LOOSE, BOUND])
@pytest.mark.parametrize("name", sound_programs(LOOSE))
def test_sound_program(name, model):
    assert_quiet(sound_programs(model)[name])


def test_thinking_of_another_user_is_refused():
    rows = [ex([ASK], T1, model=BOUND), ex([MORE], T2, model=BOUND)]
    assert_one([*rows, ex([ASK, T2, LAST], model=BOUND)], "thinking-prefix", True)


def switched(first, second):
    return [ex([ASK], T1, model=first, thinking=ADAPTIVE), ex([ASK, T1, MORE], model=second)]


def test_a_model_that_cannot_read_the_thinking_warns():
    finding = assert_one(switched(BOUND, LOOSE), "thinking-model-switch")
    assert finding.severity == "warning"
    assert BOUND in str(finding)
    assert LOOSE in str(finding)


@pytest.mark.parametrize(
    "models", [(LOOSE, BOUND), (BOUND, "claude-mythos-5-2"), ("claude-sonnet-4-6", LOOSE)]
)
def test_a_model_that_can_read_the_thinking_is_quiet(models):
    assert_quiet(switched(*models))


def chat(keep, turns=6, **request):
    """A chat whose second reply is compacted, from a client that stores `keep(reply)`."""
    history, rows = [], []
    for n in range(turns):
        history.append(user(f"{RULE if n == 0 else ''} Question {n}?"))
        reply = bot(*[summary(RULE)] * (n == 1), think(n), f"Answer {n}.")
        rows.append(ex(list(history), reply, **COMPACTS | request))
        history.append(bot(*keep(reply["content"])))
    return rows


@table(
    ("keep", "rule", "refusal", "first"),
    {
        "text-only": (lambda content: content[-1:], "compaction-dropped", False, 2),
        "index": (lambda content: [b | {"index": 0} for b in content], "extra-field", True, 1),
        "signature": (
            lambda content: [b | {"signature": ""} if "signature" in b else b for b in content],
            "thinking-modified",
            True,
            1,
        ),
    },
)
def test_a_habit_gives_one_finding(keep, rule, refusal, first):
    assert assert_one(chat(keep, model=BOUND), rule, refusal).exchange == first


def test_a_sliding_window_loses_a_pin_once():
    history = [PINNED, SAID]
    for n in range(6):
        history += [user(f"Question {n}?"), bot(f"Answer {n}.")]
    rows = [ex(history[max(0, n - 3) : n], history[n]) for n in range(1, len(history), 2)]
    assert assert_one(rows, "constraint-lost", pins=[RULE]).exchange == 2


def test_a_pin_that_is_never_seen_is_reported():
    assert_one(talk(ASK, SAID, MORE), "unused-script", pins=[RULE])


def test_budget():
    rows = talk(ASK, SAID, user(prose(2_000)), ADDED, LAST, model=SMALL)
    rows = [r | {"response": r["response"] and without(r["response"], "usage")} for r in rows]
    assert assert_one(rows, "budget", budget=1_000).exchange == 1
    assert_quiet(rows, budget=3_000)


def test_budget_believes_usage():
    rows = [ex([ASK], SAID, used=usage(5, 0, 9_000))]
    assert_one(rows, "budget", budget=9_000)
    assert_quiet(rows, budget=9_005)


@pytest.mark.parametrize("is_kept", [False, True])
def test_cleared_reference(is_kept):
    code = "INV-2027-88413"
    history = [ASK, bot(call(1)), user(result(1, f"Invoice {code} is due.")), SAID, MORE]
    history += [bot(summary(f"Invoice {code}." if is_kept else "An invoice."), "Fine."), LAST]
    findings = findings_of(talk(*history, bot(f"Pay {code} first."), **COMPACTS))
    expected = [] if is_kept else [("cleared-reference", "warning")]
    assert [(finding.rule, finding.severity) for finding in findings] == expected


def mutations(value):
    """Copies of a JSON value, each with one part replaced by something of another type."""
    yield from (None, 7, "x", [], {}, [None], [[]])
    if isinstance(value, dict):
        for key, item in value.items():
            yield without(value, key)
            yield from (value | {key: other} for other in mutations(item))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from ([*value[:n], other, *value[n + 1 :]] for other in mutations(item))


@pytest.mark.parametrize("part", ["request", "response"])
@pytest.mark.parametrize("index", [1, 2, 3])
def test_malformed_traffic_breaks_no_rule(part, index):
    rows = talk(*session(0, PINNED), model=BOUND, cache_control=MARK, **FULL)
    broken = (other for other in mutations(rows[index][part]) if isinstance(other, dict))
    for other in itertools.islice(broken, index, None, 3):
        traffic = [*rows[:index], rows[index] | {part: other}, *rows[index + 1 :]]
        findings = findings_of(traffic, pins=[RULE])
        assert "internal-error" not in {finding.rule for finding in findings}, report(findings)
