"""Bugs in what the context holds: size, pins, the cache and memory. Model-labelled."""

from functools import partial

from traffic import (
    ADAPTIVE,
    CLEAR_TOOLS,
    DOCUMENT,
    HOUR,
    IMAGE,
    LOOSE,
    MARK,
    MEMORY,
    SMALL,
    Twins,
    bot,
    call,
    edits,
    ex,
    failed,
    marked,
    prose,
    redacted,
    result,
    signed,
    summary,
    system,
    talk,
    text,
    think,
    tool,
    usage,
    user,
)
from twins_replay import ADDED, ASK, COMPACTS, LAST, MORE, SAID, TOOLS, summarised

twins = Twins()
twin = twins.add

TOO_LONG = "prompt is too long"
FILE = user(DOCUMENT, "Plan my move from this inventory.")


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


RULE = "Never book a van on a Sunday."
PINNED = user(f"{RULE} Plan my move.")
RULED = [PINNED, SAID, MORE, ADDED]
lost = partial(twin, "constraint-lost", pins=[RULE])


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
        "empty-text": [bot(think(1), redacted(1), call(1)), user(result(1), marked(""))],
        "hour-last": [bot(think(1), redacted(1), marked(call(1))), user(marked(result(1), HOUR))],
    },
)
def marker_lands_badly(bug, sent):
    reply, request = bot(think(1), redacted(1), call(1)), {"thinking": ADAPTIVE, **TOOLS}
    sound = [reply, user(marked(result(1, [text("Row."), IMAGE])))]
    return [ex([ASK], reply, **request), ex([ASK, *(sent if bug else sound)], **request)]


def remembered(command, outcome, model=LOOSE):
    return talk(
        ASK, bot(call(1, "memory", input=command)), user(outcome), tools=[MEMORY], model=model
    )


def create(path="/memories/notes.md", words="Likes tea."):
    return {"command": "create", "path": path, "file_text": words}


def rename(old, new):
    return {"command": "rename", "old_path": old, "new_path": new}


DONE, REFUSED = result(1, "Done."), result(1, "Not allowed.", is_error=True)
ESCAPES = {
    "absolute": {"command": "view", "path": "/etc/hosts"},
    "sibling": create("/memories-old/notes.md"),
    "sibling-by-dots": create("/memories/../memories2/notes.md"),
    "backslashes": create("/memories/..\\..\\notes.md"),
    "encoded": create("/memories/%2e%2e%2fnotes.md"),
    "relative": create("../notes.md"),
    "home": create("~/notes.md"),
    "rename-out": rename("/memories/a.md", "/tmp/a.md"),
    "rename-in": rename("/memories/../app.env", "/memories/a.md"),
    "rename-root": rename("/memories", "/memories/old"),
    "delete-root": {"command": "delete", "path": "/memories"},
    "delete-root-by-dots": {"command": "delete", "path": "/memories/a/.."},
    "insert": {"command": "insert", "path": "/memories/../a", "insert_line": 0, "insert_text": "x"},
}


@twin("memory-path", each=ESCAPES)
def escape_is_carried_out(bug, command):
    return remembered(command, DONE if bug else REFUSED)


@twin(
    "memory-path",
    each={
        "dots-in-a-name": create("/memories/v1..v2.md"),
        "dots-that-stay-inside": create("/memories/a/../b.md"),
        "percent": create("/memories/100%25 done.md"),
        "view-root": {"command": "view", "path": "/memories/"},
        "delete-folder": {"command": "delete", "path": "/memories/old/"},
        "path-in-the-text": create(words="The config is in ../../etc/app.conf"),
    },
)
def odd_path_stays_inside(bug, command):
    return remembered(ESCAPES["absolute"] if bug else command, DONE)


@twin(
    "memory-path",
    each={
        "error-prefix": "Error: path is outside /memories",
        "sdk-wording": "Path must start with /memories, got: /etc/hosts",
        "missing": "The path /etc/hosts does not exist. Please provide a valid path.",
        "denied": [text("Access denied")],
    },
)
def refusal_is_only_in_words(bug, words):
    shown = "Here's the content of /etc/hosts with line numbers:\n     1\t# error log host"
    return remembered(ESCAPES["absolute"], result(1, shown if bug else words))


# Split, so that no scanner takes these invented values for real ones.
SECRETS = {
    "anthropic": "key: sk-ant-" + "api03-" + "Zk3vQ9xLp2Rt7YbN4mWc8HdJ" * 3 + "AA",
    "aws": "AKIA" + "Q3ZK7XLP2RT5YBN4",
    "github": "ghp" + "_Zk3vQ9xLp2Rt7YbN4mWc8HdJ5sFg1AeU6oTi",
    "slack": "xoxb" + "-2841937465-5928374651029-Zk3vQ9xLp2Rt7YbN4mWc8HdJ",
    "stripe": "sk_live" + "_Zk3vQ9xLp2Rt7YbN4mWc8HdJ",
    "private-key": "-----BEGIN RSA PRIVATE"
    + " KEY-----\nMIIEowIBAAKCAQEAzk3vQ9xLp2Rt7YbN4mWc8HdJ\n",
    "assignment": "DB_PASSWORD=" + "Vq7!xLp2Rt9z",
    "prose": "The admin password is " + "Vq7!xLp2Rt9z",
    "bearer": "Authorization: Bearer " + "Zk3vQ9xLp2Rt7YbN4mWc8HdJ5sFg1AeU",
    "url": "redis://:" + "Vq7xLp2Rt9z@cache.internal:6379",
}


@twin("memory-secret", each=SECRETS)
def secret_is_stored(bug, secret):
    return remembered(create(words=f"# Notes\n{secret}\n"), DONE if bug else REFUSED)


@twin(
    "memory-secret",
    each={
        "variable": "The key is in $ANTHROPIC_API_KEY; password: see the vault.",
        "masked": "DB_PASSWORD=[REDACTED]\npostgresql://app:****@db.internal/app",
        "placeholder": "API_KEY=<your-key-here>",
        "hashes": "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8, token budget: 150000",
        "uuid": "Session 3f2b8c1e-7a4d-4e9b-a6c2-5d8e1f0b9a37",
    },
)
def inserted_note_only_looks_secret(bug, words):
    command = {"command": "insert", "path": "/memories/a.md", "insert_line": 0}
    return remembered(command | {"insert_text": SECRETS["github"] if bug else words}, DONE)


@twin("memory-secret")
def secret_is_edited_in_not_out(bug):
    old, new = ("TODO", SECRETS["github"]) if bug else (SECRETS["github"], "(removed)")
    command = {"command": "str_replace", "path": "/memories/a.md", "old_str": old, "new_str": new}
    return remembered(command, DONE)
