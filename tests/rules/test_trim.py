"""`assert_trim_safe`: each check where it fires, and a near miss."""

import pytest
from anthropic.types import TextBlock

from pytest_ctxguard import ContextError, assert_trim_safe

PIN = "Use metric units."
BINDING = {"model": "claude-sonnet-5-6"}
THOUGHT = {"type": "thinking", "thinking": "Look it up.", "signature": "c2lnbmF0dXJl"}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Rain all day"}
SUMMARY = {"type": "compaction", "content": "The user plans a trip to Oslo."}


def say(role, *content):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return {"role": role, "content": blocks}


def user(*content):
    return say("user", *content)


def assistant(*content):
    return say("assistant", *content)


OPENING = [user(PIN), assistant("Understood.")]
ASK = user("Will it rain?", "And tomorrow?")
LOOP = [ASK, assistant(THOUGHT, CALL), user(RESULT)]
CHAT = [*OPENING, *LOOP]
BARE_LOOP = [ASK, assistant(CALL), user(RESULT)]
COMPACTED = [user(PIN), assistant(SUMMARY, "Noted."), user("When?"), assistant("In May."), ASK]
SIGNED = assistant({**SUMMARY, "signature": "c2lnbmVk"})
REMINDER = {"role": "system", "content": "Be brief."}

CASES = {
    "whole turns": (CHAT, LOOP, {}, []),
    "orphan": (CHAT, LOOP[2:], {}, ["tool-pairing"]),
    "nothing left": (CHAT, [], {}, ["empty-content"]),
    "not messages": (CHAT, [{"role": "user", "content": 1}], {}, ["invalid-request"]),
    "bad original": ([{"role": "user", "content": 1}], LOOP, {}, ["invalid-request"]),
    "sdk objects": (CHAT, [CHAT[0], assistant(TextBlock(type="text", text="Yes.")), *LOOP], {}, []),
    "thinking stripped": (CHAT, BARE_LOOP, {}, ["thinking-dropped"]),
    "thinking stripped as the remedy": (CHAT, BARE_LOOP, BINDING, []),
    "thinking stripped for no reason": (
        CHAT,
        [*OPENING, *BARE_LOOP],
        BINDING,
        ["thinking-dropped"],
    ),
    "thinking edited": (
        CHAT,
        [ASK, assistant({**THOUGHT, "thinking": ""}, CALL), user(RESULT)],
        {},
        ["thinking-modified"],
    ),
    "prefix changed": (CHAT, LOOP, BINDING, ["thinking-prefix"]),
    "prefix kept": (CHAT, CHAT, BINDING, []),
    "prefix summarised by the API": (CHAT, [SIGNED, *LOOP], BINDING, []),
    "prefix on an older model": (CHAT, LOOP, {"model": "claude-opus-4-6"}, []),
    "summary lost": (COMPACTED, COMPACTED[2:], {}, ["compaction-dropped"]),
    "summary kept": (COMPACTED, COMPACTED[1:], {}, []),
    "summary replaced": (COMPACTED, [COMPACTED[0], user("Recap: a trip."), ASK], {}, []),
    "summary quoted": (COMPACTED, [user(SUMMARY["content"]), ASK], {}, []),
    "cut only noted": (
        COMPACTED,
        [user("[earlier turns omitted]"), ASK],
        {},
        ["compaction-dropped"],
    ),
    "pin lost": (CHAT, LOOP, {"pins": [PIN]}, ["constraint-lost"]),
    "pin in the system prompt": (CHAT, LOOP, {"pins": [PIN], "system": PIN}, []),
    "pin behind the summary": (COMPACTED, COMPACTED[1:], {"pins": [PIN]}, ["constraint-lost"]),
    "pin restated": (COMPACTED, [*COMPACTED[1:4], user(PIN), ASK], {"pins": [PIN]}, []),
    "pin never there": (CHAT, CHAT, {"pins": ["Use feet."]}, ["unused-script"]),
    "over budget": (CHAT, LOOP, {"budget": 20}, ["budget"]),
    "within budget": (CHAT, LOOP, {"budget": 500}, []),
    "question lost": (COMPACTED, COMPACTED[:3], {}, ["policy"]),
    "question not last": ([*OPENING, ASK], [ASK, user(PIN)], {}, ["policy"]),
    "question wrapped": ([*OPENING, ASK], [user(PIN, *ASK["content"])], {}, []),
    "system message after it": ([*OPENING, ASK], [ASK, REMINDER], {}, []),
    "result blanked": (CHAT, [*LOOP[:2], user({**RESULT, "content": "[gone]"})], {}, ["policy"]),
    "result shortened": (CHAT, [*LOOP[:2], user({**RESULT, "content": "Rain…"})], {}, []),
    "stored after a reply": (CHAT[:4], CHAT[2:4], BINDING | {"model": "claude-opus-4-6"}, []),
}


@pytest.mark.parametrize(("before", "after", "keywords", "rules"), CASES.values(), ids=CASES)
def test_trim(before, after, keywords, rules):
    found = []
    try:
        assert_trim_safe(before, after, **keywords)
    except ContextError as error:
        found = error.findings
    assert [finding.rule for finding in found] == rules
