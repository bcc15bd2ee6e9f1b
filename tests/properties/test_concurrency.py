import asyncio
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MODEL, PLAIN_MODEL, Chat, assistant, compacting, rules, said, user

from pytest_ctxguard import ContextError, Guard

REQUEST = {"model": MODEL, "max_tokens": 999}


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work):
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(work, range(32)))


@pytest.mark.usefixtures("eager_switching")
@pytest.mark.parametrize("opening", ["The same for all.", "User {}."])
def test_32_threads_each_get_their_own_replies_and_no_finding(ctxguard, opening):
    for n in range(96):
        ctxguard.api.reply(f"Reply {n}.")
    client = ctxguard.client

    def talk(n):
        bot = Chat(client, stream=n % 2)
        return [said(bot.say(opening.format(n))) for _ in range(3)]

    assert len({reply for replies in in_threads(talk) for reply in replies}) == 96
    assert (len(ctxguard.exchanges), ctxguard.findings) == (96, [])


@pytest.mark.usefixtures("eager_switching")
def test_no_finding_is_lost_among_32_threads():
    def talk(n):
        bot = Chat(guard.client, model=PLAIN_MODEL, **compacting())
        reply = bot.say(f"User {n}.")
        if n % 4 == 0:
            del reply["content"][0]
        bot.say()

    with pytest.raises(ContextError) as raised, Guard() as guard:  # noqa: PT012
        summary = {"type": "compaction", "content": "Summary."}
        guard.api.respond_with(lambda r: None if r["messages"][1:] else [summary, "Hello."])
        in_threads(talk)
    assert rules(raised.value.findings) == ["compaction-dropped"] * 8
    requests = [guard.exchanges[finding.exchange].request for finding in raised.value.findings]
    assert {r["messages"][0]["content"] for r in requests} == {
        f"User {n}." for n in range(0, 32, 4)
    }


@pytest.mark.asyncio
async def test_500_tasks_share_one_guard(ctxguard):
    ctxguard.api.respond_with(lambda request: f"To {request['messages'][0]['content']}")

    async def talk(n):
        messages = [user(f"user {n}")]
        for _ in range(2):
            reply = await ctxguard.async_client.messages.create(messages=messages, **REQUEST)
            messages += [assistant(reply.content), user("Go on.")]
            await asyncio.sleep(0)
        return reply.content[0].text

    assert await asyncio.gather(*map(talk, range(500))) == [f"To user {n}" for n in range(500)]
    assert (len(ctxguard.exchanges), ctxguard.findings) == (1000, [])


@pytest.mark.parametrize("closes", [True, False], ids=["closed", "forgotten"])
def test_an_abandoned_stream_can_be_asked_again(ctxguard, chat, closes):
    stream = ctxguard.client.messages.create(messages=[user("Hi")], stream=True, **REQUEST)
    next(iter(stream))
    if closes:
        stream.close()
    del stream
    gc.collect()
    bot = chat()
    bot.say("Hi")
    bot.say()
    assert (len(ctxguard.exchanges), ctxguard.findings) == (3, [])


@pytest.mark.parametrize("kept", [[], [assistant("This is f")]], ids=["discarded", "in part"])
def test_a_user_may_interrupt_a_reply_and_go_on(ctxguard, chat, kept):
    with ctxguard.client.messages.stream(messages=[user("Hi")], **REQUEST) as stream:
        next(iter(stream.text_stream))
    chat(messages=[user("Hi"), *kept]).say("Stop. Do this instead.")
    assert ctxguard.findings == []


@pytest.mark.asyncio
async def test_a_cancelled_stream_leaves_the_guard_working(ctxguard):
    messages, has_begun = ctxguard.async_client.messages, asyncio.Event()

    async def read():
        async with messages.stream(messages=[user("Hi")], **REQUEST) as stream:
            async for _ in stream:
                has_begun.set()
                await asyncio.Event().wait()

    task = asyncio.create_task(read())
    await has_begun.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await messages.create(messages=[user("Hi")], **REQUEST)).stop_reason == "end_turn"
    assert (len(ctxguard.exchanges), ctxguard.findings) == (2, [])


def test_ctrl_c_in_the_middle_of_a_call_leaves_the_guard_working(ctxguard, chat):
    def interrupt(request):
        raise KeyboardInterrupt

    ctxguard.api.respond_with(interrupt)
    bot = chat()
    with pytest.raises(KeyboardInterrupt):
        bot.say()
    ctxguard.api.respond_with(lambda request: "Back.")
    with ThreadPoolExecutor(1) as pool:
        assert said(pool.submit(bot.send).result(timeout=30)) == "Back."
    assert ctxguard.findings == []
    assert "response 2: end_turn" in ctxguard.transcript()
