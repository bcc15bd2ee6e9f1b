"""Calls and results that are parted. Model-labelled."""

from functools import partial

from story import (
    ADDED,
    ASK,
    LAST,
    MORE,
    SAID,
    TOOLS,
    replay,
)
from traffic import (
    COMPACT,
    IMAGE,
    WEB_SEARCH,
    Twins,
    bot,
    call,
    edits,
    ex,
    found,
    result,
    search,
    summary,
    system,
    talk,
    tool,
    user,
)

twins = Twins()
twin = twins.add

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


FETCH = search(1, "web_fetch")
FETCH_FAILED = {"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1"}
FETCH_FAILED["content"] = {"type": "web_fetch_tool_result_error", "error_code": "unavailable"}
RAN = {"type": "bash_code_execution_tool_result", "tool_use_id": "srvtoolu_1"}
RAN["content"] = {"type": "bash_code_execution_result", "stdout": "", "stderr": "", "content": []}
RAN["content"]["return_code"] = 0


@twin(
    "server-tool-pair",
    "was found without a corresponding",
    each={"fetch": (FETCH, FETCH_FAILED), "code": (search(1, "bash_code_execution"), RAN)},
)
def other_server_result_is_filtered(bug, pair):
    reply = bot(*pair, "Nothing there.")
    return replay(reply, bot(pair[0], "Nothing there.") if bug else reply, MORE)


@twin("server-tool-pair", True)
def old_searches_are_stripped_by_halves(bug):
    history = [ASK, bot(search(1), found(1), "A day."), MORE, ADDED]
    old = bot(search(1), "A day.") if bug else bot("A day.")
    return [*talk(*history, tools=[WEB_SEARCH]), ex([ASK, old, *history[2:], LAST])]


@twin("server-tool-pair", True)
def deferred_search_loses_its_result(bug):
    reply = bot(search(1), call(1))
    rest = ADDED if bug else bot(found(1), "Hire two porters for it.")
    return replay(reply, reply, user(result(1)), rest, MORE, tools=[WEB_SEARCH, tool()])


@twin("tool-order", True)
def system_message_parts_call_and_result(bug):
    after = [system("Be brief."), user(result(1))]
    return replay(bot(call(1)), bot(call(1)), *(after if bug else after[::-1]), **TOOLS)


@twin("tool-order", True)
def result_is_stored_before_its_call(bug):
    pair = [bot(call(1)), user(result(1))]
    return replay(pair[0], *(pair[::-1] if bug else pair), MORE, **TOOLS)
