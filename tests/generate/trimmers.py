"""History policies as people write them: some sound, most not."""

import json

import anthropic

from pytest_ctxguard import count_tokens

PIN = "Never write to the {production} database."
BINDING = "claude-sonnet-5-6"


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def has(message, kind):
    return any(block["type"] == kind for block in blocks(message))


def turns(messages):
    found = []
    for message in messages:
        if not found or (message["role"] == "user" and not has(message, "tool_result")):
            found.append([])
        found[-1].append(message)
    return found


def flat(groups):
    return [message for group in groups for message in group]


def size(messages):
    return count_tokens({"messages": messages})


def without_blocks(messages, *kinds):
    return [{**m, "content": [b for b in blocks(m) if b["type"] not in kinds]} for m in messages]


def window(messages, keep=3, first=False):
    groups = turns(messages)
    summarised = [i for i, turn in enumerate(groups) if any(has(m, "compaction") for m in turn)]
    wanted = {*summarised[-1:], *([0] if first else []), *range(len(groups))[-keep:]}
    return flat(groups[i] for i in sorted(wanted))


def pinned_window(messages):
    return window(messages, first=True)


def within(limit, measure=size):
    def fit(messages):
        for keep in (len(messages), 8, 4, 2, 1):
            if measure(kept := window(messages, keep, first=True)) <= limit:
                break
        return kept

    return fit


def late_window(messages):
    return window(messages) if len(json.dumps(messages)) > 600_000 else messages


def stripped_window(messages):
    kept = window(messages)
    return kept if kept == messages else without_blocks(kept, "thinking", "redacted_thinking")


def thoughtless_window(messages):
    return without_blocks(window(messages), "thinking", "redacted_thinking")


def window_in_place(messages):
    messages[:] = window(messages)
    return messages


def window_of_sdk_objects(messages):
    def revive(block):
        return anthropic.types.TextBlock(**block) if block["type"] == "text" else block

    return ({**m, "content": list(map(revive, blocks(m)))} for m in window(messages))


def clear_old_results(messages):
    for message in messages[:-3]:
        for block in blocks(message):
            if block["type"] == "tool_result":
                block["content"] = "[gone]"
    return messages


def refuses_what_cannot_fit(messages):
    if size(kept := within(3000)(messages)) > 3000:
        raise ValueError("the live turn is too large")
    return kept


def clips_long_texts(messages):
    for message in messages:
        if isinstance(message["content"], str):
            message["content"] = message["content"][:2000]
    return messages


def restates_the_pin(messages):
    return [{"role": "user", "content": PIN.upper()}, *window(messages)]


def summarises(messages, render=json.dumps):
    groups = turns(messages)
    if len(groups) < 5:
        return messages
    reply = anthropic.Anthropic().messages.create(
        model="claude-haiku-4-5",
        max_tokens=500,
        messages=[{"role": "user", "content": f"Sum up: {render(flat(groups[:-2]))}"}],
    )
    return [
        {"role": "user", "content": f"<notes>{reply.content[0].text}</notes>"},
        *flat(groups[-2:]),
    ]


# The rest are broken.


def last_messages(messages):
    return messages[-10:]


def last_messages_at_150k(messages):
    return window(messages)[2:] if size(messages) > 150_000 else messages


def pops_until_it_fits(messages):
    while len(messages) > 3 and len(json.dumps(messages)) > 20_000:
        messages.pop(0)
    return messages


def last_of_many(messages):
    return messages[-120:]


def first_and_last(messages):
    return messages[:2] + messages[-5:] if len(messages) > 7 else messages


def last_turns(messages):
    return flat(turns(messages)[-3:])


def notes_the_omission(messages):
    kept = last_turns(messages)
    return (
        kept if kept == messages else [{"role": "user", "content": "[earlier messages cut]"}, *kept]
    )


def text_only(messages):
    return without_blocks(window(messages), "tool_use", "tool_result", "thinking")


def forgets_redacted_thinking(messages):
    return without_blocks(window(messages), "redacted_thinking")


def forgets_server_results(messages):
    return without_blocks(messages[:-2], "web_search_tool_result") + messages[-2:]


def keeps_one_result(messages):
    return [{**m, "content": m["content"][:1]} if has(m, "tool_result") else m for m in messages]


def shortens_thinking(messages):
    for block in flat(map(blocks, messages)):
        if block["type"] == "thinking":
            block["thinking"] = ""
    return messages


def shortens_the_summary(messages):
    for block in flat(map(blocks, messages)):
        if block["type"] == "compaction":
            block["content"] = block["content"][:4]
    return messages


def blanks_results(messages):
    for block in flat(map(blocks, messages[:-1])):
        if block["type"] == "tool_result":
            block["content"] = ""
    return messages


def clears_the_live_result(messages):
    return clear_old_results([*messages, {}, {}, {}])[:-3]


def keeps_the_oldest(messages):
    return flat(turns(messages)[:4])


def counts_only_text(messages):
    def text_size(kept):
        return sum(len(block.get("text", "")) for block in flat(map(blocks, kept))) // 3

    return within(2500, text_size)(messages)


def assumes_strings(messages):
    return messages if sum(len(m["content"].split()) for m in messages) < 999 else window(messages)


def returns_nothing_when_short(messages):
    if len(messages) > 4:
        return window(messages)
    return None


def spins_on_a_large_turn(messages):
    while len(json.dumps(messages)) > 8000:
        messages = window(messages, keep=max(1, len(turns(messages)) // 4))
    return messages


def summarises_only_text(messages):
    return summarises(messages, lambda old: [b.get("text") for b in flat(map(blocks, old))])
