"""`rules`, `report`, and the program as a whole."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from cli_kit import ORPHAN, row, write

from pytest_ctxguard.rules.catalog import rule_names


def test_version(cli):
    assert cli("--version") == (0, f"ctxguard {version('pytest-ctxguard')}\n", "")


def test_a_command_is_required(cli):
    status, _, err = cli()
    assert (status, "usage: ctxguard" in err) == (2, True)


def test_rules_lists_them_all(cli):
    listed = [line.split()[0] for line in cli("rules").out.splitlines() if line.startswith(" ")]
    assert listed == rule_names()


def test_rules_explains_one(cli):
    out = cli("rules", "prefill").out
    headings = [line for line in out.splitlines()[1:] if line[:1].isalpha()]
    assert out.startswith("error[prefill]: ")
    assert headings == ["What", "Why", "Not reported", "Bad", "Good", "The examples use", "Source"]


def test_rules_corrects_a_name(cli):
    assert cli("rules", "prefil") == (
        2,
        "",
        "ctxguard: there is no rule 'prefil'; did you mean 'prefill'?\n",
    )


@pytest.mark.parametrize("argument", ["--help", "rules"])
def test_help_and_rules_import_no_library(argument):
    command = [sys.executable, "-X", "importtime", "-m", "pytest_ctxguard", argument]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "argparse" in imported
    assert not imported & {"pytest", "anthropic", "msgspec", "yaml", "uvicorn"}


def test_a_reader_that_leaves_changes_no_exit_code(tmp_path):
    log = write(str(tmp_path / "a.jsonl"), row(ORPHAN))
    command = [sys.executable, "-m", "pytest_ctxguard", "check", log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_report_writes_a_page_whatever_it_finds(cli):
    status, out, _ = cli("report", write("a.jsonl", row(ORPHAN)), "-o", "out/page.html")
    assert (status, out) == (0, "wrote out/page.html: 1 request in 1 file: 1 error\n")
    assert "tool-pairing" in Path("out/page.html").read_text("utf-8")


def test_report_tells_the_recordings_of_a_log_apart(cli):
    cli("report", write("a.jsonl", row() | {"source": "one"}, row() | {"source": "two"}))
    assert "<h2>a.jsonl:2</h2>" in Path("ctxguard.html").read_text("utf-8")


def test_report_shows_a_pin_that_was_never_seen(cli):
    cli("report", write("a.jsonl", row()), "--pin", "Never guess.")
    assert "unused-script" in Path("ctxguard.html").read_text("utf-8")


def test_report_covers_what_it_can_read(cli):
    status, _, err = cli("report", "gone.json", write("a.jsonl", row()))
    assert (status, "gone.json" in err, Path("ctxguard.html").exists()) == (2, True, True)


def test_report_of_nothing_keeps_the_old_page(cli):
    write("ctxguard.html", "old")
    assert cli("report", ".").status == 2
    assert Path("ctxguard.html").read_text("utf-8") == "old\n"


@pytest.mark.parametrize(
    ("output", "cause"), [("./a.jsonl", "its own input"), (".", "ctxguard: .: ")]
)
def test_report_refuses_a_bad_destination(cli, output, cause):
    before = Path(write("a.jsonl", row())).read_bytes()
    status, _, err = cli("report", "a.jsonl", "-o", output)
    assert (status, cause in err) == (2, True)
    assert Path("a.jsonl").read_bytes() == before
