import json
import os
import sys
from pathlib import Path

import pytest
from cli_kit import HELLO, KEY, ORPHAN, body, row, write

from pytest_ctxguard.commands import survey, terminal
from pytest_ctxguard.rules import checker


def test_a_clean_log_passes(cli):
    assert cli("check", write("a.jsonl", row(), row())) == (
        0,
        "checked 2 requests in 1 file: no findings\n",
        "",
    )


def test_an_error_is_shown_with_its_line(cli):
    status, out, _ = cli("check", write("a.jsonl", row(), row(ORPHAN)))
    assert status == 1
    assert "error[tool-pairing]: request 2" in out
    assert "sent from a.jsonl:2" in out
    assert out.endswith(": 1 error\n")


@pytest.mark.parametrize("document", [body(ORPHAN), ORPHAN], ids=["request", "messages"])
def test_a_lone_request_or_history_is_checked(cli, document):
    write("saved/a.json", json.dumps(document, indent=2))
    assert cli("check", "saved/a.json").status == cli("check", "saved").status == 1


def test_a_shipped_cassette_is_found_by_name(cli):
    assert cli("check", "compaction-threshold").status == 0


def test_warnings_fail_only_when_strict(cli):
    write("a.jsonl", row(model="claude-haiku-9"))
    status, out, _ = cli("check", "a.jsonl")
    assert (status, "warning[unknown-model]" in out) == (0, True)
    assert cli("check", "a.jsonl", "--strict").status == 1


def test_a_models_file_extends_the_table(cli):
    write("a.jsonl", row(model="claude-haiku-9"))
    write("models.toml", "[models.claude-haiku-9]", 'like = "claude-haiku-4-5"')
    assert cli("check", "a.jsonl", "--strict", "--models", "models.toml").status == 0


def test_rules_can_be_ignored(cli):
    write("a.jsonl", row(ORPHAN), row([]))
    assert cli("check", "a.jsonl", "--ignore", "tool-pairing").status == 1
    assert cli("check", "a.jsonl", "--ignore", "tool-pairing,empty-content").status == 0


@pytest.mark.parametrize("broken", [(checker, "check_tools"), (survey, "check_all")])
def test_an_internal_error_cannot_be_ignored(cli, monkeypatch, broken):
    monkeypatch.setattr(*broken, lambda *_, **__: 1 / 0)
    write("a.jsonl", row())
    status, out, _ = cli("check", "a.jsonl", "--ignore", "internal-error", "--skip-unrelated")
    assert status == 1
    assert "error[internal-error]" in out


def test_a_budget_is_applied(cli):
    write("a.jsonl", row([{"role": "user", "content": "word " * 500}]))
    assert "error[budget]" in cli("check", "a.jsonl", "--budget", "100").out
    assert cli("check", "a.jsonl", "--budget", "10_000").status == 0


def test_a_lost_pin_is_found(cli):
    reply = [{"type": "text", "text": "Here is a long and distinctive answer."}]
    later = [*HELLO, {"role": "assistant", "content": reply}, {"role": "user", "content": "More."}]
    write("a.jsonl", row(system="Never guess.") | {"response": {"content": reply}}, row(later))
    assert cli("check", "a.jsonl").status == 0
    assert "error[constraint-lost]" in cli("check", "a.jsonl", "--pin", "Never guess.").out


def test_a_pin_has_to_be_in_some_file_but_not_in_all(cli):
    files = write("a.jsonl", row(system="Never guess.")), write("b.jsonl", row())
    assert cli("check", *files, "--pin", "Never guess.").status == 0
    status, out, _ = cli("check", *files, "--pin", "Never geuss.")
    assert (status, out.count("error[unused-script]")) == (1, 1)


def test_the_recordings_in_a_log_are_checked_apart(cli):
    write("a.jsonl", row() | {"source": "one"}, row(ORPHAN) | {"source": "two"})
    assert "error[tool-pairing]: request 1 " in cli("check", "a.jsonl").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--ignore", "tool-paring"], "did you mean 'tool-pairing'"),
        (["--budget", "0"], "above 0"),
        (["--budget", "10k"], "above 0"),
        (["--pin", " "], "a pin is a text"),
        (["--models", "gone.toml"], "gone.toml: No such file"),
        (["--models", "a.jsonl"], "not UTF-8 TOML"),
    ],
)
def test_a_bad_option_is_explained(cli, arguments, cause):
    status, out, err = cli("check", write("a.jsonl", row()), *arguments)
    assert (status, out) == (2, "")
    assert cause in err


def test_an_unreadable_file_is_named_and_the_others_are_checked(cli):
    files = "gone.json", write("bad.json", "{oops"), write("a.jsonl", row(ORPHAN))
    status, out, err = cli("check", *files)
    assert status == 2
    assert "gone.json: there is no such file" in err
    assert "bad.json: it cannot be read as JSON" in err
    assert out.endswith("checked 1 request in 1 file, 2 unreadable: 1 error\n")


def test_the_rows_before_a_torn_line_are_checked(cli):
    status, out, err = cli("check", write("a.jsonl", row(ORPHAN), '{"request": {"mod'))
    assert status == 2
    assert "a.jsonl: line 2" in err
    assert "error[tool-pairing]" in out


@pytest.mark.parametrize("style", ["text", "json", "github"])
def test_checking_nothing_is_not_a_pass(cli, style):
    for path in (".", write("none.json", [])):
        status, out, err = cli("check", path, "--format", style)
        assert status == 2
        assert "nothing was checked" in err
        assert "no findings" not in out


def test_json_has_the_public_fields(cli):
    files = write("a.jsonl", row(), row(ORPHAN)), write("bad.json", "{oops")
    document = json.loads(cli("check", *files, "--format", "json").out)
    (finding,) = document["findings"]
    expected = {
        "file": "a.jsonl",
        "line": 2,
        "rule": "tool-pairing",
        "severity": "error",
        "exchange": 1,
        "path": "messages[0].content[0]",
    }
    assert finding.items() >= expected.items()
    assert "toolu_1" in finding["message"]
    assert "unexpected `tool_use_id`" in finding["api_error"]
    assert finding["hint"]
    assert (document["requests"], document["checked"]) == (2, ["a.jsonl"])
    assert [each["file"] for each in document["unreadable"]] == ["bad.json"]


@pytest.mark.parametrize("style", ["text", "json", "github"])
def test_no_format_prints_a_secret_or_a_control_character(cli, style):
    write("a.jsonl", row([{**HELLO[0], f"{KEY} \x1b[2J\n::error::x": 1}]) | {"origin": KEY})
    status, out, _ = cli("check", "a.jsonl", "--format", style)
    assert status == 1
    assert "<redacted>" in out
    assert not any(text in out for text in (KEY[13:40], "\x1b", "\n::error::x"))


@pytest.mark.skipif(os.name == "nt", reason="the file's name is not allowed there")
def test_an_annotation_is_one_escaped_line(cli):
    write("50%,a:b.jsonl", row(), row(ORPHAN))
    first, _ = cli("check", ".", "--format", "github").out.splitlines()
    place = "file=50%25%2Ca%3Ab.jsonl,line=2,title=ctxguard tool-pairing"
    assert first.startswith(f"::error {place}::error[tool-pairing]")
    assert "%0A  sent from 50%25,a:b.jsonl:2%0A" in first


def test_an_annotation_goes_to_the_sender_if_that_file_is_here(cli):
    write("a.jsonl", row(ORPHAN) | {"origin": "bot.py:7, in say"})
    assert cli("check", "a.jsonl", "--format", "github").out.startswith("::error file=a.jsonl,t")
    assert "sent from bot.py:7, in say (a.jsonl)" in cli("check", "a.jsonl").out
    Path("bot.py").touch()
    assert "::error file=bot.py,line=7," in cli("check", "a.jsonl", "--format", "github").out


def test_an_unreadable_file_is_annotated(cli):
    out = cli("check", write("a.jsonl", row(), "{oops"), "--format", "github").out
    assert out.startswith("::error file=a.jsonl,line=2,")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_run_shows_progress_on_stderr(cli, monkeypatch, is_terminal):
    monkeypatch.setattr(terminal.Progress, "is_due", True)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    write("a.jsonl", row() | {"source": "one"}, row() | {"source": "two"}, row())
    _, out, err = cli("check", "a.jsonl", "--format", "json")
    assert json.loads(out)["requests"] == 3
    assert "file 1 of 1, checking request 3" in err
    assert "request 4" not in err
    assert err.endswith(" \r" if is_terminal else "\n")
