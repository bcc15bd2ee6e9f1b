"""The plugin beside other plugins and mocks: the suites in neighbours/, each run as a project."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

PLUGINS = [
    "ctxguard",
    "anyio.pytest_plugin",
    "pytest_asyncio.plugin",
    "pytest_httpx",
    "recording",
    "respx",
]
MODES = ["plain", "streamed"]
DROPPED = "error[compaction-dropped]: request 3 lacks the compaction block of response 2"


@dataclass
class Run:
    output: str
    failures: dict[str, str]
    """The report of each test, by name; empty if it passed."""
    cassettes: dict[str, str]

    def of(self, test, *ids):
        """The reports of the runs of one test that have all these ids."""
        runs = {name: re.split(r"[\[\]-]", name) for name in self.failures}
        return [self.failures[name] for name, parts in runs.items() if {test, *ids} <= set(parts)]


def run(tmp_path_factory, suite, *options):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(Path(__file__).with_name("neighbours"), folder, dirs_exist_ok=True)
    (folder / "fixtures.py").rename(folder / "conftest.py")
    (folder / "pytest.ini").write_text("[pytest]\nasyncio_default_fixture_loop_scope = function\n")
    command = [sys.executable, "-m", "pytest", suite, "-Werror", "--record-mode=once", *options]
    done = subprocess.run(
        [*command, "--junitxml=results.xml", *(f"-p{name}" for name in PLUGINS)],
        cwd=folder,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (folder / "results.xml").exists(), done.stderr
    failures = {}
    for case in ElementTree.parse(folder / "results.xml").iter("testcase"):
        name = case.get("name")
        failures[name] = failures.get(name, "") + "".join(case.itertext())
    tapes = {p.name: re.sub(r"1:\d+", "", p.read_text()) for p in folder.rglob("*.yaml")}
    return Run(done.stdout, failures, tapes)


@pytest.fixture(scope="module")
def unwatched(tmp_path_factory):
    return run(tmp_path_factory, "existing_suite.py")


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    return run(tmp_path_factory, "existing_suite.py", "--ctxguard")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    return run(tmp_path_factory, "guarded_suite.py")


def assert_only_the_lossy_bot_fails(run, test, mode):
    assert set(run.of(test, mode, "sound")) == {""}
    reports = run.of(test, mode, "lossy")
    assert reports
    for report in reports:
        assert DROPPED in report
        assert "sent from bots.py" in report
        assert re.findall(r"(?:error|warning)\[(.+?)\]", report) == ["compaction-dropped"]
        # The suite's own assertions, on the answers, held.
        assert "assert " not in report


def test_the_existing_suite_passes_unwatched(unwatched):
    assert set(unwatched.failures.values()) == {""}
    assert "= ctxguard =" not in unwatched.output


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "mock",
    [
        "mock_transport",
        "async_mock_transport",
        "respx",
        "pytest_httpx",
        "loopback",
        "async_loopback",
        "vcrpy",
        "recording",
        "async_recording",
    ],
)
def test_watching_checks_what_the_code_sends_now(watched, mock, mode):
    assert_only_the_lossy_bot_fails(watched, f"test_{mock}", mode)


def test_watching_does_not_blame_a_mocked_error(watched):
    assert watched.of("test_a_mocked_error_is_not_a_fault") == [""] * 6


@pytest.mark.parametrize("flaw", ["same_message_id", "empty_signature", "test_null_stop_reason"])
def test_watching_does_not_blame_a_careless_mock(watched, flaw):
    assert watched.of(flaw) == [""]


def test_watching_counts_every_request_and_warns_of_nothing(watched):
    conversations = len(watched.of("sound") + watched.of("lossy"))
    mocked_errors, careless = 6, 7
    assert f"checked {conversations * 3 + mocked_errors + careless} requests" in watched.output
    assert "warning[" not in watched.output


def test_watching_changes_no_recording(unwatched, watched):
    assert len(watched.cassettes) == 6
    assert watched.cassettes == unwatched.cassettes


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "neighbour",
    ["recording", "blocked_network", "respx", "pytest_httpx", "anyio", "asyncio", "async_fixture"],
)
def test_the_fake_works_beside(guarded, neighbour, mode):
    assert_only_the_lossy_bot_fails(guarded, f"test_{neighbour}", mode)
