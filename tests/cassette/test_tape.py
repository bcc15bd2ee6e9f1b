import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cassette_kit import KEY, Deck, ask, assistant, delta, message, record, said, user

from pytest_ctxguard.cassette.errors import UnreadableFile
from pytest_ctxguard.cassette.load import load
from pytest_ctxguard.cassette.names import cassette_path
from pytest_ctxguard.wire.call import Answer, error_body
from pytest_ctxguard.wire.exchange import COUNT_TOKENS
from pytest_ctxguard.wire.streams import accumulate, to_events


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tape.yaml"


def test_requests_get_their_own_answers_in_any_order_and_repeats_in_order(path):
    record(path, (ask("a"), said("a1")), (ask("b"), said("b")), (ask("a"), said("a2")))
    deck = Deck(path)
    assert [deck.play(ask(text)) for text in "baa"] == [said("b"), said("a1"), said("a2")]
    assert deck.tape.finish(True) == []
    assert "more often" in deck.play(ask("a")).message


def test_key_order_and_betas_do_not_matter_but_the_endpoint_does(path):
    deck = Deck(record(path, (ask("a"), said("x"))))
    assert deck.play(ask("a"), endpoint=COUNT_TOKENS).path == "endpoint"
    turned = dict(reversed(ask({"content": "a", "role": "user"}).items()))
    assert deck.play(turned, betas=("new-2027-01-01",)) == said("x")


@pytest.mark.parametrize(
    ("body", "where", "sent"),
    [
        (ask("a", assistant("X"), "b"), "messages[1].content", '"X"'),
        (ask("a", assistant("x"), "b\n"), "messages[2].content", r'"b\n"'),
        (ask("a", assistant("x")), "messages[2]", "nothing"),
        (ask("a", assistant("x"), "b", system="Be kind."), "system", '"Be kind."'),
        (ask("a", assistant("x"), "b", max_tokens=64.0), "max_tokens", "64.0"),
        (ask("a", assistant("x"), "b", thread={"type": "create"}), "thread", '{"type":"create"}'),
        ({**ask(), "messages": "b"}, "messages", '"b"'),
    ],
)
def test_a_miss_shows_the_first_difference_from_the_nearest_recording(path, body, where, sent):
    second = ask("a", assistant("x"), "b")
    third = ask(*second["messages"], assistant("y"), "c")
    deck = Deck(record(path, (ask("a"), said("x")), (second, said("y")), (third, said("z"))))
    deck.play(ask("a"))
    miss = deck.play(body)
    assert (miss.rule, miss.path, dict(miss.evidence)["sent"]) == ("cassette-miss", where, sent)
    assert "interaction 2" in miss.message
    assert re.search("pytest .*test_a_miss_shows.* --ctxguard-record=all", miss.hint)
    assert deck.tape.finish(True) == []


def test_a_difference_deep_in_a_text_is_shown_where_it_is(path):
    deck = Deck(record(path, (ask("word " * 500 + "Monday"), said("x"))))
    evidence = dict(deck.play(ask("word " * 500 + f"Friday {KEY}")).evidence)
    assert evidence["recorded"].endswith('word Monday"')
    assert evidence["sent"].endswith('word Friday <redacted>"')


def test_volatile_text_may_differ_and_nothing_else(path):
    record(path, (ask("job 7f3a", system="Today is 2027-01-04."), said("x")))
    volatile = [r"\d{4}-\d\d-\d\d", re.compile(r"job \w+")]
    later = ask("job 00", system="Today is 2028-12-31.")
    assert Deck(path).play(later).path == "system"
    assert Deck(path, volatile=volatile).play(later) == said("x")
    assert Deck(path, volatile=volatile).play({**later, "system": "It is 2028-12-31."}).path
    with pytest.raises(ValueError, match=r"volatile: '\(' is not a pattern"):
        Deck(path, volatile=["("])


def test_requests_that_differ_only_in_volatile_text_replay_in_order(path):
    record(path, (ask("try 1"), said("first")), (ask("try 2"), said("second")))
    deck = Deck(path, volatile=[r"try \d"])
    assert [deck.play(ask(f"try {n}")) for n in (2, 3)] == [said("first"), said("second")]


def test_unplayed_interactions_are_reported_unless_the_test_failed(path):
    deck = Deck(record(path, (ask("a"), said("x")), (ask("b"), said("y"))))
    deck.play(ask("a"))
    [finding] = deck.tape.finish(True)
    assert (finding.rule, finding.evidence) == ("unused-script", (("unplayed", "2"),))
    assert deck.tape.finish(False) == []


def test_a_missing_file_is_a_miss_and_is_recorded_only_once(path):
    deck = Deck(path)
    assert not deck.tape.recording
    assert "--ctxguard-record=once" in deck.play(ask("a")).hint
    assert Deck(path, record="once").tape.recording
    assert not Deck(record(path, (ask("a"), said("x"))), record="once").tape.recording


@pytest.mark.parametrize("mode", ["none", "once"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[: len(text) // 2], "cut short|not valid YAML"),
        (lambda text: text.replace("cassette: 1", "cassette: 2"), "version 2, which is newer"),
        (lambda text: text.replace("status: 200", "status: fine"), "interaction 1: .*status"),
    ],
)
def test_a_damaged_file_is_refused_and_never_recorded_over(path, mode, damage, cause):
    path.write_text(damage(record(path, (ask("a"), said("x"))).read_text()))
    with pytest.raises(UnreadableFile, match=f"tape.yaml: .*({cause})"):
        Deck(path, record=mode)
    assert len(load(record(path, (ask("a"), said("x"))))) == 1


def test_another_recorders_file_replays_but_is_not_recorded_over(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"request": ask("a", stream=True), "response": message("x")}))
    assert accumulate(Deck(log).play(ask("a", stream=True)).events) == message("x")
    with pytest.raises(UnreadableFile, match="another recorder wrote it"):
        Deck(log, record="all")


def test_a_failed_recording_changes_nothing(path):
    record(path, (ask("a"), said("x")), succeeded=False)
    assert not path.exists()
    before = record(path, (ask("a"), said("x"))).read_bytes()
    assert record(path, (ask("b"), said("y")), succeeded=False).read_bytes() == before
    assert [each.request for each in load(record(path, (ask("b"), said("y"))))] == [ask("b")]


KILLED_IN_MID_WRITE = """
import os, sys
from cassette_kit import ask, record, said

def die(descriptor):
    os.ftruncate(descriptor, 100)
    os._exit(9)

os.fsync = die
record(sys.argv[1], (ask("new"), said("y")))
"""


def test_a_recording_killed_in_mid_write_loses_nothing(path):
    before = record(path, (ask("a"), said("x"))).read_bytes()
    command = [sys.executable, "-c", KILLED_IN_MID_WRITE, str(path)]
    assert subprocess.run(command, cwd=Path(__file__).parent).returncode == 9
    assert path.read_bytes() == before


def test_writers_of_one_file_leave_one_whole_recording(path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: record(path, *[(ask(str(n)), said(str(n)))] * 5), range(8)))
    assert len({str(each.response) for each in load(path)}) == 1
    assert list(path.parent.iterdir()) == [path]


def test_a_recording_that_cannot_be_saved_is_an_error(path):
    path.write_text("")
    deck = Deck(path / "inside.yaml", record="once")
    deck.record(ask("a"))(said("x"))
    assert "could not be saved" in deck.tape.finish(True)[0].message


def test_a_rate_limit_replays_without_the_wait(path):
    limited = Answer(status=429, body=error_body(429, "Slow down."), headers={"Retry-After": "60"})
    played = Deck(record(path, (ask("a"), limited))).play(ask("a"))
    assert played.headers == {"retry-after": "60", "retry-after-ms": "1"}


def test_a_call_with_no_answer_replays_as_dropped_unless_it_was_retried(path):
    deck = Deck(record(path, (ask("a"), None), (ask("a"), said("x")), (ask("b"), None)))
    assert deck.play(ask("a")) == said("x")
    assert deck.play(ask("b")).cut
    assert [each.status for each in load(path)] == [200, None]


@pytest.mark.parametrize("ending", [[error_body(529, "Overloaded")], []])
def test_a_broken_stream_replays_event_for_event(path, ending):
    events = to_events(message("x"))[:2]
    events += [delta("text", "On"), {"type": "ping"}, delta("text", ""), delta("text", "ce 🙂")]
    answer = Answer(status=200, events=events + ending, cut=not ending)
    body = ask("a", stream=True)
    assert Deck(record(path, (body, answer))).play(body) == answer


def test_only_allowed_headers_and_the_host_are_stored(path):
    deck = Deck(path, record="all")
    headers = {"Request-Id": "req_1", "set-cookie": "c=hush", "anthropic-organization-id": "hush"}
    url = "https://me:hush@gateway.example/hush/v1/messages?key=hush"
    deck.record(ask("a"), url=url)(Answer(status=200, body=message("x"), headers=headers))
    deck.tape.finish(True)
    assert "hush" not in path.read_text()
    assert "source: gateway.example\n" in path.read_text()
    assert Deck(path).play(ask("a")).headers == {"request-id": "req_1"}


def test_credentials_are_masked_and_the_cassette_still_replays(path):
    def body(secret):
        url = f"https://me:{secret}@mcp.example/s/{secret * 4}/sse?t={secret}"
        server = {"type": "url", "name": "m", "url": url, "authorization_token": secret}
        link = f"https://files.example/a.pdf?X-Amz-Signature={secret * 3}&page=2"
        return ask(f"Use {KEY} on {link}", mcp_servers=[server])

    call = {"type": "tool_use", "id": "toolu_1", "name": "log_in"}
    call["input"] = {"id": KEY, "password": "hush42!x", KEY: [KEY]}
    record(path, (body("hush42"), said(f"Using {KEY}.", call)))
    assert not re.search("hush|sk-ant", path.read_text())
    assert "page=2" in path.read_text()
    assert Deck(path).play(body("other7")).body["content"][0]["text"] == "Using <redacted>."


def test_a_credential_split_between_deltas_is_masked_as_it_is_in_the_history(path):
    call = {"type": "tool_use", "id": "toolu_1", "name": "run", "input": {"cmd": f"é\n{KEY}"}}
    reply = message({"type": "thinking", "thinking": KEY, "signature": "c2ln"}, KEY, call)
    first = ask("a", stream=True)
    second = ask("a", assistant(reply["content"]), "b")
    record(path, (first, Answer(status=200, events=to_events(reply))), (second, said("y")))
    assert KEY[-12:] not in path.read_text()
    deck = Deck(path)
    events = deck.play(first).events
    assert len(events) == len(to_events(reply))
    content = accumulate(events)["content"]
    assert content == load(path)[1].request["messages"][1]["content"]
    assert deck.play(ask("a", assistant(content), "b")) == said("y")


def test_masking_leaves_signatures_ids_media_and_schemas_whole(path):
    lookalike = "AKIAQ7V2XLP9RK4WD8MZ"
    blocks = [
        {"type": "thinking", "thinking": "", "signature": lookalike},
        {"type": "redacted_thinking", "data": lookalike},
        {"type": "compaction", "content": "So far.", "encrypted_content": lookalike},
        {"type": "tool_use", "id": lookalike, "name": "t", "input": {"key": "colour"}},
    ]
    image = {"type": "image", "source": {"type": "base64", "data": lookalike}}
    result = {"type": "tool_result", "tool_use_id": lookalike, "content": [image]}
    schema = {"type": "object", "properties": {"password": {"type": "string"}}}
    body = ask("a", assistant(blocks), user([result]), tools=[{"input_schema": schema}])
    kept, masked = load(record(path, (body, said(*blocks)), (ask(lookalike), said("x"))))
    assert (kept.request, kept.response) == (body, message(*blocks))
    assert masked.request == ask("<redacted>")


def test_test_names_make_distinct_portable_file_names():
    params = ["a/b", "a\\b", "a:b", "A", "a", "é", "è", "../..", "x" * 300, "x" * 301, "\ud800"]
    names = [f"test_x[{param}]" for param in params]
    names += ["test_x", "test_X", "TestA::test_x", "TestB::test_x", "Con::test_x", "nul"]
    paths = [cassette_path(Path("t/test_bot.py"), name) for name in names]
    assert len({path.name.lower() for path in paths}) == len(names)
    for path in paths:
        assert path.parent == Path("t/cassettes/test_bot")
        assert re.fullmatch(r"(?!(con|nul)\.)\w[\w.-]{,100}", path.name, re.ASCII | re.IGNORECASE)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("TestBot::test_x", "TestBot.test_x.yaml"),
        ("test_x@an_xdist_group", "test_x.yaml"),
        ("test_x[a/b]", "test_x-a-b-804c36691a.yaml"),
    ],
)
def test_file_names_stay_the_same_from_release_to_release(name, file):
    assert cassette_path(Path("test_bot.py"), name).name == file
