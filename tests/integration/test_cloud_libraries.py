"""Interception beside the optional libraries: botocore, google-auth, aiohttp and httpx's mocks."""

import asyncio
from contextlib import ExitStack, closing, contextmanager

import anthropic
import pytest

from pytest_ctxguard.transport.intercept import Interception
from pytest_ctxguard.transport.server import Server
from pytest_ctxguard.wire.call import Answer, error_body
from pytest_ctxguard.wire.streams import to_events

REQUEST = {"model": "claude-test", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "content": [{"type": "text", "text": "Héllo"}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 3, "output_tokens": 2},
}
EVENTS = to_events(MESSAGE)
STREAM = Answer(status=200, events=EVENTS)


@contextmanager
def intercepting(handler, *, offline):
    interception = Interception(handler, offline=offline)
    interception.start()
    try:
        yield
    finally:
        interception.stop()


@pytest.fixture
def upstream():
    """Where the clients point, so that a call which slips through stays on this machine."""
    answers = []
    with closing(Server(lambda call: answers.pop(0) if answers else Answer(status=418))) as server:
        yield server.url, answers


def forbidden(*args, **kwargs):
    raise AssertionError("credentials were looked for")


def test_botocore_reads_our_frames_and_we_hear_them(upstream):
    pytest.importorskip("botocore")
    url, answers = upstream
    failing = [EVENTS[0], error_body(429, "Slow down")]
    answers += [STREAM, Answer(status=200, events=failing)]
    keys = {"aws_access_key": "a", "aws_secret_key": "b", "aws_region": "us-east-1"}
    heard = []
    with (
        intercepting(lambda call: heard.append, offline=False),
        anthropic.AnthropicBedrock(base_url=url, **keys) as client,
    ):
        with client.messages.stream(**REQUEST) as stream:
            assert stream.get_final_text() == "Héllo"
        with pytest.raises((anthropic.APIStatusError, ValueError), match="Slow down"):
            list(client.messages.create(**REQUEST, stream=True))
    assert [answer.events for answer in heard] == [EVENTS, failing]


@pytest.mark.parametrize(
    ("name", "options", "library", "finder"),
    [
        ("AnthropicBedrock", {"aws_region": "us-east-1"}, "boto3", "Session"),
        ("AnthropicVertex", {"region": "global", "project_id": "p"}, "google.auth", "default"),
    ],
)
def test_credentials_are_looked_for_only_when_not_offline(
    upstream, monkeypatch, name, options, library, finder
):
    monkeypatch.setattr(pytest.importorskip(library), finder, forbidden)
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    with getattr(anthropic, name)(base_url=upstream[0], **options) as client:
        with (
            intercepting(lambda call: STREAM, offline=True),
            client.messages.stream(**REQUEST) as stream,
        ):
            assert stream.get_final_text() == "Héllo"
        with (
            intercepting(lambda call: STREAM, offline=False),
            pytest.raises(AssertionError, match="looked for"),
        ):
            client.messages.create(**REQUEST)


@pytest.mark.parametrize("offline", [True, False])
def test_the_aiohttp_client_is_answered_and_heard(upstream, offline):
    pytest.importorskip("aiohttp")
    url, answers = upstream
    answers.append(STREAM)
    heard = []

    async def talk():
        options = {"base_url": url, "api_key": "k", "http_client": anthropic.DefaultAioHttpClient()}
        async with (
            anthropic.AsyncAnthropic(**options) as client,
            client.messages.stream(**REQUEST) as stream,
        ):
            return await stream.get_final_text()

    with intercepting(lambda call: STREAM if offline else heard.append, offline=offline):
        assert asyncio.run(talk()) == "Héllo"
    assert len(answers) == offline
    assert [answer.events for answer in heard] == ([] if offline else [EVENTS])


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("using", ["httpcore", "httpx"])
def test_respx_is_heard_whichever_starts_first(upstream, order, using):
    respx, httpx = pytest.importorskip("respx"), pytest.importorskip("httpx")
    router = respx.mock(using=using)
    router.post(upstream[0] + "/v1/messages").respond(json=MESSAGE)
    heard = []
    with ExitStack() as stack:
        for patch in order([router, intercepting(lambda call: heard.append, offline=False)]):
            stack.enter_context(patch)
        assert httpx.post(upstream[0] + "/v1/messages", json=REQUEST).json() == MESSAGE
    assert [answer.body for answer in heard] == [MESSAGE]


def test_pytest_httpx_is_heard(upstream, request):
    pytest.importorskip("pytest_httpx")
    httpx = pytest.importorskip("httpx")
    heard = []
    with intercepting(lambda call: heard.append, offline=False):
        request.getfixturevalue("httpx_mock").add_response(json=MESSAGE)
        assert httpx.post(upstream[0] + "/v1/messages", json=REQUEST).json() == MESSAGE
    assert [answer.body for answer in heard] == [MESSAGE]
