import pytest
from support import is_intercepted

WARNINGS = """
    @pytest.mark.parametrize("n", range(5))
    def test_passed_with_a_warning(ctxguard, n):
        earn_a_warning()
        earn_a_warning()

    def test_passed_sound(ctxguard):
        talk(ctxguard)

    def test_failed_broken(ctxguard):
        talk(ctxguard, "text")
"""


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n", "2"]], ids=["alone", "xdist"])
def test_a_warning_appears_once_in_the_summary(outcomes, workers):
    result = outcomes(WARNINGS, *workers, subprocess=bool(workers))
    result.assert_outcomes(passed=6, failed=1)
    assert result.stdout.str().count("warning[unknown-model]") == 1
    result.stdout.fnmatch_lines(
        ["*  sent from their_bot.py*", "*= ctxguard =*", "*warning[[]0]", "… and 2 more tests"]
    )


def test_a_clean_run_prints_nothing_of_ours(run):
    result = run("def test_it(ctxguard): talk(ctxguard)")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= ctxguard =*")


def test_a_run_that_never_uses_the_guard_imports_nothing_heavy(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile("""
        import sys

        def test_it():
            ours = {name for name in sys.modules if name.startswith("pytest_ctxguard")}
            assert ours == {"pytest_ctxguard", "pytest_ctxguard.plugin"}
            heavy = "anthropic faker httpx httpx2 hypothesis msgspec syrupy uvicorn vcr yaml"
            assert not set(heavy.split()) & set(sys.modules)
    """)
    pytester.runpytest_subprocess("-p", "ctxguard").assert_outcomes(passed=1)


def test_unittest_classes(outcomes):
    result = outcomes("""
        import unittest

        @pytest.mark.ctxguard
        class Case(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def _guard(self, ctxguard):
                self.guard = ctxguard

            def test_passed_sound(self):
                talk(self.guard)

            def test_failed_silently(self):
                talk(self.guard, "text")

            def test_failed_twice_over(self):
                swallow_a_400()
                self.fail("mine")

            def test_failed_crash(self):
                talk(self.guard, "first stripped")

            def test_failed_before_a_skip(self):
                swallow_a_400()
                self.skipTest("too late")

            @unittest.expectedFailure
            def test_xfail_own(self):
                self.fail("known")

        @pytest.mark.ctxguard
        class AsyncCase(unittest.IsolatedAsyncioTestCase):
            def setUp(self):
                swallow_a_400()

            async def test_failed_in_set_up(self):
                pass
    """)
    result.stdout.fnmatch_lines_random(["E *: mine", "E *response 2 opens with a compaction*"])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_subtests_are_not_counted_twice(run):
    source = """
        def test_it(ctxguard, subtests):
            for keep in ("whole", "text"):
                with subtests.test(keep):
                    earn_a_warning()
                    talk(ctxguard, keep)
    """
    result = run(source, "--ctxguard")
    assert result.parseoutcomes()["failed"] == 1
    assert result.stdout.str().count("warning[unknown-model]") == 1
    result.stdout.fnmatch_lines(["E *compaction-dropped*", "checked 8 requests*"])


def test_xfail_and_skip(run):
    result = run("""
        @pytest.mark.xfail(raises=ContextError, strict=True)
        def test_xfails(ctxguard):
            talk(ctxguard, "text")

        def test_xfails_by_hand(ctxguard):
            swallow_a_400()
            pytest.xfail("known")

        @pytest.mark.skip
        def test_skipped_by_mark(ctxguard):
            pass

        def test_skipped_with_a_script(ctxguard):
            ctxguard.api.reply("Unused.")
            pytest.skip()

        def test_fails_before_the_skip(ctxguard):
            swallow_a_400()
            pytest.skip()
    """)
    result.assert_outcomes(xfailed=2, skipped=2, failed=1)


@pytest.mark.parametrize(
    ("plugin", "mark"), [("pytest_asyncio.plugin", "asyncio"), ("anyio.pytest_plugin", "anyio")]
)
def test_async_tests(outcomes, plugin, mark):
    source = f"""
        pytestmark = pytest.mark.{mark}

        @pytest.fixture
        def anyio_backend():
            return "asyncio"

        async def ask(text):
            async with anthropic.AsyncAnthropic() as client:
                await client.messages.create(model=MODEL, max_tokens=99, messages=[user(text)])

        async def test_passed_sound(ctxguard):
            await ask("Hi")

        async def test_failed_swallowed(ctxguard):
            with pytest.raises(anthropic.BadRequestError):
                await ask("")
    """
    scope = ["-o", "asyncio_default_fixture_loop_scope=function"] * (mark == "asyncio")
    result = outcomes(source, "-p", plugin, "--assert=plain", *scope)
    result.stdout.fnmatch_lines(["*  sent from test_it.py:*, in ask"])


def test_calls_in_fixtures_are_answered_and_blamed_on_their_own_test(run):
    result = run("""
        @pytest.fixture
        def early():
            swallow_a_400()

        @pytest.fixture
        def late():
            yield
            swallow_a_400()

        @pytest.fixture(scope="module")
        def sound():
            bot = ChatBot()
            bot.say("Hello.")
            return bot

        @pytest.fixture
        def broken():
            raise RuntimeError("mine")

        def test_set_up(early, ctxguard):
            pass

        def test_teardown(late, ctxguard):
            talk(ctxguard)

        def test_broken_fixture(ctxguard, broken):
            pass

        def test_next(sound, ctxguard):
            sound.say("Go on.")
            assert (len(ctxguard.exchanges), ctxguard.findings) == (2, [])
    """)
    result.assert_outcomes(passed=2, failed=1, errors=2)
    result.stdout.fnmatch_lines_random(
        [
            "FAILED *test_set_up*empty-content*",
            "ERROR *test_teardown*empty-content*",
            "ERROR *test_broken_fixture - RuntimeError: mine",
        ]
    )


def test_a_script_may_be_used_by_a_fixtures_teardown(outcomes):
    outcomes("""
        @pytest.fixture
        def bot(ctxguard):
            bot = ChatBot()
            yield bot
            ctxguard.api.reply("Goodbye.")
            bot.say("Close the session.")

        def test_passed_it(bot):
            bot.say("Hi")
    """)


def test_a_client_and_a_history_may_be_shared_by_many_tests(outcomes):
    outcomes("""
        CLIENT = anthropic.Anthropic(http_client=sdk_http.Client(transport=no_network()))
        BOT = ChatBot(client=CLIENT, model=MODEL)

        def test_failed_first(ctxguard):
            swallow_a_400(CLIENT)

        @pytest.mark.parametrize("n", range(3))
        def test_passed_later(ctxguard, n):
            ctxguard.api.compact()
            BOT.say("a")
            BOT.say("b")
            assert (len(ctxguard.exchanges), ctxguard.findings) == (2, [])

        def test_passed_unguarded():
            with pytest.raises(anthropic.APIStatusError, match="418"):
                Chat(CLIENT.with_options(api_key="k")).say()
    """)


def test_ctrl_c_stops_the_run_and_restores_everything(run):
    source = """
        def test_it(ctxguard):
            swallow_a_400()
            raise KeyboardInterrupt

        def test_never_run():
            pass
    """
    result = run(source, no_reraise_ctrlc=True)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.assert_outcomes()
    assert not is_intercepted()


def test_nothing_is_kept_alive_from_test_to_test(run):
    result = run("""
        import gc
        import weakref

        earlier = []

        @pytest.mark.parametrize("n", range(3))
        def test_uses(ctxguard, n):
            talk(ctxguard, client=ctxguard.client)
            earn_a_warning()
            ctxguard.transcript()
            earlier.extend(map(weakref.ref, (ctxguard, ctxguard.checker, ctxguard.checker.store)))

        def test_is_gone():
            gc.collect()
            assert [ref() for ref in earlier] == [None] * 9
    """)
    result.assert_outcomes(passed=4)


SHARED_GUARD = """
    CLIENT = anthropic.Anthropic(api_key="k", http_client=sdk_http.Client(transport=no_network()))

    @pytest.fixture(scope="module")
    def shared():
        with Guard() as guard:
            Chat(CLIENT).say("Warming up.")
            yield guard
"""


@pytest.mark.parametrize("switch", [[], ["--ctxguard"]], ids=["plain", "watched"])
def test_a_guard_that_a_wider_fixture_holds_serves_each_test(outcomes, switch):
    source = f"""{SHARED_GUARD}
    @pytest.mark.parametrize("n", range(3))
    def test_passed_it(shared, n):
        shared.api.reply("Shared.")
        assert said(Chat(CLIENT).say()) == "Shared."
    """
    outcomes(source, *switch)


def test_a_tests_own_guard_comes_before_that_of_a_wider_fixture(outcomes):
    outcomes(f"""{SHARED_GUARD}
    @pytest.mark.parametrize("n", range(2))
    def test_passed_it(shared, ctxguard, n):
        ctxguard.api.reply("Own.")
        assert said(Chat(CLIENT).say()) == "Own."
    """)


def test_a_guard_that_is_left_open_does_not_take_the_next_tests_calls(outcomes):
    outcomes("""
        import contextlib

        stack = contextlib.ExitStack()

        def teardown_module():
            stack.close()

        def test_passed_opens(ctxguard):
            talk(stack.enter_context(Guard()))

        def test_failed_on_its_own(ctxguard):
            talk(ctxguard, "text")
    """)


def test_a_400_that_breaks_a_fixture_is_explained(run):
    result = run("""
        @pytest.fixture
        def broken():
            Chat(anthropic.Anthropic()).say("")

        def test_it(ctxguard, broken):
            pass
    """)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*error[[]empty-content]*"])


@pytest.mark.parametrize("mode", ["--collect-only", "--setup-only", "--setup-plan"])
def test_runs_that_call_no_test_fail_nothing(run, mode):
    source = """
        @pytest.fixture
        def scripted(ctxguard):
            ctxguard.api.reply("Unused.")

        @pytest.mark.ctxguard(strict=True, scenarios=["refusal"])
        def test_it(scripted):
            pass
    """
    assert run(source, mode, "--ctxguard").ret == pytest.ExitCode.OK
    assert not is_intercepted()


def test_doctests_can_be_watched_and_guarded(run):
    source = '''
        def example():
            """
            >>> len(talk(getfixture("ctxguard")).messages)
            6
            """
    '''
    run(source, "--doctest-modules", "--ctxguard").assert_outcomes(passed=1)


def test_monkeypatching_the_key_in_a_guarded_test_leaks_nothing(outcomes):
    outcomes("""
        import os

        def test_passed_sets(monkeypatch, ctxguard):
            monkeypatch.setenv("ANTHROPIC_API_KEY", "mine")
            talk(ctxguard)

        def test_passed_sets_then_asks(monkeypatch, request):
            monkeypatch.setenv("ANTHROPIC_API_KEY", "mine")
            talk(request.getfixturevalue("ctxguard"))

        def test_passed_clean():
            assert "ANTHROPIC_API_KEY" not in os.environ
    """)
