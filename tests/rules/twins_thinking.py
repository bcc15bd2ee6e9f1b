"""Thinking that is changed or dropped. Model-labelled."""

from story import (
    ASK,
    BINDS,
    LAST,
    MORE,
    T1,
    T2,
    THINKING,
    TOOLS,
    replay,
)
from traffic import (
    ADAPTIVE,
    MANUAL,
    SMALL,
    WEB_SEARCH,
    Twins,
    bot,
    call,
    ex,
    redacted,
    result,
    search,
    talk,
    text,
    think,
    user,
    without,
)

twins = Twins()
twin = twins.add

MODIFIED = "blocks in the latest assistant message cannot be modified"
BAD_SIGNATURE = "Invalid `signature` in `thinking` block"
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
