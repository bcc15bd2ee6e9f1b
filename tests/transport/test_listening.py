import asyncio
import gzip
import json
import zlib

import pytest
import vcr
from transport_kit import EVENTS, FRAMES, MESSAGE, REQUEST, SSE, URL, Answerer, Watcher

from pytest_ctxguard.transport import bedrock
from pytest_ctxguard.transport.server import Server
from pytest_ctxguard.wire.call import error_body

BEDROCK = "https://b.test/model/anthropic.claude-test/"
BODY = json.dumps(MESSAGE).encode()


def answered(http, status=200, **response):
    return http.Client(transport=http.MockTransport(lambda _: http.Response(status, **response)))


def bytewise(data):
    return (bytes([byte]) for byte in data)


@pytest.mark.parametrize("already_read", [True, False])
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_body_is_heard_once_and_unchanged(http, watcher, already_read, encoding):
    data = gzip.compress(BODY) if encoding == "gzip" else BODY
    headers = {"content-encoding": encoding, "Request-Id": "req_9"}
    content = data if already_read else bytewise(data)
    response = answered(http, content=content, headers=headers).post(URL)
    assert response.content == BODY
    (answer,) = watcher.heard
    assert (answer.status, answer.body, answer.events) == (200, MESSAGE, None)
    assert answer.headers["request-id"] == "req_9"
    assert already_read or response.elapsed.total_seconds() >= 0


@pytest.mark.parametrize("headers", [SSE, {}])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("split", [bytes, bytewise])
def test_a_stream_is_heard_however_it_is_cut_up(http, watcher, headers, newline, split):
    data = b"".join(FRAMES).replace(b"\n", newline)
    assert answered(http, content=split(data), headers=headers).post(URL).content == data
    assert [(answer.events, answer.cut) for answer in watcher.heard] == [(EVENTS, False)]


@pytest.mark.parametrize("compressed", [False, True])
def test_frames_pass_as_they_arrive_and_are_heard_with_the_last(http, watcher, compressed):
    sent = []

    def frames():
        packer = zlib.compressobj(wbits=31)
        for frame in FRAMES:
            sent.append(frame)
            flush = zlib.Z_FINISH if frame is FRAMES[-1] else zlib.Z_SYNC_FLUSH
            yield packer.compress(frame) + packer.flush(flush) if compressed else frame

    headers = {**SSE, "content-encoding": "gzip"} if compressed else SSE
    with answered(http, content=frames(), headers=headers).stream("POST", URL) as response:
        for count, chunk in enumerate(response.iter_bytes(), 1):
            assert (len(sent), chunk) == (count, sent[-1])
            assert len(watcher.heard) == (count == len(FRAMES))
    assert [answer.events for answer in watcher.heard] == [EVENTS]


def test_a_stream_closed_early_gives_the_events_so_far(http, watcher):
    with answered(http, content=iter(FRAMES), headers=SSE).stream("POST", URL) as response:
        chunks = response.iter_bytes()
        next(chunks)
    assert [(answer.events, answer.cut) for answer in watcher.heard] == [(EVENTS[:1], False)]


def test_an_abandoned_stream_is_heard_at_stop_and_not_again(http, intercept):
    interception = intercept(Watcher(), offline=False)
    with answered(http, content=iter(FRAMES), headers=SSE).stream("POST", URL) as response:
        chunks = response.iter_bytes()
        next(chunks)
        interception.stop()
        assert list(chunks) == FRAMES[1:]
    assert [answer.events for answer in interception.handler.heard] == [EVENTS[:1]]


def test_a_broken_stream_is_cut_and_a_broken_body_is_no_answer(http, watcher):
    def broken(first):
        yield first
        raise http.ReadError("gone")

    for first in (FRAMES[0], BODY[:9]):
        with pytest.raises(http.ReadError):
            answered(http, content=broken(first)).post(URL)
    stream, body = watcher.heard
    assert (stream.events, stream.cut, body) == (EVENTS[:1], True, None)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_transport_that_raises_is_heard_as_nothing(http, watcher, error):
    def fail(request):
        raise error

    with pytest.raises(error):
        http.Client(transport=http.MockTransport(fail)).post(URL)
    assert watcher.heard == [None]


def test_a_corrupt_body_raises_only_the_clients_own_error(http, watcher):
    with pytest.raises(http.DecodingError):
        answered(http, content=iter([b"not gzip"]), headers={"content-encoding": "gzip"}).post(URL)
    assert watcher.heard == [None]


@pytest.mark.parametrize("content", [b"<html>Bad gateway</html>", b"", b"[1]"])
def test_a_body_that_is_no_json_object_keeps_its_status(http, watcher, content):
    answered(http, 502, content=content).post(URL)
    assert [(answer.status, answer.body) for answer in watcher.heard] == [(502, None)]


def test_async_streams_are_heard_whole_or_up_to_a_cancellation(http, watcher):
    async def run(count):
        stalled = asyncio.Event()

        async def frames():
            for frame in FRAMES[:count]:
                yield frame
            stalled.set()
            await asyncio.Event().wait()

        transport = http.MockTransport(lambda _: http.Response(200, content=frames()))
        task = asyncio.create_task(http.AsyncClient(transport=transport).post(URL))
        await stalled.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(run(2))
    asyncio.run(run(len(FRAMES)))
    assert [answer.events for answer in watcher.heard] == [EVENTS[:2], EVENTS]


def test_bedrocks_answers_are_heard_in_first_party_form(http, watcher):
    events = [*EVENTS[:2], error_body(529, "Overloaded")]
    frames = bytewise(b"".join(bedrock.to_frames(events)))
    answered(http, content=frames).post(BEDROCK + "invoke-with-response-stream")
    answered(http, 400, json={"message": "no"}).post(BEDROCK + "invoke-with-response-stream")
    answered(http, json={"inputTokens": 5}).post(BEDROCK + "count-tokens")
    stream, error, count = watcher.heard
    assert stream.events == events
    assert (error.body, count.body) == (error_body(400, "no"), {"input_tokens": 5})


@pytest.mark.parametrize("we_start_first", [True, False])
def test_vcrpy_is_heard_recording_and_replaying(http, intercept, tmp_path, we_start_first):
    server = Server(upstream := Answerer())
    watcher = Watcher()
    for _ in ("record", "replay"):
        interception = intercept(watcher, offline=False) if we_start_first else None
        with vcr.use_cassette(str(tmp_path / "c.yaml")), http.Client(trust_env=False) as client:
            interception = interception or intercept(watcher, offline=False)
            client.post(server.url + "/v1/messages", json={**REQUEST, "stream": True})
        interception.stop()
        server.close()
    assert len(upstream.calls) == 1
    assert [answer.events for answer in watcher.heard] == [EVENTS, EVENTS]
