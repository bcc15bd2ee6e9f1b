"""Cache markers that are refused, and cached prefixes that are missed. Model-labelled."""

from functools import partial

from story import (
    ADDED,
    ASK,
    FILE,
    LAST,
    MORE,
    SAID,
    T2,
    TOOLS,
)
from traffic import (
    ADAPTIVE,
    DOCUMENT,
    HOUR,
    IMAGE,
    LOOSE,
    MANUAL,
    MARK,
    SMALL,
    Twins,
    bot,
    call,
    ex,
    marked,
    redacted,
    result,
    text,
    think,
    tool,
    usage,
    user,
)

twins = Twins()
twin = twins.add

WROTE, READ = usage(5, 9_000), usage(5, 40, 9_000)
PROMPT = [marked("You plan moves.")]


@twin(
    "cache-bust",
    each={
        "tool-added": {"tools": [tool(), tool("book")]},
        "tools-removed": {"tools": None},
        "schema-changed": {"tools": [tool(input_schema={"type": "object", "title": "run 2"})]},
        "block-ahead": {"system": [text("Request 2."), *PROMPT]},
        "trailing-space": {"system": [marked("You plan moves. ")]},
    },
)
def cached_setup_changes(bug, change):
    request = {"system": PROMPT, **TOOLS}
    sound = {"system": [*PROMPT, text("It is 09:14.")], "tool_choice": {"type": "none"}}
    last = ex([ASK, SAID, MORE], **request | (change if bug else sound))
    return [ex([ASK], SAID, used=WROTE, **request), last]


@twin(
    "cache-bust",
    each={
        "tool-choice": {"tool_choice": {"type": "any"}},
        "thinking": {"thinking": ADAPTIVE},
        "effort": {"output_config": {"effort": "low"}},
    },
)
def setting_invalidates_cached_messages(bug, change):
    send = partial(ex, cache_control=MARK, **TOOLS)
    sound = {"max_tokens": 500, "metadata": {"user_id": "u"}, "output_config": {"effort": "high"}}
    last = send([FILE, SAID, MORE], **(change if bug else sound))
    return [send([FILE], SAID, used=WROTE), last]


CALLED = [FILE, bot(call(1, input={"a": 1, "b": 2})), user(result(1))]


@twin(
    "cache-bust",
    each={
        "result-shortened": [*CALLED[:2], user(result(1, "[cleared]"))],
        "input-keys-reordered": [FILE, bot(call(1, input={"b": 2, "a": 1})), CALLED[2]],
        "note-in-first-turn": [user("It is 09:14.", *FILE["content"]), *CALLED[1:]],
        "window": [ASK, *CALLED[1:]],
    },
)
def cached_history_changes(bug, sent):
    send = partial(ex, cache_control=MARK, **TOOLS)
    first = send(CALLED, SAID, used=WROTE)
    return [first, send([*(sent if bug else CALLED), SAID, MORE])]


@twin("cache-bust")
def marker_sits_on_a_passing_reminder(bug):
    def turn(*content):
        *stable, last = content
        return (
            user(*content, marked("It is late.")) if bug else user(*stable, marked(last), "Late.")
        )

    first = ex([turn(DOCUMENT, "Plan my move from this inventory.")], SAID, used=WROTE)
    return [first, ex([FILE, SAID, turn("And the piano?")])]


@twin("cache-bust")
def marker_moves_beyond_the_lookback(bug):
    calls, results = [call(n) for n in range(15)], [result(n) for n in range(15)]
    opening = user(DOCUMENT, marked("Plan my move from this inventory."))
    last = [FILE if bug else opening, bot(*calls), user(*results[:-1], marked(results[-1]))]
    return [ex([opening], bot(*calls), used=WROTE, **TOOLS), ex(last, **TOOLS)]


@twin("cache-bust")
def one_shot_calls_stamp_their_shared_prompt(bug):
    def send(n, *reply, **more):
        stamp, rules = f"Job {n}.", "You sort support tickets into billing, bugs and other. " * 5
        prompt = [marked(f"{stamp} {rules}")] if bug else [marked(rules), text(stamp)]
        return ex([user(f"Ticket {n}")], *reply, system=prompt, **more)

    second = send(2, bot("bugs"), used=WROTE if bug else READ)
    return [send(1, bot("billing"), used=WROTE), second, send(3)]


@twin("cache-bust")
def prompt_too_short_to_cache_may_change(bug):
    first = ex([ASK], SAID, used=WROTE if bug else usage(30), system=[marked("It is 09:13.")])
    return [first, ex([ASK, SAID, MORE], system=[marked("It is 09:14.")])]


@twin("cache-control", "A maximum of 4 blocks with cache_control may be provided. Found 5.")
def old_markers_are_never_removed(bug):
    def history(turns):
        messages = []
        for n in range(turns):
            words = f"Question {n}?"
            messages += [user(marked(words) if bug or n == turns - 1 else words), bot(f"No. {n}.")]
        return messages

    rows = [ex(history(n)[:-1], history(n)[-1], used=READ, system=PROMPT) for n in (1, 2, 3)]
    return [*rows, ex(history(4)[:-1], system=PROMPT)]


@twin(
    "cache-control",
    True,
    each={
        "redacted": [bot(think(1), marked(redacted(1)), call(1)), user(result(1))],
        "nested": [bot(think(1), redacted(1), call(1)), user(result(1, [marked("Row.")]))],
        "hour-last": [bot(think(1), redacted(1), marked(call(1))), user(marked(result(1), HOUR))],
    },
)
def marker_lands_badly(bug, sent):
    reply, request = bot(think(1), redacted(1), call(1)), {"thinking": ADAPTIVE, **TOOLS}
    sound = [reply, user(marked(result(1, [text("Row."), IMAGE])))]
    return [ex([ASK], reply, **request), ex([ASK, *(sent if bug else sound)], **request)]


REWORDED = [marked("You plan house moves.")]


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


@twin("cache-bust")
def anchor_block_comes_and_goes(bug):
    stable = user(DOCUMENT, marked("Plan my move from this inventory."))
    first = user(*FILE["content"], marked("."))
    last = ex([FILE, SAID, user(marked("And the piano?"))])
    return [ex([first if bug else stable], SAID, used=WROTE), last]


@twin("cache-bust")
def marker_is_lost_on_a_tool_turn(bug):
    first = ex(
        [user(DOCUMENT, marked("Plan my move from this inventory."))], bot(call(1)), used=WROTE
    )
    return [first, ex([FILE, bot(call(1)), user(result(1) if bug else marked(result(1)))])]


@twin("cache-bust")
def one_document_is_asked_many_questions(bug):
    def send(words, *reply, **more):
        return ex(
            [user(words, marked(DOCUMENT)) if bug else user(marked(DOCUMENT), words)],
            *reply,
            **more,
        )

    return [send("Who signed it?", SAID, used=WROTE), send("When does it end?")]


@twin("cache-bust")
def recalled_notes_lead_the_system_prompt(bug):
    def prompt(notes):
        return [text(notes), *PROMPT] if bug else [*PROMPT, text(notes)]

    first = ex([ASK], SAID, used=WROTE, system=prompt("Ann likes tea, and owns a grey cat."))
    return [first, ex([ASK, SAID, MORE], system=prompt("Her piano was tuned last spring by Bo."))]


@twin("cache-bust")
def model_changes_for_the_tool_turn(bug):
    send = partial(ex, system=PROMPT, **TOOLS)
    last = send([ASK, bot(call(1)), user(result(1))], model="claude-opus-4-7" if bug else LOOSE)
    return [send([ASK], bot(call(1)), used=WROTE), last]


@twin("cache-bust")
def old_image_is_pruned(bug):
    send = partial(ex, cache_control=MARK, **TOOLS)
    history = [FILE, bot(call(1)), user(result(1, [IMAGE]))]
    pruned = [*history[:2], user(result(1, "[image removed]"))]
    return [send(history, SAID, used=WROTE), send([*(pruned if bug else history), SAID, MORE])]


@twin("cache-bust")
def cache_is_warmed_first(bug):
    warm = ex([user("Warm up.")], bot(), stop="max_tokens", used=WROTE, system=PROMPT, max_tokens=0)
    first = ex([ASK], SAID, used=READ, system=PROMPT)
    return [warm, first, ex([ASK, SAID, MORE], system=REWORDED if bug else PROMPT)]


@twin("cache-control", "A maximum of 4")
def every_tool_is_marked(bug):
    tools = [tool(f"t{n}") for n in range(5)]
    return [ex([ASK], tools=[*(map(marked, tools[:4]) if bug else tools[:4]), marked(tools[4])])]
