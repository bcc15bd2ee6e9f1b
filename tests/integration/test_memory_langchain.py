"""LangChain's filesystem backend departs from the memory tool's documentation."""

from types import SimpleNamespace

import pytest

from pytest_ctxguard.memory.assertions import assert_memory_conforms, assert_memory_safe
from pytest_ctxguard.rules.finding import ContextError

middleware = pytest.importorskip("langchain_anthropic.middleware")


def make(root):
    tool = middleware.FilesystemClaudeMemoryMiddleware(root_path=str(root)).tools[0]

    def call(command):
        known = {name: value for name, value in command.items() if name in tool.args}
        result = tool.func(runtime=SimpleNamespace(tool_call_id="call"), **known)
        return result if isinstance(result, str) else result.update["messages"]

    return call


def report(check):
    with pytest.raises(ContextError) as caught:
        check(make)
    return [f"{finding.message}: {finding.hint}" for finding in caught.value.findings]


def test_its_commands_depart():
    found = "\n".join(report(assert_memory_conforms))
    assert "view leaves an entry out of a listing" in found
    assert "view does not show the right lines: show the lines of view_range" in found
    assert "str_replace must change nothing, but does" in found
    assert "insert has no effect" in found
    assert "delete does nothing, but answers just as it does on success" in found
    assert "rename has no effect" in found


def test_its_root_can_be_deleted():
    assert any("delete accepts the memory root" in line for line in report(assert_memory_safe))
