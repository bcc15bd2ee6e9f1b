import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from cli_kit import HELLO, ORPHAN, body

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it is stopped with POSIX signals")
LONG = [{"role": "user", "content": "word " * 500}]
_PATIENCE_SECONDS = 60


class Served:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()

    def post(self, request, beta=""):
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request(
                "POST", "/v1/messages", json.dumps(request), {"anthropic-beta": beta}
            )
            response = connection.getresponse()
            return response.status, json.load(response)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        out, err = self.process.stdout.read(), self.process.stderr.read()
        return self.process.wait(), out, err


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "pytest_ctxguard", "serve", *arguments]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, encoding="utf-8", **pipes))
            stack.callback(process.kill)
            watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)
            watchdog.start()
            stack.callback(watchdog.cancel)
            return Served(process)

        yield start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_answers_until_it_is_stopped(serve, number):
    server = serve()
    assert server.url.startswith("http://127.0.0.1:")
    assert server.post(body())[0] == 200
    status, out, err = server.stop(number)
    assert (status, out) == (0, "checked 1 request: no findings\n")
    assert "Traceback" not in err


def test_a_finding_is_printed_at_once_and_once(serve):
    server = serve()
    assert server.post(body(ORPHAN))[0] == 400
    assert server.process.stdout.readline().startswith("error[tool-pairing]: request 1")
    server.post(body(ORPHAN))
    status, out, _ = server.stop()
    assert (status, "error[" in out) == (1, False)
    assert out.endswith("checked 2 requests: 1 error\n")


@pytest.mark.parametrize("recovers", [True, False])
def test_an_overflow_is_a_fault_only_if_the_client_never_recovers(serve, recovers):
    server = serve("--scale", "1000")
    assert server.post(body(LONG))[0] == 400
    if recovers:
        assert server.post(body())[0] == 200
    status, out, err = server.stop()
    assert "request 1 got a 400 that the client may recover from: prompt is too long" in err
    assert (status, out.count("error[overflow]")) == ((0, 0) if recovers else (1, 1))


def test_a_fallback_for_an_unavailable_beta_passes(serve):
    server = serve("--unavailable", "compact-2026-01-12")
    assert server.post(body(), beta="compact-2026-01-12")[0] == 400
    assert server.post(body())[0] == 200
    assert server.stop()[0] == 0


def test_a_cache_bust_that_was_only_an_aside_is_not_printed(serve):
    def request(messages, now):
        text = f"{now} " + "Check the seal before you start the pump. " * 600
        system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
        return body(messages, system=system)

    def extended(messages, reply, text):
        answer = {"role": "assistant", "content": reply[1]["content"]}
        return [*messages, answer, {"role": "user", "content": text}]

    for comes_back in (True, False):
        server = serve()
        first = server.post(request(HELLO, "09:00"))
        aside = extended(HELLO, first, "Is it raining?")
        second = server.post(request(aside, "09:01"))
        if comes_back:
            server.post(request(extended(HELLO, first, "Go on."), "09:00"))
        else:
            server.post(request(extended(aside, second, "Go on."), "09:01"))
            assert server.process.stdout.readline().startswith("warning[cache-bust]: request 2")
        assert "cache-bust" not in server.stop()[1]


def test_what_only_the_end_shows_is_printed_then(serve):
    server = serve("--scenario", "pause-turn")
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    assert server.post(body(tools=tools))[1]["stop_reason"] == "pause_turn"
    status, out, _ = server.stop()
    assert (status, out.startswith("error[stop-reason]")) == (1, True)


def test_no_traffic_warns(serve):
    status, out, err = serve("--strict", "--scenario", "compaction").stop()
    assert (status, out.startswith("warning[nothing-checked]")) == (1, True)
    assert "compaction never happened" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--scenario", "compacton"], "did you mean 'compaction'"),
        (["--scale", "0"], "scale is a number above 0"),
        (["--port", "70000"], "from 0 to 65535"),
        (["--models", "gone.toml"], "gone.toml"),
    ],
)
def test_a_bad_option_is_explained(cli, arguments, cause):
    status, out, err = cli("serve", *arguments)
    assert (status, out, cause in err) == (2, "", True)


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, err = cli("serve", "--port", str(port))
    assert (status, f"cannot listen on 127.0.0.1:{port}" in err) == (2, True)
