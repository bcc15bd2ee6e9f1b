"""A reply that relies on a value which the model can no longer see."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..wire.blocks import text_of
from ..wire.history import Message
from ..wire.secrets import mask
from .evidence import words_of
from .finding import Finding, excerpt
from .pins import head_words
from .step import Step

_WORD = re.compile(r"[a-z0-9][a-z0-9_-]{4,78}[a-z0-9]")
_ORDINARY = re.compile(r"\d{4}-\d\d(-\d\d)?|\d{1,3}0{3,}|\d+-?[a-z-]+|\d{1,3}-\d{1,3}")
_MOST_VALUES = 32


def _distinctive_values(text: str) -> list[str]:
    """Codes and long numbers: what a model cannot know, or guess, without being shown."""
    words = dict.fromkeys(_WORD.findall(text.casefold()))
    values = [w for w in words if sum(map(str.isdigit, w)) >= 3 and not _ORDINARY.fullmatch(w)]
    return values[:_MOST_VALUES]


class References:
    def __init__(self) -> None:
        self._gone: defaultdict[int, dict[Message, None]] = defaultdict(dict)
        """By conversation, the messages of histories that were since rewritten."""

    def check(self, step: Step) -> Iterator[Finding]:
        parent, replay, view = step.parent, step.replay, step.view
        if view is None or step.reply is None or step.is_side_call:
            return
        if parent and not (replay and replay.in_place):
            self._gone[step.conversation].update(dict.fromkeys(parent.request.tip.messages()))
        is_edited = view.tip is not step.request.tip
        if not is_edited and step.conversation not in self._gone:
            return
        blocks = step.reply.blocks
        said = "\n".join(text_of(b) for b in blocks if b["type"] in ("text", "tool_use"))
        values = _distinctive_values(said)
        if not values or any(block["type"] == "compaction" for block in blocks):
            return
        fetched = "\n".join(text_of(b) for b in blocks if "tool_use_id" in b).casefold()
        visible = [head_words(step.setup), fetched, *map(words_of, view.tip.messages())]
        earlier = [*self._gone.get(step.conversation, ()), *step.request.tip.messages()]
        sources = [message for message in earlier if message.role == "user"]
        for value in values:
            if any(value in text for text in visible):
                continue
            if source := next((each for each in sources if value in words_of(each)), None):
                # Out of its sentence and its case, a credential would no longer be masked.
                texts = (said, "\n".join(map(text_of, source.blocks)))
                is_safe = all(value in mask(text).casefold() for text in texts)
                shown = excerpt(value) if is_safe else "a credential"
                yield Finding(
                    rule="cleared-reference",
                    severity="warning",
                    path="messages",
                    message=f"hides {shown} from the model, yet the reply relies on it",
                    consequence="Its only source was cleared or summarised away. A real model "
                    "would have to guess the value, or fetch it again.",
                    hint="keep more tool uses, exclude that tool from clearing, or save the value "
                    "to memory first",
                    subject=shown,
                )
