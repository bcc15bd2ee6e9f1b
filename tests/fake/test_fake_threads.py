import anthropic
import pytest
from support import (
    MODEL,
    ON_DEMAND,
    READ,
    THREADS,
    WEB_SEARCH,
    Chat,
    compacting,
    editing,
    error_of,
    kinds,
    said,
    user,
)

from pytest_ctxguard import ContextError, Guard, thinking, tool_use

CREATE = {"type": "create"}


def start(client, **params):
    bot = Chat(client, betas=[THREADS])
    return bot, bot.say("Hi", thread=CREATE, **params)


def go_on(bot, reply, content="Go on.", **changes):
    thread = {"type": "continue", "previous_message_id": reply["id"]}
    return bot.peek(messages=[user(content)] if content else [], thread=thread, **changes)


def result_for(reply):
    return [{"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": "ok"}]


@pytest.mark.parametrize("stream", [False, True])
def test_a_thread_is_billed_as_the_whole_conversation(ctxguard, stream):
    ctxguard.api.reply(thinking(), tool_use("read"))
    prompt = {"system": "Be brief.", "tools": [READ]}
    bot, first = start(ctxguard.client, **prompt)
    bot.stream = stream
    second = go_on(bot, first, result_for(first))
    whole = bot.size(messages=[*bot.messages, user(result_for(first))], **prompt)
    assert second["usage"]["input_tokens"] == whole
    assert go_on(bot, second)["usage"]["input_tokens"] > whole


def test_rules_run_on_the_rebuilt_conversation(ctxguard):
    ctxguard.api.reply(tool_use("read"))
    bot, first = start(ctxguard.client)
    with ctxguard.expect("tool-pairing"), pytest.raises(anthropic.BadRequestError):
        go_on(bot, first, "No result.")
    assert said(go_on(bot, first, result_for(first)))


def test_callbacks_see_the_rebuilt_conversation(ctxguard):
    ctxguard.api.respond_with(lambda r: f"{r['system']} {len(r['messages'])}")
    bot, first = start(ctxguard.client, system="Seen:")
    assert said(go_on(bot, first)) == "Seen: 3"


def test_a_pause_is_resumed_with_no_messages(ctxguard):
    call = {"type": "server_tool_use", "name": "web_search", "input": {"query": "a"}}
    ctxguard.api.reply(call, stop_reason="pause_turn")
    bot, paused = start(ctxguard.client, tools=[WEB_SEARCH])
    resumed = go_on(bot, paused, None)
    assert kinds(resumed)[0] == "web_search_tool_result"
    go_on(bot, resumed)


def test_a_thread_lives_five_minutes_from_its_last_request(ctxguard):
    bot, reply = start(ctxguard.client)
    for _ in range(2):
        ctxguard.api.advance(299)
        reply = go_on(bot, reply)
    ctxguard.api.advance(301)
    with pytest.raises(anthropic.NotFoundError) as raised:
        go_on(bot, reply)
    assert error_of(raised)["details"]["error_code"] == "thread_not_found"
    bot.say(thread=CREATE)


def test_a_reply_that_is_cut_inside_a_call_is_not_stored(ctxguard):
    ctxguard.api.reply(tool_use("read"), stop_reason="max_tokens")
    bot, cut = start(ctxguard.client)
    with pytest.raises(anthropic.NotFoundError):
        go_on(bot, cut)
    start(ctxguard.client)


@pytest.mark.parametrize(
    ("misuse", "code"),
    [
        (lambda bot, r: (go_on(bot, r), go_on(bot, r)), "thread_already_continued"),
        (lambda bot, r: go_on(bot, r, model="claude-opus-5-6"), "thread_fingerprint_mismatch"),
        (lambda bot, r: go_on(bot, r, betas=[THREADS, ON_DEMAND]), "thread_fingerprint_mismatch"),
        (lambda bot, r: go_on(bot, r, system="Again."), None),
        (lambda bot, r: bot.count(messages=[user("Hi")], thread=CREATE), None),
        (
            lambda bot, r: bot.say(
                thread=CREATE, **compacting() | {"betas": [THREADS, *compacting()["betas"]]}
            ),
            "thread_unsupported_request",
        ),
    ],
)
def test_a_refusal_that_nothing_recovers_from_fails(misuse, code):
    with (
        pytest.raises(ContextError),
        Guard() as guard,
        pytest.raises(anthropic.BadRequestError) as raised,
    ):
        misuse(*start(guard.client))
    assert error_of(raised).get("details", {}).get("error_code") == code


def test_free_fields_may_change_and_keeping_all_thinking_is_supported(ctxguard):
    params = editing({"type": "clear_thinking_20251015", "keep": "all"})
    params["betas"].append(THREADS)
    bot, first = start(ctxguard.client, **params)
    assert said(go_on(bot, first, max_tokens=500, stop_sequences=["END"], **params))


def runner(ctxguard, on_call=lambda: None, **params):
    @anthropic.beta_tool
    def read(path: str) -> str:
        """Read a file."""
        on_call()
        return f"The text of {path}."

    for path in "ab":
        ctxguard.api.reply(thinking(), tool_use("read", {"path": path}))
    ctxguard.api.reply("Done.")
    return ctxguard.client.beta.messages.tool_runner(
        model=MODEL, max_tokens=999, tools=[read], messages=[user("Read a and b.")], **params
    )


def traffic(ctxguard):
    return [(e.request.get("thread", {}).get("type"), e.status) for e in ctxguard.exchanges]


@pytest.mark.parametrize("stream", [False, pytest.param(True, marks=pytest.mark.new_sdk)])
def test_the_tool_runner_finishes_with_no_finding(ctxguard, stream):
    assert runner(ctxguard, stream=stream).until_done().content[-1].text == "Done."
    assert ctxguard.findings == []


@pytest.mark.new_sdk
@pytest.mark.ctxguard(strict=True)
class TestTheToolRunner:
    def test_uses_a_thread(self, ctxguard):
        runner(ctxguard).until_done()
        assert traffic(ctxguard) == [("create", 200), ("continue", 200), ("continue", 200)]

    def test_falls_back_for_compaction(self, ctxguard):
        ctxguard.api.compact()
        runner(ctxguard, **compacting(pause_after_compaction=True)).until_done()
        assert traffic(ctxguard) == [("create", 400)] + [(None, 200)] * 4

    def test_replays_an_expired_thread(self, ctxguard):
        waits = iter([301, 0])
        runner(ctxguard, lambda: ctxguard.api.advance(next(waits))).until_done()
        assert traffic(ctxguard)[1:] == [("continue", 404), ("create", 200), ("continue", 200)]

    def test_compacts_on_demand(self, ctxguard):
        running = runner(ctxguard, betas=[ON_DEMAND])
        next(running)
        running.compact_before_next_turn()
        assert running.until_done().content[-1].text == "Done."
        assert ctxguard.exchanges[-1].request["messages"][0]["content"][0]["type"] == "compaction"

    def test_keeps_its_thread_through_a_retried_error(self, ctxguard):
        ctxguard.api.reply(tool_use("read", {"path": "first"}))
        ctxguard.api.fail(529)
        runner(ctxguard).until_done()
        assert traffic(ctxguard)[:3] == [("create", 200), ("continue", 529), ("continue", 200)]
