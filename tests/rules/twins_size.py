"""Requests that outgrow the window. Model-labelled."""

from functools import partial

from story import (
    ADDED,
    ASK,
    COMPACTS,
    FILE,
    MORE,
    SAID,
    TOOLS,
)
from traffic import (
    CLEAR_TOOLS,
    DOCUMENT,
    LOOSE,
    SMALL,
    SUMMARIZE,
    Twins,
    bot,
    call,
    edits,
    ex,
    failed,
    prose,
    result,
    summary,
    tool,
    usage,
    user,
)

twins = Twins()
twin = twins.add

TOO_LONG = "prompt is too long"


@twin(
    "overflow",
    TOO_LONG,
    each={
        "fresh": usage(190_000),
        "cached": usage(4, 2_000, 188_000),
        "long-reply": usage(150_000, output=40_000),
    },
)
def size_is_only_in_usage(bug, used):
    send = partial(ex, model=SMALL, max_tokens=50_000)
    return [
        send([FILE], SAID, used=used),
        send([FILE, SAID, user(prose(30_000 if bug else 2_000))]),
    ]


@twin("overflow", TOO_LONG)
def fallback_has_a_smaller_window(bug):
    busy = failed(ex([FILE, SAID, MORE]), "Overloaded", 529, "overloaded_error")
    retry = ex([FILE, SAID, MORE], model=SMALL if bug else "claude-sonnet-4-6")
    return [ex([FILE], SAID, used=usage(420_000)), busy, retry]


@twin("overflow", TOO_LONG)
def summariser_is_sent_the_whole_history(bug):
    history = [FILE, SAID] if bug else [user("Plan my move."), SAID]
    side = ex([*history, user("Summarise this.")], model=SMALL, system="You summarise.")
    return [ex([FILE], SAID, used=usage(420_000), system="You plan.", **TOOLS), side]


@twin("overflow", TOO_LONG)
def million_token_window_is_filled(bug):
    first = ex([FILE], bot(call(1)), used=usage(5, 0, 985_000), **TOOLS)
    output = prose(40_000 if bug else 1_000)
    return [first, ex([FILE, bot(call(1)), user(result(1, output))], **TOOLS)]


@twin("overflow", TOO_LONG)
def trimming_the_document_makes_room(bug):
    first = ex([FILE], SAID, used=usage(195_000), model=SMALL)
    return [first, ex([FILE if bug else user("Plan it."), SAID, user(prose(20_000))], model=SMALL)]


@twin("overflow", TOO_LONG)
def reply_was_cut_by_the_window(bug):
    stop, used = "model_context_window_exceeded", usage(199_000, output=1_000)
    first = ex([FILE], SAID, used=used, stop=stop, model=SMALL)
    history = [FILE, SAID, user("Go on.")] if bug else [user("In short: a move. Go on.")]
    return [first, ex(history, model=SMALL)]


@twin("overflow", TOO_LONG)
def compaction_resets_the_size(bug):
    steps = [{"type": "compaction", **usage(990_000)}, {"type": "message", **usage(900)}]
    reply = SAID if bug else bot(summary(), "Start with the boxes.")
    request = {} if bug else COMPACTS
    used = usage(990_000) if bug else usage(900, iterations=steps)
    first = ex([FILE], reply, used=used, **request)
    return [first, ex([FILE, reply, user(prose(30_000))], **request)]


@twin("overflow", TOO_LONG)
def server_clears_old_results(bug):
    keep = CLEAR_TOOLS | {"keep": {"type": "tool_uses", "value": 1}}
    history = [ASK]
    for n in range(3):
        history += [bot(call(n)), user(result(n, prose(80_000)))]
    return [ex(history, model=SMALL, context_management=None if bug else edits(keep), **TOOLS)]


@twin("overflow", TOO_LONG)
def refused_request_is_retried_no_smaller(bug):
    big = ex([FILE, SAID, MORE], model=SMALL)
    refused = failed(big, "prompt is too long: 204000 tokens > 200000 maximum")
    return [refused, refused if bug else ex([MORE], ADDED, model=SMALL)]


@twin("overflow", TOO_LONG)
def size_in_usage_survives_a_small_trim(bug):
    send = partial(ex, model=SMALL)
    first = send([user("Hello."), bot("Hello."), FILE], SAID, used=usage(195_000))
    return [first, send([FILE, SAID, user(prose(20_000 if bug else 100))])]


@twin("overflow", TOO_LONG)
def size_in_usage_survives_clearing_a_small_result(bug):
    send = partial(ex, model=SMALL, **TOOLS)
    first = send([FILE, bot(call(1)), user(result(1))], SAID, used=usage(195_000))
    history = [FILE, bot(call(1)), user(result(1, "[cleared]")), SAID]
    return [first, send([*history, user(prose(20_000 if bug else 100))])]


@twin("overflow", TOO_LONG)
def same_document_goes_to_a_smaller_model(bug):
    second = ex([user(DOCUMENT, "Is it in English?")], model=SMALL if bug else "claude-sonnet-5")
    return [ex([FILE], SAID, used=usage(420_000)), second]


@twin("overflow", TOO_LONG)
def same_request_goes_to_a_smaller_model(bug):
    return [ex([FILE], SAID, used=usage(420_000)), ex([FILE], model=SMALL if bug else LOOSE)]


@twin("overflow", TOO_LONG)
def count_is_asked_for_and_ignored(bug):
    count = ex([FILE], model=SMALL, max_tokens=None) | {"endpoint": "/v1/messages/count_tokens"}
    count |= {"status": 200, "response": {"input_tokens": 240_000 if bug else 140_000}}
    return [count, ex([FILE], model=SMALL)]


@twin("overflow", TOO_LONG)
def summary_is_asked_for_too_late(bug):
    first = ex([FILE], SAID, used=usage(990_000))
    return [first, ex([FILE, SAID, *[user(prose(30_000))] * bug], compaction=SUMMARIZE)]


@twin("overflow", TOO_LONG)
def clearing_makes_room_for_what_only_usage_shows(bug):
    history = [ASK, bot(call(1)), user(result(1, [DOCUMENT])), bot(call(2))]
    edit = CLEAR_TOOLS | {"keep": {"type": "tool_uses", "value": 1}}
    send = partial(ex, model=SMALL, context_management=None if bug else edits(edit), **TOOLS)
    first = send(history[:3], history[3], used=usage(190_000))
    return [first, send([*history, user(result(2, prose(30_000)))])]


@twin("overflow", TOO_LONG)
def summariser_needs_no_tools(bug):
    first = ex([ASK], SAID, used=usage(330_000), tools=[tool(f"t{n}") for n in range(3)])
    tools = first["request"]["tools"] if bug else None
    side = ex([ASK, SAID, user("Give this chat a title.")], model=SMALL, tools=tools)
    return [first, side]
