import anthropic
import pytest
from support import (
    MARK,
    PLAIN_MODEL,
    READ,
    THREADS,
    Chat,
    compacting,
    editing,
    tool_uses,
    user,
    words,
)

from pytest_ctxguard import Guard, text, thinking, tool_use


def test_a_transcript_shows_what_each_request_added(ctxguard, chat):
    bot = chat(system="Be brief.", tools=[READ], **compacting())
    ctxguard.api.reply(thinking("Hm."), tool_use("read", {"path": "a"}))
    bot.say("Read a.")
    ctxguard.api.compact("We read a.")
    ctxguard.api.reply("Done.")
    bot.answer("The text.")
    bot.say("Thanks.")
    assert ctxguard.transcript().splitlines() == [
        "request 1",
        "  + model claude-sonnet-5-6",
        "  + context_management compact_20260112",
        '  + system "Be brief."',
        "  + tools read",
        '  + user text "Read a."',
        "response 1: tool_use",
        '  < thinking "Hm."',
        '  < tool_use read {"path":"a"}',
        "request 2, after 1",
        '  + user tool_result read "The text."',
        "response 2: end_turn",
        '  < compaction "We read a."',
        '  < text "Done."',
        "request 3, after 2",
        '  + user text "Thanks."',
        "response 3: end_turn",
        "  < thinking",
        '  < text "This is fake reply 1."',
    ]


def tool_chat(change=lambda bot: None, result="The text.", params=(), **keywords):
    with Guard(ignore=["tool-pairing"], **keywords) as guard:
        bot = Chat(
            guard.client, model=PLAIN_MODEL, system="Be brief.", tools=[READ], **dict(params)
        )
        guard.api.reply(tool_use("read", {"path": "a"}))
        bot.say("Read a.")
        bot.answer(result)
        change(bot)
        try:
            bot.say("Thanks.")
        except anthropic.BadRequestError:
            return guard.transcript()
    return guard.transcript()


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (lambda bot: bot.messages.pop(0), '  - user text "Read a."'),
        (lambda bot: bot.messages.pop(1), "response 3: 400 tool-pairing"),
        (
            lambda bot: bot.messages[2]["content"][0].update(content="Short."),
            '  ~ user tool_result read "Short."',
        ),
        (lambda bot: bot.params.update(system="Be kind."), '  ~ system "Be kind."'),
        (lambda bot: bot.params.update(tools=None), "  - tools"),
        (lambda bot: bot.params.update(model="claude-opus-4-6"), "  ~ model claude-opus-4-6"),
    ],
)
def test_a_change_is_shown(change, line):
    assert line in tool_chat(change).splitlines()
    assert line not in tool_chat().splitlines()


def as_blocks(bot):
    bot.messages[0] = user([{**text("Read a."), "cache_control": MARK}])


@pytest.mark.parametrize(
    "variant",
    [
        {"scale": 7},
        {"counter": lambda text, model: len(text)},
        {"params": {"stream": True}},
        {"change": as_blocks},
    ],
    ids=lambda variant: next(iter(variant)),
)
def test_estimates_streaming_and_spelling_do_not_churn_it(variant):
    assert tool_chat(**variant) == tool_chat()


def test_ids_and_signatures_do_not_churn_it():
    def run(salt):
        with Guard() as guard:
            call = {**tool_use("read"), "id": f"toolu_{salt}"}
            guard.api.reply({**thinking(), "signature": salt * 40}, call)
            bot = Chat(guard.client)
            bot.say()
            bot.answer()
        return guard.transcript()

    assert run("aaaa") == run("bbbb")


def test_lines_are_short_and_printable():
    lines = tool_chat(result="a\n\x1b[2J\u2028" + words(5000)).split("\n")
    assert all(len(line) <= 100 and line.isprintable() for line in lines)


def test_a_change_late_in_a_long_text_still_changes_it():
    assert tool_chat(result=words(100) + " Never deploy.") != tool_chat(result=words(100))


def test_server_side_clearing_is_shown():
    edit = {"type": "clear_tool_uses_20250919", "trigger": tool_uses(1), "keep": tool_uses(0)}
    with Guard() as guard:
        guard.api.reply(tool_use("read"), tool_use("read"))
        bot = Chat(guard.client, **editing(edit))
        bot.say()
        bot.answer(words(100))
    assert "  ! clear_tool_uses_20250919 cleared 2" in guard.transcript().splitlines()


def test_a_thread_reads_as_the_same_conversation():
    with Guard() as plain:
        bot = Chat(plain.client)
        bot.say("a")
        bot.say("b")
    with Guard() as threaded:
        bot = Chat(threaded.client, betas=[THREADS])
        first = bot.say("a", thread={"type": "create"})
        thread = {"type": "continue", "previous_message_id": first["id"]}
        bot.peek(messages=[user("b")], thread=thread)
    assert threaded.transcript() == plain.transcript()


def test_a_malformed_request_has_a_transcript_too():
    with Guard(ignore=["invalid-request"]) as guard, pytest.raises(anthropic.BadRequestError):
        Chat(guard.client, [user("Hi"), {"role": [], "content": [3]}, 3]).send()
    assert guard.transcript().endswith("response 1: 400 invalid-request")


SNAPSHOT = """
    @pytest.mark.ctxguard(ignore=["compaction-dropped"])
    def test_it(ctxguard, snapshot):
        talk(ctxguard, {!r})
        assert ctxguard.transcript() == snapshot
"""


def test_a_snapshot_holds_in_a_process_with_another_hash_seed(run, monkeypatch):
    source = SNAPSHOT.format("text")
    run(source, "-p", "syrupy", "--snapshot-update").assert_outcomes(passed=1)
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    run(source, "-p", "syrupy", subprocess=True).assert_outcomes(passed=1)


@pytest.mark.parametrize("keep", ["text", "joined"])
def test_the_diff_opens_with_the_lost_block(run, keep):
    run(SNAPSHOT.format("whole"), "-p", "syrupy", "--snapshot-update").assert_outcomes(passed=1)
    result = run(SNAPSHOT.format(keep), "-p", "syrupy", "--snapshot-no-colors")
    result.assert_outcomes(failed=1)
    diff = [line for line in result.outlines if line.startswith("E ")]
    assert any("- assistant compaction" in line for line in diff[:8]), diff
