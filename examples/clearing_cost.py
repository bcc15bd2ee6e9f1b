"""Whether clearing tool results saves money, once the prompt cache is counted.

Carried results are read from the cache, at a small part of the input price. Clearing one changes
the prefix, so the history is written to the cache again, at more than the input price. The `keep`
window moves with every call, so that happens every time.
"""

READ, WRITE = 0.10 / 1e6, 2.50 / 1e6  # Dollars per cached token, on Sonnet 5.6.
CALL_TOKENS = 60  # A call, and the placeholder that its cleared result leaves.


def input_cost(calls, result_tokens, keep=None):
    """Roughly what a tool loop's input costs, in dollars. Without `keep`, nothing is cleared."""
    step = result_tokens + CALL_TOKENS
    total = 0
    for done in range(1, calls + 1):
        if keep is None or done <= keep:
            total += (done - 1) * step * READ + step * WRITE
        else:
            total += (done * CALL_TOKENS + keep * result_tokens) * WRITE
    return total
