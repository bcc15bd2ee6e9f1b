"""Rules run on the rebuilt conversation of a thread."""

from story import COMPACTS, MORE, PINNED, RULE, SAID, T2
from traffic import (
    BOUND,
    WEB_SEARCH,
    assert_one,
    assert_quiet,
    bot,
    call,
    ex,
    failed,
    found,
    result,
    search,
    table,
    think,
    tool,
    user,
)


def create(messages, *reply, **request):
    return ex(messages, *reply, thread={"type": "create"}, **{"tools": [tool()], **request})


def resume(previous, messages, *reply, **request):
    thread = {"type": "continue", "previous_message_id": previous}
    return ex(messages, *reply, thread=thread, **request)


OPENED = create([PINNED], bot(think(1), call(1)), id="msg_a", model=BOUND, system="You plan.")
ANSWERED = resume("msg_a", [user(result(1))], T2, id="msg_b", model=BOUND)
WHOLE = [PINNED, bot(think(1), call(1)), user(result(1))]
SETUP = {"model": BOUND, "system": "You plan.", "tools": [tool()]}


@table(
    "rows",
    {
        "continued": [OPENED, ANSWERED, resume("msg_b", [MORE], model=BOUND, max_tokens=9)],
        "left-for-plain-requests": [OPENED, ANSWERED, ex([*WHOLE, T2, MORE], **SETUP)],
        "begun-before-the-log": [ANSWERED, resume("msg_b", [PINNED], model=BOUND)],
        "pause": [
            create([PINNED], bot(search(1)), stop="pause_turn", id="msg_a", tools=[WEB_SEARCH]),
            resume("msg_a", [], bot(found(1), "A day."), id="msg_b"),
            resume("msg_b", [MORE]),
        ],
        "expired-and-replayed": [
            OPENED,
            failed(ANSWERED, "No thread.", 404, "not_found_error", error_code="thread_not_found"),
            create(WHOLE, T2, **SETUP),
        ],
        "unsupported-and-resent": [
            failed(create([PINNED], **COMPACTS), "No.", error_code="thread_unsupported_request"),
            ex([PINNED], SAID, tools=[tool()], **COMPACTS),
        ],
        "retried": [OPENED, failed(ANSWERED, "Overloaded", 529, "overloaded_error"), ANSWERED],
    },
)
def test_sound_thread(rows):
    assert_quiet(rows, pins=[RULE])


@table(
    ("later", "rule"),
    {
        "call-unanswered": ([resume("msg_a", [MORE], model=BOUND)], "tool-pairing"),
        "wrong-result": ([resume("msg_a", [user(result(2))], model=BOUND)], "tool-pairing"),
        "tools-resent": ([resume("msg_a", WHOLE[2:], **SETUP)], "invalid-request"),
        "model-changed": (
            [resume("msg_a", WHOLE[2:], model="claude-mythos-5-2")],
            "invalid-request",
        ),
        "continued-twice": ([ANSWERED, resume("msg_a", WHOLE[2:], model=BOUND)], "invalid-request"),
    },
)
def test_faulty_thread(later, rule):
    assert_one([OPENED, *later], rule, True)
