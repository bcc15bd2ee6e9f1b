"""Sound conversations that use every feature, and ways to damage them."""

import json
from copy import deepcopy
from functools import cache

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from support import (
    BINDING,
    EDITING,
    MANUAL_THINKING,
    MARK,
    ON_DEMAND,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    THREADS,
    THRESHOLD,
    WEB_SEARCH,
    Chat,
    assistant,
    compacting,
    editing,
    post,
    rules,
    tokens,
    tool,
    tool_uses,
    user,
    words,
)

from pytest_ctxguard import Guard, check, text, thinking, tool_use

quick = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

REMOVED = object()
WORDS = ["type", "text", "content", "role", "user", "assistant", "system", "tool_use", "id", "all"]
WORDS += ["tool_result", "thinking", "compaction", "value", "continue", "messages", "any", ""]
_words = st.sampled_from(WORDS) | st.text(max_size=5)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=3),
    max_leaves=6,
)

PIN = "Never deploy."
_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYAAAAAYAAjCB0C8AAAAASUVORK5CYII="
)
_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": _PIXEL}}
_DOCUMENT = {
    "type": "document",
    "source": {"type": "text", "media_type": "text/plain", "data": "A page."},
    "citations": {"enabled": True},
}
_MEMORY = {"type": "memory_20250818", "name": "memory"}
CLEARING = editing(
    {"type": "clear_thinking_20251015", "keep": {"type": "thinking_turns", "value": 1}},
    {
        "type": "clear_tool_uses_20250919",
        "trigger": tool_uses(1),
        "keep": tool_uses(1),
        "clear_at_least": tokens(1),
        "exclude_tools": ["other"],
        "clear_tool_inputs": ["read"],
    },
)


def _turns(**params):
    def talk(client):
        bot = Chat(client, **params)
        bot.finish([text(PIN), _IMAGE, _DOCUMENT])
        bot.finish()
        bot.finish()
        bot.count(messages=[*bot.messages, user("More.")])

    return talk


def _tools(client):
    params = {"model": SMALL_MODEL, "thinking": MANUAL_THINKING, "stop_sequences": ["END"]}
    system = [{**text(words(30)), "cache_control": {**MARK, "ttl": "1h"}}]
    bot = Chat(client, tools=[READ, _MEMORY], system=system, **params, **CLEARING)
    bot.say([{**text(PIN), "cache_control": MARK}])
    reply = bot.answer([text(words(30)), _IMAGE])
    bot.say(diagnostics={"previous_message_id": reply["id"]})


def _on_demand(client):
    bot = Chat(client, betas=[ON_DEMAND], cache_control=MARK)
    bot.say(PIN)
    summary = bot.peek(compaction={"type": "summarize", "instructions": "Be brief."})
    bot.messages = [assistant(summary["content"])]
    bot.say()


def _thread(client):
    bot = Chat(client, betas=[THREADS], max_tokens=500)
    reply = bot.say(PIN, thread={"type": "create"}, system="Be brief.", tools=[READ])
    for _ in range(2):
        thread = {"type": "continue", "previous_message_id": reply["id"]}
        reply = bot.peek(messages=[user("Go on.")], thread=thread)


def _forced(client):
    add = tool("add", n={"type": "array", "items": {"type": "integer", "minimum": 1}})
    bot = Chat(client, model=PLAIN_MODEL, tools=[add])
    bot.say(tool_choice={"type": "tool", "name": "add", "disable_parallel_tool_use": True})
    output = {"format": {"type": "json_schema", "schema": add["input_schema"]}, "effort": "low"}
    bot.answer(output_config=output)


def _script_calls(api):
    create = {"command": "create", "path": "/memories/a", "file_text": "Note."}
    api.reply(thinking(), tool_use("read", {"path": "a"}), tool_use("memory", create))


_BOUND = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
_PAUSING = compacting(pause_after_compaction=True, trigger=tokens(50_000), instructions="Brief.")
CONVERSATIONS = {
    "tools": (None, _tools),
    "on demand": (None, _on_demand),
    "thread": (None, _thread),
    "forced": (None, _forced),
    "compaction": ("compaction", _turns(cache_control=MARK, **compacting())),
    "pause": ("compaction-pause", _turns(**_PAUSING)),
    "redacted": ("redacted-thinking", _turns(tools=[READ], thinking=_BOUND, betas=[BINDING])),
    "server": ("server-tools", _turns(tools=[WEB_SEARCH], **CLEARING)),
    "paused server": ("pause-turn", _turns(tools=[WEB_SEARCH])),
}
ALL_BETAS = [BINDING, EDITING, ON_DEMAND, THREADS, THRESHOLD]


def guard_for(name):
    guard = Guard(scenario=CONVERSATIONS[name][0])
    if name == "tools":
        _script_calls(guard.api)
    return guard


@cache
def traffic(name):
    """The rows of one conversation. The fake answers them alike when they are sent again."""
    with guard_for(name) as guard:
        CONVERSATIONS[name][1](guard.client)
    keys = ("endpoint", "betas", "request", "status", "response")
    return [{key: getattr(exchange, key) for key in keys} for exchange in guard.exchanges]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def replaced(value, path, new):
    if not path:
        return {} if new is REMOVED else new
    value = value.copy()
    if new is REMOVED and not path[1:]:
        del value[path[0]]
    else:
        value[path[0]] = replaced(value[path[0]], path[1:], new)
    return value


@st.composite
def damaged(draw, parts):
    """A conversation's name, and its rows with one value replaced or removed."""
    name = draw(st.sampled_from(list(CONVERSATIONS)))
    rows = traffic(name)
    spots = [path for path in places(rows) if path[1:] and path[1] in parts]
    path = draw(st.sampled_from(spots))
    return name, replaced(
        rows, path, draw(json_values | st.just(REMOVED) if path[2:] else json_values)
    )


def assert_answered(guard, rows):
    """Each request gets a reply or a 4xx, and all that a test can read afterwards is readable."""
    guard.pin(PIN)
    guard.budget(5000)
    guard.start()
    try:
        for row in rows:
            body = json.dumps(row["request"], separators=(",", ":"))
            response = post(body, row["endpoint"], row["betas"])
            assert response.status_code in (200, 400, 404), response.text
    finally:
        guard.close()
    assert "internal-error" not in rules(guard.findings), list(map(str, guard.findings))
    assert guard.transcript()
    assert guard.usage.cost_usd >= 0


def assert_checked(rows):
    """`check` neither crashes nor changes its input."""
    before = json.dumps(rows)
    findings = check(rows := deepcopy(rows), pins=[PIN], budget=5000)
    assert "internal-error" not in rules(findings), list(map(str, findings))
    assert json.dumps(rows) == before
