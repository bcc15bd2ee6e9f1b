# ruff: noqa: E501, RUF001
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ctxguard.wire.models import load_table
from pytest_ctxguard.wire.text_tokens import Lens
from pytest_ctxguard.wire.tokens import Meter

OLD, NEW = "claude-sonnet-4-6", "claude-sonnet-5"
TOOL = {"name": "look_up", "description": "Find an order.", "input_schema": {"type": "object"}}

# Each text, with ctok 1.3.0's count for the older and the newer tokenizer.
TEXTS = {
    "prose": (
        "We moved the last of the customers to the new database on Friday. Nobody noticed, which was the point, although the nightly report ran an hour late and had to be sent again by hand.",
        40,
        54,
    ),
    "code": (
        "def retry(call, times=3):\n    for attempt in range(times):\n        try:\n            return call()\n        except TimeoutError:\n            time.sleep(2 ** attempt)\n",
        45,
        56,
    ),
    "json": (
        '{"order": 48213, "status": "shipped", "items": [{"sku": "A-77", "quantity": 2, "price": 19.99}], "gift": false}',
        46,
        53,
    ),
    "digits": ("3141592653589793 2718281828 1414213562 1732050807 57721566", 26, 25),
    "german": (
        "Am Freitag haben wir die letzten Kunden auf die neue Datenbank umgestellt, und niemand hat etwas bemerkt.",
        37,
        49,
    ),
    "russian": (
        "В пятницу мы перенесли последних клиентов в новую базу данных, и никто этого не заметил.",
        35,
        35,
    ),
    "chinese": (
        "上周五我们把最后一批客户迁移到了新的数据库。没有人注意到这件事。这正是我们的目的。",
        43,
        42,
    ),
    "emoji": ("🎉🚀😀👍🔥🙈🍕🌍", 23, 22),
    "padding": ("x" * 400, 52, 400),
}
PROSE = TEXTS["prose"][0]


def meter(model=OLD, counter=None):
    return Meter(load_table().model(model), counter)


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_is_close_to_the_reference(kind):
    words, old, new = TEXTS[kind]
    assert meter(OLD).text(words) == pytest.approx(old, rel=0.2)
    assert meter(NEW).text(words) == pytest.approx(new, rel=0.2)


def test_only_empty_text_is_free():
    assert meter().text("") == 0
    assert all(meter().text(char) >= 1 for char in " \n\0a\ud800")


def test_a_lens_numbers_each_run_of_classes():
    assert list(Lens(2, " ", "ab").runs(b"ab c")) == [1, 4, 3, 2]


@pytest.mark.parametrize("model", [OLD, NEW])
def test_each_added_sentence_raises_the_count(model):
    # Past the first 8 KB, a text is sampled.
    counts = [meter(model).text(f"{PROSE} " * times) for times in range(120)]
    assert counts == sorted(set(counts))


@pytest.mark.parametrize(
    ("unit", "old", "new"), [("word ", 1, 1), ("hello ", 1, 2), ("lorem ipsum ", 2, 7)]
)
def test_repeated_words_cost_what_each_does(unit, old, new):
    assert meter(OLD).text(unit * 10_000) == pytest.approx(old * 10_000, rel=0.05)
    assert meter(NEW).text(unit * 10_000) == pytest.approx(new * 10_000, rel=0.05)


def test_a_very_long_text_costs_what_its_parts_do():
    parts = [words * (50_000 // len(words)) for words, _, _ in TEXTS.values()]
    pieces = [part[start : start + 5000] for part in parts for start in range(0, len(part), 5000)]
    expected = sum(map(meter().text, pieces))
    assert meter().text("".join(parts)) == pytest.approx(expected, rel=0.02)


HOLDERS = {
    "text": text,
    "call": lambda words: {"type": "tool_use", "id": "t", "name": "f", "input": {"q": [words]}},
    "result": lambda words: {"type": "tool_result", "tool_use_id": "t", "content": words},
    "result blocks": lambda words: {"type": "tool_result", "content": [text(words)]},
    "thinking": lambda words: {"type": "thinking", "thinking": words, "signature": "s"},
    "compaction": lambda words: {"type": "compaction", "content": words},
    "document": lambda words: {"type": "document", "source": {"type": "text", "data": words}},
    "chunks": lambda w: {"type": "document", "source": {"type": "content", "content": [text(w)]}},
    "search result": lambda words: {"type": "search_result", "content": [text(words)]},
    "server result": lambda words: {"type": "bash_tool_result", "content": {"stdout": words}},
    "unknown": lambda words: {"type": "hologram", "layers": [{"caption": words}]},
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_text_counts_once_wherever_it_is(holder):
    make = HOLDERS[holder]
    by_length = meter(counter=lambda words, model: len(words))
    assert by_length.block(make("a" * 1001)) - by_length.block(make("a")) == 1000
    growth = meter().block(make(PROSE * 11)) - meter().block(make(PROSE))
    assert growth == pytest.approx(meter().text(PROSE * 10), rel=0.02)


def test_the_counter_gets_the_model_and_the_text_of_tools_and_schemas():
    seen = []
    counting = meter(NEW, lambda words, model: seen.append((words, model)) or 1)
    counting.tool(TOOL)
    counting.overhead({"output_config": {"format": {"schema": {"title": "Invoice"}}}})
    assert [model for _, model in seen] == [NEW, NEW]
    assert "Find an order." in seen[0][0]
    assert "Invoice" in seen[1][0]


def test_a_counter_may_return_a_fraction():
    assert meter(counter=lambda words, model: len(words) / 4).text("hello") == 2


@pytest.mark.parametrize("answer", [None, [1, 2], "3", -1, float("nan")])
def test_a_counter_that_returns_no_count_is_named(answer):
    with pytest.raises(TypeError, match="counter must return a number of tokens"):
        meter(counter=lambda words, model: answer).text("hello")


@pytest.mark.parametrize("holder", HOLDERS)
def test_ids_and_cache_markers_are_free(holder):
    block = HOLDERS[holder]("hello")
    marked = {**block, "id": "x" * 99, "cache_control": {"type": "ephemeral"}}
    assert meter().block(marked) == meter().block(block)


def test_hidden_reasoning_is_inferred_from_the_signature():
    def thinking(shown, length):
        return meter(NEW).block({"type": "thinking", "thinking": shown, "signature": "s" * length})

    assert thinking("", 300) < 20
    assert thinking("", 4300) == pytest.approx(1000, rel=0.2)
    assert thinking(PROSE, 4300) == pytest.approx(thinking("", 4300), rel=0.05)
    assert meter(NEW).block({"type": "redacted_thinking", "data": "s" * 4300}) == thinking("", 4300)


def test_encrypted_search_results_count_by_their_size():
    result = {"type": "web_search_result", "encrypted_content": "e" * 4000}
    assert 700 < meter().block({"type": "web_search_tool_result", "content": [result]}) < 1500


def test_a_failed_summary_is_free():
    assert meter().block({"type": "compaction", "content": None}) == 0


@pytest.mark.parametrize(
    ("model", "auto", "forced"), [(OLD, 497, 589), (NEW, 354, 474), ("claude-opus-5-6", 286, 406)]
)
def test_tools_bring_in_the_documented_prompt(model, auto, forced):
    overhead = meter(model).overhead
    assert overhead({}) == overhead({"tools": [], "tool_choice": {"type": "any"}}) == 0
    assert overhead({"tools": [TOOL]}) == pytest.approx(auto, abs=15)
    forcing = {"tools": [TOOL], "tool_choice": {"type": "any"}}
    assert overhead(forcing) == pytest.approx(forced, abs=15)


def test_manual_thinking_brings_in_a_prompt():
    assert 20 < meter().overhead({"thinking": {"type": "enabled", "budget_tokens": 1024}}) < 40
    assert meter().overhead({"thinking": {"type": "disabled"}}) == 0


def test_a_built_in_tool_costs_its_hidden_definition():
    def built_in(kind):
        return meter().tool({"type": kind, "name": "n"})

    assert built_in("bash_20250124") == pytest.approx(245, abs=15)
    assert built_in("memory_20250818") == built_in("memory_20990101") > 1000
    assert built_in("teleport_20990101") > meter().tool(TOOL)


KEYS = "text content source data input name signature thinking encrypted_content title input_schema"
KEYS += " tools tool_choice output_config output_format format schema defer_loading"
KINDS = "text tool_use tool_result thinking image document compaction base64 content tool enabled"


def objects(values):
    kinds = st.sampled_from(KINDS.split()) | values
    fields = st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=4)
    return fields | st.builds(lambda kind, rest: {"type": kind, **rest}, kinds, fields)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
ODD = objects(st.recursive(SCALARS, lambda v: st.lists(v, max_size=3) | objects(v), max_leaves=6))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(ODD)
def test_any_object_has_a_count(odd):
    for count in (meter().block(odd), meter().tool(odd), meter().overhead(odd)):
        assert type(count) is int
        assert count >= 0


def test_counting_text_imports_no_media_library():
    program = (
        "import json, sys\n"
        "from pytest_ctxguard.wire import models, tokens\n"
        "tokens.Meter(models.load_table().model('claude-opus-5')).text('hello')\n"
        "print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert {"imagesize", "numpy", "pypdf"}.isdisjoint(modules)
