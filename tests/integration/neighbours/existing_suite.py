"""A suite written without ctxguard. It passes, although the lossy bot drops a summary."""

import anthropic
import httpx
import httpx2
import pytest
import vcr
from bots import ANSWERS, Bot, reply_to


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
