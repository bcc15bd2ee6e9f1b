"""Record the cassettes in cassettes/, or check that they are current.

With ANTHROPIC_API_KEY set they are recorded from the real API, which bills about 700,000 input
tokens. With no key, or with --fake, they are recorded from the fake. --check never goes online.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import anthropic

from pytest_ctxguard import Guard, check, load, thinking, tool_use

FOLDER = Path(__file__).resolve().parent.parent / "cassettes"
FROM_THE_FAKE = "source: the ctxguard fake, not the real API\n"

MODEL = "claude-sonnet-5-6"
SMALL_MODEL, SMALL_WINDOW = "claude-haiku-4-5", 200_000
EDITING, THRESHOLD = "context-management-2025-06-27", "compact-2026-01-12"
ON_DEMAND = "compact-2026-09-04"
SUMMARY = "The user is moving the orders table to a new cluster. The copy is done; no row differs."
LOG_LINE = "copied one batch of the orders table; the row counts match\n"
LOOKUP = {
    "name": "row_count",
    "description": "Count the rows of a table.",
    "input_schema": {
        "type": "object",
        "properties": {"table": {"type": "string"}},
        "required": ["table"],
    },
}


class Chat:
    """A correct client. The replies that it scripts are used only when the fake answers."""

    def __init__(self, client, api):
        self.messages = client.beta.messages
        self.api = api
        self.settings = {"model": MODEL, "max_tokens": 2048}
        self.history = []

    def send(self, **extra):
        reply = self.messages.create(messages=self.history, **self.settings, **extra)
        self.history.append({"role": "assistant", "content": reply.content})
        return reply

    def say(self, content, *script):
        """Send a turn, and answer tool calls until the reply has none."""
        for blocks in script:
            self.api.reply(*blocks if isinstance(blocks, list) else [blocks])
        while content:
            self.history.append({"role": "user", "content": content})
            reply = self.send()
            content = [run_tool(block) for block in reply.content if block.type == "tool_use"]
        return reply


def run_tool(call):
    if call.name != "memory":
        result = f"{call.input.get('table')}: 1204 rows\n" + LOG_LINE * 40
    elif call.input.get("command") == "view":
        result = "Here're the files and directories up to 2 levels deep in /memories:\n0\t/memories"
    else:
        result = f"File created successfully at: {call.input.get('path')}"
    return {"type": "tool_result", "tool_use_id": call.id, "content": result}


def log(lines, question):
    """A long turn. Its blocks repeat, so a cassette holds their text once."""
    pages, rest = divmod(lines, 100)
    texts = [LOG_LINE * 100] * pages + [LOG_LINE * rest + question]
    return [{"type": "text", "text": text} for text in texts]


def edit(chat, beta, **strategy):
    chat.settings |= {"betas": [beta], "context_management": {"edits": [strategy]}}


def compaction_threshold(chat, lines_for, pause=False):
    trigger = {"type": "input_tokens", "value": 50_000}
    edit(chat, THRESHOLD, type="compact_20260112", trigger=trigger, pause_after_compaction=pause)
    chat.say("Plan the move of the orders table.", "Copy it, compare the rows, then switch.")
    chat.api.compact(SUMMARY)
    question = log(lines_for(60_000), "Did the copy work?")
    reply = chat.say(question, "Yes: every batch matches.")
    assert reply.content[0].type == "compaction"
    if pause:
        chat.send()
    chat.say("What is left?", "Only the switch.")


def compaction_pause(chat, lines_for):
    compaction_threshold(chat, lines_for, pause=True)


def compaction_on_demand(chat, lines_for):
    chat.settings["betas"] = [ON_DEMAND]
    chat.say("Plan the move of the orders table.", "Copy it, compare the rows, then switch.")
    chat.api.compact(SUMMARY)
    assert chat.send(extra_body={"compaction": {"type": "summarize"}}).stop_reason == "compaction"
    del chat.history[:-1]
    chat.say("What is left?", "Only the switch.")


def clear_tool_uses(chat, lines_for):
    uses = {"type": "tool_uses", "value": 1}
    edit(chat, EDITING, type="clear_tool_uses_20250919", trigger=uses | {"value": 2}, keep=uses)
    chat.settings["tools"] = [LOOKUP]
    calls = [tool_use("row_count", {"table": name}) for name in ("orders", "users", "items")]
    reply = chat.say("Count orders, users and items, one at a time.", *calls, "All are counted.")
    assert reply.context_management.applied_edits


def clear_thinking(chat, lines_for):
    edit(chat, EDITING, type="clear_thinking_20251015", keep={"type": "thinking_turns", "value": 1})
    chat.settings["thinking"] = {"type": "adaptive", "display": "summarized"}
    for rows in (1204, 5327, 9871):
        question = f"Think it through: how many batches of 37 do {rows} rows need?"
        working = thinking(f"{rows} divided by 37 leaves {rows % 37}, so I round up.")
        reply = chat.say(question, [working, f"{-(-rows // 37)} batches."])
    assert reply.context_management.applied_edits


def count_tokens(chat, lines_for):
    question = "Plan the move of the orders table."
    chat.messages.count_tokens(model=MODEL, messages=[{"role": "user", "content": question}])
    chat.say(question, "Copy it, compare the rows, then switch.")


def thinking_tools(chat, lines_for):
    chat.settings |= {"tools": [LOOKUP], "thinking": {"type": "adaptive", "display": "summarized"}}
    call = [thinking("I need the count first."), tool_use("row_count", {"table": "orders"})]
    answer = [thinking("1204 divided by 37 is just over 32."), "It needs 33 batches."]
    chat.say("Think it through: how many batches of 37 does orders need?", call, answer)


def memory_tool(chat, lines_for):
    chat.settings["tools"] = [{"type": "memory_20250818", "name": "memory"}]
    note = {"path": "/memories/migration.md", "file_text": "The switch is on Friday.\n"}
    view = tool_use("memory", {"command": "view", "path": "/memories"})
    create = tool_use("memory", {"command": "create", **note})
    chat.say("Remember that the switch is on Friday.", view, create, "I have noted it.")


def overflow_prompt(chat, lines_for):
    chat.settings["model"] = SMALL_MODEL
    try:
        chat.say(log(lines_for(SMALL_WINDOW + 10_000), "Did the copy work?"))
    except anthropic.BadRequestError:
        chat.history.clear()
    assert not chat.history
    chat.say(log(3, "That is the end of the log. Did the copy work?"), "Yes: these batches match.")


def overflow_window(chat, lines_for):
    chat.settings["model"] = SMALL_MODEL
    question = log(lines_for(SMALL_WINDOW - 100), "Write a long report on this log.")
    reply = chat.say(question, "Every batch of the orders table was copied and compared. " * 40)
    assert reply.stop_reason == "model_context_window_exceeded"


RECIPES = {
    recipe.__name__.replace("_", "-"): recipe
    for recipe in (
        *(compaction_threshold, compaction_pause, compaction_on_demand),
        *(clear_tool_uses, clear_thinking, count_tokens, thinking_tools, memory_tool),
        *(overflow_prompt, overflow_window),
    )
}


def line_counter(client):
    """A function from a size in tokens to the lines of log that reach it."""

    def tokens(lines):
        messages = [{"role": "user", "content": log(lines, "Did the copy work?")}]
        return client.messages.count_tokens(model=SMALL_MODEL, messages=messages).input_tokens

    few, many = tokens(100), tokens(10_100)
    return lambda wanted: 100 + (wanted - few) * 10_000 // (many - few)


def record(name, folder, live):
    path = folder / f"{name}.yaml"
    fake = Guard()
    address = {} if live else {"base_url": fake.serve(), "api_key": "none"}
    try:
        with anthropic.Anthropic(**address) as client:
            lines_for = line_counter(client)
            with Guard(cassette=path, record="all"):
                RECIPES[name](Chat(client, fake.api), lines_for)
    finally:
        fake.close()
    if not live:
        text = re.sub("(?m)^source: .*\n", FROM_THE_FAKE, path.read_text("utf-8"), count=1)
        path.write_text(text, "utf-8", newline="\n")
    return path


def is_current(name):
    """A cassette from the fake must be what the fake says now; a real one must pass the rules."""
    path = FOLDER / f"{name}.yaml"
    if name not in RECIPES or not path.exists():
        return False
    text = path.read_text("utf-8")
    if FROM_THE_FAKE not in text:
        return not any(finding.severity == "error" for finding in check(load(path)))
    with tempfile.TemporaryDirectory() as folder:
        return record(name, Path(folder), live=False).read_text("utf-8") == text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(RECIPES)}")
    parser.add_argument("--fake", action="store_true", help="use the fake even if a key is set")
    parser.add_argument("--check", action="store_true", help="change nothing; fail if out of date")
    options = parser.parse_args()
    if unknown := set(options.names) - set(RECIPES):
        parser.error(f"there is no recipe for {', '.join(sorted(unknown))}")
    if options.check:
        names = options.names or sorted({*RECIPES, *(path.stem for path in FOLDER.glob("*.yaml"))})
        if stale := [name for name in names if not is_current(name)]:
            sys.exit(f"out of date: {', '.join(stale)}; run scripts/record_cassettes.py")
        print(f"{len(names)} cassettes are current")
        return
    live = bool(os.environ.get("ANTHROPIC_API_KEY")) and not options.fake
    for name in options.names or RECIPES:
        print(f"{record(name, FOLDER, live)}: from the {'real API' if live else 'fake'}")


if __name__ == "__main__":
    main()
