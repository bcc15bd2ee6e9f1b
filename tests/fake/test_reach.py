import json
import subprocess
import sys

import anthropic
import pytest
from support import (
    MODEL,
    SMALL_MODEL,
    THREADS,
    Chat,
    compacting,
    count_words,
    kinds,
    no_network,
    rules,
    said,
    sdk_http,
    user,
    words,
)

from pytest_ctxguard import ContextError, Guard

CLOUDS = [
    pytest.param("AnthropicBedrock", {"aws_region": "us-east-1"}, f"global.anthropic.{MODEL}"),
    pytest.param("AnthropicVertex", {"region": "global", "project_id": "p"}, MODEL),
    pytest.param("AnthropicFoundry", {"resource": "r"}, MODEL, marks=pytest.mark.new_sdk),
]


def cloud_client(name, options):
    return getattr(anthropic, name)(http_client=sdk_http.Client(transport=no_network()), **options)


@pytest.mark.parametrize(("name", "options", "model"), CLOUDS)
def test_a_cloud_client_needs_no_credentials_and_is_checked(ctxguard, name, options, model):
    bot = Chat(cloud_client(name, options), model=model, **compacting())
    ctxguard.api.compact()
    assert kinds(bot.say()) == ["compaction", "thinking", "text"]
    bot.say()
    assert ctxguard.findings == []
    with ctxguard.expect("empty-content"), pytest.raises(anthropic.BadRequestError):
        bot.say("")


@pytest.mark.parametrize(("name", "options", "model"), CLOUDS[1:])
def test_a_cloud_client_streams_and_counts(ctxguard, name, options, model):
    bot = Chat(cloud_client(name, options), [user("Hi")], model=model, stream=True)
    assert bot.size() == bot.send()["usage"]["input_tokens"]


def test_models_are_listed_and_retrieved(ctxguard):
    models = ctxguard.client.models
    listed = [model.id for model in models.list()]
    assert {MODEL, "claude-haiku-4-5-20251001"} <= set(listed)
    assert all(name.startswith("claude-") for name in listed)
    small = models.retrieve(SMALL_MODEL).to_dict()
    assert (small["display_name"], small["max_input_tokens"]) == ("Claude Haiku 4.5", 200_000)
    assert small["capabilities"]["compaction"]["supported"] is False
    with pytest.raises(anthropic.NotFoundError, match="model: claude-nothing"):
        models.retrieve("claude-nothing")


@pytest.mark.ctxguard(ignore=["nothing-checked"])
def test_an_endpoint_that_is_not_modelled_says_so(ctxguard):
    with pytest.raises(anthropic.APIStatusError, match="/v1/messages/batches is not modelled"):
        ctxguard.client.messages.batches.list()


CHILD = """
import json, sys, urllib.request

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
url, body = sys.argv[1], json.loads(sys.argv[2])
headers = {"anthropic-version": "2023-06-01", "anthropic-beta": body.pop("betas")[0]}
for turn in ("Plan it.", "Go on."):
    body["messages"].append({"role": "user", "content": turn})
    request = urllib.request.Request(url + "/v1/messages", json.dumps(body).encode(), headers)
    content = json.load(opener.open(request))["content"]
    body["messages"].append({"role": "assistant", "content": content[int(sys.argv[3]):]})
"""


@pytest.mark.parametrize(("keep_from", "found"), [("0", []), ("-1", ["compaction-dropped"])])
def test_a_subprocess_is_answered_and_checked(keep_from, found):
    body = json.dumps({"model": MODEL, "max_tokens": 999, "messages": [], **compacting()})
    with Guard(ignore=["compaction-dropped"]) as guard:
        guard.api.compact()
        command = [sys.executable, "-c", CHILD, guard.serve(), body, keep_from]
        subprocess.run(command, check=True, timeout=60)
    assert (len(guard.exchanges), rules(guard.findings)) == (2, found)


def test_a_client_in_this_process_that_uses_the_url_is_seen_once(ctxguard):
    url = ctxguard.serve()
    assert url == ctxguard.serve()
    assert url.startswith("http://127.0.0.1:")
    with anthropic.Anthropic(base_url=url) as client:
        assert said(Chat(client, stream=True).say())
    assert len(ctxguard.exchanges) == 1


@pytest.mark.ctxguard(ignore=["unknown-model"])
def test_an_unknown_model_is_its_nearest_relative_with_a_warning(ctxguard, chat):
    bot = chat(model="claude-sonnet-5-9")
    assert (kinds(bot.say()), bot.say()["model"]) == (["thinking", "text"], "claude-sonnet-5-9")
    (finding,) = ctxguard.findings
    assert finding.severity == "warning"
    assert MODEL in str(finding)


TABLE = {
    "models": {"house-model": {"like": MODEL, "window": 1000}},
    "betas": {"threshold_compaction": ["compact-2027-02-01"]},
    "strategies": {"compact_20270201": "compact"},
}


@pytest.mark.ctxguard(models=TABLE, counter=count_words, strict=True)
def test_the_table_can_be_extended(ctxguard, chat):
    edits = {"edits": [{"type": "compact_20270201"}]}
    bot = chat(model="house-model", betas=["compact-2027-02-01"], context_management=edits)
    ctxguard.api.compact()
    assert kinds(bot.say())[0] == "compaction"
    bot.say()
    assert ctxguard.client.models.retrieve("house-model").max_input_tokens == 1000
    with ctxguard.expect("overflow"), pytest.raises(anthropic.BadRequestError, match="> 1000 max"):
        chat(model="house-model").say(words(1000))


def test_an_extension_overrides_a_row_for_its_own_guard_only(tmp_path):
    path = tmp_path / "models.toml"
    path.write_text(f"[models.{MODEL}]\nwindow = 100\n")
    with pytest.raises(ContextError, match="overflow"), Guard(models=path) as guard:
        Chat(guard.client).say(words(200))
    with Guard() as guard:
        assert said(Chat(guard.client).say(words(200)))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"models": {"m": {"like": "nothing"}}}, "'nothing'"),
        ({"models": {"m": {"like": MODEL, "windw": 1}}}, "windw"),
        ({"models": {"m": {"like": MODEL, "window": "big"}}}, "window"),
        ({"models": {"m": {"window": 1}}}, "model 'm'"),
        ({"model": {}}, "model"),
        ({"betas": {"compaction": ["x"]}}, "compaction"),
        ({"limits": {"thread_second": 1}}, "thread_second"),
    ],
)
def test_a_slip_in_an_extension_is_named(table, words):
    with pytest.raises(ValueError, match=words):
        Guard(models=table)


@pytest.mark.parametrize(("name", "options", "model"), CLOUDS[:2])
def test_bedrock_and_vertex_have_no_threads(name, options, model):
    with pytest.raises(ContextError, match="thread"), Guard():
        Chat(cloud_client(name, options), model=model, betas=[THREADS]).say(
            thread={"type": "create"}
        )


def test_an_extension_that_is_not_toml_is_named(tmp_path):
    path = tmp_path / "models.toml"
    path.write_text("[models")
    with pytest.raises(ValueError, match=r"models\.toml"):
        Guard(models=path)
