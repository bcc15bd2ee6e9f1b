"""An agent that outlasts its window, and its conversation.

Editing clears old tool results, which is most of the growth. Compaction sums up what editing
cannot clear. Memory holds what must survive both, and is all that the next conversation has.
"""

from context_editing import EDITING_BETA, clear_tool_results, run_tools

SYSTEM = "View /memories first. Your context may be cleared at any time, so note progress there."
EDITS = [
    clear_tool_results(trigger_tokens=30_000, keep=3, spare=["memory"]),
    {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}},
]


def work(client, task, rules, tools, memory, model="claude-sonnet-5-6"):
    """One conversation. `rules` go in the system prompt, which no edit or summary touches."""
    tools = [*tools, memory]
    messages = [{"role": "user", "content": task}]
    while True:
        reply = client.beta.messages.create(
            model=model,
            max_tokens=4096,
            system=f"{SYSTEM}\n{rules}",
            tools=[tool.to_dict() for tool in tools],
            messages=messages,
            betas=[EDITING_BETA, "compact-2026-01-12"],
            context_management={"edits": EDITS},
        )
        if any(block.type == "compaction" and block.content for block in reply.content):
            messages.clear()  # The API ignores all that precedes a summary, so stop sending it.
        messages.append({"role": "assistant", "content": reply.to_dict()["content"]})
        if reply.stop_reason == "tool_use":
            messages.append(run_tools(reply, tools))
        elif reply.stop_reason != "pause_turn":
            return reply
