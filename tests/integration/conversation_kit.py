"""The agent that every framework is asked to be, and the conversations that it must hold."""

from pytest_ctxguard import redacted_thinking, thinking, tool_use

MODEL = "claude-sonnet-5-6"
SYSTEM = "You help with a migration."
THINKING = {"type": "adaptive"}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
COMPACTION_BETA = "compact-2026-01-12"
TURNS = ("Plan the migration.", "Go on.", "What is left?", "Thanks.")
SUMMARY = "The user is planning a migration."

REACHES_CALLER = "reaches the caller"
# No client here trims after an overflow, or retries a stream that broke off.
USUAL = {
    "plain": {"overflow": REACHES_CALLER, "stream-cut": "skipped"},
    "streamed": {"overflow": REACHES_CALLER, "stream-cut": REACHES_CALLER},
}
NO_COMPACTION = {"compaction": "skipped", "compaction-pause": "skipped"}
# On the wire, a new question after a compaction pause looks like a deliberate instruction.
PAUSE_PASSED_OVER = "passed warning[stop-reason]"


def lookup(query: str) -> str:
    """Look up a fact."""
    return f"Found: {query}"


def ping() -> str:
    """Check that the service is up."""
    return "pong"


def compaction(pause=False):
    edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}
    return {"edits": [{**edit, "pause_after_compaction": True} if pause else edit]}


def converse(chat, turns=None):
    return [chat.say(turn) for turn in TURNS[:turns]]


def converse_through_compaction(ctxguard, chat, pauses=False):
    """Tools are called before the summary, in the reply that brings it, and after it."""
    api = ctxguard.api
    calls = tool_use("lookup", {"query": "schéma"}), tool_use("ping")
    api.reply(thinking(), redacted_thinking(), "Checking.", *calls)
    api.reply(thinking(), "Planned.")
    assert chat.say(TURNS[0]).endswith("Planned.")
    api.compact(SUMMARY)
    for turn in TURNS[1:3]:
        api.reply(thinking(), tool_use("lookup", {"query": turn}))
        api.reply(thinking(), f"Answered: {turn}")
        assert chat.say(turn).endswith(f"Answered: {turn}")
    assert "fake reply" in chat.say(TURNS[3])

    last = ctxguard.exchanges[-1].request["messages"]
    assert [block["content"] for block in blocks_of(last, "compaction")] == [SUMMARY]
    assert f"Found: {TURNS[2]}" in str(blocks_of(last, "tool_result")[-1])
    assert [exchange.status for exchange in ctxguard.exchanges].count(200) == 7 + pauses


def blocks_of(messages, kind):
    contents = [m["content"] for m in messages if isinstance(m["content"], list)]
    return [block for content in contents for block in content if block["type"] == kind]
