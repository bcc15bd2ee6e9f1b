"""How a policy is run: async, endless, calling the API; and what the search leaves behind."""

import asyncio
import itertools
import random
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import anthropic
import faker.generator
import pytest
import trimmers as t

from pytest_ctxguard import ContextError, Guard, assert_policy

CHAT = [
    {"role": role, "content": f"{t.PIN * (n == 0)} Message {n}."}
    for n, role in zip(range(11), itertools.cycle(["user", "assistant"]))
]


def directly(check):
    check()


def in_a_thread(check):
    with ThreadPoolExecutor() as pool:
        pool.submit(check).result()


def in_a_loop(check):
    async def main():
        check()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(main())


anywhere = pytest.mark.parametrize("run", [directly, in_a_thread, in_a_loop])


@anywhere
def test_async_policies_are_awaited(run):
    async def policy(messages, keep):
        await asyncio.sleep(0)
        return messages[keep]

    run(lambda: assert_policy(partial(policy, keep=slice(2, None)), histories=[CHAT]))
    with pytest.raises(ContextError, match="does not end with the message"):
        run(lambda: assert_policy(partial(policy, keep=slice(3)), histories=[CHAT]))


def spins(messages):
    while True:
        with suppress(Exception):
            len(messages)


def sleeps(messages):
    while True:
        time.sleep(0.01)


async def spins_async(messages):
    spins(messages)


async def waits(messages):
    await asyncio.Event().wait()


def yields(messages):
    while True:
        yield messages[0]


@anywhere
@pytest.mark.parametrize("policy", [spins, sleeps, spins_async, waits, yields])
def test_an_endless_policy_is_stopped(run, policy):
    threads = threading.active_count()
    with pytest.raises(ContextError, match="the policy does not end"):
        run(lambda: assert_policy(policy, histories=[CHAT], time_limit=0.03))
    assert threading.active_count() == threads


def test_a_policy_runs_on_the_callers_thread():
    with closing(sqlite3.connect(":memory:")) as archive:
        assert_policy(lambda m: m[archive.execute("select 2").fetchone()[0] :], histories=[CHAT])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_another_timer_keeps_running():
    handler, timer = signal.getsignal(signal.SIGALRM), signal.setitimer(signal.ITIMER_REAL, 500)
    assert_policy(t.window, histories=[CHAT])
    assert signal.setitimer(signal.ITIMER_REAL, *timer)[0] > 400
    assert signal.getsignal(signal.SIGALRM) == handler


def test_the_searchs_calls_stay_out_of_the_guard():
    with Guard(strict=True) as guard:
        guard.api.reply("Kept for the test.")
        guard.api.respond_with(lambda request: t.PIN)
        assert_policy(t.summarises, pins=[t.PIN], histories=[CHAT])
        assert guard.exchanges == []
        reply = guard.client.messages.create(model=t.BINDING, max_tokens=99, messages=CHAT[:1])
        assert reply.content[-1].text == "Kept for the test."


def test_a_counter_that_never_sends_the_edit_meets_no_compaction(ctxguard):
    def counted(messages):
        return ctxguard.client.messages.count_tokens(
            model=t.BINDING, messages=messages
        ).input_tokens

    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "Notes."}]}
    check = partial(assert_policy, t.within(50, counted), histories=[[summary, *CHAT]])
    check()
    with pytest.raises(ContextError, match="compaction-config"):
        check(context_management={"edits": [{"type": "compact_20260112"}]})


def test_an_on_demand_summariser_passes_though_its_beta_is_not_named(ctxguard):
    def policy(messages):
        if len(turns := t.turns(messages)) < 4:
            return messages
        reply = ctxguard.client.beta.messages.create(
            model=t.BINDING,
            max_tokens=999,
            messages=t.flat(turns[:-2]),
            betas=["compact-2026-09-04"],
            extra_body={"compaction": {"type": "summarize"}},
        )
        return [{"role": "assistant", "content": reply.content}, *t.flat(turns[-2:])]

    assert_policy(policy, model=t.BINDING)


def test_a_refused_summary_request_is_reported_under_its_rule():
    def policy(messages):
        anthropic.Anthropic().messages.create(model=t.BINDING, max_tokens=9, messages=messages[:2])

    with pytest.raises(ContextError) as failure:
        assert_policy(policy, histories=[CHAT])
    assert [finding.rule for finding in failure.value.findings] == ["prefill", "policy"]


def test_code_to_paste_names_a_local_policy_as_it_was_written():
    keep = 3
    with pytest.raises(ContextError) as failure:
        assert_policy(lambda messages: messages[-keep:], without=["compaction"])
    code = str(failure.value).partition("paste this before the call:")[2]
    with pytest.raises(ContextError, match="tool-pairing"):
        exec(code, {"keep": keep})


def test_the_search_repeats_itself_and_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    states = random.getstate(), faker.generator.random.getstate()
    runs = [[], []]
    for seen in runs:
        policy = lambda m, seen=seen: seen.append(repr(m)) or m[-1:]  # noqa: E731
        assert_policy(policy, without=["tools", "compaction"], seed=7)
    shared = min(map(len, runs))
    assert shared > 30
    assert runs[0][:shared] == runs[1][:shared]
    assert states == (random.getstate(), faker.generator.random.getstate())
    assert list(tmp_path.iterdir()) == []


def test_it_can_be_called_from_a_property_test(pytester):
    pytester.makepyfile(
        """
        from hypothesis import given, settings, strategies
        from pytest_ctxguard import assert_policy

        @settings(deadline=None)
        @given(strategies.just(1))
        def test_window(count):
            assert_policy(lambda m: m[-count:], without=["tools", "compaction"], seed=11)
        """
    )
    pytester.runpytest_subprocess("-p", "no:asyncio").assert_outcomes(passed=1)


def test_a_policy_that_loses_encrypted_content_is_caught():
    def rebuild(messages):
        for message in messages:
            for block in message["content"] if isinstance(message["content"], list) else ():
                block.pop("encrypted_content", None) if block["type"] == "compaction" else None
        return messages

    with pytest.raises(ContextError, match="compaction-damaged"):
        assert_policy(rebuild)
