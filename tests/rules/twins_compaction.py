"""Compaction that is dropped, damaged, misplaced or set up wrongly. Model-labelled."""

from story import (
    ADDED,
    ASK,
    BLOCK,
    COMPACTED,
    COMPACTS,
    LAST,
    LONG,
    MORE,
    REQUESTS_LIKE_CHORES,
    SAID,
    THANKS,
    THINKING,
    summarised,
)
from traffic import (
    CLEAR_TOOLS,
    COMPACT,
    COMPACT_BETA,
    SMALL,
    WEB_SEARCH,
    Twins,
    bot,
    call,
    edits,
    ex,
    found,
    result,
    search,
    signed,
    summary,
    talk,
    think,
    user,
    without,
)

twins = Twins()
twin = twins.add


def compacted(*messages, reply=COMPACTED, **change):
    return [ex(LONG, reply, **COMPACTS), ex(list(messages), **COMPACTS | change)]


@twin(
    "compaction-dropped",
    each={
        "str-of-content": [*LONG, bot(str(COMPACTED["content"]))],
        "joined-into-a-string": [*LONG, bot(BLOCK["content"] + "\nHire two porters for it.")],
        "turn-skipped": LONG,
        "none-as-text": [*LONG, bot("None")],
        "cut-after-the-block": [ADDED],
        "window-and-text-only": [MORE, ADDED],
        "summary-as-user-text": [*LONG, user(BLOCK["content"]), ADDED],
    },
)
def threshold_block(bug, sent):
    return compacted(*(sent if bug else [COMPACTED]), LAST)


@twin("compaction-dropped")
def block_and_edit_both_vanish(bug):
    if bug:
        return compacted(*LONG, ADDED, LAST, context_management=None)
    return compacted(*LONG, COMPACTED, LAST)


@twin("compaction-dropped")
def later_window_slides_past_the_block(bug):
    history = [*LONG, COMPACTED, LAST, bot("It is all booked.")]
    rows = talk(*history, **COMPACTS)
    return [*rows, ex([*history[4 if bug else 3 :], THANKS], **COMPACTS)]


@twin("compaction-dropped")
def only_the_first_block_is_kept(bug):
    second = summary("Leeds: the move is booked.")
    history = [*LONG, COMPACTED, LAST, bot(second, "All booked.")]
    last = [*history[:-1], bot("All booked.")] if bug else [*LONG, ADDED, *history[4:]]
    return [*talk(*history, **COMPACTS), ex([*last, THANKS], **COMPACTS)]


@twin("compaction-dropped")
def two_blocks_in_one_reply(bug):
    request = {"tools": [WEB_SEARCH], **COMPACTS}
    first, second = [BLOCK, search(1), found(1)], [summary("Leeds, searched."), "A day."]
    sent = bot(*first, "A day.") if bug else bot(*second)
    return [ex(LONG, bot(*first, *second), **request), ex([*LONG, sent, LAST], **request)]


@twin("compaction-dropped")
def pause_is_retried_without_the_block(bug):
    request = {"context_management": edits(COMPACT | {"pause_after_compaction": True})}
    first = ex(LONG, bot(BLOCK), stop="compaction", **request)
    return [first, ex([*LONG, user("Continue.") if bug else bot(BLOCK)], **request)]


@twin("compaction-dropped")
def failed_summary_may_be_left_out(bug):
    reply = bot(BLOCK if bug else summary(None), "Hire two porters for it.")
    return compacted(*LONG, ADDED, LAST, reply=reply)


@twin(
    "compaction-dropped",
    each={
        "ignored": [ASK, SAID, MORE],
        "as-user-text": [user(signed()["content"]), MORE],
        "history-emptied": [MORE],
    },
)
def on_demand_block(bug, sent):
    sound = [user(signed(), "And the piano?")]
    return [*talk(ASK, SAID), summarised([ASK, SAID], signed()), ex(sent if bug else sound)]


@twin(
    "compaction-damaged",
    each={
        "nulled": summary(None),
        "content-lost": BLOCK | {"content": None},
        "cut-short": BLOCK | {"content": BLOCK["content"][:12]},
        "doubled": BLOCK | {"content": BLOCK["content"] * 2},
        "encrypted-cut": BLOCK | {"encrypted_content": "Zm9v"},
        "encrypted-null": BLOCK | {"encrypted_content": None},
    },
)
def threshold_summary(bug, sent):
    sound = BLOCK | {"signature": None, "tool_changes": None}
    return compacted(*LONG, bot(sent if bug else sound, "Hire two porters for it."), LAST)


@twin("compaction-damaged", "compaction.content: content cannot be empty")
def streamed_summary_is_never_filled_in(bug):
    return compacted(*LONG, bot(summary("") if bug else BLOCK, "Hire two porters for it."), LAST)


@twin(
    "compaction-damaged",
    True,
    each={
        "signature-lost": without(signed(), "signature"),
        "signature-null": signed(signature=None),
        "signature-empty": signed(signature=""),
        "signature-cut": signed(signature=signed()["signature"][:30]),
        "newline-added": signed() | {"content": signed()["content"] + "\n"},
        "content-null": signed() | {"content": None},
    },
)
def signed_summary(bug, sent):
    last = ex([bot(sent if bug else signed()), MORE], betas=["compact-2026-09-04"])
    return [summarised([ASK, SAID], signed()), last]


@twin(
    "compaction-misplaced",
    True,
    each={
        "after-a-greeting": [user("Resuming."), bot(signed())],
        "after-text": [bot("Summary:", signed())],
        "after-a-user-note": [user("Summary:", signed())],
        "twice": [bot(signed()), ASK, bot(signed())],
    },
)
def signed_block(bug, sent):
    return [summarised([ASK, SAID], signed()), ex([*(sent if bug else [bot(signed())]), MORE])]


@twin(
    "compaction-config",
    True,
    each={"beta-forgotten": {"betas": []}, "with-the-threshold-edit": COMPACTS},
)
def signed_block_replayed(bug, change):
    last = ex([bot(signed()), MORE], **(change if bug else {}))
    return [summarised([ASK, SAID], signed()), last]


@twin(
    "compaction-config",
    True,
    each={
        "beta-forgotten": {"betas": []},
        "other-beta": {"betas": ["context-management-2025-06-27"]},
        "edit-replaced": {"context_management": edits(CLEAR_TOOLS)},
        "fallback-model": {"model": SMALL},
    },
)
def threshold_block_replayed(bug, change):
    sound = {"model": "claude-sonnet-4-6", "context_management": edits(CLEAR_TOOLS, COMPACT)}
    return compacted(*LONG, COMPACTED, LAST, **(change if bug else sound))


@twin("compaction-config", "`compaction` blocks require a `compact_20260112` strategy")
def title_call_is_sent_the_block(bug):
    history = [*LONG, COMPACTED if bug else ADDED, user("Give this chat a title.")]
    title = ex(history, model="claude-sonnet-4-6", system="You write titles.", max_tokens=30)
    return [ex(LONG, COMPACTED, **COMPACTS), title]


@twin("compaction-dropped", each=REQUESTS_LIKE_CHORES)
def block_is_dropped_as_the_user_asks_for_a_summary(bug, asked):
    last = ex([*LONG, ADDED if bug else COMPACTED, asked], **COMPACTS)
    return [ex(LONG, COMPACTED, **COMPACTS), last]


@twin("compaction-dropped")
def block_is_dropped_under_a_fresh_system_prompt(bug):
    last = [*LONG, bot("Done.") if bug else bot(BLOCK, "Done."), LAST]
    first = ex(LONG, bot(BLOCK, "Done."), system="It is 09:13.", **COMPACTS)
    return [first, ex(last, system="It is 09:14.", **COMPACTS)]


@twin("compaction-dropped")
def window_opens_on_a_question_about_a_summary(bug):
    asked, said = user("Put that in the summary sheet."), bot("It is in the sheet now, row 4.")
    history = [*LONG, COMPACTED, asked, said]
    last = ex([*history[4 if bug else 3 :], LAST], **COMPACTS)
    return [*talk(*history, **COMPACTS), last]


@twin("compaction-dropped")
def history_is_cleared_at_the_pause(bug):
    request = {"context_management": edits(COMPACT | {"pause_after_compaction": True})}
    first = ex(LONG, bot(BLOCK), stop="compaction", **request)
    return [first, ex([MORE] if bug else [bot(BLOCK), MORE], **request)]


@twin("compaction-dropped")
def older_signed_block_is_sent_again(bug):
    old, new = signed(), signed("Leeds, with a piano.")
    rows = [summarised([ASK, SAID], old), ex([bot(old), MORE], ADDED)]
    rows.append(summarised([bot(old), MORE, ADDED], new))
    return [*rows, ex([bot(old if bug else new), LAST])]


@twin("compaction-dropped")
def block_is_filtered_from_a_thinking_turn(bug):
    reply = bot(BLOCK, think(1), call(1))
    sent = bot(think(1), call(1)) if bug else reply
    request = THINKING | COMPACTS
    return [ex(LONG, reply, **request), ex([*LONG, sent, user(result(1))], **request)]


@twin("compaction-damaged", True)
def tool_changes_are_lost(bug):
    block = signed(tool_changes=[{"type": "tool_removal", "tool": {"name": "lookup"}}])
    sent = without(block, "tool_changes") if bug else block
    return [summarised([ASK, SAID], block), ex([bot(sent), MORE])]


@twin("compaction-misplaced", True)
def summarised_turn_is_kept_ahead_of_the_block(bug):
    last = ex([ASK, bot(signed()), MORE] if bug else [bot(signed()), ASK, MORE])
    return [*talk(ASK, SAID), summarised([ASK, SAID], signed()), last]


@twin("compaction-config", True)
def trigger_counts_the_wrong_thing(bug):
    trigger = {"type": "tool_uses" if bug else "input_tokens", "value": 60_000}
    return [ex([ASK], context_management=edits(COMPACT | {"trigger": trigger}))]


@twin("compaction-config", True)
def count_is_sent_the_block_without_the_edit(bug):
    count = ex(
        [COMPACTED, LAST], max_tokens=None, betas=[COMPACT_BETA], **({} if bug else COMPACTS)
    )
    return [ex(LONG, COMPACTED, **COMPACTS), count | {"endpoint": "/v1/messages/count_tokens"}]


@twin("compaction-dropped")
def history_is_cut_at_a_short_reply(bug):
    reply = bot(BLOCK, "Low pressure.")
    kept = bot("Low pressure.") if bug else reply
    return [ex([ASK], reply, **COMPACTS), ex([kept, MORE], **COMPACTS)]
