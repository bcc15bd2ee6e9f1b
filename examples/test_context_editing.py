from anthropic import beta_tool
from context_editing import clear_tool_results, run_task

from pytest_ctxguard import tool_use


@beta_tool
def open_ticket() -> str:
    """Open a ticket for this incident."""
    return "Opened ticket INC-48213. Quote its number when you close it."


@beta_tool
def read_log(page: int) -> str:
    """Read one page of the log."""
    return f"Page {page}: " + "the queue is draining slowly. " * 100


def investigate(ctxguard, edit):
    ctxguard.api.reply(tool_use("open_ticket"))
    for page in range(4):
        ctxguard.api.reply(tool_use("read_log", {"page": page}))
    ctxguard.api.reply("The queue was full. Closing INC-48213.")
    return run_task(ctxguard.client, "Why is checkout slow?", [open_ticket, read_log], [edit])


def test_clearing_too_much_makes_the_model_forget(ctxguard):
    with ctxguard.expect("cleared-reference"):
        investigate(ctxguard, clear_tool_results(trigger_tokens=2000, keep=1))


def test_sparing_a_tool_keeps_what_the_answer_needs(ctxguard):
    edit = clear_tool_results(trigger_tokens=2000, keep=1, spare=["open_ticket"])
    reply = investigate(ctxguard, edit)

    assert reply.context_management.applied_edits[0].cleared_tool_uses == 3
    assert not ctxguard.findings


def test_the_loop_on_a_shipped_cassette(ctxguard):
    @beta_tool
    def row_count(table: str) -> str:
        """Count the rows of a table."""
        return f"{table}: 1204 rows"

    ctxguard.api.play("clear-tool-uses")
    reply = run_task(ctxguard.client, "Count the tables.", [row_count], [clear_tool_results()])

    assert reply.stop_reason == "end_turn"
    assert reply.context_management.applied_edits
