"""Whatever the fake says, appended whole, passes every rule, streamed or not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    MANUAL_THINKING,
    MARK,
    MODEL,
    PLAIN_MODEL,
    READ,
    SMALL_MODEL,
    WEB_SEARCH,
    Chat,
    compacting,
    tokens,
    words,
)
from traffic_kit import CLEARING, quick

from pytest_ctxguard import Guard, check, redacted_thinking, thinking, tool_use

SCENARIOS = [None, "compaction", "compaction-pause", "redacted-thinking", "parallel-tools"]
SCENARIOS += ["server-tools", "pause-turn", "max-tokens", "empty-reply", "refusal", "overloaded"]
MODELS = [
    {"model": MODEL},
    {"model": "claude-opus-5-5", "thinking": {"type": "adaptive", "display": "summarized"}},
    {"model": PLAIN_MODEL, "thinking": {"type": "adaptive"}},
    {"model": SMALL_MODEL, "thinking": MANUAL_THINKING},
]
_texts = st.text(min_size=1, max_size=12).filter(str.strip)
_calls = st.dictionaries(_texts, _texts | st.integers(-9, 9), max_size=2).map(
    lambda arguments: tool_use("read", arguments)
)
replies = st.builds(
    lambda thoughts, said, calls: [*thoughts, said, *calls],
    st.lists(_texts.map(thinking) | st.just(redacted_thinking()), min_size=1, max_size=2),
    _texts,
    st.lists(_calls, max_size=2),
)


@st.composite
def programs(draw):
    params = {**draw(st.sampled_from(MODELS)), "tools": [READ, WEB_SEARCH]}
    params["cache_control"] = draw(st.sampled_from([None, MARK]))
    features = [CLEARING] if draw(st.booleans()) else []
    if params["model"] != SMALL_MODEL and draw(st.booleans()):
        pauses = draw(st.booleans())
        features.append(compacting(trigger=tokens(50_000), pause_after_compaction=pauses))
    if features:
        params["betas"] = [beta for feature in features for beta in feature["betas"]]
        edits = [edit for feature in features for edit in feature["context_management"]["edits"]]
        params["context_management"] = {"edits": edits}
    script = draw(st.lists(replies, max_size=4))
    return params, draw(st.sampled_from(SCENARIOS)), script


def run(program, stream=False):
    params, scenario, script = program
    with Guard(scenario=scenario, scale=60, ignore=["unused-script"]) as guard:
        for blocks in script:
            guard.api.reply(*blocks)
        bot = Chat(guard.client, stream=stream, **params)
        for turn in range(4):
            bot.finish(f"Turn {turn}: {words(300)}")
    return guard, bot


@settings(quick, max_examples=80)
@given(programs())
def test_replies_appended_whole_pass_every_rule(program):
    guard, _ = run(program)
    found = [*guard.findings, *check(guard.exchanges)]
    of_the_test = ("unused-script", "nothing-checked", "cache-bust")
    assert [str(f) for f in found if f.rule not in of_the_test] == []


@pytest.mark.new_sdk
@settings(quick, max_examples=40)
@given(programs())
def test_streamed_and_plain_replies_agree(program):
    (plain_guard, plain), (streamed_guard, streamed) = run(program), run(program, stream=True)
    assert unsigned(streamed.messages) == unsigned(plain.messages)
    assert streamed_guard.usage == plain_guard.usage


def unsigned(value):
    """Ids and signatures follow the bytes sent, and the SDK's stream helper reorders keys."""
    if isinstance(value, dict):
        minted = ("id", "tool_use_id", "signature", "data", "encrypted_content")
        return {
            k: len(str(v)) if k in minted else unsigned(v)
            for k, v in value.items()
            if v is not None
        }
    return list(map(unsigned, value)) if isinstance(value, list) else value
