"""Handlers and clients for the transport tests. No client here can open a socket."""

import json

import anthropic

from pytest_ctxguard.wire.call import Answer
from pytest_ctxguard.wire.exchange import COUNT_TOKENS
from pytest_ctxguard.wire.streams import to_events, to_sse

URL = "https://api.anthropic.com/v1/messages"
ASK = {"model": "claude-test", "messages": [{"role": "user", "content": "Hello"}]}
REQUEST = {**ASK, "max_tokens": 16}
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-test",
    "content": [{"type": "text", "text": "Héllo there"}],
    "stop_reason": "end_turn",
    "stop_sequence": None,
    "usage": {"input_tokens": 3, "output_tokens": 2},
}
EVENTS = to_events(MESSAGE)
FRAMES = list(to_sse(EVENTS))
SSE = {"content-type": "text/event-stream"}

sdk_http = getattr(anthropic._base_client, "httpx2", None) or anthropic._base_client.httpx


class Answerer:
    """Gives the queued answers, then ordinary ones."""

    def __init__(self):
        self.calls = []
        self.queue = []

    def __call__(self, call):
        self.calls.append(call)
        if self.queue:
            return self.queue.pop(0)
        if call.endpoint == COUNT_TOKENS:
            return Answer(status=200, body={"input_tokens": 7})
        if b'"stream":true' in call.body.replace(b" ", b""):
            return Answer(status=200, events=EVENTS)
        return Answer(status=200, body=MESSAGE, headers={"request-id": "req_1"})

    @property
    def body(self):
        return json.loads(self.calls[-1].body)


class Watcher:
    def __init__(self):
        self.calls = []
        self.heard = []

    def __call__(self, call):
        self.calls.append(call)
        return self.heard.append


def network(http):
    """Stands where the network would; a 418 shows that a request got this far."""
    return http.MockTransport(lambda request: http.Response(418))


def sdk_client(name="Anthropic", **options):
    kind = sdk_http.AsyncClient if name.startswith("Async") else sdk_http.Client
    return getattr(anthropic, name)(http_client=kind(transport=network(sdk_http)), **options)
