"""Selective summarisation: a cheap model sums up the old turns; the rest stays word for word."""

import json

from sliding_window import blocks_of, split_turns, without_thinking

CHEAP_MODEL = "claude-haiku-5-5"
INSTRUCTION = "Summarise the conversation above. Keep decisions, open tasks, names and numbers."


def summarise_old_turns(client, messages, limit=8, keep=2):
    """Past `limit` turns: the first question, which sets the task; a summary; the last turns."""
    turns = split_turns(messages)
    if len(turns) <= limit:
        return messages
    old = [message for turn in turns[:-keep] for message in turn]
    recent = [message for turn in turns[-keep:] for message in turn]
    reply = client.messages.create(
        model=CHEAP_MODEL,
        max_tokens=2048,
        messages=[{"role": "user", "content": f"{transcript(old)}\n\n{INSTRUCTION}"}],
    )
    if reply.stop_reason != "end_turn":
        return messages  # Half a summary would lose the rest for good. Try again next turn.
    summary = "".join(block.text for block in reply.content if block.type == "text")
    task = next(message for message in messages if message["role"] == "user")
    note = {"role": "user", "content": f"Summary of the conversation so far: {summary}"}
    return [task, note, *without_thinking(recent)]


def transcript(messages):
    """As plain text, the old turns need no tools, betas or signatures."""
    lines = ((m["role"], words_of(block)) for m in messages for block in blocks_of(m))
    return "\n".join(f"{role}: {words}" for role, words in lines if words)


def words_of(block):
    match block["type"]:
        case "text":
            return block["text"]
        case "compaction":
            return block["content"]  # All that is left of the turns before it.
        case "tool_use":
            return f"{block['name']}({json.dumps(block['input'])})"
        case "tool_result" if block.get("content"):
            return " ".join(map(words_of, blocks_of(block)))[:2000]
    return ""
