"""The size and replay time of a long conversation's cassette, beside vcrpy's and cassetter's.

    pip install cassetter    # in a venv of its own: its pytest options clash with other plugins'
    python benchmarks/cassettes.py [--turns 100] [--stream] [--slow]

Every recorder records the same conversation from a fake on loopback. A replay includes loading
the file. The floor is the SDK on a transport that hands back the replies without looking.
"""

import argparse
import gc
import importlib.util
import itertools
import json
import random
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import anthropic
import httpx2
import vcr

from pytest_ctxguard import Guard

WORDS = "the plan moves each table to a new cluster and checks every row before we switch"


def prose(seed):
    return " ".join(random.Random(seed).choices(WORDS.split(), k=220))


def converse(client, questions, stream):
    history = []
    for question in questions:
        history.append({"role": "user", "content": question})
        request = {"model": "claude-haiku-4-5", "max_tokens": 1024, "messages": history}
        if stream:
            with client.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**request)
        content = [{"type": "text", "text": block.text} for block in reply.content]
        history.append({"role": "assistant", "content": content})
    return history


def recorders(slow):
    """For each name, a function of the path and the record mode."""
    found = {
        "ctxguard, bodies matched, all rules": lambda at, mode: Guard(cassette=at, record=mode)
    }

    def peer(library, **options):
        return lambda at, mode: library.use_cassette(str(at), record_mode=mode, **options)

    found["vcrpy, bodies ignored"] = peer(vcr)
    if slow:
        found["vcrpy, bodies matched"] = peer(vcr, match_on=["method", "uri", "body"])
    if importlib.util.find_spec("cassetter"):
        import cassetter

        found["cassetter, bodies ignored"] = peer(cassetter)
        found["cassetter, bodies matched"] = peer(
            cassetter, match_on=["method", "uri", "json_body"]
        )
    else:
        print("cassetter is not installed, so it is left out")
    return found


def canned_client(responses):
    remaining = itertools.cycle(responses)

    def answer(request):
        response = next(remaining)
        headers = {"content-type": response.headers["content-type"]}
        return httpx2.Response(200, headers=headers, content=response.content)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return anthropic.Anthropic(api_key="test", http_client=http)


def seconds(context, work):
    gc.collect()
    start = time.perf_counter()
    with context():
        work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--slow", action="store_true", help="add vcrpy with body matching")
    options = parser.parse_args()
    questions = [prose(turn) for turn in range(options.turns)]
    talk = partial(converse, questions=questions, stream=options.stream)

    fake = Guard()
    fake.api.respond_with(lambda request: prose(-len(request["messages"])))
    url = fake.serve()
    responses = []
    keep = httpx2.Client(event_hooks={"response": [lambda r: (r.read(), responses.append(r))]})
    history = talk(anthropic.Anthropic(api_key="test", base_url=url, http_client=keep))
    history_size = len(json.dumps(history))

    runs = {"floor": (nullcontext, partial(talk, canned_client(responses)))}
    sizes = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, recorder in recorders(options.slow).items():
            path = Path(folder, name.partition(",")[0] + ".yaml")
            client = anthropic.Anthropic(api_key="test", base_url=url, max_retries=0)
            if not path.exists():
                with recorder(path, "all"):
                    talk(client)
            sizes[name] = path.stat().st_size
            runs[name] = (partial(recorder, path, "none"), partial(talk, client))
        fake.close()
        rounds = [[seconds(*run) for run in runs.values()] for _ in range(options.rounds)]
    best = dict(zip(runs, map(min, zip(*rounds, strict=True)), strict=True))

    print(f"{options.turns} turns, final history {history_size / 1000:.0f} KB, ", end="")
    print(f"floor {best['floor']:.3f} s, best of {options.rounds}")
    for name, size in sizes.items():
        print(
            f"{name:36} {size / 1000:7.0f} KB {size / history_size:6.2f}x the history "
            f"{best[name]:7.3f} s {best[name] / best['floor']:6.2f}x the floor"
        )


if __name__ == "__main__":
    main()
