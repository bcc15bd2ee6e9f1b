"""The fake and the rules against recordings of the real API. With -s, it prints the figures."""

import gzip
import itertools
import json
import os
import re
from pathlib import Path

import pytest

from pytest_ctxguard import Guard, check
from pytest_ctxguard.wire.call import Call, error_of
from pytest_ctxguard.wire.streams import parse_sse

CORPUS = os.environ.get("CTXGUARD_CORPUS")
if not CORPUS:
    pytest.skip("CTXGUARD_CORPUS is not set", allow_module_level=True)

# Refusals that are not ours to give, by a part of their text.
OUT_OF_SCOPE = {
    "JSON Schema checks": "Schemas? (is|contains)|strict tools|For 'object' type|Invalid schema",
    "fetching or decoding media": "Could not process image|Unable to download|file format is",
    "file sources, which needed a beta then": "Input tag 'file' found",
}


@pytest.fixture(scope="module")
def conversations():
    found = {}
    for path in sorted(Path(CORPUS).glob("exchanges*.jsonl.gz")):
        with gzip.open(path) as lines:
            for row in map(json.loads, lines):
                found.setdefault((row["source"], row["file"]), []).append(row)
    sound = ([row for row in rows if not row["suspect"]] for rows in found.values())
    return [sorted(rows, key=lambda row: row["index"]) for rows in sound if rows]


def betas_of(row):
    """The betas sent; where they were not recorded, those that the body calls for."""
    if row["betas_known"]:
        return row["betas"]
    body = json.dumps(row["request"].get("context_management"))
    needed = {"compact_": "compact-2026-01-12", "clear_": "context-management-2025-06-27"}
    return [beta for sign, beta in needed.items() if sign in body]


def send(guard, row, **changes):
    request, endpoint, platform = {**row["request"], **changes}, row["endpoint"], "anthropic"
    if endpoint.startswith("/model/"):
        request["model"], endpoint, platform = endpoint.split("/")[2], "/v1/messages", "bedrock"
    body = json.dumps(request).encode()
    call = Call(body=body, endpoint=endpoint, betas=tuple(betas_of(row)), platform=platform)
    return guard.session.answer(call)


def is_reply(row):
    return row["status"] == 200 and "content" in (row["response"] or {})


def script(guard, row):
    guard.api.reply(*row["response"]["content"], stop_reason=row["response"]["stop_reason"])


def replayed(rows):
    """Each accepted row with the fake's answer, the fake giving the recorded replies."""
    guard = Guard()
    for row in rows:
        if row["status"] == 200:
            if is_reply(row):
                script(guard, row)
            yield row, send(guard, row)


def name(row):
    return f"{row['source']} {row['file']} #{row['index']}"


def test_no_accepted_request_is_refused(conversations):
    answers = [pair for rows in conversations for pair in replayed(rows)]
    refused = {name(row): answer.body for row, answer in answers if answer.status != 200}
    print(f"\naccepted requests: {len(answers)}, refused by the fake: {len(refused)}")
    assert answers
    assert refused == {}


def test_real_refusals_are_given_word_for_word(conversations):
    rows = [row for rows in conversations for row in rows if row["status"] == 400]
    same, left_out, different = 0, [], {}
    for row in rows:
        recorded = error_of(row["response"])["message"]
        reasons = [why for why, text in OUT_OF_SCOPE.items() if re.search(text, recorded)]
        answer = send(Guard(), row)
        if (answer.status, error_of(answer.body).get("message")) == (400, recorded):
            same += 1
        elif reasons:
            left_out.append(reasons[0])
        else:
            different[name(row)] = (recorded, answer.body)
    counts = {why: left_out.count(why) for why in set(left_out)}
    print(f"\nreal 400s: {len(rows)}, given word for word: {same}, out of scope: {counts}")
    assert same
    assert different == {}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def test_streamed_replies_accumulate_to_the_recording(conversations):
    rows = [row for rows in conversations for row in rows if is_reply(row)]
    question = [{"role": "user", "content": "Hello"}]
    different = []
    with Guard(ignore=["stop-reason"]) as guard:
        for row in rows:
            script(guard, row)
            with guard.client.beta.messages.stream(
                model="claude-sonnet-4-6", max_tokens=1024, messages=question
            ) as stream:
                message = stream.get_final_message().to_dict(mode="json", warnings=False)
            kept = [
                without_nulls([m["content"], m["stop_reason"]]) for m in (message, row["response"])
            ]
            if kept[0] != kept[1]:
                different.append(name(row))
    print(f"\nreplies streamed through the SDK: {len(rows)}, different: {len(different)}")
    assert rows
    assert different == []


def order_of(events):
    """The kinds of event in order; how a text, even an empty one, is cut into deltas varies."""
    kinds = [
        (event["type"], event.get("content_block", event.get("delta", {})).get("type"))
        for event in events
        if event["type"] != "ping" and event.get("delta", {}).get("thinking") != ""
    ]
    return [kind for kind, _ in itertools.groupby(kinds)]


def test_events_come_in_the_recorded_order(conversations):
    pairs = [
        (row, answer) for rows in conversations for row, answer in replayed(rows) if row["sse"]
    ]
    different = [
        name(row)
        for row, answer in pairs
        if order_of(answer.events) != order_of(parse_sse(row["sse"].encode()))
    ]
    print(f"\nrecorded streams: {len(pairs)}, in another order: {len(different)}")
    assert pairs
    assert different == []


def cache_use(usage):
    usage = usage.get("iterations", [usage])[0]
    return usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0


def test_cache_reads_and_writes_are_predicted(conversations):
    right, wrong, unknown = 0, [], 0
    for rows in conversations:
        cached = {}
        for row, answer in replayed(rows):
            if not is_reply(row) or "cache_control" not in json.dumps(row["request"]):
                continue
            read, written = cache_use(row["response"]["usage"])
            ours = cache_use((answer.body or answer.events[-2])["usage"])
            prefix = json.dumps([row["request"].get(field) for field in ("model", "tools")])
            if read > cached.get(prefix, 0):
                unknown += 1  # It read what a call outside this recording had written.
            elif (read > 0, written > 0) == (ours[0] > 0, ours[1] > 0):
                right += 1
            else:
                wrong.append((name(row), (read, written), ours))
            cached[prefix] = max(cached.get(prefix, 0), read + written)
    share = right / (right + len(wrong))
    print(
        f"\ncache state predicted: {right} of {right + len(wrong)}, {share:.1%}; {unknown} unknown"
    )
    assert share >= 0.95, wrong


def test_the_rules_find_no_error_in_accepted_conversations(conversations):
    accepted = [rows for rows in conversations if all(row["status"] == 200 for row in rows)]
    findings = [(name(rows[0]), finding) for rows in accepted for finding in check(rows)]
    print(f"\naccepted conversations: {len(accepted)}, warnings: {[f.rule for _, f in findings]}")
    assert accepted
    assert [(where, str(f)) for where, f in findings if f.severity == "error"] == []
