"""A suite written without ctxguard. It passes, although the lossy bot drops a summary."""

import anthropic
import httpx
import httpx2
import pytest
import vcr
from bots import ANSWERS, SETTINGS, Bot, reply_to


def answering(http):
    def answer(request):
        kind, body = reply_to(request.content)
        return http.Response(200, headers={"content-type": kind}, content=body)

    return answer


def test_mock_transport(bot, server):
    client = httpx2.Client(transport=httpx2.MockTransport(answering(httpx2)))
    assert bot.on_sdk(base_url=server.url, http_client=client) == ANSWERS
    assert server.calls == 0


@pytest.mark.asyncio
async def test_async_mock_transport(bot, server):
    client = httpx2.AsyncClient(transport=httpx2.MockTransport(answering(httpx2)))
    assert await bot.on_async_sdk(base_url=server.url, http_client=client) == ANSWERS
    assert server.calls == 0


def test_respx(bot, server, respx_mock):
    route = respx_mock.post(f"{server.url}/v1/messages").mock(side_effect=answering(httpx))
    assert bot.on_httpx(server.url) == ANSWERS
    assert (route.call_count, server.calls) == (3, 0)


def test_pytest_httpx(bot, server, httpx_mock):
    httpx_mock.add_callback(answering(httpx), is_reusable=True)
    assert bot.on_httpx(server.url) == ANSWERS
    assert (len(httpx_mock.get_requests()), server.calls) == (3, 0)


def test_loopback(bot, server):
    assert bot.on_sdk(base_url=server.url) == ANSWERS
    assert server.calls == 3


@pytest.mark.asyncio
async def test_async_loopback(bot, server):
    assert await bot.on_async_sdk(base_url=server.url) == ANSWERS
    assert server.calls == 3


@pytest.fixture
def default_cassette_name(request, stream):
    """The sound bot records, and the lossy one replays: what was recorded has no fault."""
    return f"{request.node.originalname}-{stream}"


def test_vcrpy(bot, server, default_cassette_name):
    with vcr.use_cassette(f"cassettes/{default_cassette_name}.yaml", match_on=["method", "path"]):
        assert bot.on_httpx(server.url) == ANSWERS
    assert server.calls == (0 if bot.lossy else 3)


@pytest.mark.vcr
def test_recording(bot, server):
    assert bot.on_sdk(base_url=server.url) == ANSWERS
    assert server.calls == (0 if bot.lossy else 3)


@pytest.mark.vcr
@pytest.mark.asyncio
async def test_async_recording(bot, server):
    assert await bot.on_async_sdk(base_url=server.url) == ANSWERS
    assert server.calls == (0 if bot.lossy else 3)


@pytest.mark.parametrize("status", [400, 429, 529])
def test_a_mocked_error_is_not_a_fault(status, stream, server):
    error = {"type": "error", "error": {"type": "api_error", "message": "Mocked"}}
    transport = httpx2.MockTransport(lambda request: httpx2.Response(status, json=error))
    with pytest.raises(anthropic.APIStatusError, match="Mocked"):
        Bot(False, stream).on_sdk(
            base_url=server.url, http_client=httpx2.Client(transport=transport)
        )


CALL = {"type": "tool_use", "id": "toolu_1", "name": "ping", "input": {}}
DONE = {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
CARELESS = {
    "same_message_id": [{"content": [CALL]}, {"content": [{**CALL, "id": "toolu_2"}]}],
    "empty_signature": [
        {"content": [{"type": "thinking", "thinking": "Hm.", "signature": ""}, CALL]}
    ],
}


def client_for(server, replies):
    replies = iter([*replies, DONE])
    usage = {"input_tokens": 1, "output_tokens": 1}
    shared = {"id": "msg_1", "role": "assistant", "stop_reason": "tool_use", "usage": usage}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json=shared | next(replies)))
    http_client = httpx2.Client(transport=transport)
    return anthropic.Anthropic(api_key="test", base_url=server.url, http_client=http_client)


@anthropic.beta_tool
def ping() -> str:
    """Check that the service is up."""
    return "pong"


def opening():
    messages = [{"role": "user", "content": "Is it up?"}]
    return {"model": SETTINGS["model"], "max_tokens": 100, "messages": messages}


@pytest.mark.parametrize("flaw", CARELESS)
def test_careless_mock(flaw, server):
    options = {} if flaw == "same_message_id" else {"thread": False}
    api = client_for(server, CARELESS[flaw]).beta.messages
    assert (
        api.tool_runner(**opening(), tools=[ping], **options).until_done().content[0].text
        == "Done."
    )


def test_null_stop_reason(server):
    api, request = (
        client_for(server, [{"content": [CALL], "stop_reason": None}]).messages,
        opening(),
    )
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": ping.call({})}
    request["messages"] += [
        {"role": "assistant", "content": api.create(**request).content},
        {"role": "user", "content": [result]},
    ]
    assert api.create(**request).content[0].text == "Done."
