"""The checks on one history, with no traffic around it."""

import pytest
from traffic import (
    BOUND,
    LOOSE,
    SMALL,
    bot,
    call,
    edits,
    ex,
    found,
    marked,
    prose,
    redacted,
    result,
    signed,
    summary,
    system,
    table,
    text,
    think,
    user,
)

from pytest_ctxguard import ContextError, Guard, assert_replayed, assert_valid_history

Q, A = user("Where is the van?"), bot("On its way.")


def rules_raised(assertion, *args, **request):
    with pytest.raises(ContextError) as caught:
        assertion(*args, **request)
    return [finding.rule for finding in caught.value.findings]


@table(
    ("messages", "settings", "rule"),
    {
        "prefill": ([Q, A], {"model": LOOSE}, "prefill"),
        "no-edit": ([bot(summary()), Q], {"context_management": edits()}, "compaction-config"),
        "window": ([user(prose(230_000))], {"model": SMALL}, "overflow"),
        "markers": (
            [user(*map(marked, "abcd"))],
            {"system": [marked("Rules.")]},
            "cache-control",
        ),
        "system-role": ([Q, system("Hush.")], {"model": "claude-sonnet-5"}, "invalid-request"),
    },
)
def test_only_what_is_given_is_held_against_a_history(messages, settings, rule):
    assert_valid_history(messages)
    assert rules_raised(assert_valid_history, messages, **settings) == [rule]


@table(
    ("messages", "rule"),
    {
        "orphan": ([user(result(1))], "tool-pairing"),
        "late": ([Q, bot(call(1)), user("Hi", result(1))], "tool-order"),
        "search": ([Q, bot(found(1)), Q], "server-tool-pair"),
        "blank": ([user("")], "empty-content"),
        "key": ([user(text("Hi", index=0))], "extra-field"),
        "unsigned": ([Q, bot(think(signature=""), "Soon."), Q], "thinking-modified"),
        "appended": ([Q, bot(signed()), Q], "compaction-misplaced"),
        "not-a-message": (["Hi"], "invalid-request"),
    },
)
def test_invalid_history(messages, rule):
    assert rules_raised(assert_valid_history, messages) == [rule]


WHOLE = [summary(encrypted_content="Zm9v"), think(1), redacted(1), text("Looking."), call(1)]
RESPONSE = ex([Q], bot(*WHOLE))["response"]


@table(
    "history",
    {
        "last": [Q, bot(*WHOLE)],
        "earlier": [bot(*WHOLE), user(result(1)), A, Q],
        "split": [Q, bot(*WHOLE[:2]), bot(*WHOLE[2:])],
        "marked": [Q, bot(*WHOLE[:3], text("Looking.", citations=None), marked(call(1)))],
    },
)
def test_replayed(history):
    assert_replayed(RESPONSE, history)


@table(
    ("sent", "rule"),
    {
        "no-summary": (WHOLE[1:], "compaction-dropped"),
        "no-encrypted-content": ([summary(), *WHOLE[1:]], "compaction-damaged"),
        "no-redacted": ([*WHOLE[:2], *WHOLE[3:]], "thinking-modified"),
        "no-thinking": ([WHOLE[0], *WHOLE[3:]], "thinking-dropped"),
        "no-call": (WHOLE[:4], "tool-pairing"),
    },
)
def test_not_replayed(sent, rule):
    assert rules_raised(assert_replayed, RESPONSE, [Q, bot(*sent)]) == [rule]


def test_a_reply_that_is_absent_is_not_replayed():
    assert rules_raised(assert_replayed, ex([Q], A)["response"], [Q, bot("Who knows?")])


def test_sdk_objects_are_taken():
    with Guard() as guard:
        reply = guard.client.messages.create(model=BOUND, max_tokens=999, messages=[Q])
    history = [Q, {"role": "assistant", "content": reply.content}, Q]
    assert_valid_history(history, model=BOUND)
    assert_replayed(reply, history)
    assert rules_raised(assert_replayed, reply, [Q, bot(reply.content[-1].text)])
