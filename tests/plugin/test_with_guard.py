import os
import pickle

import anthropic
import pytest
from support import PLAIN_MODEL, Chat, compacting, is_intercepted, rules, said

from pytest_ctxguard import ContextError, Exchange, Guard, check


def drop_a_summary(guard):
    guard.api.compact()
    bot = Chat(guard.client, model=PLAIN_MODEL, **compacting())
    del bot.say()["content"][0]
    bot.say()


def test_leaving_raises_the_findings():
    with pytest.raises(ContextError) as raised, Guard() as guard:
        drop_a_summary(guard)
    (finding,) = pickle.loads(pickle.dumps(raised.value)).findings
    assert isinstance(raised.value, AssertionError)
    assert (finding.rule, finding.severity, finding.exchange) == ("compaction-dropped", "error", 1)
    assert (finding.path, finding.api_error) == ("messages[1].content", None)
    assert guard.findings == [finding] == check(guard.exchanges)


def test_the_error_is_chained_to_an_exception_in_flight():
    with pytest.raises(ContextError) as raised, Guard() as guard:
        Chat(guard.client).say("")
    assert isinstance(raised.value.__cause__, anthropic.BadRequestError)


@pytest.mark.parametrize(
    ("error", "act"),
    [
        (ValueError, lambda guard: guard.api.reply("Unused.")),
        (KeyboardInterrupt, drop_a_summary),
        (SystemExit, lambda guard: Chat(guard.client).say()),
    ],
)
def test_other_exceptions_pass_and_everything_is_restored(error, act):
    environment = dict(os.environ)
    with pytest.raises(error), Guard() as guard:  # noqa: PT012
        assert is_intercepted()
        act(guard)
        raise error
    assert not is_intercepted()
    assert dict(os.environ) == environment


def test_a_warning_is_logged_and_fails_only_if_strict(caplog):
    with Guard():
        pass
    assert "warning[nothing-checked]" in caplog.text
    with pytest.raises(ContextError, match="nothing-checked"), Guard(strict=True):
        pass


def test_an_ignored_400_is_still_answered_and_listed():
    with Guard(ignore=["empty-content"]) as guard, pytest.raises(anthropic.BadRequestError):
        Chat(guard.client).say("")
    assert rules(guard.findings) == ["empty-content"]


def test_exchanges_are_plain_json_and_do_not_follow_the_clients_list(ctxguard):
    bot = Chat(ctxguard.client, stream=True, betas=["a", "b"])
    reply = bot.say("Hi")
    bot.messages[0]["content"] = "Changed."
    (exchange,) = ctxguard.exchanges
    assert isinstance(exchange, Exchange)
    assert (exchange.endpoint, exchange.betas, exchange.status) == ("/v1/messages", ["a", "b"], 200)
    assert exchange.request["messages"] == [{"role": "user", "content": "Hi"}]
    assert exchange.response["content"] == reply["content"]


def test_the_innermost_guard_takes_the_calls(ctxguard):
    ctxguard.api.reply("Outer.")
    bot = Chat(ctxguard.client, model=PLAIN_MODEL)
    with pytest.raises(ContextError), Guard() as inner:  # noqa: PT012
        assert said(bot.say()) != "Outer."
        drop_a_summary(inner)
    assert said(bot.say()) == "Outer."
    assert (len(ctxguard.exchanges), len(inner.exchanges), ctxguard.findings) == (1, 3, [])


def test_a_guards_client_never_goes_live_afterwards():
    with Guard() as guard:
        bot = Chat(guard.client.with_options(max_retries=0))
        bot.say()
    with pytest.raises((anthropic.APIConnectionError, RuntimeError)):
        bot.say()


def test_a_watching_guard_has_no_fake():
    guard = Guard(watch=True)
    for use in (lambda: guard.api, guard.serve):
        with pytest.raises(RuntimeError, match="watches"):
            use()
