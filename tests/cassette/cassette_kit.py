"""Small traffic, and tapes driven without a client."""

import json

from pytest_ctxguard.cassette.tape import Tape
from pytest_ctxguard.wire.call import Answer, Call
from pytest_ctxguard.wire.models import load_table
from pytest_ctxguard.wire.request import Store

MODEL = "claude-sonnet-5-6"
KEY = "sk-ant-api03-" + "Qm7vT2xLp9Rk4Wd8" * 5


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def ask(*messages, **fields):
    history = [user(each) if isinstance(each, str) else each for each in messages]
    return {"model": MODEL, "max_tokens": 64, "messages": history, **fields}


def message(*blocks):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }


def said(*blocks):
    return Answer(status=200, body=message(*blocks))


def delta(field, text, index=0):
    kind = "input_json_delta" if field == "partial_json" else f"{field}_delta"
    return {"type": "content_block_delta", "index": index, "delta": {"type": kind, field: text}}


class Deck:
    """A tape, with the parsing that a guard does before it."""

    def __init__(self, path, **options):
        self.store = Store(load_table())
        self.tape = Tape(path, **options)

    def _parse(self, body, **call_fields):
        call = Call(body=json.dumps(body).encode(), **call_fields)
        return call, self.store.parse(call.body, call.endpoint, call.betas, call.version)

    def play(self, body, **call_fields):
        _, request = self._parse(body, **call_fields)
        return self.tape.play(request)

    def record(self, body, **call_fields):
        return self.tape.record(*self._parse(body, **call_fields))


def record(path, *calls, succeeded=True):
    deck = Deck(path, record="all")
    for body, answer in calls:
        deck.record(body, url="https://api.anthropic.com/v1/messages")(answer)
    assert deck.tape.finish(succeeded) == []
    return path
