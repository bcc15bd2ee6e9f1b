"""The one conversation, about a house move, that the twins tell."""

from traffic import (
    ADAPTIVE,
    BOUND,
    COMPACT,
    DOCUMENT,
    SUMMARIZE,
    bot,
    edits,
    ex,
    summary,
    think,
    tool,
    usage,
    user,
)

ASK, MORE, LAST = user("Plan my move to Leeds."), user("And the piano?"), user("Book it all.")
SAID, ADDED = bot("Start with the boxes."), bot("Hire two porters for it.")
TOOLS = {"tools": [tool()]}
THINKING = {"thinking": ADAPTIVE, **TOOLS}
BINDS = {"model": BOUND, "system": "You plan moves.", **THINKING}
COMPACTS = {"context_management": edits(COMPACT)}


def replay(reply, sent, *after, stop=None, **request):
    return [ex([ASK], reply, stop=stop, **request), ex([ASK, sent, *after], **request)]


T1, T2, T3 = bot(think(1), "Boxes."), bot(think(2), "Porters."), bot(think(3), "Booked.")
THANKS = user("Thanks. What next?")


def summarised(messages, block, **request):
    used = usage(0, output=0, iterations=[{"type": "compaction", **usage(900)}])
    return ex(messages, bot(block), stop="compaction", used=used, compaction=SUMMARIZE, **request)


LONG = [user(DOCUMENT, "Plan my move to Leeds."), SAID, MORE]
BLOCK = summary(encrypted_content="Zm9v" * 12)
COMPACTED = bot(BLOCK, "Hire two porters for it.")
FILE = user(DOCUMENT, "Plan my move from this inventory.")
REQUESTS_LIKE_CHORES = {
    "above": user("Summarise the above for the removal firm."),
    "so-far": user("Extract the costs so far."),
    "title": user("Add a title to the plan above."),
}
RULE = "Never book a van on a Sunday."
PINNED = user(f"{RULE} Plan my move.")
