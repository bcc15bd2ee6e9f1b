import json
from contextlib import suppress
from datetime import date
from typing import Literal
from uuid import UUID

import anthropic
import pytest
from pydantic import BaseModel, Field
from support import (
    MODEL,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    Chat,
    assistant,
    compacting,
    kinds,
    said,
    tool,
    user,
)

from pytest_ctxguard import ContextError, Guard, redacted_thinking, text, thinking, tool_use

either_way = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def test_default_replies_are_distinct_and_the_same_on_every_run():
    def run():
        with Guard() as guard:
            bot = Chat(guard.client)
            return [bot.say("Again.") for _ in range(3)]

    replies = run()
    assert replies == run()
    for part in (said, lambda r: r["id"], lambda r: r["content"][0]["signature"]):
        assert len(set(map(part, replies))) == 3


def test_a_reply_has_the_real_envelope(ctxguard):
    reply = ctxguard.client.messages.create(model=MODEL, max_tokens=99, messages=[user("Hi")])
    assert (reply.type, reply.role, reply.model) == ("message", "assistant", MODEL)
    assert (reply.stop_reason, reply.stop_sequence) == ("end_turn", None)
    assert (reply.id[:4], reply._request_id[:4]) == ("msg_", "req_")
    assert min(reply.usage.input_tokens, reply.usage.output_tokens) > 0


def test_an_alias_is_answered_with_its_dated_id(chat):
    assert chat(model=SMALL_MODEL).say()["model"] == "claude-haiku-4-5-20251001"


@pytest.mark.parametrize("version", ["2023-06-01", "2026-10-21"])
def test_both_api_versions_are_answered(ctxguard, version):
    client = ctxguard.client.with_options(default_headers={"anthropic-version": version})
    assert said(Chat(client).say())
    assert ctxguard.exchanges[0].version == version


@pytest.mark.parametrize(
    ("choice", "called"),
    [
        (None, []),
        ({"type": "auto"}, []),
        ({"type": "none"}, []),
        ({"type": "any"}, ["read"]),
        ({"type": "tool", "name": "write"}, ["write"]),
    ],
)
def test_no_tool_is_called_unless_forced(chat, choice, called):
    reply = chat(model=PLAIN_MODEL, tools=[READ, tool("write")], tool_choice=choice).say()
    assert [block["name"] for block in reply["content"] if "name" in block] == called
    assert reply["stop_reason"] == ("tool_use" if called else "end_turn")


@pytest.mark.parametrize(
    ("schema", "fits"),
    [
        ({"type": "integer", "minimum": 10, "maximum": 12}, lambda v: v in (10, 11, 12)),
        ({"type": "integer", "exclusiveMaximum": 0}, lambda v: v < 0),
        ({"type": "integer", "minimum": 7, "multipleOf": 5}, lambda v: v >= 7 and v % 5 == 0),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, lambda v: 0 < v < 1),
        ({"type": "string", "minLength": 20}, lambda v: len(v) >= 20),
        ({"type": "string", "maxLength": 2}, lambda v: len(v) <= 2),
        ({"enum": ["c", "f"]}, lambda v: v in ("c", "f")),
        ({"const": 3}, lambda v: v == 3),
        ({"type": ["boolean", "null"]}, lambda v: v in (True, False, None)),
        ({"anyOf": [{"type": "null"}, {"type": "integer"}]}, lambda v: isinstance(v, int | None)),
        ({"type": "array", "items": {"type": "integer"}, "minItems": 3}, lambda v: len(v) >= 3),
        ({"type": "array", "maxItems": 0}, lambda v: v == []),
        (
            {"type": "array", "items": {"type": "string"}, "minItems": 2, "uniqueItems": True},
            lambda v: len(set(v)) == len(v) >= 2,
        ),
        (
            {"allOf": [tool("a", x={"const": 1})["input_schema"], {"required": ["y"]}]},
            lambda v: v["x"] == 1 and "y" in v,
        ),
        ({"anyOf": [{"$ref": "#"}, {"type": "null"}]}, lambda v: v is None or "value" in v),
    ],
)
def test_a_made_up_input_fits_its_schema(chat, schema, fits):
    bot = chat(model=PLAIN_MODEL, tools=[tool("t", value=schema)], tool_choice={"type": "any"})
    assert fits(bot.say()["content"][0]["input"]["value"])


def test_a_made_up_input_validates_against_a_pydantic_model(chat):
    class Node(BaseModel):
        key: UUID
        due: date
        kind: Literal["a", "b"]
        rank: int = Field(gt=3, le=4)
        pair: tuple[int, str]
        parent: "Node | None"
        children: "list[Node]"

    class Plan(BaseModel):
        root: Node

    tools = [{"name": "plan", "input_schema": Plan.model_json_schema()}]
    reply = chat(model=PLAIN_MODEL, tools=tools, tool_choice={"type": "any"}).say()
    assert Plan.model_validate(reply["content"][0]["input"]).root.rank == 4


def test_structured_output_fits_its_format(chat):
    schema = {**tool("t", n={"type": "integer"})["input_schema"], "additionalProperties": False}
    reply = chat(output_config={"format": {"type": "json_schema", "schema": schema}}).say()
    assert isinstance(json.loads(said(reply))["n"], int)


@either_way
def test_a_script_is_sent_with_ids_and_signatures_filled_in(ctxguard, chat, stream):
    calls = tool_use("read", {"path": "é"}), tool_use("read")
    block = {"type": "text", "text": "c"}
    ctxguard.api.reply(thinking("Hm."), redacted_thinking(), "a", text("b"), block, *calls)
    bot = chat(tools=[READ], stream=stream)
    reply = bot.say()
    thought, redacted, *_, first, second = reply["content"]
    assert (said(reply), reply["stop_reason"], thought["thinking"]) == ("abc", "tool_use", "Hm.")
    assert all([thought["signature"], redacted["data"], first["id"].startswith("toolu_")])
    assert (first["input"], second["input"]) == ({"path": "é"}, {})
    assert first["id"] != second["id"]
    assert bot.answer()["stop_reason"] == "end_turn"


def test_a_block_can_be_queued_twice(ctxguard, chat):
    call = tool_use("read")
    ctxguard.api.reply(call)
    ctxguard.api.reply(call)
    bot = chat(tools=[READ])
    assert bot.say()["content"][0]["id"] != bot.answer()["content"][0]["id"]
    assert call == tool_use("read")


@either_way
def test_given_ids_and_unknown_blocks_pass_through(ctxguard, chat, stream):
    blocks = [{"type": "hologram", "depth": [1]}, {**tool_use("read"), "id": "toolu_mine"}]
    ctxguard.api.reply(*blocks)
    bot = chat(stream=stream)
    assert bot.say()["content"] == blocks
    bot.answer()


def test_replies_come_in_order_and_then_the_default(ctxguard, chat):
    ctxguard.api.reply("one")
    ctxguard.api.reply("two", stop_reason="refusal")
    bot = chat()
    first, second, third = bot.say(), bot.say(), bot.say()
    assert (said(first), said(second), second["stop_reason"]) == ("one", "two", "refusal")
    assert kinds(third) == ["thinking", "text"]


def test_an_empty_reply_still_bills_output(ctxguard, chat):
    ctxguard.api.reply()
    reply = chat().say()
    assert (reply["content"], reply["stop_reason"]) == ([], "end_turn")
    assert reply["usage"]["output_tokens"] > 0


def test_when_keeps_a_side_call_from_taking_a_reply(ctxguard, chat):
    ctxguard.api.reply("main", when=lambda request: "tools" in request)
    assert said(chat(system="Write a title.").say()) != "main"
    assert said(chat(tools=[READ]).say()) == "main"


def test_counting_and_refused_requests_take_no_reply(ctxguard, chat):
    ctxguard.api.reply("kept")
    chat(messages=[user("Hi")]).count()
    with ctxguard.expect("empty-content"), pytest.raises(anthropic.BadRequestError):
        chat().say("")
    assert said(chat().say()) == "kept"


@pytest.mark.parametrize(
    ("result", "expected", "stop_reason"),
    [
        ("a", ["text"], "end_turn"),
        (text("a"), ["text"], "end_turn"),
        (["a", tool_use("read")], ["text", "tool_use"], "tool_use"),
        ({"content": "a", "stop_reason": "max_tokens"}, ["text"], "max_tokens"),
        (None, ["thinking", "text"], "end_turn"),
    ],
)
def test_respond_with_takes_each_form(ctxguard, chat, result, expected, stop_reason):
    ctxguard.api.respond_with(lambda request: result)
    reply = chat().say()
    assert (kinds(reply), reply["stop_reason"]) == (expected, stop_reason)


def test_respond_with_reads_the_request_and_yields_to_the_queue(ctxguard, chat):
    ctxguard.api.respond_with(lambda request: request["messages"][-1]["content"].upper())
    ctxguard.api.reply("queued")
    bot = chat()
    assert [said(bot.say(word)) for word in ("a", "b", "c")] == ["queued", "B", "C"]


def test_a_callback_that_changes_its_request_does_not_change_the_record(ctxguard, chat):
    ctxguard.api.respond_with(lambda request: request["messages"].pop()["content"])
    bot = chat()
    assert [said(bot.say(word)) for word in "ab"] == ["a", "b"]
    assert ctxguard.exchanges[-1].request["messages"] == bot.messages[:-1]


def test_an_exception_in_a_callback_is_raised_as_itself():
    with pytest.raises(ZeroDivisionError), Guard() as guard:  # noqa: PT012
        guard.api.respond_with(lambda request: 1 / 0)
        Chat(guard.client).say()


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda api: api.reply(3), "a block is"),
        (lambda api: api.reply({"type": "text"}), "text"),
        (lambda api: api.reply({"text": "a"}), "type"),
        (lambda api: api.reply(tool_use("read", "a")), "input"),
        (lambda api: api.reply("a", stop_reason="done"), "end_turn"),
        (lambda api: api.reply("a", when="tools"), "when"),
        (lambda api: api.respond_with("a"), "function"),
        (lambda api: api.compact(3), "str"),
        (lambda api: api.counts(-1), "tokens"),
        (lambda api: api.counts([1, 2]), "tokens"),
        (lambda api: api.fail(200), "400"),
        (lambda api: api.fail(500, times=0), "times"),
        (lambda api: api.advance(-1), "back"),
    ],
)
def test_a_slip_in_a_script_shows_at_its_own_line(slip, words):
    with pytest.raises((TypeError, ValueError), match=words):
        slip(Guard().api)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (lambda api: api.reply("a", when=lambda request: False), "queued replies went unused"),
        (lambda api: api.counts(5), r"api.counts\(\)"),
        (lambda api: api.compact(), r"api.compact\(\) met no request that allows compaction"),
        (lambda api: api.fail(400, times=2), r"api.fail\(\)"),
    ],
)
def test_a_script_that_is_left_over_fails(script, words):
    with pytest.raises(ContextError, match=words), Guard() as guard:  # noqa: PT012
        script(guard.api)
        with suppress(anthropic.BadRequestError):
            Chat(guard.client).say()


def test_compact_must_be_followed_by_a_request():
    with pytest.raises(ContextError, match="no request followed"), Guard() as guard:  # noqa: PT012
        guard.api.compact()
        Chat(guard.client, **compacting()).say()


@either_way
def test_play_answers_with_a_recording_whatever_is_asked(tmp_path, stream):
    path = tmp_path / "traffic.jsonl"
    with Guard() as guard:
        guard.api.reply(thinking(), tool_use("read", {"path": "a"}))
        guard.api.reply("Done.")
        bot = Chat(guard.client, tools=[READ])
        recorded = [bot.say(), bot.answer()]
    rows = [{"request": e.request, "status": 200, "response": e.response} for e in guard.exchanges]
    path.write_text("\n".join(map(json.dumps, rows)))
    with Guard() as guard:
        guard.api.play(path)
        bot = Chat(guard.client, stream=stream)
        played = [bot.say("Something else."), bot.answer()]
    assert [(r["content"], r["id"]) for r in played] == [(r["content"], r["id"]) for r in recorded]


def test_a_prefill_is_continued_without_thinking(chat):
    reply = chat(model=SMALL_MODEL, messages=[user("Count."), assistant("One,")]).send()
    assert kinds(reply) == ["text"]


@pytest.mark.asyncio
async def test_the_async_client_is_answered_plain_and_streamed(ctxguard):
    ctxguard.api.reply("plain")
    ctxguard.api.reply("streamed")
    messages, request = ctxguard.async_client.messages, {"model": MODEL, "messages": [user("Hi")]}
    assert (await messages.create(max_tokens=99, **request)).content[0].text == "plain"
    async with messages.stream(max_tokens=99, **request) as stream:
        assert await stream.get_final_text() == "streamed"
    assert (await messages.count_tokens(**request)).input_tokens > 0


@pytest.mark.new_sdk
def test_parse_gets_an_object_that_validates(ctxguard):
    class Verdict(BaseModel):
        kind: Literal["bug", "question"]
        due: date
        score: int = Field(ge=3, le=5)
        labels: list[str] = Field(min_length=2)

    request = {"model": MODEL, "max_tokens": 999, "messages": [user("Judge.")]}
    reply = ctxguard.client.messages.parse(output_format=Verdict, **request)
    assert 3 <= reply.parsed_output.score <= 5


def test_a_reply_may_be_scripted_with_the_sdks_own_blocks(ctxguard, chat):
    ctxguard.api.reply(anthropic.types.TextBlock(type="text", text="Mine."))
    assert chat().say()["content"] == [text("Mine.")]


def test_an_async_callback_is_refused_at_its_own_line():
    async def respond(request):
        return "a"

    with pytest.raises(TypeError, match="async"):
        Guard().api.respond_with(respond)


def test_play_names_a_cassette_that_it_cannot_find():
    with pytest.raises((OSError, ValueError), match="no-such-cassette"):
        Guard().api.play("no-such-cassette")


def test_play_queues_recorded_errors_and_counts_too(ctxguard, chat, tmp_path):
    request = {"model": MODEL, "messages": [user("Hi")]}
    error = {"type": "error", "error": {"type": "permission_error", "message": "Recorded."}}
    rows = [
        {"endpoint": "/v1/messages/count_tokens", "status": 200, "response": {"input_tokens": 77}},
        {"status": 403, "response": error},
    ]
    path = tmp_path / "traffic.jsonl"
    path.write_text("\n".join(json.dumps({"request": request, **row}) for row in rows))
    ctxguard.api.play(path)
    assert chat(**request).size() == 77
    with pytest.raises(anthropic.PermissionDeniedError, match="Recorded"):
        chat().say()
