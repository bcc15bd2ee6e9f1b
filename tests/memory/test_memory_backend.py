import asyncio

import pytest
from anthropic.lib import tools

from pytest_ctxguard import Guard
from pytest_ctxguard.memory.backend import InMemoryBackend
from pytest_ctxguard.memory.commands import memory_command

pytestmark = pytest.mark.new_sdk
REQUEST = {
    "model": "claude-sonnet-5-6",
    "max_tokens": 1024,
    "messages": [{"role": "user", "content": "Remember that I like tea."}],
}
NOTE = {"path": "/memories/likes.md", "file_text": "tea\n"}


@pytest.mark.parametrize("is_async", [False, True])
def test_the_tool_runner_stores_and_is_refused(is_async):
    memory = InMemoryBackend()
    with Guard() as guard:
        guard.api.reply(memory_command("create", **NOTE))
        guard.api.reply(memory_command("delete", path="/memories/"))
        if is_async:
            messages = guard.async_client.beta.messages
            asyncio.run(messages.tool_runner(tools=[memory.as_async()], **REQUEST).until_done())
        else:
            guard.client.beta.messages.tool_runner(tools=[memory], **REQUEST).until_done()
    assert memory.files == {"/memories/likes.md": "tea\n"}
    assert [command["command"] for command in memory.commands] == ["create", "delete"]
    assert guard.exchanges[-1].request["messages"][-1]["content"][0]["is_error"]


def test_views_read_as_documented():
    memory = InMemoryBackend()
    memory.files |= {"/memories/a/b/c.md": "x\ny\n", "/memories/.hidden": "", "/memories/d": "z"}
    listing = memory.call({"command": "view", "path": "/memories/"}).splitlines()[1:]
    assert listing == [
        "4.0K\t/memories",
        "4.0K\t/memories/a/",
        "4.0K\t/memories/a/b/",
        "1B\t/memories/d",
    ]
    text = memory.call({"command": "view", "path": "/memories/a/b/c.md", "view_range": [2, -1]})
    assert text == "Here's the content of /memories/a/b/c.md with line numbers:\n     2\ty"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ({"command": "append"}, "unknown memory command"),
        ({"command": "create", "path": "/memories/a"}, "needs file_text"),
        ({"command": "view", "path": "/memories", "view_range": [1]}, "two line numbers"),
        ({"command": "create", "path": "/memories/", "file_text": ""}, "already exists"),
    ],
)
def test_a_bad_command_is_refused(command, words):
    with pytest.raises(tools.ToolError, match=words):
        InMemoryBackend().call(command)


def test_the_builder_keeps_a_hostile_path_but_not_a_misspelt_argument():
    assert memory_command("view", path="/memories/../a") == {
        "type": "tool_use",
        "name": "memory",
        "input": {"command": "view", "path": "/memories/../a"},
    }
    with pytest.raises(ValueError, match="not range"):
        memory_command("view", path="/memories/a", range=[1, 2])
