"""A guarded call, beside the SDK on a transport that returns the same reply, and the peers."""

import asyncio
import itertools
import sys
from functools import partial

import anthropic
import httpx2
import peers
from harness import (
    MODEL,
    TOOLS,
    best_of,
    canned,
    client_of,
    print_ratios,
    prose,
    replies_of,
    tool_history,
)

from pytest_ctxguard import Guard, assert_valid_history, tool_use
from pytest_ctxguard.wire.streams import to_events, to_sse

CALLS = 200
TURNS = 100
NUMBERS = itertools.count()  # No question is asked twice.
QUESTIONS = [prose(5700, turn) for turn in range(TURNS)]


def question():
    messages = [{"role": "user", "content": f"What is {next(NUMBERS)} squared?"}]
    return {"model": MODEL, "max_tokens": 1024, "messages": messages}


def small(client):
    for _ in range(CALLS):
        client.messages.create(**question())


def streamed(client):
    for _ in range(CALLS):
        with client.messages.stream(**question()) as stream:
            stream.get_final_message()


def growing(client):
    messages = []
    for text in QUESTIONS:
        messages.append({"role": "user", "content": text})
        reply = client.messages.create(model=MODEL, max_tokens=1024, messages=messages)
        messages.append({"role": "assistant", "content": [b.to_dict() for b in reply.content]})


def agent(client):
    """A tool loop with the cache and context editing on."""
    clearing = {"type": "clear_tool_uses_20250919", "trigger": {"type": "tool_uses", "value": 10}}
    messages = [{"role": "user", "content": "Read every file."}]
    for text in QUESTIONS:
        reply = client.beta.messages.create(
            model=MODEL,
            max_tokens=1024,
            messages=messages,
            tools=TOOLS,
            cache_control={"type": "ephemeral"},
            betas=["context-management-2025-06-27"],
            context_management={"edits": [clearing]},
        )
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": text}
        messages.append({"role": "assistant", "content": [b.to_dict() for b in reply.content]})
        messages.append({"role": "user", "content": [result]})


def asynchronous(client):
    async def run():
        for _ in range(CALLS):
            await client.messages.create(**question())

    asyncio.run(run())


def guarded(work, client, **options):
    with Guard(**options) as guard:
        for _ in range(TURNS if work is agent else 0):
            guard.api.reply(tool_use("read_file", {"path": "notes.md"}))
        work(client)
    return guard


def async_client_of(transport):
    return anthropic.AsyncAnthropic(
        api_key="test", http_client=httpx2.AsyncClient(transport=transport)
    )


def contenders(work):
    make = async_client_of if work is asynchronous else client_of
    unused = make(canned([b""]))
    guard = guarded(work, unused)
    transport = canned(replies_of(guard))
    if work is streamed:
        bodies = [b"".join(to_sse(to_events(each.response))) for each in guard.exchanges]
        transport = canned(bodies, "text/event-stream")
    floor = make(transport)
    found = {
        "SDK on a canned transport": partial(work, floor),
        "ctxguard, all rules": partial(guarded, work, unused),
    }
    if work is not agent:
        found["ctxguard, watching that transport"] = partial(guarded, work, floor, watch=True)
    return found


def served(work):
    guard = Guard()
    work(client_of(base_url=guard.serve()))
    guard.close()


def compare_calls():
    with peers.servers() as urls:
        for title, work, calls in (
            ("A small call", small, CALLS),
            ("A call in a conversation that grows to 600 KB", growing, TURNS),
        ):
            found = contenders(work) | {"ctxguard, served on loopback": partial(served, work)}
            found |= {name: partial(work, client_of(base_url=url)) for name, url in urls.items()}
            print_ratios(title, best_of(7, found), calls)
    print_ratios("A small streamed call", best_of(7, contenders(streamed)), CALLS)
    print_ratios("A small async call", best_of(7, contenders(asynchronous)), CALLS)
    print_ratios("A call in a tool loop, cached and edited", best_of(7, contenders(agent)), TURNS)


def compare_linting():
    sys.path.append(str(peers.install("turnsafe==0.1.0", with_dependencies=False)))
    import turnsafe

    for rounds in (75, 450):
        history = tool_history(rounds, 600_000)
        found = {
            "assert_valid_history": partial(assert_valid_history, history),
            "assert_valid_history, model named": partial(
                assert_valid_history, history, model=MODEL
            ),
            "turnsafe": partial(turnsafe.validate, history, provider="anthropic"),
        }
        print_ratios(f"An unseen 600 KB history of {len(history)} messages", best_of(25, found))


if __name__ == "__main__":
    compare_calls()
    compare_linting()
