"""Short descriptions of content, and of where two requests first differ."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from os.path import commonprefix
from typing import Any, NamedTuple

from ..wire.blocks import CALLS, THINKING, text_of
from ..wire.codec import encode
from ..wire.exchange import JSON
from ..wire.history import Message, Prefix
from ..wire.secrets import mask
from .finding import excerpt, printable


def describe(content: Any) -> str:
    """Content in a few words: the start of a string, or the types of its blocks."""
    if isinstance(content, str):
        return excerpt(content)
    if not isinstance(content, list):
        return "None" if content is None else f"a {type(content).__name__}"
    kinds = [str(block.get("type")) if isinstance(block, dict) else "?" for block in content]
    return f"[{', '.join(kinds[:8])}{', …' if len(kinds) > 8 else ''}]"


def prose(blocks: Sequence[JSON]) -> str:
    """The text blocks, joined."""
    return "".join([block["text"] for block in blocks if block["type"] == "text"])


def squash(text: str) -> str:
    """Text as it is compared when wording matters, but case and line breaks do not."""
    return " ".join(text.split()).casefold()


def words_of(message: Message) -> str:
    """All that the model can read in a message, squashed."""
    words: str | None = message.memo.get("words")
    if words is None:
        words = message.memo["words"] = squash("\n".join(map(text_of, message.blocks)))
    return words


class Difference(NamedTuple):
    path: str
    evidence: tuple[tuple[str, str], ...]


def differ_parts(
    name: str, before: list[JSON], after: list[JSON], key: Callable[[JSON], int]
) -> Difference | None:
    """The first difference between two lists of tools or of system blocks."""
    for at, (old, new) in enumerate(zip_longest(before, after)):
        if old is None or new is None or key(old) != key(new):
            return _difference(f"{name}[{at}]", old, new)
    return None


def differ_messages(
    before: Prefix,
    after: Prefix,
    keys: Callable[[Message], list[int]],
    thinking: bool = True,
    whole: bool = False,
) -> Difference | None:
    """The first block in which two histories differ. Unless `whole`, `after` may go on."""
    shared = before.shared_with(after).length

    def flat(tip: Prefix) -> list[_Entry]:
        return [
            _Entry((message.role, key), i, j, block)
            for i, message in enumerate(tip.messages(shared), shared)
            for j, (block, key) in enumerate(zip(message.blocks, keys(message), strict=True))
            if thinking or block["type"] not in THINKING
        ]

    olds, news = flat(before), flat(after)
    for at, (old, new) in enumerate(zip_longest(olds, news)):
        if old is None:
            return _difference(new.path, None, new.block) if whole else None
        if new is not None and old.key == new.key:
            continue
        kept = next((later for later in olds[at:] if new and later.key == new.key), None)
        if old.i == 0 and kept and kept.i:
            return Difference("messages[0]", (("removed", f"the first {kept.i} messages"),))
        if new is None or kept or old.i < new.i:
            return _difference(old.path, old.block, None)
        is_inserted = any(later.key == old.key for later in news[at:])
        return _difference(new.path, None if is_inserted else old.block, new.block)
    return None


class _Entry(NamedTuple):
    key: tuple[str, int]
    i: int
    j: int
    block: JSON

    @property
    def path(self) -> str:
        return f"messages[{self.i}].content[{self.j}]"


def _difference(path: str, old: JSON | None, new: JSON | None) -> Difference:
    if old is None or new is None:
        was, now = (excerpt(_text(part)) if part else "nothing" for part in (old, new))
        return Difference(path, (("was", was), ("now", now)))
    return Difference(path, differ_texts(_text(old), _text(new)))


def differ_texts(old: str, new: str) -> tuple[tuple[str, str], ...]:
    """Where two texts first differ, and each as it reads there, white space and all."""
    # Masked before cutting, lest the cut hide what marks a credential as one.
    masked = [mask(old), mask(new)]
    start = max(0, len(commonprefix(masked)) - 20)
    was, now = (
        printable(
            f'"{"…" * (start > 0)}{text[start : start + 60]}{"…" * (len(text) > start + 60)}"'
        )
        for text in masked
    )
    return ("offset", str(len(commonprefix([old, new])))), ("was", was), ("now", now)


def _text(part: JSON) -> str:
    kind = part.get("type")
    if kind in ("text", "tool_result", "compaction") and "name" not in part:
        return text_of(part)
    shown = part["input"] if kind in CALLS and "input" in part else part
    return encode(shown).decode()
