"""A new user's test file, outside the checkout, on an installed wheel and on a git install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
USER_TESTS = """
import asyncio

import anthropic
import pytest

from pytest_ctxguard import load

CLIENT = anthropic.Anthropic()  # At import time, with no key.
OPTIONS = {
    "model": "claude-sonnet-5-6",
    "max_tokens": 1024,
    "betas": ["compact-2026-01-12"],
    "context_management": {"edits": [{"type": "compact_20260112"}]},
}


def plain(messages):
    return CLIENT.beta.messages.create(messages=messages, **OPTIONS)


def streamed(messages):
    with CLIENT.beta.messages.stream(messages=messages, **OPTIONS) as stream:
        return stream.get_final_message()


def awaited(messages):
    client = anthropic.AsyncAnthropic()
    return asyncio.run(client.beta.messages.create(messages=messages, **OPTIONS))


def runner(messages):
    return CLIENT.beta.messages.tool_runner(messages=messages, tools=[], **OPTIONS).until_done()


@pytest.mark.parametrize("send", [plain, streamed, awaited, runner])
@pytest.mark.parametrize("kept", ["whole", "text"])
def test_chat(ctxguard, send, kept):
    messages = []
    for turn, words in enumerate(["Plan.", "Go on.", "What is left?"]):
        if turn == 1:
            ctxguard.api.compact()
        messages.append({"role": "user", "content": words})
        content = [b for b in send(messages).content if kept == "whole" or b.type == "text"]
        messages.append({"role": "assistant", "content": content})


def test_shipped_cassettes_are_there():
    assert len(load("compaction-pause")) == 4
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    """The folder of a fresh environment's programs."""
    if shutil.which("uv") is None:
        pytest.skip("needs uv")
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run("uv", "build", "--wheel", "--out-dir", folder, ROOT, check=True)
        (source,) = folder.glob("*.whl")
    run("uv", "venv", "--python", sys.executable, folder / "env", check=True)
    run("uv", "pip", "install", "--python", folder / "env", source, "pytest-xdist", check=True)
    return folder / "env/bin"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_sound_loop_passes_and_the_broken_one_fails(programs, tmp_path, workers):
    (tmp_path / "test_user.py").write_text(USER_TESTS)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC")}
    output = run(programs / "pytest", "-n", workers, cwd=tmp_path, env=environment).stdout
    assert "4 failed, 5 passed" in output
    failures = [line for line in output.splitlines() if line.startswith("FAILED")]
    assert all("test_chat[text-" in line for line in failures)
    assert output.count("ContextError: error[compaction-dropped]") == 4
    assert "sent from test_user.py:" in output


def test_the_command_is_installed(programs, tmp_path):
    assert "is not sent back" in run(programs / "ctxguard", "rules", "compaction-dropped").stdout
    page = tmp_path / "report.html"
    run(programs / "ctxguard", "report", "compaction-pause", "-o", page, check=True)
    assert "<svg" in page.read_text("utf-8")
