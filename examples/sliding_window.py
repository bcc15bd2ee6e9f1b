"""A sliding window that drops whole turns.

Messages are dicts: store a reply as `response.to_dict()["content"]`.
"""


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def has_block(message, kind):
    return any(block["type"] == kind for block in blocks_of(message))


def split_turns(messages):
    """A turn is a user's question and all that follows from it, so no cut parts a tool pair."""
    turns = []
    for message in messages:
        if not turns or (message["role"] == "user" and not has_block(message, "tool_result")):
            turns.append([])
        turns[-1].append(message)
    return turns


def without_thinking(messages):
    """The newest models refuse thinking once anything before it has changed."""
    return [
        {**message, "content": [b for b in blocks_of(message) if "thinking" not in b["type"]]}
        for message in messages
    ]


def last_turns(messages, count):
    """The last `count` turns, and the turn whose compaction block stands for all before it."""
    turns = split_turns(messages)
    if len(turns) <= count:
        return messages
    kept = turns[-count:]
    compacted = [turn for turn in turns if any(has_block(m, "compaction") for m in turn)]
    if compacted and compacted[-1] not in kept:
        kept.insert(0, compacted[-1])
    return without_thinking(message for turn in kept for message in turn)


def sliding_window(messages, limit=8, keep=4):
    """Past `limit` turns, cut to `keep`. Each cut costs the prompt cache, so cut seldom.

    Replace your history with the result: thinking that was stripped must not come back.
    """
    return last_turns(messages, keep) if len(split_turns(messages)) > limit else messages
