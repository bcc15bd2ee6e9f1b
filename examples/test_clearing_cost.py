import pytest
from anthropic import beta_tool
from clearing_cost import input_cost
from context_editing import clear_tool_results, run_task

from pytest_ctxguard import Guard, count_tokens, tool_use

FILE = "Nothing in this line is out of the ordinary. " * 400
FILE_TOKENS = count_tokens({"messages": [{"role": "user", "content": FILE}]})


@beta_tool
def read_file(number: int) -> str:
    """Read one source file."""
    return FILE


def measured_cost(calls, edits):
    """In dollars, by the fake's cache and prices. Each run has its own guard, so its own cache."""
    with Guard() as ctxguard:
        for number in range(calls):
            ctxguard.api.reply(tool_use("read_file", {"number": number}))
        run_task(ctxguard.client, "Review the code.", [read_file], edits)
    return ctxguard.usage.cost_usd


@pytest.mark.parametrize(
    ("calls", "keep", "carrying", "clearing"),
    [
        pytest.param(60, 1, 2.15, 1.31, id="a long run that keeps little saves"),
        pytest.param(15, 5, 0.32, 0.93, id="a short run that keeps much pays more"),
    ],
)
def test_clearing_against_carrying(calls, keep, carrying, clearing):
    edit = clear_tool_results(trigger_tokens=5000, keep=keep)
    measured = measured_cost(calls, []), measured_cost(calls, [edit])

    estimated = input_cost(calls, FILE_TOKENS), input_cost(calls, FILE_TOKENS, keep)
    assert measured == pytest.approx((carrying, clearing), rel=0.05)
    assert estimated == pytest.approx(measured, rel=0.1)
