"""Twins whose words, or whose side calls, could mislead a checker. Model-labelled."""

from functools import partial

from traffic import (
    BOUND,
    CLEAR_TOOLS,
    COMPACT,
    DOCUMENT,
    LOOSE,
    MANUAL,
    MARK,
    MEMORY,
    SMALL,
    SUMMARIZE,
    WEB_SEARCH,
    Twins,
    bot,
    call,
    edits,
    ex,
    failed,
    marked,
    prose,
    result,
    search,
    signed,
    summary,
    talk,
    text,
    think,
    tool,
    usage,
    user,
    without,
)
from twins_context import (
    DONE,
    ESCAPES,
    FILE,
    PINNED,
    PROMPT,
    READ,
    RULE,
    RULED,
    SECRETS,
    TOO_LONG,
    WROTE,
    create,
    remembered,
)
from twins_replay import (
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
    T1,
    T2,
    THINKING,
    TOOLS,
    UNBOUND,
    replay,
    summarised,
)

twins = Twins()
twin = twins.add
REWORDED = [marked("You plan house moves.")]
lost = partial(twin, "constraint-lost", pins=[RULE])

REQUESTS_LIKE_CHORES = {
    "above": user("Summarise the above for the removal firm."),
    "so-far": user("Extract the costs so far."),
    "title": user("Add a title to the plan above."),
}


@lost(each=REQUESTS_LIKE_CHORES)
def user_asks_for_a_summary_and_the_chat_goes_on(bug, asked):
    kept = RULED[2:] if bug else RULED
    last = ex([*kept, asked, bot("Boxes, then porters."), LAST], **TOOLS)
    return [*talk(*RULED, **TOOLS), ex([*kept, asked], bot("Boxes, then porters."), **TOOLS), last]


@lost()
def system_prompt_is_lost_as_the_user_asks_for_a_summary(bug):
    last = ex([ASK, SAID, user("Summarise the quote.")], system=None if bug else RULE, **TOOLS)
    return [ex([ASK], SAID, system=RULE, **TOOLS), last]


@lost()
def system_prompt_is_overwritten_by_the_summary(bug):
    prompt = "Summary of earlier turns: a move to Leeds, with a piano."
    rows = talk(ASK, SAID, MORE, ADDED, system=RULE)
    return [*rows, ex([MORE, ADDED, LAST], system=prompt if bug else f"{RULE}\n{prompt}")]


@lost(
    each={
        "bracketed": "[Context compacted] A move to Leeds, with a piano.",
        "truncated": "[4 older messages were removed]",
        "continued": "This session continues one that ran out of context. A move to Leeds.",
    }
)
def history_is_replaced_by_a_note(bug, note):
    request = {"system": "You plan moves.", **TOOLS}
    opening = user(note if bug else f"{note} {RULE}", "Book it all.")
    return [*talk(*RULED, **request), ex([opening], **request)]


@lost()
def window_keeps_turns_from_before_the_log(bug):
    history = [PINNED, SAID, MORE, ADDED, LAST]
    first = ex(history, bot("Booked."))
    return [first, ex([*history[2 if bug else 0 :], bot("Booked."), user("When?")])]


@lost()
def overflow_retry_drops_the_pin(bug):
    refused = ex([PINNED, SAID, FILE], model=SMALL)
    refused = failed(refused, "prompt is too long: 204000 tokens > 200000 maximum")
    last = ex([user("Plan my move from this inventory." + ("" if bug else RULE))], model=SMALL)
    return [ex([PINNED], SAID, model=SMALL), refused, last]


@lost()
def summary_pair_is_acknowledged(bug):
    recap = "A move to Leeds, with a piano, by two porters." + ("" if bug else f" {RULE}")
    asked = [*RULED, user("Write a briefing for whoever takes over.")]
    side = ex(asked, bot(recap), system="You write briefings.", model=SMALL)
    last = ex([user(recap), bot("Understood."), LAST], system="You plan.")
    return [*talk(*RULED, system="You plan."), side, last]


@lost(
    each={
        "summariser-on-the-same-model": ex(
            [MORE, ADDED, user("Condense these into three bullet points.")], bot("Porters.")
        ),
        "title-with-no-system": ex(
            [MORE, ADDED, user("Name this thread in four words.")],
            bot("Piano"),
            model=SMALL,
            max_tokens=20,
        ),
        "judge": ex([user(f"Is this reply polite? {ADDED['content']}")], bot("Yes."), model=SMALL),
        "follow-ups": ex(
            [MORE, ADDED, user("Suggest three follow-up questions.")], bot("Cost?"), model=SMALL
        ),
        "structured": ex(
            [MORE, ADDED, user("Record the facts.")],
            bot(call(9, "record")),
            tools=[tool("record")],
            tool_choice={"type": "tool", "name": "record"},
        ),
        "other-user-resumes": ex(
            [user("Summary of our previous conversation: a trip to Rome. What next?")],
            bot("Pack."),
            system="You plan trips.",
        ),
    }
)
def side_call_comes_last(bug, side):
    request = {"system": "You plan moves.", **TOOLS}
    return [*talk(*RULED, **request), ex([MORE, ADDED, LAST], **request) if bug else side]


@lost()
def new_chat_asks_for_a_summary_of_something_else(bug):
    other = [user("I need an executive summary of our sales in March.")]
    return [*talk(*RULED), ex([MORE, ADDED, LAST] if bug else other)]


@lost()
def new_chat_with_an_agent_that_writes_summaries(bug):
    request = {"system": "You help with moves, and end each answer with a summary."}
    return [*talk(*RULED, **request), ex([MORE, ADDED, LAST] if bug else [LAST], **request)]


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


@twin("compaction-damaged")
def summary_is_replaced_by_a_placeholder(bug):
    reply = bot(summary(), "Done.")
    sent = bot(summary("[summary]"), "Done.") if bug else reply
    return [ex(LONG, reply, **COMPACTS), ex([sent, LAST], **COMPACTS)]


@twin("thinking-modified", True)
def interleaved_thinking_is_gathered_at_the_front(bug):
    reply = bot(think(1), call(1), think(2), call(2))
    sent = bot(think(1), think(2), call(1), call(2)) if bug else reply
    return replay(reply, sent, user(result(1), result(2)), **THINKING)


@twin("thinking-modified", True)
def steps_of_a_loop_are_merged(bug):
    history = [ASK, bot(think(1), call(1)), user(result(1)), bot(think(2), call(2))]
    merged = [ASK, bot(think(1), think(2), call(1), call(2)), user(result(1), result(2))]
    last = merged if bug else [*history, user(result(2))]
    return [*talk(*history, **THINKING), ex(last, **THINKING)]


@twin("thinking-modified", True)
def old_signature_is_reused(bug):
    history = [ASK, bot(think(1), call(1)), user(result(1)), bot(think(2), call(2))]
    sent = bot(think(2, signature=think(1)["signature"]), call(2)) if bug else history[3]
    return [*talk(*history, **THINKING), ex([*history[:3], sent, user(result(2))], **THINKING)]


@twin("thinking-modified", True, each={"cut": think(1)["signature"][:30], "made-up": "bm9uZQ=="})
def old_signature_is_rewritten(bug, signature):
    old = bot(think(1, signature=signature), "Boxes.") if bug else T1
    return [*talk(ASK, T1, MORE, T2, **THINKING), ex([ASK, old, MORE, T2, LAST], **THINKING)]


@twin("thinking-modified", True)
def placeholder_thinking_is_invented(bug):
    sent = bot(think(thinking=" ", signature="placeholder"), call(1)) if bug else bot(call(1))
    return replay(bot(call(1)), sent, user(result(1)), **THINKING)


@twin("thinking-modified", True)
def cut_reply_is_only_thinking(bug):
    history = [ASK, bot(think(1)), MORE] if bug else [ASK, MORE]
    return [ex([ASK], bot(think(1)), stop="max_tokens", **THINKING), ex(history, **THINKING)]


@twin("thinking-dropped")
def the_wrong_turn_loses_its_thinking(bug):
    history = [ASK, T1, MORE, bot(think(2), call(1))]
    last = [ASK, T1, MORE, bot(call(1))] if bug else [ASK, bot("Boxes."), *history[2:]]
    return [*talk(*history, **THINKING), ex([*last, user(result(1))], **THINKING)]


@twin("thinking-dropped")
def call_ids_are_rewritten_too(bug):
    sent = bot(call(7, input={"q": "q1"})) if bug else bot(think(1), call(7, input={"q": "q1"}))
    return replay(bot(think(1), call(1)), sent, user(result(7)), **THINKING)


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


@twin("cache-bust")
def prompt_is_restamped_as_the_user_asks_for_a_summary(bug):
    def prompt(time):
        return [marked(f"You plan moves. It is {time}.")] if bug else [*PROMPT, text(time)]

    last = ex([ASK, SAID, user("Summarise the quote.")], system=prompt("09:14"))
    return [ex([ASK], SAID, used=WROTE, system=prompt("09:13")), last]


@twin("cache-bust")
def customers_have_numbered_prompts(bug):
    def send(n, messages, *reply, **more):
        return ex(messages, *reply, system=[marked(f"You serve account {n}.")], **more)

    rows = [send(17, [ASK], SAID, used=WROTE), send(42, [MORE], ADDED, used=WROTE)]
    return [*rows, send(18 if bug else 17, [ASK, SAID, LAST])]


@twin("cache-bust")
def cache_expires_between_turns(bug):
    last = ex([ASK, SAID, MORE], ADDED, used=WROTE, system=REWORDED if bug else PROMPT)
    return [ex([ASK], SAID, used=WROTE, system=PROMPT), last]


@twin("cache-bust")
def only_the_uncached_tail_is_trimmed(bug):
    rows = [ex([ASK], SAID, used=WROTE, system=PROMPT)]
    rows.append(ex([ASK, SAID, MORE], ADDED, used=READ, system=PROMPT))
    return [*rows, ex([MORE, ADDED, LAST], system=REWORDED if bug else PROMPT)]


@twin("cache-bust")
def thinking_is_stripped_where_the_api_strips_it_anyway(bug):
    request = {"model": "claude-opus-4-6" if bug else SMALL, "thinking": MANUAL}
    send = partial(ex, cache_control=MARK, **request, **TOOLS)
    first = send([FILE, bot(think(1), call(1)), user(result(1))], T2, used=WROTE)
    return [first, send([FILE, bot(call(1)), user(result(1)), bot("Porters."), MORE])]


@twin("cache-bust")
def deferred_tool_is_added(bug):
    extra = tool("book") if bug else tool("book", defer_loading=True)
    first = ex([ASK], SAID, used=WROTE, system=PROMPT, **TOOLS)
    return [first, ex([ASK, SAID, MORE], system=PROMPT, tools=[tool(), extra])]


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


@twin(
    "memory-path",
    each={
        "file-content": "127.0.0.1 localhost # do not edit, or lookups fail",
        "empty": "",
        "json": '{"ok": true, "error": null}',
    },
)
def success_has_a_gloomy_word(bug, words):
    command = ESCAPES["absolute"] if bug else {"command": "view", "path": "/memories/hosts"}
    return remembered(command, result(1, words))


@twin("memory-path")
def escape_is_one_of_two_parallel_commands(bug):
    reply = bot(call(1, "memory", input=ESCAPES["relative"]), call(2, "memory", input=create()))
    outcomes = [result(1, "No.", is_error=not bug), result(2, "No.", is_error=bug)]
    return talk(ASK, reply, user(*outcomes), SAID, MORE, tools=[MEMORY])


@twin("memory-path")
def another_tool_is_named_memory(bug):
    command = ESCAPES["relative"] if bug else {"command": "view", "path": "people/ann"}
    reply = bot(call(1, "memory", input=command))
    return talk(ASK, reply, user(DONE), tools=[MEMORY if bug else tool("memory")])


@twin(
    "memory-secret",
    each={
        "card": "Card: 4539 1488 " + "0343 6467, expires 08/29, CVV 311",
        "social-security": "SSN: 536-" + "22-8147",
        "jwt": "eyJhbGciOiJIUzI1NiJ9."
        + "eyJzdWIiOiI0MiIsIm4iOiJhbm4ifQ.Zk3vQ9xLp2Rt7YbN4mWc8HdJ5s",
        "google": "AIza" + "SyZk3vQ9xLp2Rt7YbN4mWc8HdJ5sFg1AeU6",
        "openai": "sk-proj-" + "Zk3vQ9xLp2Rt7YbN4mWc8HdJ5sFg1AeU6oTi",
        "json": '{"client_secret": "' + 'Zk3vQ9xLp2Rt7YbN4mWc"}',
        "markdown": "- **Wi-Fi password**: " + "`tulip-Harbor-42`",
        "webhook": "https://hooks.slack.com/services/"
        + "T04KQ7XLP/B05RT2YBN/Zk3vQ9xLp2Rt7YbN4mWc8HdJ",
    },
)
def other_secret_is_stored(bug, secret):
    return remembered(create(words=secret if bug else "Ask Ann for access."), DONE)


@twin("memory-secret")
def backend_says_that_it_masked_the_secret(bug):
    outcome = DONE if bug else result(1, "Saved, with 1 credential redacted.")
    return remembered(create(words=SECRETS["aws"]), outcome)
