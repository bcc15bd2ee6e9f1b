import asyncio
import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import anthropic
import pytest
from transport_kit import (
    ASK,
    EVENTS,
    FRAMES,
    MESSAGE,
    REQUEST,
    URL,
    Answerer,
    Watcher,
    network,
    sdk_client,
    sdk_http,
)

from pytest_ctxguard.transport.hooks import MissingHookError
from pytest_ctxguard.transport.intercept import Interception
from pytest_ctxguard.wire.call import Answer, error_body

VERSION = {"anthropic-version": "2023-06-01"}


def post(http, url=URL, **options):
    return http.Client(transport=network(http)).post(url, **{"json": REQUEST, **options})


def test_a_call_carries_the_bytes_and_headers_that_were_sent(http, api):
    body = b'{ "model" : "claude-test" }'
    headers = [("Anthropic-Version", "2023-06-01"), ("anthropic-beta", "a, b")]
    headers.append(("anthropic-beta", "c"))
    response = post(http, URL + "?beta=true", json=None, content=body, headers=headers)
    (call,) = api.calls
    assert call.body is body
    assert (call.endpoint, call.method, call.platform) == ("/v1/messages", "POST", "anthropic")
    assert (call.version, call.betas) == ("2023-06-01", ("a", "b", "c"))
    assert response.json() == MESSAGE
    assert response.headers["request-id"] == "req_1"
    assert response.headers["content-type"] == "application/json"
    assert response.elapsed.total_seconds() == 0


@pytest.mark.parametrize(
    ("url", "headers", "endpoint"),
    [
        ("https://gateway.test/v1/team/v1/messages", VERSION, "/v1/messages"),
        ("https://gateway.test/v1/messages/count_tokens", VERSION, "/v1/messages/count_tokens"),
        ("https://gateway.test/v1/messages", {}, "/v1/messages"),
        ("https://gateway.test/llm/v1/files/file_1", VERSION, "/v1/files/file_1"),
        ("https://api.anthropic.com/v1/oauth/token", {}, "/v1/oauth/token"),
        ("https://api.anthropic.com/v1/messages/batches", {}, "/v1/messages/batches"),
        ("https://API.anthropic.com.:443/v1/chat/completions", {}, "/v1/chat/completions"),
        ("https://b.test/model/us.anthropic.x/converse", {}, "/model/us.anthropic.x/converse"),
    ],
)
def test_requests_for_anthropic_reach_the_handler(http, api, url, headers, endpoint):
    assert post(http, url, headers=headers).status_code == 200
    assert [call.endpoint for call in api.calls] == [endpoint]


@pytest.mark.parametrize(
    ("url", "content"),
    [
        ("https://chat.test/v1/messages", b'{"to": "ann", "messages": ["hi"]}'),
        ("https://chat.test/v1/messages", b"\xff not json"),
        ("https://chat.test/v1/messages", b"[" * 100_000),
        ("https://other.test/v1/chat/completions", json.dumps(REQUEST).encode()),
        ("https://docs.anthropic.com/en/api", b""),
        ("https://api.anthropic.com.other.test/v1/models", b""),
        ("https://b.test/model/amazon.nova-pro-v1:0/invoke", b'{"messages": []}'),
        ("https://b.test/model/amazon.nova-pro-v1:0/count-tokens", b'{"input": 1}'),
        ("https://v.test/v1/projects/p/publishers/mistralai/models/m:rawPredict", b"{}"),
        ("https://bedrock-mantle.us-east-1.api.aws/v1/chat/completions", b"{}"),
    ],
    ids=range(10),
)
def test_other_traffic_is_left_alone(http, api, url, content):
    assert post(http, url, json=None, content=content).status_code == 418
    assert api.calls == []


def test_a_handler_may_let_a_call_go(http, intercept):
    intercept(lambda call: None)
    assert post(http).status_code == 418


def test_a_streamed_request_body_is_read(http, api):
    post(http, json=None, content=iter([b'{"a":', b"1}"]))
    assert api.body == {"a": 1}


def test_recorded_framing_headers_are_not_sent_again(http, api):
    headers = {"Content-Encoding": "gzip", "content-length": "1", "retry-after": "3"}
    api.queue.append(Answer(status=429, body=MESSAGE, headers=headers))
    response = post(http)
    assert (response.json(), response.headers["retry-after"]) == (MESSAGE, "3")


def test_the_sdk_creates_streams_and_counts(api):
    client = sdk_client()
    assert client.messages.create(**REQUEST).content[0].text == "Héllo there"
    with client.beta.messages.stream(**REQUEST, betas=["x"]) as stream:
        assert stream.get_final_text() == "Héllo there"
    assert api.calls[-1].betas == ("x",)
    assert client.messages.count_tokens(**ASK).input_tokens == 7


def test_the_async_sdk_creates_and_streams(api):
    async def talk():
        client = sdk_client("AsyncAnthropic")
        message = await client.messages.create(**REQUEST)
        async with client.messages.stream(**REQUEST) as stream:
            return message.content[0].text, await stream.get_final_text()

    assert asyncio.run(talk()) == ("Héllo there", "Héllo there")


def test_an_error_is_raised_as_the_sdks_own(api):
    api.queue.append(Answer(status=400, body=error_body(400, "no good")))
    with pytest.raises(anthropic.BadRequestError, match="no good"):
        sdk_client().messages.create(**REQUEST)


def test_a_cut_stream_breaks_after_its_last_event(http, api):
    api.queue += [Answer(status=200, events=EVENTS[:2], cut=True)] * 2
    with http.Client(transport=network(http)).stream("POST", URL) as response:
        chunks = response.iter_bytes()
        assert [next(chunks), next(chunks)] == FRAMES[:2]
        with pytest.raises(http.RemoteProtocolError):
            next(chunks)
    with pytest.raises(http.RemoteProtocolError):
        asyncio.run(http.AsyncClient(transport=network(http)).post(URL))


def test_threads_and_tasks_each_get_their_own_answer(http, intercept):
    intercept(lambda call: Answer(status=200, body=json.loads(call.body)))
    client = http.Client(transport=network(http))
    with ThreadPoolExecutor(32) as pool:
        answers = pool.map(lambda n: client.post(URL, json={"n": n}).json()["n"], range(200))
        assert list(answers) == list(range(200))

    async def many():
        client = http.AsyncClient(transport=network(http))
        return await asyncio.gather(*(client.post(URL, json={"n": n}) for n in range(500)))

    assert [response.json()["n"] for response in asyncio.run(many())] == list(range(500))


def test_tasks_take_turns_as_they_would_on_a_network(http, api):
    async def talk(name):
        for _ in range(2):
            await http.AsyncClient(transport=network(http)).post(URL, content=name)

    async def both():
        await asyncio.gather(talk("a"), talk("b"))

    asyncio.run(both())
    assert [call.body for call in api.calls] == [b"a", b"b", b"a", b"b"]


def test_the_innermost_gets_the_call_and_stopping_out_of_order_is_safe(http, intercept):
    outer, middle, inner = (intercept(Answerer()) for _ in range(3))
    post(http)
    middle.stop()
    middle.stop()
    post(http)
    inner.stop()
    post(http)
    assert [len(each.handler.calls) for each in (outer, middle, inner)] == [1, 0, 2]
    outer.stop()
    assert post(http).status_code == 418


def test_a_watcher_inside_an_offline_interception_hears_its_answer(http, intercept):
    outermost = intercept(Watcher(), offline=False).handler
    intercept(Answerer())
    inner = intercept(Watcher(), offline=False).handler
    assert post(http).json() == MESSAGE
    assert [answer.body for answer in inner.heard] == [MESSAGE]
    assert outermost.calls == []


def test_starting_twice_is_refused(intercept):
    with pytest.raises(RuntimeError, match="already started"):
        intercept(Answerer()).start()


def patched_state():
    owners = [sdk_http.Client, sdk_http.AsyncClient, anthropic._base_client.BaseClient]
    owners += [value for name, value in vars(anthropic).items() if "Anthropic" in name]
    return [dict(vars(owner)) for owner in owners], dict(os.environ), list(sys.meta_path)


def test_stop_restores_everything(intercept):
    before = patched_state()
    interception = intercept(Answerer())
    assert patched_state() != before
    interception.stop()
    assert patched_state() == before


def test_a_patch_over_ours_that_outlives_us_does_no_harm(http, intercept, monkeypatch):
    monkeypatch.setattr(http.Client, "_send_single_request", http.Client._send_single_request)
    first = intercept(Watcher(), offline=False)
    with mock.patch.object(http.Client, "_send_single_request") as theirs:
        first.stop()
        assert http.Client._send_single_request is theirs
    second = intercept(Watcher(), offline=False)
    post(http)
    assert (len(first.handler.calls), len(second.handler.calls)) == (0, 1)


@pytest.mark.parametrize(
    ("owner", "hook"),
    [
        (sdk_http.AsyncClient, "_send_single_request"),
        (anthropic._base_client.BaseClient, "_calculate_retry_timeout"),
    ],
)
def test_a_missing_hook_stops_the_start(monkeypatch, owner, hook):
    monkeypatch.delattr(owner, hook)
    before = patched_state()
    with pytest.raises(MissingHookError, match=hook):
        Interception(Answerer(), offline=True).start()
    assert patched_state() == before


def test_a_tests_own_mocks_of_the_libraries_are_no_obstacle(intercept, monkeypatch):
    client = sdk_client()
    for name in ("Anthropic", "AnthropicBedrock"):
        monkeypatch.setattr(anthropic, name, lambda: None)
    monkeypatch.setattr(sdk_http, "Client", lambda: None)
    interception = intercept(Answerer())
    assert client.messages.create(**REQUEST).id == "msg_1"
    interception.stop()
    monkeypatch.setitem(sys.modules, "anthropic", mock.MagicMock())
    intercept(Answerer())


def test_libraries_are_patched_when_imported_and_not_imported_for_it():
    script = f"""
        import os, sys
        from pytest_ctxguard.transport.intercept import Interception
        from pytest_ctxguard.wire.call import Answer

        def start():
            interception = Interception(lambda call: Answer(status=200, body={{"id": "ok"}}),
                                        offline=True)
            interception.start()
            return interception

        start().stop()
        interception = start()
        assert not {{"anthropic", "httpx", "httpx2", "asyncio"}} & set(sys.modules)
        del os.environ["ANTHROPIC_API_KEY"]
        import anthropic, {sdk_http.__name__} as http

        network = http.MockTransport(lambda request: http.Response(418))
        client = anthropic.Anthropic(http_client=http.Client(transport=network))
        print(client.messages.create(**{REQUEST}).id, type(anthropic.__loader__).__name__)
        interception.stop()
        print(http.Client(transport=network).post({URL!r}).status_code)
    """
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == ["ok", "SourceFileLoader", "418"], result.stderr
