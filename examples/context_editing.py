"""A tool loop in which the API clears old tool results.

The client keeps and resends everything. Only what the model reads is edited, so the model forgets
whatever stood only in a cleared result.
"""

EDITING_BETA = "context-management-2025-06-27"


def clear_tool_results(trigger_tokens=100_000, keep=3, spare=()):
    """Past `trigger_tokens`, clear all but the last `keep` results, and those of `spare` tools."""
    return {
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "input_tokens", "value": trigger_tokens},
        "keep": {"type": "tool_uses", "value": keep},
        "exclude_tools": list(spare),
    }


def run_tools(reply, tools):
    """The answer to a reply's calls. A tool has `to_dict` and `call`, as the SDK's do."""
    by_name = {tool.to_dict()["name"]: tool for tool in tools}
    results = []
    for call in (block for block in reply.content if block.type == "tool_use"):
        try:
            outcome = {"content": by_name[call.name].call(call.input)}
        except Exception as error:
            outcome = {"content": repr(error), "is_error": True}
        results.append({"type": "tool_result", "tool_use_id": call.id, **outcome})
    return {"role": "user", "content": results}


def run_task(client, task, tools, edits, model="claude-sonnet-5-6"):
    """Let the model work until it calls no more tools. Returns its last reply."""
    messages = [{"role": "user", "content": task}]
    while True:
        reply = client.beta.messages.create(
            model=model,
            max_tokens=4096,
            tools=[tool.to_dict() for tool in tools],
            messages=messages,
            cache_control={"type": "ephemeral"},
            betas=[EDITING_BETA],
            context_management={"edits": edits},
        )
        if reply.stop_reason != "tool_use":
            return reply
        messages += [{"role": "assistant", "content": reply.content}, run_tools(reply, tools)]
