"""Sketches of histories, each of which can be grown to any size."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import cycle, islice
from typing import NamedTuple

from .shapes import PREAMBLE, Beat, Plan

TOKENS_PER_SENTENCE = 20
_DRAWN = 70
_RARE = frozenset({"compaction", "images"})


class Size(NamedTuple):
    beats: int
    tokens: int = 0
    """Of padding, at the least."""


class Sketch(NamedTuple):
    head: Plan
    """Not empty: it opens the history."""
    body: Plan
    """Repeated to reach a length."""
    tail: Plan
    pads_last: bool = False
    """All of the padding is in the last message, which no trim can drop."""

    def grow(self, size: Size) -> Plan:
        repeated = [each._replace(shapes=each.shapes - _RARE) for each in self.body]
        count = max(0, size.beats - len(self.head) - len(self.tail))
        beats = [*self.head, *islice(cycle(repeated), count), *self.tail]
        last = len(beats) - 1
        padded = [last] if self.pads_last else range(len(self.head), last)
        for at in padded:
            bulk = -(-size.tokens // (TOKENS_PER_SENTENCE * len(padded)))
            beats[at] = Beat(beats[at].shapes, bulk, beats[at].pads_reply and at != last)
        return tuple(beats)


def _beat(words: str) -> Beat:
    names = frozenset(words.split())
    return Beat(names - {"long-reply"}, pads_reply="long-reply" in names)


def _sketch(head: str, body: str, tail: str, pads_last: bool = False) -> Sketch:
    head_, body_, tail_ = (tuple(map(_beat, part.split(","))) for part in (head, body, tail))
    return Sketch(head_, body_, tail_, pads_last)


EVERYDAY = _sketch(",", "tools thinking, thinking,", "")
_ALL = f"tools parallel-tools tool-errors {PREAMBLE} server-tools thinking redacted-thinking images"

# Chance finds most of these, but a miss of one should not depend on the seed.
KNOWN = (
    _sketch("", "", ""),
    _sketch("", "tools long-reply", ""),
    _sketch("", "tools,", "tools thinking"),
    _sketch(", compaction", "", ""),
    _sketch("", "tools,", "follow-ups"),
    _sketch("", "tools, tools,", "tools, follow-ups"),
    _sketch("", "tools thinking", "tools thinking"),
    _sketch("", "tools thinking long-reply, long-reply", "thinking"),
    _sketch(", compaction tools,", "tools parallel-tools,", ""),
    _sketch("", "", "tools", pads_last=True),
    _sketch(f"images, {_ALL},", f"{_ALL}, block-content", _ALL),
    _sketch("", "tools, tools,", "tools, tools,"),
    _sketch("", "thinking", "compaction thinking tools, tools, tools"),
    _sketch(", compaction,", "block-content", "compaction, , , , , ,"),
    _sketch("", "server-tools thinking", "server-tools images"),
    _sketch("", "", "", pads_last=True),
    _sketch("", "tools,", "compaction, tools thinking redacted-thinking"),
)


@lru_cache(maxsize=4)
def drawn(seed: int) -> tuple[Sketch, ...]:
    """Hypothesis only draws. Its shrinker would need too many calls on histories this large."""
    # On a thread of its own, it does not count as nested in a caller's `@given` test.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_draw, seed).result()


def _draw(seed: int) -> tuple[Sketch, ...]:
    from hypothesis import strategies as st

    from .seeded_search import seeded_search

    # Only booleans: Hypothesis mixes constants from the imported modules into other draws, and
    # the search would then depend on which tests ran before it.
    coin = st.booleans()
    rarely = st.tuples(coin, coin, coin).map(all)
    common = ("tools", "thinking", PREAMBLE, "block-content", "parallel-tools")
    uncommon = ("tool-errors", "server-tools", "redacted-thinking", "follow-ups", *sorted(_RARE))
    flags = st.fixed_dictionaries(dict.fromkeys(common, coin) | dict.fromkeys(uncommon, rarely))
    beats = st.builds(
        Beat, flags.map(lambda on: frozenset(filter(on.get, on))), st.just(0), pads_reply=coin
    )
    part = st.lists(beats, min_size=1, max_size=4).map(tuple)
    found: dict[Sketch, None] = {}
    sketch = st.builds(Sketch, part, part, part, st.just(False))
    seeded_search(sketch, lambda each: bool(found.setdefault(each)), _DRAWN, seed)
    return tuple(found)
