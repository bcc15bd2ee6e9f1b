"""Generated histories are valid, varied, seeded and of the size asked for."""

import random

import pytest
import trimmers as t
from faker import Faker

from pytest_ctxguard import HistoryProvider, assert_valid_history, count_tokens

THRESHOLD = {
    "betas": ["compact-2026-01-12"],
    "context_management": {"edits": [{"type": "compact_20260112"}]},
}


def seeded(seed=0):
    fake = Faker(providers=["faker.providers.lorem"])
    fake.add_provider(HistoryProvider)
    fake.seed_instance(seed)
    return fake


def kinds(history):
    return {block["type"] for message in history for block in t.blocks(message)}


@pytest.mark.parametrize("extra", [{}, THRESHOLD, {"betas": ["compact-2026-09-04"]}])
@pytest.mark.ctxguard(strict=True)
def test_the_fake_accepts_them(ctxguard, extra):
    request = {"model": t.BINDING, "max_tokens": 500, **extra}
    for seed in range(8):
        history = seeded(seed).history(**request)
        assert ("compaction" in kinds(history)) == bool(extra)
        assert history[-1]["role"] == "user"
        ctxguard.client.beta.messages.create(messages=history, **request)


def test_every_shape_occurs():
    history = seeded().history(turns=80, compaction=True)
    assert_valid_history(history)
    assert len(t.turns(history)) == 80
    assert kinds(history) == {
        *("text", "image", "tool_use", "tool_result", "thinking", "redacted_thinking"),
        *("server_tool_use", "web_search_tool_result", "compaction"),
    }
    results = [t.blocks(message) for message in history if t.has(message, "tool_result")]
    assert any(len(found) > 1 for found in results)
    assert any(block.get("is_error") for block in t.flat(results))
    assert {type(message["content"]) for message in history} == {str, list}


def test_shapes_can_be_left_out():
    rich = ["tools", "server-tools", "thinking", "images"]
    history = seeded().history(turns=40, without=[*rich, "block-content"])
    assert {type(message["content"]) for message in history} == {str}
    history = seeded().history(turns=40, without="string-content")
    assert {type(message["content"]) for message in history} == {list}


@pytest.mark.parametrize("tokens", [300, 1000, 30_000, 1_000_000])
@pytest.mark.parametrize("turns", [None, 1, 4])
@pytest.mark.parametrize("extra", [{}, {"model": "claude-haiku-4-5", "system": "Hi"}, THRESHOLD])
def test_the_size_is_close(tokens, turns, extra):
    history = seeded(tokens).history(turns, tokens, **extra)
    assert count_tokens({"messages": history, **extra}) == pytest.approx(tokens, rel=0.005, abs=6)
    assert turns in (None, len(t.turns(history)))


def test_a_seed_gives_one_history_and_disturbs_nothing():
    shared = Faker().random
    states = random.getstate(), shared.getstate()
    assert seeded(1).history(tokens=5000) == seeded(1).history(tokens=5000)
    assert seeded(1).history() != seeded(2).history()
    assert states == (random.getstate(), shared.getstate())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"turns": 0}, "turns is a whole number"),
        ({"tokens": 10**9}, "from 1 to 10,000,000"),
        ({"turns": 50, "tokens": 100}, "too few"),
        ({"compaction": True, "model": "claude-haiku-4-5"}, "rules compaction out"),
        ({"compaction": True, "turns": 1}, "2 turns or more"),
        ({"without": ["tool"]}, "no shape is called"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        seeded().history(**keywords)
