"""Where a guard ends, and where it must neither blame nor excuse too much."""

import sys
from contextlib import nullcontext, suppress

import anthropic
import pytest
from support import PLAIN_MODEL, Chat, compacting

from pytest_ctxguard import ContextError, Guard, assert_valid_history, tool_use

pytestmark = pytest.mark.new_sdk
ORPHAN = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "1"}]}
RULE = "Never drop a table."


def user(words):
    return {"role": "user", "content": words}


def whole(reply):
    return {"role": "assistant", "content": reply.content}


def worded(reply):
    return {"role": "assistant", "content": reply.content[-1].text}


def send(guard, *messages, **params):
    with suppress(anthropic.BadRequestError):
        request = {"model": PLAIN_MODEL, "max_tokens": 500, "messages": messages, **params}
        return guard.client.beta.messages.create(**request)


def failures(program, **keywords):
    try:
        with Guard(**keywords) as guard:
            program(guard)
    except ContextError as error:
        return [finding.rule for finding in error.findings]
    return []


def test_leaving_by_sys_exit_loses_no_finding():
    assert failures(lambda guard: (send(guard, ORPHAN), sys.exit(0))) == ["tool-pairing"]


@pytest.mark.parametrize(("whose", "expected"), [("ann", []), ("bob", ["overflow"])])
def test_only_its_own_conversation_recovers_from_an_overflow(whose, expected):
    def program(guard):
        chats = {name: [user(name), whole(send(guard, user(name)))] for name in ("ann", "bob")}
        send(guard, *chats["ann"], user("word " * 3000))
        send(guard, *chats[whose], user("More."))

    assert failures(program, scale=1000) == expected


@pytest.mark.parametrize(("is_read", "expected"), [(False, []), (True, ["compaction-dropped"])])
def test_a_summary_is_owed_only_if_its_stream_was_read(is_read, expected):
    def program(guard):
        guard.api.compact()
        with send(guard, user("One."), stream=True, **compacting()) as events:
            list(events if is_read else ())
        send(guard, user("One."), user("Never mind."), **compacting())

    assert failures(program) == expected


def test_expect_excuses_one_lost_summary_and_not_the_next():
    def program(guard):
        history = [user("One.")]
        for words in ("Two.", "Three."):
            guard.api.compact()
            history += [worded(send(guard, *history, **compacting())), user(words)]
            with guard.expect("compaction-dropped") if words == "Two." else nullcontext():
                history += [whole(send(guard, *history, **compacting())), user("Go on.")]

    assert failures(program) == ["compaction-dropped"]


def test_a_reply_is_told_from_another_conversations_by_its_blocks():
    def program(guard):
        guard.api.respond_with(lambda request: "OK")
        bobs = send(guard, user("Hi"), **compacting())
        guard.api.compact()
        anns = send(guard, user("Hi"), **compacting())
        for reply in (bobs, anns):
            send(guard, user("Hi"), whole(reply), user("More."), **compacting())

    assert failures(program) == []


@pytest.mark.parametrize(("when", "expected"), [(None, ["constraint-lost"]), (lambda _: False, [])])
def test_a_pin_can_be_narrowed(when, expected):
    def program(guard):
        guard.pin(RULE, when=when)
        send(guard, worded(send(guard, user(RULE))), user("More."))

    assert failures(program) == expected


@pytest.mark.parametrize(
    ("notes", "expected"), [("A long migration is planned.", 1), (RULE * 2, 0)]
)
def test_a_summariser_is_known_by_the_transcript_that_it_is_sent(notes, expected):
    def program(guard):
        transcript = f"{RULE} {send(guard, user(RULE)).content[0].text}"
        guard.api.reply(notes)
        send(guard, user(f"Handover:\n{transcript}"), model="claude-haiku-4-5")
        send(guard, user(f"<notes>{notes}</notes>"), user("More."))

    assert failures(program, pins=[RULE]) == ["constraint-lost"] * expected


def test_a_cleared_reference_never_prints_a_credential():
    with Guard() as guard:
        guard.api.compact()
        asked = user("The password: Tr0ub4dor9981")
        history = [asked, whole(send(guard, asked, **compacting())), user("Log in.")]
        guard.api.reply("Using Tr0ub4dor9981.")
        send(guard, *history, **compacting())
    (finding,) = guard.findings
    assert finding.rule == "cleared-reference"
    assert "tr0ub4dor" not in repr(finding).lower()


@pytest.mark.parametrize(
    ("answer", "severities"),
    [("File created.", ["error"]), ("Chemin interdit", ["warning"]), ("Sorry, off limits.", [])],
)
def test_a_memory_answer_is_blamed_as_far_as_it_reads_as_success(answer, severities):
    with Guard(ignore=["memory-path"]) as guard:
        guard.api.reply(
            tool_use("memory", {"command": "create", "path": "/etc/a", "file_text": ""})
        )
        reply = send(guard, user("Note it."))
        result = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": answer}
        send(guard, user("Note it."), whole(reply), user([result]))
    assert [finding.severity for finding in guard.findings] == severities


def test_the_key_in_use_is_masked_whatever_its_shape(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "9f8e7d6c5b4a39281706f5e4d3c2b1a0")
    with Guard() as guard:
        Chat(guard.client).say(f"Mine is {key}")
    assert "Mine is <redacted>" in guard.transcript()


def test_what_the_sdk_leaves_out_is_left_out():
    assert_valid_history([user("Hi")], system=anthropic.omit)
    with pytest.raises(ContextError):
        assert_valid_history([ORPHAN], system=anthropic.omit)


def test_a_history_past_the_limit_is_refused_unread():
    with Guard(models={"limits": {"messages": 3}}, ignore=["invalid-request"]) as guard:
        send(guard, *[user("Hi")] * 3)
        send(guard, *[user("Hi")] * 4)
    assert [exchange.status for exchange in guard.exchanges] == [200, 400]
    assert guard.findings[0].api_error == "messages: List should have at most 3 items"


SAYS_GOODBYE = """
    @pytest.fixture(scope={scope!r})
    def bot():
        network = sdk_http.Client(transport=sdk_http.MockTransport(lambda _: 1 / 0))
        bot = Chat(anthropic.Anthropic(api_key="test", http_client=network, max_retries=0))
        yield bot
        with open("answer", "w") as file:
            file.write(said(bot.say("Goodbye.")))
"""


def test_a_wider_fixture_is_torn_down_offline_after_an_unguarded_test(run, pytester):
    result = run(f"""{SAYS_GOODBYE.format(scope="module")}
    def test_guarded(bot, ctxguard):
        bot.say()

    def test_other():
        pass
    """)
    result.assert_outcomes(passed=2)
    assert "fake reply" in (pytester.path / "answer").read_text()


def test_fixtures_are_torn_down_offline_after_ctrl_c(run, pytester):
    source = f"""{SAYS_GOODBYE.format(scope="function")}
    def test_it(bot, ctxguard):
        raise KeyboardInterrupt
    """
    assert run(source, no_reraise_ctrlc=True).ret == pytest.ExitCode.INTERRUPTED
    assert "fake reply" in (pytester.path / "answer").read_text()
