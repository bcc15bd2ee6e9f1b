import base64
import gzip
import json
import random
import re
import zlib
from pathlib import Path

import pytest
import yaml
from cassette_kit import MODEL, Deck, ask, assistant, message, user
from support import load_groups

from pytest_ctxguard.cassette.errors import UnreadableFile
from pytest_ctxguard.cassette.load import load
from pytest_ctxguard.transport.bedrock import to_frames
from pytest_ctxguard.wire.streams import to_events, to_sse

URL = "https://api.anthropic.com/v1/messages?beta=true"
ASKED, REPLY = ask("Café?"), message("Oui ✓")
SENT, GOT = json.dumps(ASKED), json.dumps(REPLY)
SSE = b"".join(to_sse(to_events(REPLY))).decode()
ZIPPED = gzip.compress(GOT.encode(), mtime=0)
HEADERS = {"Anthropic-Version": ["2023-06-01"], "anthropic-beta": ["a-1, b-2"]}
ROW = {"request": ASKED, "status": 200, "response": REPLY}


def b64(data):
    return base64.b64encode(data).decode()


def pair(request=None, response=None, url=URL, headers=HEADERS):
    return {
        "request": {
            "method": "POST",
            "uri": url,
            "headers": headers,
            **(request or {"body": SENT}),
        },
        "response": {"status": {"code": 200}, **(response or {"body": {"string": GOT}})},
    }


def vcr(*pairs):
    return yaml.dump({"interactions": list(pairs), "version": 1})


def har(content, status=200):
    request = {"method": "POST", "url": URL, "postData": {"text": SENT}}
    request["headers"] = [{"name": "anthropic-version", "value": "2023-06-01"}]
    entry = {"request": request, "response": {"status": status, "content": content}}
    return json.dumps({"log": {"entries": [entry]}}, indent=1)


FORMS = {
    "vcrpy": vcr(pair()),
    "vcrpy json": json.dumps({"interactions": [pair()]}, indent=4),
    "vcrpy stream": vcr(pair(response={"body": {"string": SSE}})),
    "vcrpy gzip": vcr(pair({"body": SENT.encode()}, {"body": {"string": ZIPPED}})),
    "vcrpy deflate": vcr(
        pair(
            response={
                "body": {"string": zlib.compress(GOT.encode())},
                "headers": {"Content-Encoding": "deflate"},
            }
        )
    ),
    "vcrpy on old httpx": vcr(pair() | {"response": {"status_code": 200, "content": GOT}}),
    "parsed_body": vcr(pair({"parsed_body": ASKED}, {"parsed_body": REPLY})),
    "parallel lists": yaml.dump({f"{side}s": [pair()[side]] for side in ("request", "response")}),
    "python tags": vcr(pair({"body": "BODY"}))
    .replace("BODY", f"!!python/object/new:_io.BytesIO {{state: !!python/tuple ['{SENT}', 0]}}")
    .replace("anthropic-beta:", "!!python/object/apply:multidict.istr [anthropic-beta]:"),
    "cassetter": vcr(
        pair(
            {"body": {"type": "json", "content": ASKED}},
            {"status": 200, "body": {"type": "text", "content": SSE}},
        )
    ),
    "cassetter binary": vcr(pair(response={"body": {"type": "binary", "content": ZIPPED.hex()}})),
    "cassetter toml": f"version = 1\n[[interactions]]\n[interactions.request]\nuri = '{URL}'\n"
    f"body_type = 'json'\nbody_content = '{SENT}'\n[interactions.response]\nstatus = 200\n"
    f"body_type = 'json'\nbody_content = '{GOT}'\n",
    "har": har({"text": GOT}),
    "har base64": har({"encoding": "base64", "text": b64(GOT.encode())}),
    "har chunks": har(
        {"encoding": "base64", "text": json.dumps([b64(ZIPPED[:7]), b64(ZIPPED[7:])])}
    ),
    "log": f"\n{json.dumps(ROW)}\n\n",
    "log of streams": json.dumps({"request": ASKED, "status": 200, "sse": SSE}),
    "log of http calls": json.dumps(pair()),
    "array of rows": json.dumps([ROW], indent=2),
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "traffic"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_exchange(write, form, saved_as):
    path = write(SAVED_AS[saved_as](FORMS[form]))
    [exchange] = load(path)
    assert (exchange.request, exchange.status, exchange.response) == (ASKED, 200, REPLY)
    assert Deck(path).play(ASKED).status == 200


@pytest.mark.parametrize("indent", [None, 2])
def test_a_request_body_and_a_bare_history(write, indent):
    [exchange] = load(write(json.dumps(ASKED, indent=indent)))
    assert (exchange.request, exchange.betas, exchange.status) == (ASKED, None, None)
    history = [user("a"), "not a message", assistant("b")]
    assert load(write(json.dumps(history, indent=indent)))[0].request == {"messages": history}


@pytest.mark.parametrize(
    ("headers", "betas", "version"),
    [
        (HEADERS, ["a-1", "b-2"], "2023-06-01"),
        ({"anthropic-version": "2023-06-01"}, [], "2023-06-01"),
        ({"accept": ["*/*"]}, None, None),
        ({name: ["**REDACTED**"] for name in HEADERS}, None, None),
        (None, None, None),
    ],
)
def test_betas_are_unknown_where_headers_were_stripped(write, headers, betas, version):
    [exchange] = load(write(vcr(pair(headers=headers))))
    assert (exchange.betas, exchange.version) == (betas, version)


def test_other_traffic_is_skipped(write):
    others = [
        pair(url="https://api.openai.com/v1/chat/completions", headers={}),
        pair({"body": '{"to": "me"}'}, url="https://sms.example/v1/messages", headers={}),
        pair(url="https://api.anthropic.com/v1/messages/batches"),
        pair({"method": "OPTIONS"}),
        {"endpoint": "/v1/models", "request": {}},
    ]
    gateway = pair(url="https://gateway.example/claude/v1/messages", headers={})
    assert [each.request for each in load(write(vcr(*others, gateway)))] == [ASKED]


def test_cloud_calls_become_first_party(write):
    body = {"anthropic_version": "bedrock-2023-05-31", "anthropic_beta": ["a-1"], **ASKED}
    del body["model"]
    path = f"/model/anthropic.{MODEL}/invoke-with-response-stream"
    frames = {"body": {"string": b"".join(to_frames(to_events(REPLY)))}}
    vertex = f"https://v.example/v1/projects/p/publishers/anthropic/models/{MODEL}:rawPredict"
    calls = [
        pair({"body": json.dumps(body)}, frames, url=f"https://bedrock.example{path}", headers={}),
        {"endpoint": path, "request": body, "response": REPLY},
        pair({"body": json.dumps(body)}, url=vertex, headers={"anthropic-version": "x"}),
    ]
    streamed = {**ASKED, "model": f"anthropic.{MODEL}", "stream": True}
    for exchange, request in zip(
        load(write(vcr(*calls))), [streamed, streamed, ASKED], strict=True
    ):
        assert (exchange.endpoint, exchange.betas) == ("/v1/messages", ["a-1"])
        assert (exchange.request, exchange.response) == (request, REPLY)


def test_a_call_that_got_no_response_is_kept_for_checking_but_not_played(write):
    path = write(har({}, status=0))
    assert load(path)[0].status is None
    assert "no answered call" in Deck(path).play(ASKED).message


def test_a_log_is_split_by_recording_and_shares_resent_messages(write):
    rows = [ROW | {"source": "s", "file": file} for file in "aab"]
    path = write("\n".join(map(json.dumps, rows)))
    (first, second), [third] = load_groups(path)
    assert first.request["messages"][0] is second.request["messages"][0]
    assert third.origin == f"{path}:3"
    assert load(path) == [first, second, third]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LONG_LAUGHS = f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 2000}]"
TOWER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
ZEROS = gzip.compress(bytes(2**20))
BAD = {
    "empty": (" \n", "it is empty"),
    "prose": ("Dear diary", "not in a supported format"),
    "other yaml": ("name: ci\non: push", "not in a supported format"),
    "other json": ('{"name": "x"}', "not in a supported format"),
    "utf-16": (FORMS["log"].encode("utf-16"), "not UTF-8"),
    "bad yaml": ("\na: b\n c: d: e", "not valid YAML at line 3"),
    "bad json": ('{\n"a": }', "cannot be read as JSON"),
    "torn log": (f"{json.dumps(ROW)}\n{json.dumps(ROW)[:30]}", "line 2: .*truncated"),
    "bad row": (json.dumps(ROW | {"status": "ok"}), "line 1: 'status' must be a number"),
    "no body": (vcr(pair(), pair({"body": None})), "entry 2: .* was not recorded"),
    "torn gzip": (gzip.compress(FORMS["log"].encode())[:-9], "gzip data is damaged"),
    "brotli": (
        vcr(pair(response={"body": b"\x1b\xff", "headers": {"content-encoding": "br"}})),
        "compressed",
    ),
    "aliases": (LAUGHS, "number of values, with aliases expanded, is past the limit"),
    "aliased text": (LONG_LAUGHS, "text, with aliases expanded, is past the limit"),
    "alias loop": ("a: &a [*a]", "the alias at line 1"),
    "alias tower": (TOWER, "nesting is past the limit"),
    "deep yaml": ("a: " + "[" * 100_000, "nesting"),
    "deep json": ("[" * 100_000 + "]" * 100_000, "nested deeper than the limit"),
    "deep toml": ("version = 1\na = " + "[" * 100_000, "nested too deeply"),
    "small gzip bomb": (ZEROS * 100, "zipped size is past the limit of 300"),
    "gzip bomb": (ZEROS * 4096, "once unzipped is past the limit of 256 MiB"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(write, name):
    content, cause = BAD[name]
    path = write(content)
    with pytest.raises(UnreadableFile, match=f"{re.escape(str(path))}: .*{cause}"):
        load(path)


def test_a_body_that_expands_too_far_is_refused(write, monkeypatch):
    monkeypatch.setattr("pytest_ctxguard.cassette.bodies.MAX_REQUEST_BYTES", 1000)
    with pytest.raises(UnreadableFile, match="once decompressed, is past the limit"):
        load(write(vcr(pair(response={"body": {"string": ZEROS}}))))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(UnreadableFile, match="no such file"):
        load(tmp_path / "absent.yaml")
    with pytest.raises(UnreadableFile, match=tmp_path.name):
        load(tmp_path)


def test_a_python_tag_runs_nothing(write, tmp_path):
    made = tmp_path / "made"
    assert len(load(write(f"{FORMS['vcrpy']}x: !!python/object/apply:os.mkdir ['{made}']"))) == 1
    assert not made.exists()


def mutated(data, draw):
    words = re.findall(rb"[\w/.-]+|\"[^\"]*\"|.", data, re.DOTALL)
    swaps = [b"", b"null", b"[]", b"{}", b"-1", b"true", b'"x"', b"[[1]]", b"!!binary ", b"\xff"]
    for _ in range(draw.randint(1, 3)):
        words[draw.randrange(len(words))] = draw.choice(swaps + draw.choices(words, k=4))
    return b"".join(words)


def test_a_mutated_file_loads_or_is_refused(write):
    draw = random.Random(0)
    seeds = [*FORMS.values(), Path(__file__).with_name("version_1.yaml").read_text()]
    outcomes = set()
    for seed in seeds * 30:
        try:
            outcomes.add(len(load(write(mutated(seed.encode(), draw)))))
        except UnreadableFile:
            outcomes.add("refused")
    assert outcomes >= {1, "refused"}
