"""Fake traffic for the report's tests, and for its picture in the README."""

import json

from pytest_ctxguard import Guard, thinking, tool_use

TOOLS = [
    {
        "name": name,
        "description": f"{name} works on the repository that is checked out. " * 60,
        "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}},
    }
    for name in ("read_file", "run_tests", "edit_file")
]
MANAGED = {
    "betas": ["compact-2026-01-12", "context-management-2025-06-27"],
    "cache_control": {"type": "ephemeral"},
    "context_management": {
        "edits": [
            {
                "type": "clear_tool_uses_20250919",
                "trigger": {"type": "input_tokens", "value": 40_000},
                "keep": {"type": "tool_uses", "value": 6},
            },
            {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 60_000}},
        ]
    },
}


def run_agent(turns=60):
    """An agent that is cleared and compacted, and that once loses the compaction block."""
    guard, has_slipped = Guard(), False
    system = "You move a shop's billing from MySQL to Postgres, one module at a time. " * 120
    messages = [{"role": "user", "content": "Migrate the billing service to Postgres."}]
    guard.start()
    try:
        for turn in range(turns):
            guard.api.reply(
                thinking(
                    "This module builds its own queries, so check each. " * (20 + turn % 4 * 9)
                ),
                f"Module {turn + 1} needs its upserts rewritten. " * (25 + turn % 3 * 14),
                tool_use("read_file", {"path": f"billing/module_{turn + 1}.py"}),
            )
            reply = guard.client.beta.messages.create(
                model="claude-sonnet-4-6",
                max_tokens=4096,
                thinking={"type": "adaptive"},
                system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
                tools=TOOLS,
                messages=messages,
                **MANAGED,
            )
            content = reply.content
            if content[0].type == "compaction" and not has_slipped:
                content, has_slipped = content[1:], True
            source = "total = cursor.execute(query, rows)\n" * (70 + turn * 37 % 80)
            result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": source}
            messages += [
                {"role": "assistant", "content": content},
                {"role": "user", "content": [result]},
            ]
    finally:
        guard.close()
    return guard


def chat_rows(turns, opening="Hello.", usage=None):
    """The rows of a log, for a chat in which each response records `usage(turn)`."""
    messages = [{"role": "user", "content": opening}]
    for turn in range(turns):
        content = [{"type": "text", "text": f"This is answer {turn} to: {opening[:40]}"}]
        response = {"type": "message", "content": content, "stop_reason": "end_turn"}
        yield {
            "request": {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": messages},
            "status": 200,
            "response": response | ({"usage": usage(turn)} if usage else {}),
        }
        messages = [
            *messages,
            {"role": "assistant", "content": content},
            {"role": "user", "content": f"Question {turn}?"},
        ]


def write_log(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path
