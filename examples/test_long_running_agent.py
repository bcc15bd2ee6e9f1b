import pytest
from anthropic import beta_tool
from long_running_agent import work

from pytest_ctxguard import InMemoryBackend, thinking, tool_use

RULE = "Never delete a row."
NOTES = "/memories/progress.md"


@beta_tool
def copy_batch(number: int) -> str:
    """Copy one batch of the orders table."""
    return f"Batch {number}: " + "the rows match. " * 40


def script_a_shift(api, batches):
    """The model's part: read the notes, copy each batch, and note progress now and then."""
    api.reply(tool_use("memory", {"command": "view", "path": NOTES}))
    for number in batches:
        api.reply(thinking("On to the next batch."), tool_use("copy_batch", {"number": number}))
        if number % 50 == 0:
            edit = {"old_str": f"batch {number - 50}.", "new_str": f"batch {number}."}
            api.reply(tool_use("memory", {"command": "str_replace", "path": NOTES, **edit}))
    api.reply("That is all for this shift.")


@pytest.mark.ctxguard(scale=20, strict=True)
def test_two_hundred_calls_over_two_conversations(ctxguard):
    ctxguard.pin(RULE)
    ctxguard.budget(60_000)
    memory = InMemoryBackend()
    memory.files[NOTES] = "Copied up to batch 0."

    script_a_shift(ctxguard.api, range(1, 101))
    work(ctxguard.client, "Copy the orders table.", RULE, [copy_batch], memory)
    second_start = len(ctxguard.exchanges)
    script_a_shift(ctxguard.api, range(101, 201))
    work(ctxguard.client, "Go on with the copy.", RULE, [copy_batch], memory)

    replies = [exchange.response for exchange in ctxguard.exchanges]
    assert any(reply["context_management"]["applied_edits"] for reply in replies)
    assert sum(reply["content"][0]["type"] == "compaction" for reply in replies) >= 2
    recalled = ctxguard.exchanges[second_start + 1].request["messages"][-1]["content"][0]
    assert "batch 100." in recalled["content"]
    assert memory.files[NOTES] == "Copied up to batch 200."
