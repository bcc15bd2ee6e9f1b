"""Recording from a fake on loopback, and replaying, through the real SDK."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anthropic
import pytest
from cassette_kit import KEY, MODEL, ask, assistant, user

from pytest_ctxguard import ContextError, Guard, check, load, thinking, tool_use
from pytest_ctxguard.cassette.errors import UnreadableFile
from pytest_ctxguard.cassette.names import shipped


@pytest.fixture
def upstream():
    """Stands in for the real API."""
    guard = Guard()
    yield guard
    guard.close()


@pytest.fixture
def client(upstream):
    with anthropic.Anthropic(base_url=upstream.serve(), api_key=KEY) as client:
        yield client


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.yaml"


def chat(client, *questions):
    history = []
    for question in questions:
        history.append(user(question))
        history.append(assistant(client.messages.create(**ask(*history)).content))
    return history


def test_a_replay_gives_what_was_recorded_and_calls_nobody(upstream, client, path):
    with Guard(cassette=path, record="once") as recording:
        recorded = chat(client, "One?", "Two?")
    assert KEY not in path.read_text()
    with Guard(cassette=path, record="once") as replay:
        assert chat(client, "One?", "Two?") == recorded
    assert len(upstream.exchanges) == 2
    for exchanges in (replay.exchanges, load(path)):
        assert [(e.request, e.response) for e in exchanges] == [
            (e.request, e.response) for e in recording.exchanges
        ]


def test_a_miss_fails_at_once_even_if_swallowed_and_names_the_rule_behind_it(client, path):
    with Guard(cassette=path, record="all"):
        history = chat(client, "One?", "Two?")

    def replay_with_a_bug():
        with Guard(cassette=path), suppress(anthropic.APIStatusError):
            chat(client, "One?")
            client.messages.create(
                **ask(history[0], assistant([{"type": "text", "text": ""}]), "Two?")
            )

    with pytest.raises(ContextError) as failure:
        replay_with_a_bug()
    rules = [finding.rule for finding in failure.value.findings]
    assert rules.count("cassette-miss") == 1
    assert "empty-content" in rules
    assert "messages[1].content[0]" in str(failure.value)


def test_a_missing_or_empty_file_never_goes_live(upstream, client, path):
    with pytest.raises(ContextError, match="does not exist"), Guard(cassette=path):
        chat(client, "One?")
    path.write_text("")
    with pytest.raises(UnreadableFile, match="empty"), Guard(cassette=path, record="once"):
        chat(client, "One?")
    assert upstream.exchanges == []


def test_unplayed_interactions_fail(client, path):
    with Guard(cassette=path, record="all"):
        chat(client, "One?", "Two?")
    with pytest.raises(ContextError, match="1 of the 2 interactions"), Guard(cassette=path):
        chat(client, "One?")


def test_an_interrupted_recording_leaves_the_old_file(client, path):
    with Guard(cassette=path, record="all"):
        chat(client, "One?")
    before = path.read_bytes()

    def interrupted():
        with Guard(cassette=path, record="all"):
            chat(client, "Other?")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert path.read_bytes() == before


def test_64_requests_from_8_threads_or_as_tasks_get_their_own_answers(upstream, client, path):
    upstream.api.respond_with(lambda request: f"Answer to {request['messages'][0]['content']}")
    questions = [f"question {n}" for n in range(64)]

    def in_threads(order):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda text: client.messages.create(**ask(text)), order))

    async def as_tasks(order):
        async with anthropic.AsyncAnthropic() as other:
            return await asyncio.gather(*(other.messages.create(**ask(text)) for text in order))

    with Guard(cassette=path, record="all"):
        in_threads(questions)
    questions.reverse()
    for run in (in_threads, lambda order: asyncio.run(as_tasks(order))):
        with Guard(cassette=path):
            replies = run(questions)
        assert [reply.content[-1].text for reply in replies] == [
            f"Answer to {q}" for q in questions
        ]


def test_a_stream_that_ends_in_an_error_replays_event_for_event(path):
    def streams(client):
        seen = []
        for text in ("One?", "Two?", "Three?"):
            try:
                seen.extend(client.messages.create(**ask(text, stream=True)))
            except anthropic.APIStatusError as error:
                seen.append(error.body)
        return seen

    upstream = Guard(scenario="stream-cut")
    with anthropic.Anthropic(base_url=upstream.serve(), api_key="test") as client:
        with Guard(cassette=path, record="all"):
            recorded = streams(client)
        upstream.close()
        with Guard(cassette=path):
            assert streams(client) == recorded
    assert any(isinstance(event, dict) for event in recorded)


def test_recorded_retries_replay_without_waiting(upstream, client, path, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    upstream.api.fail(429)
    upstream.api.fail(529)
    with Guard(cassette=path, record="all"):
        chat(client, "One?")
    waits.clear()
    with Guard(cassette=path) as replay:
        chat(client, "One?")
    assert [exchange.status for exchange in replay.exchanges] == [429, 529, 200]
    assert sum(waits) < 0.01


@pytest.mark.parametrize("streamed", [False, True])
def test_a_masked_tool_loop_replays_with_no_finding(upstream, client, path, streamed):
    settings = {"tools": [{"name": "log_in", "input_schema": {"type": "object"}}]}
    settings |= {"max_tokens": 1024, "thinking": {"type": "adaptive", "display": "summarized"}}

    def send(history):
        if not streamed:
            return client.messages.create(**ask(*history, **settings)).content
        with client.messages.stream(**ask(*history, **settings)) as stream:
            return stream.get_final_message().content

    def agent():
        history = [user(f"Log in with {KEY}.")]
        history.append(assistant(send(history)))
        call = history[-1]["content"][-1]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(call.input)}
        send([*history, user([result])])

    upstream.api.reply(thinking(f"The key is {KEY}."), tool_use("log_in", {"key": KEY}))
    with Guard(cassette=path, record="all"):
        agent()
    assert KEY[-16:] not in path.read_text()
    with Guard(cassette=path, strict=True) as replay:
        agent()
    assert replay.findings == check(load(path)) == []


SUITE = f"""
import os, anthropic, pytest

@pytest.mark.ctxguard(cassette=True)
@pytest.mark.parametrize("text", ["a/b", "a:b", "A/b"])
def test_ask(text):
    with anthropic.Anthropic(base_url=os.environ["UPSTREAM"], api_key="test") as client:
        messages = [{{"role": "user", "content": text}}]
        client.messages.create(model="{MODEL}", max_tokens=64, messages=messages)
"""


def test_the_marker_names_records_and_replays_a_file_for_each_test(upstream, pytester, monkeypatch):
    monkeypatch.setenv("UPSTREAM", upstream.serve())
    pytester.makepyfile(test_bot=SUITE)
    quick = ("-p", "no:asyncio", "-p", "no:faker")
    unrecorded = pytester.runpytest(*quick)
    unrecorded.assert_outcomes(failed=3)
    assert "pytest 'test_bot.py::test_ask[a/b]' --ctxguard-record=once" in unrecorded.stdout.str()
    pytester.runpytest(*quick, "--ctxguard-record=once").assert_outcomes(passed=3)
    assert len(list(pytester.path.glob("cassettes/test_bot/*"))) == 3
    pytester.runpytest(*quick).assert_outcomes(passed=3)
    assert len(upstream.exchanges) == 3


def test_a_call_in_a_fixtures_teardown_is_recorded_and_not_missed(upstream, pytester):
    pytester.makepyfile(f"""
        import anthropic, pytest

        @pytest.fixture
        def ask():
            with anthropic.Anthropic(base_url={upstream.serve()!r}, api_key="test") as client:
                def ask(words):
                    messages = [{{"role": "user", "content": words}}]
                    client.messages.create(model={MODEL!r}, max_tokens=50, messages=messages)
                yield ask
                ask("Goodbye.")

        @pytest.mark.ctxguard(cassette=True, record="once")
        def test_it(ask):
            ask("Hello.")
    """)
    for _ in ("record", "replay"):
        pytester.runpytest("-p", "no:asyncio").assert_outcomes(passed=1)
    assert len(upstream.exchanges) == 2


def resend(client, exchange):
    counts = exchange.endpoint.endswith("count_tokens")
    method = client.beta.messages.count_tokens if counts else client.beta.messages.create
    known = {
        key: exchange.request[key] for key in ("model", "messages", "max_tokens")[: 3 - counts]
    }
    betas = exchange.betas or anthropic.omit
    with suppress(anthropic.BadRequestError):
        method(**known, betas=betas, extra_body=exchange.request)


@pytest.mark.parametrize("name", shipped())
@pytest.mark.parametrize("way", ["cassette", "play"])
def test_a_shipped_cassette_replays_cleanly_and_is_never_recorded_over(name, way):
    recorded = load(name)
    with Guard(cassette=name, record="all") if way == "cassette" else Guard() as guard:
        if way == "play":
            guard.api.play(name)
        for exchange in recorded:
            if way == "play" and exchange.status == 400:
                exchange.request = ask("Short, or the fake would refuse it by itself. " * 9)
            resend(guard.client, exchange)
    assert guard.findings == []
    assert [(e.status, e.response.get("content")) for e in guard.exchanges] == [
        (e.status, e.response.get("content")) for e in recorded
    ]


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(UnreadableFile, match=r"shipped cassettes are .*compaction-pause"):
        load("compaction")
