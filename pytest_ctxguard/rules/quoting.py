"""Links a request that replays no reply to a conversation that it quotes or sums up."""

from ..wire.history import Message
from .evidence import words_of
from .side_calls import opening_of, reads_as_summary, speaks_of_summary
from .step import Step, same_agent

DISTINCTIVE = 20
"""A text this long identifies a reply wherever it stands. "OK" does so only in its place."""
_RECENT = 64


def find_summarised(step: Step, answered: list[Step], last_aside: int | None) -> Step | None:
    """The conversation that a request with no known reply in it sums up, or quotes.

    `last_aside` is the index of the latest side call.
    """
    opening = opening_of(step.request.tip)
    recent = answered[-_RECENT:]
    follows_aside = last_aside is not None and last_aside >= recent[0].index
    is_hinted = follows_aside or speaks_of_summary(opening, step.setup)
    if not is_hinted and same_agent(recent[-1], step):
        return None
    text = " ".join(map(words_of, (Message({"content": step.setup.system}), *opening)))
    quoted = next((s for s in reversed(recent) if is_quoted(s.reply, text)), None)
    # Without a word of summaries, it takes a transcript: the question as well as the reply.
    if not is_hinted and not (quoted and words_of(quoted.request.tip.message)[:200] in text):
        return None
    # Notes that another agent took may as well open a new session as stand for the old one.
    if quoted and quoted.is_side_call and step.request.tip.length == 1:
        asked = opening_of(quoted.request.tip)
        if not (speaks_of_summary(opening, step.setup) or speaks_of_summary(asked, quoted.setup)):
            return None
    # A summariser that could not be placed says nothing of where its summary belongs.
    is_placed = quoted and (quoted.parent or same_agent(quoted, step))
    if is_placed or not reads_as_summary(opening, step.setup):
        return quoted
    # Nothing else ties a summary to its source, unless there is only one.
    peers = [s for s in recent if same_agent(s, step) and not s.is_side_call]
    is_plain = len({s.conversation for s in peers}) == 1
    if is_plain and not reads_as_summary(opening_of(peers[0].request.tip), peers[0].setup):
        return peers[-1]
    return quoted


def is_quoted(reply: Message | None, text: str) -> bool:
    said = words_of(reply) if reply else ""
    return len(said) >= DISTINCTIVE and said[:200] in text
