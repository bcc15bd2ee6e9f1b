"""A budget loop on `count_tokens`.

Count with the model that will answer: from Opus 4.7 on, the same text makes more tokens, so a
count from one generation, or a rule of characters per token, does not hold for the other.
"""

from sliding_window import last_turns, split_turns


class TurnTooLarge(Exception):
    """Not even the live turn fits. Shorten the question or its tool results."""


def fit_to_budget(client, messages, budget, **request):
    """Drop the oldest turns until the request fits. `request` has its model, system and tools."""
    turns, kept = len(split_turns(messages)), messages
    while (
        size := client.beta.messages.count_tokens(messages=kept, **request).input_tokens
    ) > budget:
        if turns == 1:
            raise TurnTooLarge(f"{size} tokens, and the budget is {budget}")
        # Each count is a round trip, so aim for the budget, and do not drop one turn at a time.
        turns = max(1, turns * budget // size)
        kept = last_turns(messages, turns)
    return kept
