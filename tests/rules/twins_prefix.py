"""Thinking that is kept behind a changed prefix. Model-labelled."""

from story import (
    ASK,
    BINDS,
    LAST,
    MORE,
    SAID,
    T1,
    T2,
    T3,
    THANKS,
    summarised,
)
from traffic import (
    ADAPTIVE,
    BOUND,
    BY_ACCOUNT,
    CLEAR_TOOLS,
    COMPACT,
    IMAGE,
    LOOSE,
    Twins,
    binding,
    bot,
    call,
    edits,
    ex,
    marked,
    result,
    signed,
    summary,
    system,
    talk,
    text,
    think,
    tool,
    user,
)

twins = Twins()
twin = twins.add

RECAP = user("Summary so far: a move to Leeds is being planned.")
UNBOUND = "The block is bound to a different conversation"
THOUGHTFUL = [ASK, T1, MORE, T2, LAST, T3]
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


@twin(
    "thinking-prefix",
    UNBOUND,
    each={
        "a-turn-skipped": ([LAST, T3], {}),
        "system-changed": (THOUGHTFUL[2:], {"system": "You plan moves. It was compacted."}),
        "summarised-reply-kept": (THOUGHTFUL[1:], {}),
    },
)
def turns_kept_after_an_on_demand_summary(bug, breach):
    kept, change = breach if bug else (THOUGHTFUL[2:], {})
    rows = [*talk(*THOUGHTFUL, **BINDS), summarised([ASK, T1], signed(), **BINDS)]
    return [*rows, ex([bot(signed()), *kept, THANKS], **BINDS | change)]


@twin("thinking-prefix", UNBOUND)
def call_input_is_shortened(bug):
    history = [ASK, bot(think(1), call(1)), user(result(1)), T2]
    sent = bot(think(1), call(1, input={"q": "…"})) if bug else history[1]
    return [*talk(*history, **BINDS), ex([ASK, sent, *history[2:], MORE], **BINDS)]


@twin("thinking-prefix", UNBOUND)
def summariser_is_sent_bound_thinking(bug):
    history = [ASK, T1 if bug else bot("Boxes."), user("Summarise this chat.")]
    return [ex([ASK], T1, **BINDS), ex(history, model=BOUND, system="You summarise.")]


@twin("thinking-prefix", UNBOUND)
def tools_are_reordered(bug):
    tools = [tool(), tool("book")]
    sound = [marked(tool()), dict(reversed(tool("book").items()))]
    last = ex([ASK, T1, MORE], **BINDS | {"tools": tools[::-1] if bug else sound})
    return [ex([ASK], T1, **BINDS | {"tools": tools}), last]


@twin("thinking-prefix", UNBOUND)
def turns_from_before_the_log_are_cut(bug):
    first = ex([ASK, SAID, MORE], T2, **BINDS)
    return [first, ex([*([] if bug else [ASK, SAID]), MORE, T2, LAST], **BINDS)]
