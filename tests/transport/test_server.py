import asyncio
import gc
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import anthropic
import pytest
from transport_kit import EVENTS, FRAMES, MESSAGE, REQUEST, Answerer, sdk_http

from pytest_ctxguard.transport import bedrock
from pytest_ctxguard.transport import server as server_module
from pytest_ctxguard.transport.server import ListenError, Server
from pytest_ctxguard.wire.call import Answer
from pytest_ctxguard.wire.codec import MAX_REQUEST_BYTES


@pytest.fixture
def handler():
    return Answerer()


@pytest.fixture
def server(handler, caplog):
    caplog.set_level(logging.DEBUG, "uvicorn")
    with closing(Server(handler)) as server:
        yield server
    assert [record for record in caplog.get_records("call") if "http" not in record.name] == []


@pytest.fixture
def client(server):
    with sdk_http.Client(base_url=server.url, verify=False, trust_env=False) as client:
        yield client


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)


def test_the_sdk_creates_and_streams(server, client, handler):
    sdk = anthropic.Anthropic(base_url=server.url, api_key="k", http_client=client)
    assert sdk.beta.messages.create(**REQUEST, betas=["a"])._request_id == "req_1"
    assert (handler.body, handler.calls[0].betas) == (REQUEST, ("a",))
    with sdk.messages.stream(**REQUEST) as stream:
        assert stream.get_final_text() == "Héllo there"


def test_every_path_reaches_the_handler_without_a_key_or_version(server, client, handler):
    client.get("/prefix/v1/models?limit=1")
    (call,) = handler.calls
    assert (call.method, call.endpoint, call.version) == ("GET", "/v1/models", None)
    assert call.url == f"{server.url}/prefix/v1/models?limit=1"


def test_cloud_paths_have_their_own_formats(client, handler):
    response = client.post("/model/a%2Fb/invoke-with-response-stream", json={})
    assert bedrock.take_events(bytearray(response.content)) == EVENTS
    assert handler.body == {"model": "a/b", "stream": True}


def test_one_connection_serves_many_calls(client):
    def port_of(body):
        response = client.post("/v1/messages", json=body)
        return response.extensions["network_stream"].get_extra_info("client_addr")

    assert port_of({}) == port_of({"stream": True}) == port_of({"text": "x" * 1_000_000})


def test_a_cut_drops_the_connection(client, handler):
    handler.queue += [Answer(status=200, events=EVENTS[:2], cut=True), Answer(status=200, cut=True)]
    received = []
    with (
        client.stream("POST", "/v1/messages") as response,
        pytest.raises(sdk_http.RemoteProtocolError),
    ):
        received.extend(response.iter_bytes())
    assert b"".join(received) == b"".join(FRAMES[:2])
    with pytest.raises(sdk_http.RemoteProtocolError):
        client.post("/v1/messages")
    assert client.post("/v1/messages").json() == MESSAGE


def test_a_body_declared_too_large_is_refused_before_it_is_sent(server):
    with connect(server) as connection:
        head = b"POST /v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n"
        connection.sendall(head % (MAX_REQUEST_BYTES + 1))
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("chunked", [False, True])
def test_the_size_limit_is_exact(client, monkeypatch, chunked):
    monkeypatch.setattr(server_module, "MAX_REQUEST_BYTES", 100_000)

    def post(size):
        return client.post("/v1/messages", content=iter([b" " * size]) if chunked else b" " * size)

    assert post(100_001).json()["error"]["type"] == "request_too_large"
    assert post(5_000_000).status_code == 413
    assert post(100_000).status_code == 200


def test_a_handler_that_fails_gives_an_error_that_is_not_retried(client, handler):
    handler.queue.append(Answer(status=200, body={"unsendable": object()}))
    response = client.post("/v1/messages")
    assert (response.status_code, response.headers["x-should-retry"]) == (500, "false")
    assert "cannot be sent as JSON" in response.json()["error"]["message"]


def test_garbage_and_half_a_request_do_no_harm(server, client, handler):
    with connect(server) as connection:
        connection.sendall(b"\x16\x03 not http\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"
    with connect(server) as connection:
        connection.sendall(b"POST /v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{")
    assert client.post("/v1/messages").status_code == 200
    assert len(handler.calls) == 1


def test_many_threads_at_once(client):
    with ThreadPoolExecutor(16) as pool:
        statuses = set(pool.map(lambda _: client.post("/v1/messages").status_code, range(64)))
    assert statuses == {200}


def test_a_port_that_cannot_be_used_is_named(server, handler):
    port = urlsplit(server.url).port
    with pytest.raises(ListenError, match=f"127.0.0.1:{port}: Address already in use"):
        Server(handler, port=port)
    with pytest.raises(ListenError, match="port 70000"):
        Server(handler, port=70_000)


def test_closing_leaves_nothing_behind_even_inside_an_event_loop(handler):
    async def open_and_close():
        for count in range(10):
            server = Server(handler)
            connections = [connect(server) for _ in range(count)]
            server.close()
            server.close()
            for connection in connections:
                connection.close()
        socket.create_server(("127.0.0.1", urlsplit(server.url).port)).close()

    threads = set(threading.enumerate())
    asyncio.run(open_and_close())
    gc.collect()
    assert set(threading.enumerate()) <= threads
    assert logging.getLogger("uvicorn.access").propagate
    assert logging.getLogger("uvicorn").handlers == []
