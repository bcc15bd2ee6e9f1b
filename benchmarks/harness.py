"""What the benchmarks share: workloads, a canned floor, and side-by-side timing."""

import gc
import itertools
import json
import random
import re
import time

import anthropic
import httpx2

MODEL = "claude-sonnet-5-6"
TOOLS = [
    {
        "name": "read_file",
        "description": "Read a file of the project.",
        "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}},
    }
]
WORDS = re.findall(r"\w+", "the plan moves each table to a new cluster and checks every row first")


def prose(size, seed):
    return f"{seed}: " + " ".join(random.Random(seed).choices(WORDS, k=size // 5))[:size]


def tool_history(rounds, size, seed=0):
    """A valid agent's history of about `size` bytes: a question, a call, a result, an answer."""
    messages = []
    for n in range(seed * rounds, (seed + 1) * rounds):
        call = {"type": "tool_use", "id": f"toolu_{n}", "name": "read_file", "input": {"path": "a"}}
        result = {"type": "tool_result", "tool_use_id": call["id"]}
        result["content"] = prose(max(5, size // rounds - 550), n)
        messages += [
            {"role": "user", "content": prose(60, n)},
            {"role": "assistant", "content": [{"type": "text", "text": "Reading it."}, call]},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": [{"type": "text", "text": prose(100, -n)}]},
        ]
    return [*messages, {"role": "user", "content": "What is left?"}]


def client_of(transport=None, **options):
    http = httpx2.Client(transport=transport)
    return anthropic.Anthropic(api_key="test", http_client=http, max_retries=0, **options)


def canned(bodies, content_type="application/json"):
    """A transport that hands back `bodies` in turn, without looking at the request."""
    remaining = itertools.cycle(bodies)
    headers = {"content-type": content_type}
    return httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=next(remaining))
    )


def replies_of(guard):
    return [json.dumps(exchange.response).encode() for exchange in guard.exchanges]


def seconds(work):
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(rounds, contenders):
    """The least time of each, taking turns so that a busy machine slows all alike."""
    times = [[seconds(work) for work in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, map(min, zip(*times, strict=True)), strict=True))


def print_ratios(title, times, calls=1):
    """The first contender is the floor."""
    floor = next(iter(times.values()))
    print(f"\n{title}")
    for name, took in times.items():
        print(f"  {name:44} {took / calls * 1000:9.3f} ms {took / floor:7.2f}x")
