"""The suites' conftest."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from bots import Bot, reply_to


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls += 1
        kind, body = reply_to(self.rfile.read(int(self.headers["content-length"])))
        self.send_response_only(200)
        self.send_header("content-type", kind)
        self.send_header("content-encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(body, mtime=0))


@pytest.fixture
def server():
    """Every client points here, so a call that slips past a mock stays on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["plain", "streamed"])
def stream(request):
    return request.param == "streamed"


@pytest.fixture(params=["sound", "lossy"])
def bot(request, stream):
    return Bot(request.param == "lossy", stream)


@pytest.fixture
def vcr_config():
    return {"match_on": ["method", "path"]}
