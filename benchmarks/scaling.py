"""Time and memory at the usual size and at ten times that. Bodies go straight to the guard."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from harness import MODEL, TOOLS, best_of, prose, seconds, tool_history

from pytest_ctxguard import Guard, check
from pytest_ctxguard.report.conversations import conversations
from pytest_ctxguard.report.html import write_report
from pytest_ctxguard.wire.call import Call
from pytest_ctxguard.wire.codec import encode


class Traffic:
    def __init__(self):
        self.guard = Guard()
        self.sent = 0

    def send(self, messages, model=MODEL, **fields):
        body = encode({"model": model, "max_tokens": 1024, "messages": messages, **fields})
        self.sent += len(body)
        answer = self.guard.session.answer(Call(body=body))
        assert answer.status == 200, answer.body
        return {"role": "assistant", "content": answer.body["content"]}


def long_conversation(factor, window=None):
    traffic, messages = Traffic(), []
    fields = {"model": "claude-sonnet-4-6"} if window else {"cache_control": {"type": "ephemeral"}}
    for turn in range(100 * factor):
        messages.append({"role": "user", "content": prose(1500, turn)})
        messages.append(traffic.send(messages[-(window or 0) :], **fields))
    return traffic


def large_request(factor):
    traffic = Traffic()
    traffic.guard = Guard(scale=0.1)  # So that it fits the window.
    traffic.send(tool_history(75 * factor, 600_000 * factor), tools=TOOLS)
    return traffic


def interleaved(factor):
    traffic, histories = Traffic(), [[] for _ in range(100 * factor)]
    for turn in range(5):
        for user, messages in enumerate(histories):
            messages.append({"role": "user", "content": prose(300, user + turn) if turn else "Hi"})
            messages.append(traffic.send(messages))
    return traffic


WORKLOADS = {
    "100 turns, cached": long_conversation,
    "100 turns, window of 41 messages": partial(long_conversation, window=41),
    "a 600 KB request": large_request,
    "100 interleaved conversations": interleaved,
}


def megabytes_kept(work):
    tracemalloc.start()
    traffic = work()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return traffic, kept / 1e6


def write_page(guard):
    with tempfile.TemporaryDirectory() as folder:
        write_report(Path(folder, "page.html"), conversations(guard.checker, guard.findings, "run"))


def main():
    print(
        f"\n{'':40}{'sent MB':>9}{'kept MB':>9}{'guard':>9}{'check':>9}{'snapshot':>9}{'page':>9}"
    )
    for name, work in WORKLOADS.items():
        for factor in (1, 10):
            traffic, kept = megabytes_kept(partial(work, factor))
            guard = traffic.guard
            times = [
                best_of(3, {name: partial(work, factor)})[name],
                seconds(partial(check, guard.exchanges)),
                seconds(guard.transcript),
                seconds(partial(write_page, guard)),
            ]
            label = name if factor == 1 else "  ten times that"
            figures = "".join(f"{took * 1000:7.0f}ms" for took in times)
            print(f"{label:40}{traffic.sent / 1e6:9.1f}{kept:9.1f}{figures}")


if __name__ == "__main__":
    main()
