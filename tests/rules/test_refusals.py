"""What the API refuses in a single request, in its own words, and the nearest that it accepts."""

import anthropic
import pytest
from traffic import (
    ADAPTIVE,
    BOUND,
    CLEAR_THINKING,
    CLEAR_TOOLS,
    COMPACT,
    COMPACT_BETA,
    DOCUMENT,
    HOUR,
    IMAGE,
    MANUAL,
    MARK,
    MEMORY,
    SMALL,
    SUMMARIZE,
    WEB_SEARCH,
    assert_one,
    assert_quiet,
    binding,
    bot,
    call,
    edits,
    ex,
    findings_of,
    found,
    marked,
    prose,
    redacted,
    report,
    result,
    search,
    signed,
    summary,
    system,
    table,
    text,
    think,
    tool,
    user,
    without,
)

from pytest_ctxguard import Guard, check

Q, A = user("Where is the van?"), bot("On its way.")
CALLED = [Q, bot(call(1))]
ROUND = [*CALLED, user(result(1))]
FORCED = {"tool_choice": {"type": "any"}, "tools": [tool()]}
EXTRA = "Extra inputs are not permitted"
MCP_CALL = {
    "type": "mcp_tool_use",
    "id": "mcptoolu_1",
    "name": "f",
    "server_name": "s",
    "input": {},
}
MCP_RESULT = {"type": "mcp_tool_result", "tool_use_id": "mcptoolu_1", "content": [text("ok")]}
MCP = {"betas": ["mcp-client-2025-11-20"]}


def ask(**request):
    return ex([Q], **request)


def trigger(tokens):
    return edits(COMPACT | {"trigger": {"type": "input_tokens", "value": tokens}})


def marks(count):
    return [marked(f"Part {n}.") for n in range(count)]


def effort(level):
    return {"output_config": {"effort": level}}


REFUSALS = {
    "tool-pairing": {
        "unanswered": (
            ex([Q, bot(call(1), call(2)), Q]),
            ex([Q, bot(call(1), call(2)), user(result(2), result(1))]),
            "messages.1: `tool_use` ids were found without `tool_result` blocks immediately "
            "after: toolu_1, toolu_2. Each `tool_use` block must have a corresponding "
            "`tool_result` block in the next message.",
        ),
        "orphan": (
            ex([user(result(1))]),
            ex(ROUND[1:]),
            "messages.0.content.0: unexpected `tool_use_id` found in `tool_result` blocks: "
            "toolu_1. Each `tool_result` block must have a corresponding `tool_use` block in the "
            "previous message.",
        ),
        "index-counts-merged-turns": (
            ex([Q, Q, A, bot(call(1)), Q]),
            ex([Q, Q, A, bot(call(1)), user(result(1))]),
            "messages.1: `tool_use` ids",
        ),
        "orphan-before-unanswered": (
            ex([*CALLED, user(result(2))]),
            ex(ROUND),
            "messages.2.content.0: unexpected `tool_use_id`",
        ),
        "two-results": (
            ex([*CALLED, user(result(1), result(1))]),
            ex(ROUND),
            "messages.2.content.1: each tool_use must have a single result. Found multiple "
            "`tool_result` blocks with id: toolu_1",
        ),
        "two-calls": (
            ex([Q, bot(call(1), call(1)), user(result(1))]),
            ex(ROUND),
            "messages.1.content.1: `tool_use` ids must be unique",
        ),
        "ends-on-a-call": (
            ex(CALLED, model=SMALL),
            ex(ROUND, model=SMALL),
            "messages.1: `tool_use`",
        ),
    },
    "tool-order": {
        "text-first": (
            ex([*CALLED, user("Here:", result(1))]),
            ex([*CALLED, user(result(1), "Here.")]),
            "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after",
        ),
    },
    "server-tool-pair": {
        "no-result": (
            ex([Q, bot(search(1), "Soon."), Q]),
            ex([Q, bot(search(1), call(1)), user(result(1))]),
            "messages.1: `web_search` tool use with id `srvtoolu_1` was found without a "
            "corresponding `web_search_tool_result` block",
        ),
        "no-call": (
            ex([Q, bot(found(1)), Q]),
            ex([Q, bot(search(1)), bot(found(1)), Q]),
            "messages.1.content.0: unexpected `tool_use_id` found in `web_search_tool_result` "
            "blocks: srvtoolu_1. Each `web_search_tool_result` block must have a corresponding "
            "`server_tool_use` block before it.",
        ),
        "two-calls": (
            ex([Q, bot(search(1), search(1), found(1)), Q]),
            ex([Q, bot(search(1), search(2), found(2), found(1)), Q]),
            "messages.1.content.1: `server_tool_use` ids must be unique per assistant turn",
        ),
        "mcp": (
            ex([Q, bot(MCP_CALL, "Soon."), Q], **MCP),
            ex([Q, bot(MCP_CALL, MCP_RESULT, "Soon."), Q], **MCP),
            "messages.1: `mcp_tool_use` with id `mcptoolu_1` was found without a corresponding "
            "`mcp_tool_result` block",
        ),
    },
    "empty-content": {
        "no-messages": (ex([]), ask(), "messages: at least one message is required"),
        "string": (ex([user("")]), ex([user(".")]), "must have non-empty content"),
        "list": (ex([Q, A, user()]), ex([Q, bot(), Q]), "must have non-empty content"),
        "text": (
            ex([user("", "Hi")]),
            ex([Q, bot(""), Q]),
            "messages: text content blocks must be non-empty",
        ),
        "whitespace": (
            ex([user(text(" \n"))]),
            ex([Q, bot("\n\n", call(1)), user(result(1))]),
            "messages: text content blocks must contain non-whitespace text",
        ),
        "whitespace-string": (ex([user(" ")]), ex([user(" a ")]), "non-whitespace text"),
        "error": (
            ex([*CALLED, user(result(1, [], is_error=True))]),
            ex([*CALLED, user(result(1, [], is_error=False))]),
            "messages.2.content.0.tool_result: content cannot be empty if `is_error` is true",
        ),
    },
    "extra-field": {
        "null": (
            ex([bot(signed(citations=None)), Q]),
            ex([bot(signed(cache_control=None)), Q]),
            f"messages.0.content.0.compaction.citations: {EXTRA}",
        ),
        "result-name": (
            ex([*CALLED, user(result(1, name="lookup"))]),
            ex([Q, bot(call(1, input={"index": 1, "cache_control": 2})), user(result(1))]),
            f"messages.2.content.0.tool_result.name: {EXTRA}",
        ),
        "nested": (
            ex([*CALLED, user(result(1, [text("Row.", annotations=None)]))]),
            ex([*CALLED, user(result(1, [text("Row.", citations=None)]))]),
            f"messages.2.content.0.tool_result.content.0.text.annotations: {EXTRA}",
        ),
        "message": (ex([Q | {"name": "ann"}]), ask(), f"messages.0.name: {EXTRA}"),
        "system-block": (ask(system=[text("Hi", id=1)]), ask(system=[text("Hi")]), EXTRA),
        "top-level": (ask(n=1), ask(service_tier="auto"), f"n: {EXTRA}"),
    },
    "prefill": {
        "new-model": (
            ex([Q, A], model="claude-sonnet-4-6"),
            ex([Q, A], model="claude-sonnet-4-5-20250929"),
            "This model does not support assistant message prefill. The conversation must end "
            "with a user message.",
        ),
        "not-a-pause": (ex([Q, A]), ex([Q, bot("Searching.", search(1))]), "prefill"),
        "whitespace": (
            ex([Q, bot("Well,\n")], model=SMALL),
            ex([Q, bot("Well,\n"), Q], model=SMALL),
            "messages: final assistant content cannot end with trailing whitespace",
        ),
    },
    "thinking-modified": {
        "empty-signature": (
            ex([Q, bot(think(signature=""), "Soon."), Q]),
            ex([Q, bot(think(thinking=""), "Soon."), Q]),
            "messages.1.content.0: Invalid `signature` in `thinking` block",
        ),
        "empty-data": (
            ex([Q, bot(redacted() | {"data": ""}, "Soon."), Q]),
            ex([Q, bot(redacted(), "Soon."), Q]),
            "messages.1.content.0: Invalid `data` in `redacted_thinking` block",
        ),
        "left-behind": (
            ex([Q, bot(think()), Q]),
            ex([Q, bot(think()), A, Q]),
            "messages.1: The final block in an assistant message cannot be `thinking`.",
        ),
    },
    "cache-control": {
        "five": (
            ex([user(*marks(2))], system=marks(2), tools=[marked(tool())]),
            ex([user(*marks(2))], system=marks(1), tools=[marked(tool())]),
            "A maximum of 4 blocks with cache_control may be provided. Found 5.",
        ),
        "automatic-takes-a-slot": (
            ask(system=marks(4), cache_control=MARK),
            ask(system=marks(3), cache_control=MARK),
            "A maximum of 4",
        ),
        "hour-after-minutes": (
            ex([user(marked("Hi", HOUR))], system=marks(1)),
            ex([user(marked("Hi"))], system=[marked("Rules.", HOUR)]),
            "messages.0.content.0.cache_control.ttl: a ttl='1h' cache_control block must not come "
            "after a ttl='5m' cache_control block. Note that blocks are processed in the "
            "following order: `tools`, `system`, `messages`.",
        ),
        "automatic-hour-after-minutes": (
            ask(system=marks(1), cache_control=HOUR),
            ask(system=[marked("Rules.", HOUR)], cache_control=MARK),
            "ttl='1h'",
        ),
        "automatic-disagrees": (
            ex([user(marked("Hi", HOUR))], cache_control=MARK),
            ex([user(marked("Hi"))], cache_control=MARK),
            True,
        ),
        "nested": (
            ex([*CALLED, user(result(1, marks(1)))]),
            ex([*CALLED, user(marked(result(1)))]),
            "cache_control may not be specified within `tool_result.content`. Instead, place it "
            "directly on `tool_result`",
        ),
        "unknown-ttl": (
            ask(system=[marked("Hi", MARK | {"ttl": "30m"})]),
            ask(system=[marked("Hi", MARK | {"ttl": "5m"})]),
            True,
        ),
        "unknown-type": (ask(cache_control={"type": "persistent"}), ask(cache_control=HOUR), True),
    },
    "compaction-config": {
        "low-trigger": (
            ask(context_management=trigger(49_999)),
            ask(context_management=trigger(50_000)),
            "context_management.edits.0.compact_20260112: trigger.value must be at least 50000",
        ),
        "no-edit": (
            ex([bot(summary()), Q], betas=[COMPACT_BETA]),
            ex([bot(summary()), Q], context_management=edits({"type": "compact_20260112"})),
            "messages.0.content.0: `compaction` blocks require a `compact_20260112` strategy in "
            "`context_management.edits`.",
        ),
        "no-beta": (
            ask(context_management=edits(COMPACT), betas=[]),
            ask(context_management=edits(COMPACT)),
            True,
        ),
        "old-model": (
            ask(context_management=edits(COMPACT), model=SMALL),
            ask(context_management=edits(CLEAR_TOOLS), model=SMALL),
            True,
        ),
        "on-demand-no-beta": (
            ask(compaction=SUMMARIZE, betas=[COMPACT_BETA]),
            ex([Q, A], compaction=SUMMARIZE),
            "requires anthropic-beta: compact-2026-09-04",
        ),
        "long-instructions": (
            ask(compaction=SUMMARIZE | {"instructions": "x" * 16_385}),
            ask(compaction=SUMMARIZE | {"instructions": "x" * 16_384}),
            True,
        ),
        **{
            f"on-demand-with-{name}": (ask(compaction=SUMMARIZE, **other), ask(**other), True)
            for name, other in {
                "edits": {"context_management": edits(CLEAR_TOOLS)},
                "stop-sequences": {"stop_sequences": ["END"]},
                "format": {"output_config": {"format": {"type": "json_schema", "schema": {}}}},
                "forced-tool": FORCED,
            }.items()
        },
    },
    "compaction-damaged": {
        "empty": (
            ex([Q, bot(summary(""), "Soon."), Q], context_management=edits(COMPACT)),
            ex([Q, bot(summary(None), "Soon."), Q], context_management=edits(COMPACT)),
            "messages.1.content.0.compaction.content: content cannot be empty",
        ),
    },
    "overflow": {
        "images": (
            ex([user(*[IMAGE] * 101)], model=SMALL),
            ex([user(*[IMAGE] * 100)], model=SMALL),
            "too many images and documents: 101 + 0 > 100",
        ),
        "text": (
            ex([user(prose(230_000))], model=SMALL),
            ex([user(prose(170_000))], model=SMALL, max_tokens=64_000),
            " tokens > 200000 maximum",
        ),
    },
    "invalid-request": {
        "content-type": (
            ex([Q | {"content": {"type": "text", "text": "Hi"}}]),
            ex([user(text("Hi"))]),
            "messages.0.content: Input should be a valid list",
        ),
        "role": (ex([Q | {"role": "tool"}]), ex([A, Q]), True),
        "max-tokens": (
            ask(max_tokens=128_001),
            ask(max_tokens=128_000),
            "max_tokens: 128001 > 128000, which is the maximum allowed number of output tokens "
            "for claude-opus-4-8",
        ),
        "call-input": (
            ex([Q, bot(call(1, input="{}")), user(result(1))]),
            ex([Q, bot(call(1, input={})), user(result(1))]),
            "messages.1.content.0.tool_use.input: Input should be a valid dictionary",
        ),
        "error-image": (
            ex([*CALLED, user(result(1, [IMAGE], is_error=True))]),
            ex([*CALLED, user(result(1, [IMAGE]))]),
            "messages.2.content.0.tool_result: all content must be type `text` if `is_error` is "
            "true",
        ),
        "system-role": (
            ex([Q, system("Be brief.")], model="claude-sonnet-5"),
            ex([Q, system("Be brief.")], model="claude-opus-5"),
            "role 'system' is not supported on this model",
        ),
        "tool-name": (
            ask(tools=[tool("files.read")]),
            ask(tools=[tool("a-B_" * 32)]),
            "tools.0.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'",
        ),
        "tool-twice": (
            ask(tools=[tool(), tool()]),
            ask(tools=[tool(), tool("Lookup")]),
            "tools: Tool names must be unique.",
        ),
        "schema-type": (
            ask(tools=[tool(input_schema={})]),
            ask(tools=[tool(), MEMORY, WEB_SEARCH]),
            "tools.0.custom.input_schema.type: Field required",
        ),
        "schema-union": (
            ask(tools=[tool(input_schema={"type": "object", "anyOf": [{}]})]),
            ask(tools=[tool(input_schema={"type": "object", "properties": {"a": {"anyOf": []}}})]),
            "tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf "
            "at the top level",
        ),
        "forced-tool": (
            ask(model=BOUND, **FORCED),
            ask(model="claude-haiku-5-5", **FORCED),
            'tool_choice: type "tool" and "any" are not supported for this model.',
        ),
        "forced-tool-with-thinking": (
            ask(model=SMALL, thinking=MANUAL, **FORCED),
            ask(model=SMALL, **FORCED),
            "Thinking may not be enabled when tool_choice forces tool use.",
        ),
        "budget-too-high": (
            ask(model=SMALL, thinking=MANUAL, max_tokens=2048),
            ask(model=SMALL, thinking=MANUAL, max_tokens=2049),
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        ),
        "budget-too-low": (
            ask(model=SMALL, thinking=MANUAL | {"budget_tokens": 1023}),
            ask(model=SMALL, thinking=MANUAL | {"budget_tokens": 1024}),
            True,
        ),
        "manual-thinking": (
            ask(thinking=MANUAL, model="claude-opus-4-7"),
            ask(thinking=MANUAL, model="claude-opus-4-6"),
            '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive"'
            ' and "output_config.effort" to control thinking behavior.',
        ),
        "always-on": (
            ask(thinking={"type": "disabled"}, model=BOUND),
            ask(thinking={"type": "disabled"}, model="claude-opus-5"),
            '"thinking.type.disabled" is not supported for this model.',
        ),
        "off-on-sonnet": (
            ask(thinking={"type": "disabled"}, model="claude-sonnet-5-5"),
            ask(thinking={"type": "between_tools"}, model="claude-sonnet-5-5"),
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"}',
        ),
        "between-tools": (
            ask(thinking={"type": "between_tools"}),
            ask(thinking=ADAPTIVE),
            '"thinking.type.between_tools" is not supported for this model.',
        ),
        "adaptive": (
            ask(thinking=ADAPTIVE, model=SMALL),
            ask(thinking=ADAPTIVE, model="claude-sonnet-4-6"),
            "adaptive thinking is not supported on this model",
        ),
        "effort": (
            ask(thinking={"type": "disabled"}, model="claude-opus-5", **effort("xhigh")),
            ask(thinking={"type": "disabled"}, model="claude-opus-5", **effort("high")),
            "output_config.effort 'xhigh' is not supported when thinking is disabled on this model",
        ),
    },
}
EACH = {
    f"{rule}-{name}": (rule, *row) for rule, rows in REFUSALS.items() for name, row in rows.items()
}


@table(("rule", "bad", "near", "wording"), EACH)
def test_refusal(rule, bad, near, wording):
    assert_one([bad], rule, wording)
    assert_quiet([near])


# Which rule names these is a matter of taste; that the API refuses them is not.
@table(
    ("bad", "near"),
    {
        "marker-on-message": (ex([marked(Q)]), ex([user(marked("Hi"))])),
        "marker-on-empty-system": (ask(system=[marked("")]), ask(system=marks(1))),
        "binding-without-beta": (
            ask(thinking=binding("error"), model=BOUND, betas=[]),
            ask(thinking=binding("error"), model=BOUND),
        ),
        "edits-without-beta": (
            ask(context_management=edits(CLEAR_TOOLS), betas=[]),
            ask(context_management=edits(CLEAR_TOOLS)),
        ),
        "edit-order": (
            ask(thinking=ADAPTIVE, context_management=edits(CLEAR_TOOLS, CLEAR_THINKING)),
            ask(thinking=ADAPTIVE, context_management=edits(CLEAR_THINKING, CLEAR_TOOLS)),
        ),
        "clear-thinking-while-off": (
            ask(context_management=edits(CLEAR_THINKING)),
            ask(context_management=edits(CLEAR_THINKING), model=BOUND),
        ),
        "keep-no-thinking": (
            ask(
                model=BOUND,
                context_management=edits(
                    CLEAR_THINKING | {"keep": {"type": "thinking_turns", "value": 0}}
                ),
            ),
            ask(model=BOUND, context_management=edits(CLEAR_THINKING | {"keep": "all"})),
        ),
        "binding-while-off": (
            ask(thinking=binding("error") | {"type": "disabled"}, model="claude-haiku-5-5"),
            ask(thinking=binding("error"), model="claude-haiku-5-5"),
        ),
        "call-id": (
            ex([Q, bot(call("a.b:1")), user(result("a.b:1"))]),
            ex([Q, bot(call("a-b_1")), user(result("a-b_1"))]),
        ),
        "summary-of-an-open-call": (
            ex(CALLED, compaction=SUMMARIZE),
            ex(ROUND, compaction=SUMMARIZE),
        ),
        "null-content": (ex([Q, A | {"content": None}, Q]), ex([Q, bot(), Q])),
        "null-text": (ex([Q, bot(text(None)), Q]), ex([Q, A, Q])),
        "result-is-an-object": (
            ex([*CALLED, user(result(1, {"rows": 1}))]),
            ex([*CALLED, user(without(result(1), "content"))]),
        ),
    },
)
def test_refusal_under_any_rule(bad, near):
    findings = findings_of([bad])
    assert [bool(finding.api_error) for finding in findings] == [True], report(findings)
    assert_quiet([near])


@table(
    "row",
    {
        "tools-absent": ex(ROUND),
        "tool-withdrawn": ex(ROUND, tools=[tool("other")]),
        "results-in-two-messages": ex([Q, bot(call(1), call(2)), user(result(1)), user(result(2))]),
        "calls-in-two-messages": ex([Q, bot(call(1)), bot(call(2)), user(result(1), result(2))]),
        "text-after-the-call": ex([Q, bot(call(1), "Wait."), user(result(1))]),
        "unknown-block": ex([Q, bot({"type": "hologram", "depth": 3}, "Look."), Q]),
        "stored-thinking-on-a-binding-model": ex([Q, bot(think(), "Soon."), Q], model=BOUND),
        "paused-compaction": ex([Q, bot(summary())], context_management=edits(COMPACT)),
        "two-threshold-blocks": ex(
            [Q, bot(summary("One."), "A."), Q, bot(summary("Two."), "B."), Q],
            context_management=edits(COMPACT),
        ),
        "too-long-before-the-block": ex(
            [user(prose(1_100_000)), bot(summary(), "A."), Q], context_management=edits(COMPACT)
        ),
        "bedrock-model": ask(model="global.anthropic.claude-opus-5-6"),
        "vertex-model": ask(model="claude-haiku-4-5@20251001"),
        "empty-system": ask(system=""),
        "empty-tools": ask(tools=[]),
        "empty-final-assistant": ex([Q, bot("")], model=SMALL),
    },
)
def test_odd_shape_is_accepted(row):
    assert_quiet([row])


@table(
    "row",
    {
        "call-id-reused-later": ex([*ROUND, bot(call(1)), user(result(1))]),
        "unknown-model": ask(model="claude-opus-5-7"),
    },
)
def test_doubtful_shape_is_no_error(row):
    assert [str(f) for f in findings_of([row]) if f.severity == "error" or f.api_error] == []


@table(
    ("row", "code"),
    {
        "misplaced": (ex([Q, bot(signed()), Q]), "compaction_block_misplaced"),
        "in-system": (ex([system([signed()]), Q]), "compaction_block_misplaced"),
        "ambiguous": (ex([bot(signed("A."), signed("B.")), Q]), "compaction_block_ambiguous"),
        "incomplete": (ex(CALLED, compaction=SUMMARIZE), "compaction_incomplete_turn"),
        "content": (ex([bot(signed() | {"content": "No."}), Q]), "compaction_content_mismatch"),
        "signature": (ex([bot(signed(signature="Es1")), Q]), "compaction_signature_invalid"),
    },
)
def test_coded_refusal(row, code):
    issued = ex([Q, A], bot(signed()), stop="compaction", compaction=SUMMARIZE)
    refusal = next(finding for finding in findings_of([issued, row]) if finding.api_error)
    assert refusal.error_details["error_code"] == code


def test_a_marker_on_empty_text_is_refused_as_a_marker():
    first = findings_of([ex([user("Hi", marked(""))])])[0]
    assert first.rule == "cache-control"
    assert "messages.0.content.1.text: cache_control cannot be set for empty" in first.api_error


CITED = {"type": "char_location", "cited_text": "a", "document_index": 0, "document_title": None}
CITED |= {"start_char_index": 0, "end_char_index": 1}


@table(
    "fields",
    {
        "temperature": {"messages": [Q], "extra_body": {"temperature": 0}},
        "assistant-document": {"messages": [Q, bot(DOCUMENT, "Here."), Q]},
        "user-citations": {"messages": [user(text("Hi", citations=[CITED]))]},
    },
)
def test_only_the_newer_api_version_refuses(fields):
    with Guard() as guard:

        def send(version):
            headers = {"anthropic-version": version}
            guard.client.messages.create(model=SMALL, max_tokens=9, extra_headers=headers, **fields)

        send("2023-06-01")
        assert guard.findings == []
        with guard.expect("invalid-request"), pytest.raises(anthropic.BadRequestError):
            send("2026-10-21")


def test_a_result_that_comes_a_turn_late_breaks_both_order_and_pairing():
    late = [user("Go."), bot(call(1)), user("Well?"), bot("Waiting."), user(result(1))]
    assert [finding.rule for finding in check([ex(late)])] == ["tool-order", "tool-pairing"]
