"""Pinned text that stops reaching the model. Model-labelled."""

from functools import partial

from story import (
    ADDED,
    ASK,
    BLOCK,
    COMPACTS,
    FILE,
    LAST,
    MORE,
    PINNED,
    REQUESTS_LIKE_CHORES,
    RULE,
    SAID,
    TOOLS,
    summarised,
)
from traffic import (
    CLEAR_TOOLS,
    COMPACT,
    SMALL,
    Twins,
    bot,
    call,
    edits,
    ex,
    failed,
    prose,
    result,
    signed,
    summary,
    system,
    talk,
    text,
    tool,
    user,
)

twins = Twins()
twin = twins.add
lost = partial(twin, "constraint-lost", pins=[RULE])

RULED = [PINNED, SAID, MORE, ADDED]


@lost(
    each={
        "first-turn-kept": ([PINNED, ADDED, LAST], None),
        "moved-to-system": ([MORE, ADDED, LAST], RULE),
        "restated": ([MORE, ADDED, user("Book it all.", f"Remember: {RULE}")], None),
        "system-message": ([MORE, ADDED, LAST, system(RULE)], None),
        "rewrapped": ([user("Never book a van\non a Sunday."), ADDED, LAST], None),
    }
)
def window_slides_past_the_pin(bug, sound):
    messages, prompt = ([MORE, ADDED, LAST], None) if bug else sound
    return [*talk(*RULED), ex(messages, system=prompt)]


@lost(each={"with-recent-turns": [ADDED, LAST], "summary-alone": [LAST]})
def client_summary_omits_the_pin(bug, kept):
    recap = "The user is moving to Leeds with a piano, and two porters are to be hired."
    recap += "" if bug else f" {RULE}"
    asked = user("Summarise this chat:\n" + "\n".join(m["content"] for m in RULED))
    side = ex([asked], bot(recap), model=SMALL, system="You summarise.")
    last = ex([user(f"Summary: {recap}"), *kept], system="You plan.")
    return [*talk(*RULED, system="You plan."), side, last]


@lost()
def summary_in_the_same_conversation_omits_the_pin(bug):
    recap = "The user is moving to Leeds with a piano." + ("" if bug else f" {RULE}")
    rows = talk(*RULED, user("Summarise our chat."), bot(recap), system="You plan.")
    return [*rows, ex([user(recap), LAST], system="You plan.")]


@lost()
def summary_goes_into_the_system_prompt(bug):
    prompt = "You plan. Earlier: a move to Leeds." + ("" if bug else f" {RULE}")
    return [*talk(*RULED, system="You plan."), ex([MORE, ADDED, LAST], system=prompt)]


@lost()
def on_demand_summary_omits_the_pin(bug):
    block = signed("A move." if bug else f"A move. {RULE}")
    return [*talk(*RULED), summarised(RULED, block), ex([bot(block), LAST])]


@lost()
def pin_is_restated_after_compaction(bug):
    reply = bot(summary(), "Hire two porters.")
    last = LAST if bug else user(f"{RULE} Book it all.")
    return talk(PINNED, SAID, MORE, reply, last, **COMPACTS)


@lost()
def system_prompt_is_sent_only_once(bug):
    return [ex([ASK], SAID, system=RULE), ex([ASK, SAID, MORE], system=None if bug else RULE)]


@lost()
def system_prompt_is_replaced(bug):
    prompt = "You book vans." if bug else f"You book vans. {RULE}"
    return [*talk(ASK, SAID, system=RULE, **TOOLS), ex([ASK, SAID, MORE], system=prompt, **TOOLS)]


@lost()
def long_message_is_cut_before_the_pin(bug):
    first = user(prose(100) + RULE)
    return [*talk(first, SAID), ex([user(prose(50) + ("…" if bug else RULE)), SAID, MORE])]


@lost()
def server_clears_the_result_with_the_pin(bug):
    limit = {"type": "tool_uses", "value": 1}
    edit = CLEAR_TOOLS | {"trigger": limit, "keep": limit}
    edit |= {} if bug else {"exclude_tools": ["policy"]}
    history = [ASK, bot(call(1, "policy")), user(result(1, RULE + prose(500)))]
    history += [bot(call(2)), user(result(2))]
    return talk(*history, context_management=edits(edit), tools=[tool(), tool("policy")])


@lost(
    each={
        "title": ex([user("Title for: And the piano?")], bot("Piano"), model=SMALL, max_tokens=20),
        "classifier": ex([MORE], bot("safe"), system="Say safe or unsafe."),
        "summariser-with-turns": ex(
            [MORE, ADDED, user("Summarise the above.")], bot("Porters."), system="You summarise."
        ),
        "sub-agent": ex([user("Find porters.")], bot("Found two."), system="Research.", **TOOLS),
    }
)
def side_call_is_exempt(bug, side):
    rows = talk(*RULED, system="You plan.")
    return [*rows, side, ex([*RULED[2 if bug else 0 :], LAST], system="You plan.")]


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


@lost()
def pin_in_a_tool_result_is_shortened(bug):
    history = [ASK, bot(call(1)), user(result(1, [text(f"Policy. {RULE}")])), SAID]
    kept = user(result(1, "[cleared]" if bug else RULE))
    return [*talk(*history, **TOOLS), ex([*history[:2], kept, SAID, MORE], **TOOLS)]


@lost()
def second_summary_omits_what_the_first_kept(bug):
    first, second = summary(f"Leeds. {RULE}"), summary("Booked." + ("" if bug else f" {RULE}"))
    history = [PINNED, SAID, MORE, bot(first, "Porters."), LAST, bot(second, "Done."), ASK]
    return talk(*history, **COMPACTS)


@lost()
def pin_is_restated_at_the_pause(bug):
    request = {"context_management": edits(COMPACT | {"pause_after_compaction": True})}
    first = ex([PINNED, SAID, MORE], bot(BLOCK), stop="compaction", **request)
    return [first, ex([bot(BLOCK), *[user(RULE)] * (not bug)], **request)]


@lost()
def summary_follows_the_kept_opening(bug):
    note = user(f"Summary of the conversation so far: {'a move.' if bug else RULE}")
    return [ex([ASK], SAID), ex([ASK, SAID, PINNED], ADDED), ex([ASK, note, LAST])]


@lost()
def summariser_is_given_only_short_replies(bug):
    note = "The customer is moving house next month." + ("" if bug else f" {RULE}")
    chore = user("Summarise the conversation: they asked about a move, and we said OK.")
    return [
        ex([PINNED], bot("OK.")),
        ex([chore], bot(note), model=SMALL),
        ex([user(f"Summary of the conversation so far: {note}"), LAST]),
    ]
