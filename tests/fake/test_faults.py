import time

import anthropic
import pytest
from support import MODEL, Chat, compacting, error_of, kinds, said, sdk_http, user

from pytest_ctxguard import tool_use


@pytest.fixture
def sleeps(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "invalid_request_error"),
        (401, "authentication_error"),
        (402, "billing_error"),
        (403, "permission_error"),
        (404, "not_found_error"),
        (409, "conflict_error"),
        (413, "request_too_large"),
        (429, "rate_limit_error"),
        (500, "api_error"),
        (504, "timeout_error"),
        (529, "overloaded_error"),
    ],
)
def test_a_queued_error_has_the_real_envelope_and_is_no_finding(ctxguard, status, kind, stream):
    ctxguard.api.fail(status)
    with pytest.raises(anthropic.APIStatusError) as raised:
        Chat(ctxguard.client.with_options(max_retries=0), stream=stream).say()
    error = raised.value
    assert (error.status_code, error.body["type"]) == (status, "error")
    assert error_of(raised) == {"type": kind, "message": error_of(raised)["message"]}
    assert error.body["request_id"] == error.response.headers["request-id"]
    assert status != 429 or "retry-after" in error.response.headers
    assert ctxguard.findings == []


def test_an_error_takes_a_message_and_a_code(ctxguard, chat):
    ctxguard.api.fail(400, message="Mine.", error_code="my_code")
    with pytest.raises(anthropic.BadRequestError, match=r"Mine\.") as raised:
        chat().say()
    assert error_of(raised)["details"] == {"error_code": "my_code"}


@pytest.mark.parametrize("status", [409, 429, 500, 529])
def test_retries_wait_milliseconds_and_get_the_script(ctxguard, chat, sleeps, status):
    ctxguard.api.fail(status, times=2)
    ctxguard.api.compact()
    ctxguard.api.reply("At last.")
    bot = chat(**compacting())
    reply = bot.say()
    assert (kinds(reply), said(reply)) == (["compaction", "text"], "At last.")
    assert [exchange.status for exchange in ctxguard.exchanges] == [status, status, 200]
    assert 0 < sum(sleeps) < 0.05
    bot.say()


def test_errors_and_replies_keep_the_order_they_were_queued_in(ctxguard, chat):
    ctxguard.api.reply(tool_use("read"))
    ctxguard.api.fail(529)
    ctxguard.api.reply("Done.")
    chat().finish()
    assert [exchange.status for exchange in ctxguard.exchanges] == [200, 529, 200]


def test_count_tokens_can_fail_too(ctxguard, chat):
    ctxguard.api.fail(529, times=3)
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        chat(messages=[user("Hi")]).count()


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (lambda api: api.fail(529, mid_stream=True), anthropic.APIStatusError),
        (lambda api: api.disconnect(), (sdk_http.TransportError, anthropic.APIConnectionError)),
    ],
    ids=["error", "cut"],
)
def test_a_stream_breaks_after_part_of_the_reply(ctxguard, chat, fault, raised):
    fault(ctxguard.api)
    ctxguard.api.reply("The whole reply.")
    pieces = []
    request = {"model": MODEL, "max_tokens": 99, "messages": [user("Hi")]}
    with ctxguard.client.messages.stream(**request) as stream, pytest.raises(raised):
        pieces.extend(stream.text_stream)
    assert pieces == ["The whol"]
    assert said(chat(stream=True).say("Hi")) == "The whole reply."
    assert ctxguard.findings == []


def test_a_dropped_connection_is_retried_in_milliseconds(ctxguard, chat, sleeps):
    ctxguard.api.disconnect(times=2)
    assert said(chat().say())
    assert [exchange.status for exchange in ctxguard.exchanges] == [None, None, 200]
    assert sum(sleeps) < 0.05


def test_a_played_400_is_spent_on_a_request_that_earns_its_own(ctxguard):
    ctxguard.api.play("overflow-prompt")
    request = {"model": "claude-haiku-4-5", "max_tokens": 100}
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        ctxguard.client.messages.create(
            **request, messages=[{"role": "user", "content": "word " * 250_000}]
        )
    ctxguard.client.messages.create(**request, messages=[{"role": "user", "content": "Briefly."}])
    assert [exchange.status for exchange in ctxguard.exchanges] == [400, 200]
