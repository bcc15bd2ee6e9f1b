"""Bugs in how replies are sent back: tools, thinking and compaction. Model-labelled."""

from functools import partial

from traffic import (
    ADAPTIVE,
    BOUND,
    BY_ACCOUNT,
    CLEAR_TOOLS,
    COMPACT,
    DOCUMENT,
    IMAGE,
    LOOSE,
    MANUAL,
    SMALL,
    SUMMARIZE,
    WEB_SEARCH,
    Twins,
    binding,
    bot,
    call,
    edits,
    ex,
    found,
    redacted,
    result,
    search,
    signed,
    summary,
    system,
    talk,
    text,
    think,
    tool,
    usage,
    user,
    without,
)

twins = Twins()
twin = twins.add

ASK, MORE, LAST = user("Plan my move to Leeds."), user("And the piano?"), user("Book it all.")
SAID, ADDED = bot("Start with the boxes."), bot("Hire two porters for it.")
TOOLS = {"tools": [tool()]}
THINKING = {"thinking": ADAPTIVE, **TOOLS}
BINDS = {"model": BOUND, "system": "You plan moves.", **THINKING}
COMPACTS = {"context_management": edits(COMPACT)}
RECAP = user("Summary so far: a move to Leeds is being planned.")
MODIFIED = "blocks in the latest assistant message cannot be modified"
BAD_SIGNATURE = "Invalid `signature` in `thinking` block"
UNBOUND = "The block is bound to a different conversation"


def replay(reply, sent, *after, stop=None, **request):
    return [ex([ASK], reply, stop=stop, **request), ex([ASK, sent, *after], **request)]


PAIR = [user(result(1), result(2))]


@twin(
    "tool-pairing",
    True,
    each={
        "one-of-two-answered": [user(result(1))],
        "answered-twice": [user(result(1), result(2), result(2))],
        "first-id-for-both": [user(result(1), result(1))],
        "ids-renumbered": [user(result(7), result(8))],
        "results-as-text": [user("lookup said: row 1, row 2")],
        "stale-result-too": [user(result(1), result(2), result(9))],
        "results-in-assistant-turn": [bot(result(1), result(2)), MORE],
        "result-repeated-later": [*PAIR, SAID, user(result(2), "Go on.")],
    },
)
def parallel_calls(bug, after):
    reply = bot(call(1), call(2))
    return replay(reply, reply, *(after if bug else PAIR), **TOOLS)


@twin(
    "tool-pairing",
    True,
    each={
        "text-only": bot("Looking."),
        "first-call-only": bot("Looking.", call(1)),
        "call-doubled": bot("Looking.", call(1), call(2), call(2)),
    },
)
def calls_rebuilt(bug, sent):
    reply = bot("Looking.", call(1), call(2))
    return replay(reply, sent if bug else reply, *PAIR, **TOOLS)


@twin("tool-pairing", "messages.0.content.0: unexpected `tool_use_id`")
def window_opens_on_a_result(bug):
    history = [ASK, bot(call(1)), user(result(1)), SAID, MORE, ADDED]
    return [*talk(*history, **TOOLS), ex([*history[2 if bug else 4 :], LAST], **TOOLS)]


@twin("tool-pairing", True)
def summariser_is_sent_an_open_call(bug):
    history = [ASK, SAID, MORE, bot(call(1))]
    kept = history if bug else history[:2]
    return [*talk(*history, **TOOLS), ex([*kept, user("Summarise this.")], system="Summarise.")]


@twin("tool-pairing", True)
def kept_turns_after_a_pause_open_on_a_result(bug):
    pausing = {"context_management": edits(COMPACT | {"pause_after_compaction": True}), **TOOLS}
    history = [ASK, bot(call(1)), user(result(1))]
    first = ex(history, bot(summary()), stop="compaction", **pausing)
    return [first, ex([bot(summary()), *history[2 if bug else 1 :]], **pausing)]


@twin("tool-pairing", True)
def call_cut_by_max_tokens_is_kept(bug):
    reply = bot("Writing it.", call(1, input={}))
    return replay(reply, reply if bug else bot("Writing it."), MORE, stop="max_tokens", **TOOLS)


@twin(
    "tool-order",
    "ids were found without `tool_result` blocks immediately after",
    each={
        "image-first": [user(IMAGE, result(1), result(2))],
        "caption-between": [user(result(1), "Screenshot:", IMAGE, result(2))],
        "note-between-messages": [user(result(1)), user("Still working."), user(result(2))],
        "a-turn-late": [MORE, ADDED, *PAIR],
        "second-a-turn-late": [user(result(1)), SAID, user(result(2))],
    },
)
def results_do_not_lead(bug, after):
    reply = bot(call(1), call(2))
    sound = [user(result(2)), user(result(1), "Screenshot:", IMAGE)]
    return replay(reply, reply, *(after if bug else sound), **TOOLS)


SEARCHED = bot(search(1), found(1), "It takes a day.")


@twin(
    "server-tool-pair",
    True,
    each={
        "call-filtered": [bot(found(1), "It takes a day."), MORE],
        "result-first": [bot(found(1), search(1), "It takes a day."), MORE],
        "result-id-rewritten": [bot(search(1), found(2), "It takes a day."), MORE],
        "pair-doubled": [bot(search(1), found(1), search(1), found(1), "It takes a day."), MORE],
        "answered-by-the-client": [
            bot(search(1), "It takes a day."),
            user(result(tool_use_id="srvtoolu_1")),
        ],
        "synthetic-result-added": [SEARCHED, user(result(tool_use_id="srvtoolu_1"), "Go on.")],
        "result-moved-to-user": [bot(search(1), "It takes a day."), user(found(1), "Go on.")],
        "call-made-a-client-call": [
            bot(search(1) | {"type": "tool_use"}, found(1), "It takes a day."),
            MORE,
        ],
    },
)
def search_replayed(bug, sent):
    return replay(SEARCHED, *(sent if bug else [SEARCHED, MORE]), tools=[WEB_SEARCH])


@twin("server-tool-pair", True)
def paused_half_is_overwritten(bug):
    paused, rest = bot("Searching.", search(1)), bot(found(1), "It takes a day.")
    send = partial(ex, tools=[WEB_SEARCH])
    kept = [rest] if bug else [paused, rest]
    rows = [send([ASK], paused, stop="pause_turn"), send([ASK, paused], rest)]
    return [*rows, send([ASK, *kept, MORE])]


@twin("server-tool-pair", True)
def deferred_search_loses_its_call(bug):
    mixed, rest = bot(search(1), call(1)), bot(found(1), "It takes a day.")
    request = {"tools": [WEB_SEARCH, tool()]}
    last = [ASK, bot(call(1)) if bug else mixed, user(result(1)), rest, MORE]
    return [*talk(ASK, mixed, user(result(1)), rest, **request), ex(last, **request)]


REASONED = [think(1), redacted(1), think(2), text("Looking."), call(1)]
MANGLED = {
    "text-stripped": [think(1, thinking="Thought 1."), *REASONED[1:]],
    "text-blanked": [think(1, thinking=""), *REASONED[1:]],
    "signature-empty": [think(1, signature=""), *REASONED[1:]],
    "signature-missing": [without(think(1), "signature"), *REASONED[1:]],
    "signature-null": [think(1, signature=None), *REASONED[1:]],
    "text-missing": [without(think(1), "thinking"), *REASONED[1:]],
    "signature-placeholder": [think(1, signature="skip_validation"), *REASONED[1:]],
    "signature-upper-cased": [think(1, signature=think(1)["signature"].upper()), *REASONED[1:]],
    "last-signature-on-all": [think(1, signature=think(2)["signature"]), *REASONED[1:]],
    "redacted-filtered": [think(1), *REASONED[2:]],
    "redacted-cut": [think(1), redacted(1) | {"data": redacted(1)["data"][:20]}, *REASONED[2:]],
    "redacted-as-thinking": [
        think(1),
        think(thinking="", signature=redacted(1)["data"]),
        *REASONED[2:],
    ],
    "only-first-kept": [think(1), *REASONED[3:]],
    "only-last-kept": REASONED[2:],
    "merged": [think(2, thinking="Thought 1.\nThought 2.\n"), redacted(1), *REASONED[3:]],
    "sorted-by-type": [think(1), think(2), redacted(1), *REASONED[3:]],
    "text-moved-first": [REASONED[3], *REASONED[:3], call(1)],
    "doubled": [think(1), *REASONED],
}


@twin("thinking-modified", True, each=MANGLED)
def open_turn(bug, sent):
    return replay(bot(*REASONED), bot(*(sent if bug else REASONED)), user(result(1)), **THINKING)


@twin("thinking-modified", True, each=MANGLED)
def open_turn_on_a_binding_model(bug, sent):
    return replay(bot(*REASONED), bot(*(sent if bug else REASONED)), user(result(1)), **BINDS)


@twin("thinking-modified", MODIFIED)
def omitted_thinking_is_given_a_placeholder(bug):
    sent = bot(think(thinking="(hidden)" if bug else ""), call(1))
    return replay(bot(think(thinking=""), call(1)), sent, user(result(1)), **THINKING)


@twin("thinking-modified", BAD_SIGNATURE)
def omitted_thinking_has_its_signature_cut(bug):
    block = think(thinking="")
    sent = block | {"signature": block["signature"][:40]} if bug else block
    return replay(bot(block, "Boxes first."), bot(sent, "Boxes first."), MORE, **THINKING)


@twin("thinking-modified", BAD_SIGNATURE)
def old_signatures_are_blanked(bug):
    history = [ASK, bot(think(1), "Boxes."), MORE, bot(think(2), "Porters.")]
    old = bot(think(1, signature=""), "Boxes.") if bug else bot("Boxes.")
    return [*talk(*history, **THINKING), ex([ASK, old, *history[2:], LAST], **THINKING)]


@twin(
    "thinking-dropped",
    each={
        "adaptive": THINKING,
        "binding": BINDS,
        "on-by-default": {"model": "claude-sonnet-5", **TOOLS},
        "manual": {"model": SMALL, "thinking": MANUAL, **TOOLS},
    },
)
def thinking_becomes_text(bug, request):
    reply = bot(think(1), call(1))
    sent = bot("<thinking>Thought 1.</thinking>", call(1)) if bug else reply
    return replay(reply, sent, user(result(1)), **request)


@twin("thinking-dropped")
def only_redacted_thinking_is_lost(bug):
    reply = bot(redacted(1), call(1))
    return replay(reply, bot(call(1)) if bug else reply, user(result(1)), **THINKING)


@twin("thinking-dropped")
def first_step_of_a_loop_loses_the_only_thinking(bug):
    history = [ASK, bot(think(1), call(1)), user(result(1)), bot(call(2))]
    last = [ASK, bot(call(1)) if bug else history[1], *history[2:], user(result(2))]
    return [*talk(*history, **THINKING), ex(last, **THINKING)]


@twin("thinking-dropped")
def paused_turn_is_resumed_without_thinking(bug):
    reply = bot(think(1), search(1))
    request = {"thinking": ADAPTIVE, "tools": [WEB_SEARCH]}
    return replay(reply, bot(search(1)) if bug else reply, stop="pause_turn", **request)


@twin("thinking-dropped")
def result_with_a_reminder_loses_thinking(bug):
    reply = bot(think(1), call(1))
    return replay(reply, bot(call(1)) if bug else reply, user(result(1), "Be brief."), **THINKING)


T1, T2, T3 = bot(think(1), "Boxes."), bot(think(2), "Porters."), bot(think(3), "Booked.")
THOUGHTFUL = [ASK, T1, MORE, T2, LAST, T3]
THANKS = user("Thanks. What next?")
REWRITES = {
    "sliding-window": THOUGHTFUL[2:],
    "client-summary": [RECAP, *THOUGHTFUL[3:]],
    "summary-prepended": [RECAP, *THOUGHTFUL],
    "middle-cut": [ASK, T1, LAST, T3],
    "user-turn-edited": [user("Plan my move to York."), *THOUGHTFUL[1:]],
    "reminder-added-to-old-turn": [ASK, T1, user("And the piano?", "Be brief."), *THOUGHTFUL[3:]],
    "old-reply-shortened": [ASK, bot(think(1), "Box…"), *THOUGHTFUL[2:]],
    "middle-thinking-dropped": [ASK, T1, MORE, bot("Porters."), LAST, T3],
}


def no_thinking(messages):
    return [
        m
        if isinstance(m["content"], str)
        else m | {"content": [b for b in m["content"] if "thinking" not in b["type"]]}
        for m in messages
    ]


@twin("thinking-prefix", UNBOUND, each=REWRITES)
def remedied_by_stripping(bug, kept):
    return [
        *talk(*THOUGHTFUL, **BINDS),
        ex([*(kept if bug else no_thinking(kept)), THANKS], **BINDS),
    ]


@twin("thinking-prefix", UNBOUND, each=REWRITES)
def remedied_by_drop_block(bug, kept):
    request = {"model": BY_ACCOUNT, "thinking": binding("error" if bug else "drop_block")}
    return [*talk(*THOUGHTFUL, **request), ex([*kept, THANKS], **request)]


@twin("thinking-prefix", UNBOUND, each=REWRITES)
def harmless_on_a_model_that_does_not_bind(bug, kept):
    request = BINDS | {"model": "claude-mythos-5-1" if bug else LOOSE}
    return [*talk(*THOUGHTFUL, **request), ex([*kept, THANKS], **request)]


@twin(
    "thinking-prefix",
    UNBOUND,
    each={
        "date-in-system": {"system": "You plan moves. Today is 5 January."},
        "system-removed": {"system": None},
        "tools-removed": {"tools": None},
        "tool-reworded": {"tools": [tool(description="Finds rows.")]},
    },
)
def setup_changes(bug, change):
    harmless = {"max_tokens": 99, "tool_choice": {"type": "none"}, "metadata": {"user_id": "u"}}
    harmless |= {"output_config": {"effort": "low"}, "system": [text("You plan moves.")]}
    harmless |= {"thinking": ADAPTIVE | {"display": "summarized"}}
    harmless |= {"tools": [tool(), tool("rare", defer_loading=True)]}
    return [*talk(ASK, T1, **BINDS), ex([ASK, T1, MORE], **BINDS | (change if bug else harmless))]


@twin("thinking-prefix", UNBOUND)
def instructions_change_by_system_message(bug):
    rewritten = ex([ASK, T1, MORE], **BINDS | {"system": "You plan moves. Be brief."})
    appended = ex([ASK, T1, MORE, system("Be brief.")], **BINDS)
    return [*talk(ASK, T1, **BINDS), rewritten if bug else appended]


@twin("thinking-prefix", UNBOUND, each={"reminder": text("Be brief."), "image": IMAGE})
def attachment_is_sent_only_once(bug, extra):
    first = user("Plan my move to Leeds.", extra)
    return [ex([first], T1, **BINDS), ex([ASK if bug else first, T1, MORE], **BINDS)]


@twin("thinking-prefix", UNBOUND)
def stripped_thinking_is_put_back(bug):
    bare = [ASK, bot("Boxes."), MORE]
    last = [ASK, T1, MORE] if bug else bare
    return [ex([ASK], T1, **BINDS), ex(bare, T2, **BINDS), ex([*last, T2, LAST], **BINDS)]


@twin("thinking-prefix", UNBOUND)
def results_are_cleared_by_the_client_not_the_server(bug):
    request = BINDS | {"context_management": edits(CLEAR_TOOLS)}
    history = [ASK, bot(think(1), call(1)), user(result(1)), T2]
    last = [*history[:2], user(result(1, "[cleared]")), T2] if bug else history
    return [*talk(*history, **request), ex([*last, MORE], **request)]


@twin("thinking-prefix", UNBOUND)
def turns_reinserted_after_a_pause(bug):
    request = BINDS | {"context_management": edits(COMPACT | {"pause_after_compaction": True})}
    rows = talk(ASK, T1, MORE, T2, **request)
    rows.append(ex([ASK, T1, MORE, T2, LAST], bot(summary()), stop="compaction", **request))
    return [*rows, ex([bot(summary()), MORE, T2 if bug else bot("Porters."), LAST], **request)]


def summarised(messages, block, **request):
    used = usage(0, output=0, iterations=[{"type": "compaction", **usage(900)}])
    return ex(messages, bot(block), stop="compaction", used=used, compaction=SUMMARIZE, **request)


@twin(
    "thinking-prefix",
    UNBOUND,
    each={
        "a-turn-skipped": ([LAST, T3], {}),
        "system-changed": (THOUGHTFUL[2:], {"system": "You plan moves. It was compacted."}),
        "summarised-turns-kept": (THOUGHTFUL, {}),
    },
)
def turns_kept_after_an_on_demand_summary(bug, breach):
    kept, change = breach if bug else (THOUGHTFUL[2:], {})
    rows = [*talk(*THOUGHTFUL, **BINDS), summarised([ASK, T1], signed(), **BINDS)]
    return [*rows, ex([bot(signed()), *kept, THANKS], **BINDS | change)]


LONG = [user(DOCUMENT, "Plan my move to Leeds."), SAID, MORE]
BLOCK = summary(encrypted_content="Zm9v" * 12)
COMPACTED = bot(BLOCK, "Hire two porters for it.")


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


@twin("stop-reason")
def history_is_replaced_by_no_summary(bug):
    nothing = ex([ASK, SAID], bot(), stop="max_tokens", compaction=SUMMARIZE)
    return [*talk(ASK, SAID), nothing, ex([bot(), MORE] if bug else [ASK, SAID, MORE])]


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
        "in-a-system-message": [{"role": "system", "content": [signed()]}],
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
