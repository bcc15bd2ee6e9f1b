"""The fake answers the Messages API, and other plugins go on with their own work."""

import httpx
import pytest
import pytest_asyncio
from bots import ANSWERS

OTHER_REQUEST = {"messages": []}


@pytest.fixture(autouse=True)
def script(ctxguard):
    ctxguard.api.reply(ANSWERS[0])
    ctxguard.api.reply({"type": "compaction", "content": "So far: one."}, ANSWERS[1])
    ctxguard.api.reply(ANSWERS[2])


@pytest.mark.vcr
def test_recording(bot, server, vcr):
    assert bot.on_sdk(base_url=server.url) == ANSWERS
    httpx.post(f"{server.url}/other", json=OTHER_REQUEST)
    assert [request.path for request in vcr.requests] == ["/other"]


@pytest.mark.block_network
def test_blocked_network(bot, server):
    assert bot.on_sdk(base_url=server.url) == ANSWERS


def test_respx(bot, server, respx_mock):
    respx_mock.get(f"{server.url}/weather").respond(text="Sunny")
    assert bot.on_httpx(server.url) == ANSWERS
    assert httpx.get(f"{server.url}/weather").text == "Sunny"
    assert respx_mock.calls.call_count == 1


def test_pytest_httpx(bot, server, httpx_mock):
    httpx_mock.add_response(url=f"{server.url}/weather", text="Sunny")
    assert bot.on_httpx(server.url) == ANSWERS
    assert httpx.get(f"{server.url}/weather").text == "Sunny"


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio", "trio"])
async def test_anyio(bot, server, anyio_backend):
    assert await bot.on_async_sdk(base_url=server.url) == ANSWERS
    assert server.calls == 0


@pytest.mark.asyncio
async def test_asyncio(bot, server):
    assert await bot.on_async_sdk(base_url=server.url) == ANSWERS
    assert server.calls == 0


@pytest_asyncio.fixture
async def answers(bot, server):
    return await bot.on_async_sdk(base_url=server.url)


@pytest.mark.asyncio
async def test_async_fixture(answers):
    assert answers == ANSWERS
