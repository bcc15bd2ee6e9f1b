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
from .finding import excerpt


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
    before: Prefix, after: Prefix, keys: Callable[[Message], list[int]], thinking: bool = True
) -> Difference | None:
    """The first block of `before` that `after` does not repeat in its place."""
    shared = before.shared_with(after)

    def flat(tip: Prefix) -> list[tuple[tuple[str, int], str, JSON]]:
        return [
            ((message.role, key), f"messages[{i}].content[{j}]", block)
            for i, message in enumerate(tip.messages(shared.length), shared.length)
            for j, (block, key) in enumerate(zip(message.blocks, keys(message), strict=True))
            if thinking or block["type"] not in THINKING
        ]

    for old, new in zip_longest(flat(before), flat(after)):
        if old is None:
            break
        if new is None:
            return _difference(old[1], old[2], None)
        if old[0] != new[0]:
            return _difference(new[1], old[2], new[2])
    return None


def _difference(path: str, old: JSON | None, new: JSON | None) -> Difference:
    if old is None or new is None:
        was, now = (excerpt(_text(part)) if part else "nothing" for part in (old, new))
        return Difference(path, (("was", was), ("now", now)))
    texts = [_text(old), _text(new)]
    offset = len(commonprefix(texts))
    # Masked before cutting, lest the cut hide what marks a credential as one.
    masked = [mask(text) for text in texts]
    start = max(0, len(commonprefix(masked)) - 20)
    was, now = (excerpt(("…" if start else "") + text[start:], 60) for text in masked)
    return Difference(path, (("offset", str(offset)), ("was", was), ("now", now)))


def _text(part: JSON) -> str:
    kind = part.get("type")
    if kind in ("text", "tool_result", "compaction") and "name" not in part:
        return text_of(part)
    shown = part["input"] if kind in CALLS and "input" in part else part
    return encode(shown).decode()
