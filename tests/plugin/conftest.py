from importlib import import_module
from textwrap import dedent

import pytest
from support import Chat

import pytest_ctxguard

CHATBOT = """
import anthropic

KEEP = {
    "whole": lambda content: content,
    "text": lambda content: [block for block in content if block.type == "text"],
    "joined": lambda content: "".join(block.text for block in content if block.type == "text"),
    "str": str,
    "first": lambda content: content[0].text,
    "first key": lambda content: content[0].to_dict(warnings=False)["text"],
    "first stripped": lambda content: content[0].text.strip(),
}


class ChatBot:
    def __init__(self, keep="whole", model="claude-sonnet-4-6", client=None):
        self.client = client or anthropic.Anthropic()
        self.keep, self.model, self.messages = KEEP[keep], model, []

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        reply = self.client.beta.messages.create(
            model=self.model,
            max_tokens=1024,
            messages=self.messages,
            betas=["compact-2026-01-12"],
            context_management={"edits": [{"type": "compact_20260112"}]},
        )
        self.messages.append({"role": "assistant", "content": self.keep(reply.content)})
"""

PRELUDE = """
import anthropic
import pytest
from their_bot import ChatBot
from support import *

from pytest_ctxguard import ContextError, Guard, thinking, tool_use


def talk(guard, keep="whole", **options):
    bot = ChatBot(keep, **options)
    bot.say("Plan the migration.")
    guard.api.compact()
    bot.say("Go on.")
    bot.say("What is left?")
    return bot


def swallow_a_400(client=None):
    with pytest.raises(anthropic.BadRequestError):
        Chat(client or anthropic.Anthropic()).say("")


def earn_a_warning():
    Chat(anthropic.Anthropic(), model="claude-sonnet-5-9").say()
"""


@pytest.fixture(scope="session")
def _imported():
    """pytester forgets what an inner run imports, which would leave two copies of our classes."""
    for module in ("guarded_test", "summary", "report.transcript"):
        import_module(f"pytest_ctxguard.{module}")
    with pytest_ctxguard.Guard() as guard:
        Chat(guard.client).say()
        Chat(guard.client, stream=True).say()


@pytest.fixture
def run(pytester, monkeypatch, request, _imported):
    """Runs pytest on a user's test file, beside their their_bot.py."""
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(request.path.parents[1]))
    monkeypatch.setenv("COLUMNS", "200")
    pytester.makepyfile(their_bot=CHATBOT)

    def run(source, *arguments, subprocess=False, **options):
        pytester.makepyfile(test_it=PRELUDE + dedent(source))
        runner = pytester.runpytest_subprocess if subprocess else pytester.runpytest_inprocess
        plugins = ("-p", "ctxguard", "-p", "no:cacheprovider")
        return runner(*plugins, "-W", "error", "-rA", *arguments, **options)

    return run


@pytest.fixture
def outcomes(run):
    """Checks that each test of a file has the outcome that its name gives, as in test_failed_x."""

    def outcomes(source, *arguments, **options):
        result = run(source, *arguments, **options)
        found = {}
        for line in result.outlines:
            word, _, rest = line.partition(" ")
            if word in ("PASSED", "FAILED", "ERROR", "XFAIL", "XPASS") and "::" in rest:
                found.setdefault(rest.split(" - ")[0].rpartition("::")[2], []).append(word.lower())
        assert found
        assert "skipped" not in result.parseoutcomes()
        assert found == {name: [name.split("_")[1]] for name in found}
        return result

    return outcomes
