"""Stray fields, empty content, prefill and ignored stop reasons. Model-labelled."""

from functools import partial

from story import (
    ADDED,
    ASK,
    BINDS,
    BLOCK,
    COMPACTED,
    COMPACTS,
    LAST,
    LONG,
    MORE,
    SAID,
    TOOLS,
    replay,
    summarised,
)
from traffic import (
    COMPACT,
    IMAGE,
    LOOSE,
    SMALL,
    SUMMARIZE,
    WEB_SEARCH,
    Twins,
    bot,
    call,
    edits,
    ex,
    failed,
    found,
    marked,
    result,
    search,
    signed,
    talk,
    text,
    think,
    user,
)

twins = Twins()
twin = twins.add


@twin("stop-reason")
def history_is_replaced_by_no_summary(bug):
    nothing = ex([ASK, SAID], bot(), stop="max_tokens", compaction=SUMMARIZE)
    return [*talk(ASK, SAID), nothing, ex([bot(), MORE] if bug else [ASK, SAID, MORE])]


@twin(
    "extra-field",
    "Extra inputs are not permitted",
    each={
        "parsed-output": bot(think(1), text("Looking.", parsed_output=None), call(1)),
        "index-on-thinking": bot(think(1, index=0), "Looking.", call(1)),
        "text-on-thinking": bot(think(1, text=""), "Looking.", call(1)),
        "text-on-call": bot(think(1), "Looking.", call(1, text=None)),
        "id-on-text": bot(think(1), text("Looking.", id="lc_1"), call(1)),
        "whole-response": bot(think(1), "Looking.", call(1)) | {"id": "msg_1", "usage": {}},
        "tool-calls": bot(think(1), "Looking.", call(1)) | {"tool_calls": []},
    },
)
def reply_keeps_client_keys(bug, sent):
    reply = bot(think(1), "Looking.", call(1))
    return replay(reply, sent if bug else reply, user(result(1)), **BINDS)


@twin(
    "empty-content",
    True,
    each={
        "empty-text-before-call": [bot("", call(1)), user(result(1))],
        "empty-error": [bot(call(1)), user(result(1, "", is_error=True))],
        "empty-text-after-result": [bot(call(1)), user(result(1), "")],
        "empty-text-in-result": [bot(call(1)), user(result(1, [text("")]))],
    },
)
def empty_part(bug, sent):
    sound = [bot(call(1)), user(result(1, ""))]
    return replay(bot(call(1)), *(sent if bug else sound), **TOOLS)


@twin("empty-content", "text content blocks must be non-empty")
def empty_reply_becomes_an_empty_text_block(bug):
    return [ex([ASK], bot()), ex([ASK, bot(text("")), MORE] if bug else [ASK, MORE])]


@twin(
    "prefill",
    "does not support assistant message prefill",
    each={"cut-off": "max_tokens", "finished": "end_turn", "stopped": "stop_sequence"},
)
def reply_is_continued_in_place(bug, stop):
    return replay(SAID, SAID, *([] if bug else [user("Go on.")]), stop=stop)


@twin("prefill", "does not support assistant message prefill")
def json_prefill_meets_a_new_model(bug):
    first = ex([ASK, bot("{")], bot('"a": 1}'), model=SMALL)
    return [first, ex([ASK, bot('{"a": 1}'), MORE, bot("{")], model=LOOSE if bug else SMALL)]


@twin("prefill", "final assistant content cannot end with trailing whitespace")
def prefill_ends_in_a_space(bug):
    return [ex([ASK, bot("Answer: " if bug else "Answer:")], model=SMALL)]


@twin(
    "stop-reason",
    each={
        stop: stop
        for stop in (
            "max_tokens",
            "refusal",
            "model_context_window_exceeded",
            "schema_enforcement_failed",
        )
    },
)
def tool_is_run_from_an_unfinished_reply(bug, stop):
    reply = bot("Writing it.", call(1, input={}))
    rows = replay(reply, reply, user(result(1, "Wrote 0 bytes.")), stop=stop, **TOOLS)
    return rows if bug else [rows[0], ex([ASK], max_tokens=16_000, **TOOLS)]


@twin("stop-reason")
def cut_call_is_answered_with_an_error(bug):
    reply = bot(call(1), call(2, input={}))
    second = result(2) if bug else result(2, "The call was cut off.", is_error=True)
    return replay(reply, reply, user(result(1), second), stop="max_tokens", **TOOLS)


@twin("stop-reason")
def compaction_pause_is_taken_as_final(bug):
    request = {"context_management": edits(COMPACT | {"pause_after_compaction": True})}
    rows = replay(bot(BLOCK), bot(BLOCK), stop="compaction", **request)
    return rows[:1] if bug else rows


@twin("stop-reason")
def second_pause_is_not_resumed(bug):
    send = partial(ex, tools=[WEB_SEARCH])
    one, two = bot(search(1)), bot(found(1), search(2))
    rows = [send([ASK], one, stop="pause_turn"), send([ASK, one], two, stop="pause_turn")]
    return rows if bug else [*rows, send([ASK, bot(search(1), found(1), search(2))])]


@twin("stop-reason")
def pause_is_followed_by_a_question(bug):
    reply = bot(search(1), found(1))
    return replay(reply, reply, *([MORE] if bug else []), stop="pause_turn", tools=[WEB_SEARCH])


@twin(
    "stop-reason",
    each={
        "deleted": "Deleted 14 failed jobs.",
        "no-errors": "Wrote 212 bytes, 0 errors.",
        "json": '{"ok": true, "error": null}',
    },
)
def result_of_a_cut_call_has_a_gloomy_word(bug, words):
    reply = bot(call(1, input={}))
    stop = "max_tokens" if bug else "tool_use"
    return replay(reply, reply, user(result(1, words)), stop=stop, **TOOLS)


@twin("stop-reason")
def pause_is_dropped_and_the_chat_goes_on(bug):
    reply = bot("I will look that up for you now.", search(1))
    sent = [bot("I will look that up for you now."), MORE] if bug else [reply]
    return replay(reply, *sent, stop="pause_turn", tools=[WEB_SEARCH])


@twin("stop-reason")
def one_of_two_users_is_never_resumed(bug):
    send = partial(ex, tools=[WEB_SEARCH])
    rows = [send([q], bot(search(n)), stop="pause_turn") for n, q in ((1, MORE), (2, ASK))]
    return [*rows, send([ASK, bot(search(2))]), *[send([MORE, bot(search(1))])] * (not bug)]


@twin("empty-content", True, each={"blank": "\n\n", "space": " "})
def blank_reply_is_kept(bug, words):
    return [ex([ASK], bot(text(words))), ex([ASK, *[bot(text(words))] * bug, MORE])]


@twin("empty-content", True)
def image_has_an_empty_caption(bug):
    return [ex([user(IMAGE, "") if bug else user(IMAGE)])]


@twin("empty-content", True)
def orphan_repair_leaves_an_empty_turn(bug):
    history = [ASK, bot(call(1)), user(result(1)), SAID]
    return [*talk(*history, **TOOLS), ex([*[user()] * bug, SAID, MORE], **TOOLS)]


@twin("prefill", True)
def failed_stream_leaves_half_a_reply(bug):
    broken = failed(ex([ASK], stream=True), "Overloaded", 529, "overloaded_error")
    return [broken, ex([ASK, *[bot("Start with")] * bug], stream=True)]


@twin("prefill", True)
def finished_compacted_reply_is_resumed(bug):
    return [ex(LONG, COMPACTED, **COMPACTS), ex([COMPACTED, *[LAST] * (not bug)], **COMPACTS)]


@twin("prefill", True)
def finished_search_is_resumed(bug):
    reply = bot(search(1), found(1), "A day.")
    return replay(reply, reply, stop="end_turn" if bug else "pause_turn", tools=[WEB_SEARCH])


@twin("prefill", True)
def kept_turns_after_a_signed_block_end_on_a_reply(bug):
    last = ex([bot(signed()), MORE, ADDED, *[LAST] * (not bug)])
    return [*talk(ASK, SAID, MORE, ADDED), summarised([ASK, SAID], signed()), last]


@twin("stop-reason")
def refused_call_is_answered_as_not_run(bug):
    outcome = result(1) if bug else result(1, "Not run: the reply was refused.")
    return replay(bot(call(1)), bot(call(1)), user(outcome), stop="refusal", **TOOLS)


@twin("stop-reason")
def pause_is_resumed_with_a_moved_marker(bug):
    reply = bot("Searching.", search(1))
    first = ex([user(marked(ASK["content"]))], reply, stop="pause_turn", tools=[WEB_SEARCH])
    last = ex([ASK, bot(marked("Searching."), search(1))], tools=[WEB_SEARCH])
    return [first] if bug else [first, last]
