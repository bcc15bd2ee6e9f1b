"""Small recordings for the command line's tests."""

import json
from pathlib import Path

MODEL = "claude-haiku-4-5"
HELLO = [{"role": "user", "content": "Hello."}]
ORPHAN = [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1"}]}]
KEY = "sk-ant-api03-" + "Zq7x" * 23 + "AA"


def body(messages=HELLO, **fields):
    return {"model": MODEL, "max_tokens": 100, "messages": messages, **fields}


def row(messages=HELLO, **fields):
    return {"request": body(messages, **fields)}


def write(name, *documents):
    """Each document goes on a line of its own; a string is written as it is."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (each if isinstance(each, str) else json.dumps(each) for each in documents)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name
