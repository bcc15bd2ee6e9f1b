import pytest


def test_the_marker_turns_the_guard_on_and_the_closest_wins(outcomes):
    outcomes("""
        pytestmark = pytest.mark.ctxguard(strict=True)

        def test_failed_by_the_module():
            earn_a_warning()

        def test_failed_idle():
            pass

        @pytest.mark.ctxguard(strict=False)
        def test_passed_by_the_test():
            earn_a_warning()

        @pytest.mark.ctxguard(ignore=["empty-content"])
        class TestClass:
            def test_passed_by_the_class(self):
                swallow_a_400()

            def test_failed_still_strict(self):
                earn_a_warning()

            @pytest.mark.ctxguard(ignore=[])
            def test_failed_no_longer_ignored(self):
                swallow_a_400()

            @pytest.mark.ctxguard(ignore="unknown-model")
            def test_passed_both_ignored(self):
                swallow_a_400()
                earn_a_warning()
    """)


def test_the_guard_is_on_however_it_is_asked_for(outcomes):
    outcomes("""
        @pytest.fixture
        def bot(ctxguard):
            return ChatBot()

        @pytest.mark.ctxguard
        def test_failed_bare_marker():
            swallow_a_400()

        @pytest.mark.usefixtures("ctxguard")
        def test_failed_usefixtures():
            swallow_a_400()

        def test_failed_through_a_fixture(bot):
            swallow_a_400(bot.client)

        def test_failed_asked_for_late(request):
            talk(request.getfixturevalue("ctxguard"), "text")

        @pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.ctxguard(scale=9))])
        def test_failed_marked_parameter(n):
            swallow_a_400()
    """)


INI = """
[pytest]
ctxguard_ignore = empty-content compaction-dropped
ctxguard_strict = true
ctxguard_scale = 100
ctxguard_counter = support:count_words
ctxguard_unavailable = compact-2026-09-04
ctxguard_models = models.toml
"""
TOML = """
[tool.pytest]
ctxguard_ignore = ["empty-content", "compaction-dropped"]
ctxguard_strict = true
ctxguard_scale = 100
ctxguard_counter = "support:count_words"
ctxguard_unavailable = ["compact-2026-09-04"]
ctxguard_models = "models.toml"
"""
NATIVE = pytest.mark.skipif(pytest.version_tuple < (9,), reason="native TOML came with pytest 9")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", INI),
        ("pyproject.toml", TOML.replace("tool.pytest", "tool.pytest.ini_options")),
        pytest.param("pyproject.toml", TOML, marks=NATIVE),
    ],
    ids=["ini", "ini_options", "native"],
)
def test_ini_options(pytester, outcomes, name, text):
    (pytester.path / name).write_text(text)
    (pytester.path / "models.toml").write_text('[models.house]\nlike = "claude-sonnet-5-6"')
    outcomes("""
        def test_passed_ignore(ctxguard):
            swallow_a_400()
            talk(ctxguard, "text")

        def test_failed_strict(ctxguard):
            earn_a_warning()

        def test_passed_scale_and_counter(ctxguard):
            bot = Chat(ctxguard.client)
            assert bot.size(messages=[user("a b-b-b")]) - bot.size(messages=[user("a")]) == 100

        def test_failed_unavailable(ctxguard):
            Chat(ctxguard.client, betas=[ON_DEMAND]).say()

        def test_passed_models(ctxguard):
            Chat(ctxguard.client, model="house").say()

        @pytest.mark.ctxguard(ignore=["unknown-model"], unavailable=[])
        def test_passed_the_marker_adds_and_overrides(ctxguard):
            swallow_a_400()
            earn_a_warning()
            Chat(ctxguard.client, betas=[ON_DEMAND]).say()
    """)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ("'strict'", "takes keywords only"),
        ("strcit=True", "no keyword 'strcit'"),
        ("ignore=['tool-pair']", "tool-pair*tool-pairing"),
        ("scale=0", "scale is a number above 0"),
        ("counter=3", "counter is a function"),
        ("scenario='refusl'", "did you mean 'refusal'"),
        ("scenario='all'", "scenarios="),
        ("scenarios=['refusl']", "did you mean 'refusal'"),
        ("scenario='refusal', watch=True", "exclude one another"),
        ("record='always'", "record*always"),
        ("models='missing.toml'", "missing.toml"),
    ],
)
def test_a_slip_in_the_marker_is_named_without_a_traceback(run, keywords, words):
    result = run(f"@pytest.mark.ctxguard({keywords})\ndef test_it(): pass")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"*{words}*"])
    result.stdout.no_fnmatch_line("*pytest_ctxguard/*.py*")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("ctxguard_ignore=tool-pair", "tool-pair"),
        ("ctxguard_scale=big", "ctxguard_scale"),
        ("ctxguard_strict=maybe", "ctxguard_strict"),
        ("ctxguard_counter=nowhere:count", "ctxguard_counter"),
        ("ctxguard_models=missing.toml", "ctxguard_models"),
    ],
)
def test_a_slip_in_an_ini_option_is_named(run, option, words):
    result = run("def test_it(ctxguard): talk(ctxguard)", "-o", option)
    assert result.ret in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.USAGE_ERROR)
    assert words in result.stdout.str() + result.stderr.str()


AGENT = """
    def drive(**params):
        bot = Chat(anthropic.Anthropic(), **params)
        for _ in range(3):
            bot.finish()
"""


def test_all_scenarios_run_and_the_impossible_ones_are_skipped_with_the_reason(run):
    result = run(f"""{AGENT}
    @pytest.mark.ctxguard(scenarios="all")
    def test_it():
        drive(tools=[READ], **compacting())
    """)
    result.assert_outcomes(passed=7, skipped=5)
    result.stdout.fnmatch_lines_random(
        [
            "PASSED test_it.py::test_it[[]parallel-tools]",
            "SKIPPED * test_it.py:*: compaction-pause never happened: *pause_after_compaction",
            "SKIPPED *server-tools never happened: *web search*",
            "SKIPPED *stream-cut never happened: *streamed*",
            "SKIPPED *overflow: the code * its caller*",
        ]
    )


def test_scenarios_find_a_bug_with_no_script(run):
    result = run("""
        @pytest.mark.parametrize("keep", ["whole", "text"])
        @pytest.mark.ctxguard(scenarios=["compaction", "overloaded"])
        def test_it(keep, ctxguard_scenario):
            assert ctxguard_scenario in ("compaction", "overloaded")
            bot = ChatBot(keep)
            for text in "abc":
                bot.say(text)
    """)
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["FAILED *[[]compaction-text]*compaction-dropped*"])


def test_a_scenario_excuses_nothing_but_its_own_error(run):
    result = run("""
        @pytest.mark.ctxguard(scenario="compaction")
        def test_skipped_as_no_request_follows():
            bot = ChatBot()
            bot.say("a")
            bot.say("b")

        @pytest.mark.ctxguard(scenario="stream-cut")
        def test_skipped_as_the_error_is_the_scenarios():
            Chat(anthropic.Anthropic(), stream=True).say()

        @pytest.mark.ctxguard(scenario="stream-cut")
        def test_failed_although_it_never_happened():
            swallow_a_400()

        @pytest.mark.ctxguard(scenario="empty-reply")
        def test_failed_by_its_own_crash():
            ChatBot("first").say("a")

        @pytest.mark.ctxguard(scenario="stream-cut")
        def test_failed_by_a_crash_in_the_handler():
            try:
                Chat(anthropic.Anthropic(), stream=True).say()
            except anthropic.APIStatusError as error:
                error.no_such_attribute
    """)
    result.assert_outcomes(skipped=2, failed=3)
    result.stdout.no_fnmatch_line("FAILED *test_skipped*")


def test_a_script_that_a_scenario_displaces_is_not_the_codes_fault(run):
    result = run("""
        @pytest.mark.ctxguard(scenario="server-tools")
        def test_it(ctxguard):
            ctxguard.api.reply("Scripted.")
            assert said(Chat(ctxguard.client, tools=[WEB_SEARCH]).say()) != "Scripted."
    """)
    result.assert_outcomes(passed=1)


MOCKED_SUITE = """
    import json

    def mocked():
        def answer(request):
            content = [{"type": "compaction", "content": "S"}, {"type": "text", "text": "Mocked."}]
            if len(json.loads(request.content)["messages"]) > 1:
                del content[0]
            usage = {"input_tokens": 1, "output_tokens": 1}
            body = {"id": "msg_1", "type": "message", "role": "assistant", "usage": usage}
            return sdk_http.Response(200, json={**body, "content": content})

        http = sdk_http.Client(transport=sdk_http.MockTransport(answer))
        return anthropic.Anthropic(api_key="k", http_client=http)

    @pytest.mark.parametrize("keep", ["whole", "joined"])
    def test_chat(keep):
        bot = ChatBot(keep, client=mocked())
        bot.say("a")
        bot.say("b")
        assert "Mocked." in str(bot.messages)

    def test_other():
        pass
"""


@pytest.mark.parametrize("switch", [["--ctxguard"], ["-o", "ctxguard_watch=true"]])
def test_watching_checks_an_unedited_suite_and_changes_no_answer(run, switch):
    run(MOCKED_SUITE).assert_outcomes(passed=3)
    result = run(MOCKED_SUITE, *switch)
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["checked 4 requests*", "FAILED *joined*compaction-dropped*"])
    result.stdout.no_fnmatch_line("*nothing-checked*")


def test_watching_a_suite_that_makes_no_call_warns_once(run):
    result = run("def test_a(): pass\ndef test_b(): pass", "--ctxguard")
    result.assert_outcomes(passed=2)
    assert result.stdout.str().count("nothing-checked") == 1


def test_a_test_that_asks_for_the_fake_gets_it_while_the_suite_is_watched(outcomes):
    source = """
        def test_passed_fixture(ctxguard):
            talk(ctxguard)

        def test_failed_late(request):
            talk(request.getfixturevalue("ctxguard"), "text")

        def test_passed_own_guard():
            with Guard(ignore=["compaction-dropped"]) as guard:
                talk(guard, "text")
    """
    outcomes(source, "--ctxguard")


@pytest.mark.new_sdk
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("params", ["{}", "compacting(pause_after_compaction=True)"])
def test_no_scenario_blames_the_sdks_runner_for_what_it_handles(run, params, stream):
    result = run(f"""
        @anthropic.beta_tool
        def read(path: str, line: int) -> str:
            "Read a line of a file."
            return "The text."

        SOUND = "compaction compaction-pause redacted-thinking parallel-tools server-tools "
        SOUND += "pause-turn empty-reply refusal overloaded stream-cut"

        @pytest.mark.ctxguard(scenarios=SOUND.split(), strict=True)
        def test_it(ctxguard):
            ctxguard.api.reply(thinking(), tool_use("read", dict(path="a", line=1)))
            ctxguard.client.beta.messages.tool_runner(
                model=MODEL,
                max_tokens=999,
                tools=[read, WEB_SEARCH],
                messages=[user("Read a.")],
                stream={stream},
                **{params},
            ).until_done()
    """)
    assert set(result.parseoutcomes()) == {"passed", "skipped"}
    assert result.parseoutcomes()["passed"] >= 7
