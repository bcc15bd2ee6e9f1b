"""What the plugin adds to a pytest run, and the fixture to a test."""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import peers
from harness import best_of, print_ratios

PLUGIN = "pytest_ctxguard.plugin"
TESTS = 2000


def run_pytest(path, *plugins):
    recording = peers.install("pytest-recording==0.15.0", with_dependencies=False)
    environment = {
        **os.environ,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(recording),
    }
    options = [word for plugin in (*plugins, "no:cacheprovider") for word in ("-p", plugin)]
    command = [sys.executable, "-m", "pytest", "-q", *options, path.name]
    done = subprocess.run(command, cwd=path.parent, env=environment, capture_output=True, text=True)
    assert re.search(r"\d+ passed", done.stdout), done.stdout + done.stderr


def many_tests(folder, fixture):
    path = Path(folder, f"test_{fixture}.py")
    path.write_text(
        "import pytest\n"
        "@pytest.fixture\ndef idle(): pass\n"
        f"@pytest.mark.parametrize('n', range({TESTS}))\ndef test_it({fixture}, n): pass\n"
    )
    return path


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test_one.py")
        path.write_text("def test_it(): pass\n")
        runs = {
            "no plugin": partial(run_pytest, path),
            "ctxguard": partial(run_pytest, path, PLUGIN),
            "pytest-recording": partial(run_pytest, path, "pytest_recording.plugin"),
            "Faker": partial(run_pytest, path, "faker.contrib.pytest.plugin"),
        }
        print_ratios("A pytest run of one test that uses no plugin", best_of(25, runs))
        runs = {
            "an idle fixture": partial(run_pytest, many_tests(folder, "idle"), PLUGIN),
            "ctxguard, no call made": partial(run_pytest, many_tests(folder, "ctxguard"), PLUGIN),
        }
        print_ratios(f"A test, in a run of {TESTS}", best_of(5, runs), TESTS)


if __name__ == "__main__":
    main()
