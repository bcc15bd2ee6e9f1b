import pytest


def test_a_dropped_block_fails_the_call_phase_with_the_whole_report(run):
    result = run("""
        def test_sound(ctxguard):
            talk(ctxguard)

        def test_broken(ctxguard):
            bot = talk(ctxguard, "joined")
            bot.say("One cause gives one finding.")
    """)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*error[[]compaction-dropped]: request 3 lacks the compaction block of response 2",
            "*  sent from their_bot.py:21, in say",
            "*  messages[[]3].content",
            "*    received  [[]compaction, text]",
            '*    sent      "This is fake reply 2."',
            "*  The API accepts this. It then reads, and bills, the whole history again.",
            "*  fix: append response.content, not the text taken from it",
        ],
        consecutive=True,
    )
    result.stdout.no_fnmatch_line("*request 4*")
    failure = result.stdout.str().partition("= FAILURES =")[2].partition("= PASSES =")[0]
    assert len(failure.splitlines()) < 20, "the report is buried in a traceback"


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-sonnet-5-6"])
@pytest.mark.parametrize("keep", ["text", "joined", "str"])
def test_each_silent_form_of_the_bug_is_one_error(run, keep, model):
    result = run(f"""
        def test_it():
            with pytest.raises(ContextError) as raised, Guard() as guard:
                talk(guard, {keep!r}, model={model!r}).say("More.")
            assert rules(raised.value.findings) == ["compaction-dropped"]
    """)
    result.assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("model", "rule"),
    [("claude-sonnet-4-6", "compaction-dropped"), ("claude-sonnet-5-6", "thinking-dropped")],
)
@pytest.mark.parametrize("keep", ["first", "first key", "first stripped"])
def test_reading_the_first_blocks_text_is_explained(run, keep, model, rule):
    source = f"def test_it(ctxguard): talk(ctxguard, {keep!r}, model={model!r})"
    result = run(source, "--show-capture=no", "--tb=short")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"E *error[[]{rule}]*", "*  fix: append response.content*"])
    result.stdout.no_fnmatch_line("*unused-script*")


@pytest.mark.parametrize("crash", ["None.text", "object().text", "{}['other']", "assert 1 == 2"])
def test_an_unrelated_crash_gets_no_note(run, crash):
    result = run(f"""
        def test_it(ctxguard):
            ctxguard.api.reply("Never used.", when=lambda request: False)
            Chat(ctxguard.client).say()
            {crash}
    """)
    result.assert_outcomes(failed=1)
    result.stdout.no_fnmatch_line("*error[[]*")


@pytest.mark.parametrize("crash", ["1 / 0", "pytest.fail('mine')"])
def test_a_failing_test_keeps_its_exception_and_gains_the_report(run, crash):
    result = run(f"def test_it(ctxguard): talk(ctxguard, 'text'); {crash}", "--show-capture=no")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *[ZF]*: *", "E *error[[]compaction-dropped]*"])


def test_a_400_fails_whether_or_not_it_is_swallowed(outcomes):
    result = outcomes("""
        def test_failed_swallowed(ctxguard):
            swallow_a_400()

        def test_failed_raised(ctxguard):
            Chat(ctxguard.client).say("")

        def test_passed_queued(ctxguard):
            ctxguard.api.fail(400)
            with pytest.raises(anthropic.BadRequestError):
                Chat(ctxguard.client).say()
    """)
    result.stdout.fnmatch_lines(["E *error[[]empty-content]*", "*  The API answers 400: *"] * 2)


def test_the_report_for_a_raised_400_is_not_buried_in_the_sdks_source(run):
    result = run("def test_it(ctxguard): ChatBot().say('')")
    result.stdout.fnmatch_lines(
        ["*their_bot.py:21*", "E *BadRequestError*", "FAILED *error[[]empty-content]*"]
    )
    assert len(result.outlines) < 80


def test_a_test_cannot_pass_having_checked_nothing(outcomes):
    result = outcomes("""
        def test_failed_reply(ctxguard):
            ctxguard.api.reply("Unused.")

        def test_failed_responder(ctxguard):
            ctxguard.api.respond_with(str)

        def test_failed_pin(ctxguard):
            ctxguard.pin("Never sent.")
            talk(ctxguard)

        def test_failed_compact(ctxguard):
            ctxguard.api.compact()
            ChatBot().say("The last request.")

        def test_passed_idle(ctxguard):
            pass
    """)
    result.stdout.fnmatch_lines(
        [
            "E *error[[]unused-script]: 1 of the queued replies went unused",
            "E *error[[]unused-script]: api.respond_with()*",
            "E *Never sent.*",
            "E *error[[]unused-script]: response 1 was compacted, but no request followed it",
            "*= ctxguard =*",
            "test_it.py::test_passed_idle",
            "warning[[]nothing-checked]*",
        ]
    )


def test_a_guard_that_was_used_does_not_warn(run):
    result = run("""
        def test_counting(ctxguard):
            Chat(ctxguard.client, [user("Hi")]).count()

        def test_skipped(ctxguard):
            pytest.skip()

        def test_nested(ctxguard):
            with Guard() as inner:
                talk(inner)
    """)
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.no_fnmatch_line("*nothing-checked*")


def test_expect(outcomes):
    result = outcomes("""
        def test_passed_and_stays_excused(ctxguard):
            with ctxguard.expect("compaction-dropped"):
                bot = talk(ctxguard, "text")
            bot.say("The fault is still in the history.")
            assert rules(ctxguard.findings) == ["compaction-dropped"]

        def test_passed_unused_script(ctxguard):
            with ctxguard.expect("unused-script"):
                ctxguard.api.reply("Unused.")

        @pytest.mark.ctxguard(strict=True)
        def test_passed_warning(ctxguard):
            with ctxguard.expect("unknown-model"):
                earn_a_warning()

        def test_failed_not_produced(ctxguard):
            with ctxguard.expect("compaction-dropped"):
                talk(ctxguard)

        def test_failed_produced_before(ctxguard):
            swallow_a_400()
            with ctxguard.expect("empty-content"):
                talk(ctxguard)

        def test_failed_produced_again_after(ctxguard):
            with ctxguard.expect("empty-content"):
                swallow_a_400()
            swallow_a_400()

        def test_failed_in_another_conversation_after(ctxguard):
            with ctxguard.expect("compaction-dropped"):
                talk(ctxguard, "text")
            talk(ctxguard, "text")

        def test_failed_another_rule_too(ctxguard):
            with ctxguard.expect("empty-content"):
                swallow_a_400()
                talk(ctxguard, "text")

        def test_failed_misspelt(ctxguard):
            with ctxguard.expect("compaction-droped"):
                talk(ctxguard, "text")
    """)
    result.stdout.fnmatch_lines(
        [
            "E *expected a compaction-dropped finding, but the block produced none",
            "E *ValueError*compaction-droped*compaction-dropped*",
        ]
    )


def test_a_crash_in_a_rule_is_reported_as_ours_and_cannot_be_ignored(outcomes, monkeypatch):
    monkeypatch.setattr("pytest_ctxguard.rules.checker.check_tools", lambda *_: 1 / 0)
    result = outcomes("""
        def test_failed_crash(ctxguard):
            Chat(ctxguard.client).say()

        @pytest.mark.ctxguard(ignore=["internal-error"])
        def test_failed_ignored(ctxguard):
            Chat(ctxguard.client).say()
    """)
    result.stdout.fnmatch_lines(["E *internal-error*", "*ZeroDivision*", "*not in your code*"])


def test_a_callbacks_exception_fails_the_test_once_even_if_swallowed(run):
    result = run("""
        def test_it(ctxguard):
            def respond(request):
                assert request["model"] == "another"

            ctxguard.api.respond_with(respond)
            for _ in range(2):
                with pytest.raises(anthropic.APIError):
                    Chat(ctxguard.client).say()
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *assert 'claude-sonnet-5-6' == 'another'"])


def test_pytest_fail_in_a_callback_fails_the_test(run):
    result = run("""
        def test_it(ctxguard):
            ctxguard.api.respond_with(lambda request: pytest.fail("No call was due."))
            Chat(ctxguard.client).say()
    """)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E *No call was due."])


def test_a_secret_never_reaches_the_report(run):
    result = run("""
        def test_it(ctxguard):
            bot = ChatBot("joined")
            ctxguard.api.compact()
            ctxguard.api.reply("sk-ant-api03-" + "aB3x" * 23 + "AAA" + chr(27) + "[2J")
            bot.say("Hi")
            bot.say("Go on.")
    """)
    result.assert_outcomes(failed=1)
    assert "aB3xaB3x" not in result.stdout.str()
    assert "\x1b[2J" not in result.stdout.str()
