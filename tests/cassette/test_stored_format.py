import copy
import json
import random
from pathlib import Path

import pytest
import yaml
from cassette_kit import Deck, ask, assistant, delta, message, record, said, user
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ctxguard.cassette.errors import UnreadableFile
from pytest_ctxguard.cassette.load import load
from pytest_ctxguard.cassette.packing import pack, unpack
from pytest_ctxguard.cassette.yaml_reader import read_yaml
from pytest_ctxguard.cassette.yaml_writer import write_yaml
from pytest_ctxguard.wire.call import Answer
from pytest_ctxguard.wire.streams import to_events

FROZEN = Path(__file__).with_name("version_1.yaml")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

AWKWARD = ["no", "null", "1e3", "0x1f", "12:30", "2027-01-04", "<<", "~", "", " a ", "a: b", "#"]
AWKWARD += ["a\n", "a\n\n", "\n", " a\nb", "a \nb", "a\r\nb", "\ta\n\tb", "\x85", "\0", "---\n..."]
texts = st.sampled_from(AWKWARD) | st.text() | st.text("ab \n\t:#-'\"\u2028", max_size=200)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=12,
)


@seeded
@given(values)
def test_any_value_survives_our_yaml_and_reads_the_same_in_pyyaml(value):
    document = {"one": value, "again": [value, *AWKWARD, 1e22, 1e-7]}
    text = write_yaml(document)
    for read in (next(read_yaml(text)), next(read_yaml(text.replace("\n", "\r\n")))):
        assert json.dumps(read) == json.dumps(document)
    assert yaml.safe_load(text) == document


deltas = st.builds(delta, st.sampled_from(["text", "partial_json"]), texts, st.integers(0, 1))
others = st.dictionaries(st.sampled_from(["type", "pieces", "verbatim", "delta"]), texts)


@seeded
@given(st.lists(deltas | others | st.builds(lambda a, b: b | a, deltas, others), max_size=12))
def test_any_events_survive_packing(events):
    assert unpack(pack(events)) == events


POOL = [
    user("a"),
    user("long " * 30),
    assistant("b" * 200),
    "bare",
    {"same_as": 1},
    {"verbatim": 2},
]


@seeded
@given(st.lists(st.lists(st.sampled_from(POOL), max_size=8), min_size=1, max_size=6))
def test_any_histories_load_and_replay_as_recorded(tmp_path_factory, histories):
    calls = [({**ask(), "messages": sent}, said(str(n))) for n, sent in enumerate(histories)]
    calls += [({"messages": None}, said("odd")), ({"thread": {"type": "create"}}, said("bare"))]
    path = record(tmp_path_factory.mktemp("tape") / "any.yaml", *calls)
    assert [each.request for each in load(path)] == [body for body, _ in calls]
    deck = Deck(path)
    assert [deck.play(body) for body, _ in calls] == [answer for _, answer in calls]


def resend(history):
    return history


def slide_a_window(history):
    return history[:1] + history[1:][-40:]


def move_a_cache_marker(history):
    last = history[-1]["content"][0] | {"cache_control": {"type": "ephemeral"}}
    return [*history[:-1], user([last])]


def blank_old_questions(history):
    old = [user("[cleared]") if each["role"] == "user" else each for each in history[:-5]]
    return old + history[-5:]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "policy", [resend, slide_a_window, move_a_cache_marker, blank_old_questions]
)
def test_a_hundred_turns_take_at_most_twice_their_history(tmp_path, policy, streamed):
    draw = random.Random(0)
    history, calls = [], []
    for turn in range(100):
        question, reply = (" ".join(draw.choices(["ab", "cde", "fghi"], k=270)) for _ in "qa")
        history.append(user([{"type": "text", "text": question}]))
        body = ask(*policy(history), system=f"Turn {turn}.", tools=[{"name": "t" * 3000}])
        answer = said(reply)
        history.append(assistant(answer.body["content"]))
        if streamed:
            events = to_events(answer.body)
            events[3:5] = [delta("text", reply[at : at + 12]) for at in range(0, len(reply), 12)]
            answer = Answer(status=200, events=events)
        calls.append((copy.deepcopy(body), answer))
    path = record(tmp_path / "long.yaml", *calls)
    assert path.stat().st_size <= 2 * len(json.dumps(history))
    deck = Deck(path)
    assert [deck.play(body) for body, _ in calls] == [answer for _, answer in calls]


def test_a_version_1_file_opens_for_ever():
    long = "A reply that is long enough to be written once."
    history = [user("One?"), assistant([{"type": "text", "text": long}]), user("Two?")]
    first, second, third, fourth = load(FROZEN)
    assert (first.betas, first.version) == (["compact-2026-01-12"], "2023-06-01")
    assert (first.request, first.response) == (ask("One?", stream=True), message(long))
    assert (second.request, second.status) == (ask(*history, stream=True), 429)
    assert third.request == ask(*history[1:], {"same_as": "me"}, thread={"type": "create"})
    assert (third.endpoint, third.response) == ("/v1/messages/count_tokens", {"input_tokens": 7})
    assert (fourth.betas, fourth.status, fourth.response) == (None, None, None)
    events = Deck(FROZEN).play(first.request).events
    pieces = [
        delta("text", "A"),
        delta("text", " reply"),
        {"type": "ping"},
        delta("text", long[7:]),
    ]
    assert events[2:6] == pieces


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("same_as: 2, start", "same_as: 9, start", "interaction 3: 'same_as: 9' names no earlier"),
        ("stop: 3", "stop: 4", "has no messages 1 to 4"),
        ("id: 2", "id: 1", "the id 1 is used twice"),
        ("pieces: '1 6'", "pieces: '1 -6'", "'pieces' must be"),
        ("*text-1", "*other", "the alias at line"),
        ("{cut: true}", "{}", "no status"),
    ],
)
def test_a_bad_edit_is_named(tmp_path, old, new, cause):
    (path := tmp_path / "edited.yaml").write_text(FROZEN.read_text().replace(old, new))
    with pytest.raises(UnreadableFile, match=cause):
        load(path)


@pytest.mark.parametrize(("size", "cause"), [(1, "number of its messages"), (10**6, "128 MiB")])
def test_slices_that_double_are_refused(tmp_path, size, cause):
    common = {"setup": {}, "response": {"status": 200}}
    items = [{"id": 0, "messages": [user("x" * size)], **common}]
    for n in range(40):
        twice = [{"same_as": n, "start": 0, "stop": 2**n}] * 2
        items.append({"id": n + 1, "messages": twice, **common})
    document = {"ctxguard_cassette": 1, "interactions": items, "end": True}
    (path := tmp_path / "doubling.json").write_text(json.dumps(document))
    with pytest.raises(UnreadableFile, match=cause):
        load(path)
