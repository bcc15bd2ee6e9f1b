"""A Faker provider of conversations."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from faker.providers import BaseProvider

from ..fake.mint import make_id
from ..wire.exchange import JSON
from ..wire.setup import Setup
from ..wire.tokens import Meter
from .shapes import PREAMBLE, Beat, Plan, Repertoire, setup_of, size_of
from .writer import Writer

MOST_TURNS, MOST_TOKENS = 10_000, 10_000_000
_DEFAULT_TURNS = 6
_MOST_IMAGES = 20
_CHANCES = {
    **{"parallel-tools": 0.3, "tool-errors": 0.15, PREAMBLE: 0.5, "server-tools": 0.12},
    **{"thinking": 0.6, "redacted-thinking": 0.15, "images": 0.1, "block-content": 0.4},
}
_THINGS = (
    *("the orders table", "the billing service", "the nightly export", "the search index"),
    *("the staging cluster", "the login page", "the release branch", "the payment queue"),
)
_PHRASES = {
    "Question": ("Why is {a} slower than {b}?", "Can you check {a}?", "What depends on {a}?"),
    "Answer": ("I compared {a} with {b}: {k} entries differ.", "We should fix {a} before {b}."),
    "Thought": ("I should look at {a} first.", "Perhaps {a} is waiting for {b}."),
    "Result": ("Found {k} records in {a}.", "Checked {a} in {k} ms; it reads from {b}."),
    "Failure": ("Error: {a} timed out after {k} ms.", "Error: no access to {a}."),
    "Topic": ("status of {a}", "recent changes to {a}"),
    "Notes": ("The user is working on {a}. We have checked {b}; {k} items remain.",),
}


class HistoryProvider(BaseProvider):
    """`fake.add_provider(HistoryProvider)`, then `fake.history(turns=20)`."""

    def history(
        self,
        turns: int | None = None,
        tokens: int | None = None,
        *,
        compaction: bool | None = None,
        without: Iterable[str] = (),
        **request: Any,
    ) -> list[JSON]:
        """A valid conversation that ends with a user's question.

        A turn is a question and all that follows from it. `tokens` is the size that `count_tokens`
        gives it together with `request`. It has a compaction block if `request` turns compaction
        on, or if `compaction` is true: the API refuses such a block from any other request.
        """
        for name, value, most in (("turns", turns, MOST_TURNS), ("tokens", tokens, MOST_TOKENS)):
            if value is not None and (type(value) is not int or not 0 < value <= most):
                raise ValueError(f"{name} is a whole number from 1 to {most:,}, not {value!r}")
        setup = setup_of(request)
        repertoire = Repertoire(setup, without)
        if compaction and not repertoire.allows("compaction"):
            raise ValueError("compaction=True, but `without` or the request rules compaction out")
        if compaction and turns == 1 and not repertoire.is_on_demand:
            raise ValueError("compaction=True needs a reply to hold the block, so 2 turns or more")
        compacts = repertoire.names_compaction if compaction is None else compaction
        random = Random(self.generator.random.getrandbits(64))
        writer = _Novelist(setup, random)
        count = turns or (round(tokens**0.5 / 8) if tokens else _DEFAULT_TURNS)
        plan = _plan(random, max(count, 1 + (compacts and not turns)), compacts)
        if tokens is None:
            return writer.history(repertoire.fit(plan))
        for simpler in _ever_simpler(plan, may_shorten=turns is None):
            messages = writer.history(repertoire.fit(simpler))
            if (size := size_of(messages, request)) <= tokens:
                writer.pad(messages, tokens - size, Meter(setup.model))
                return messages
        raise ValueError(f"tokens={tokens} is too few: the shortest such history has about {size}")


def _plan(random: Random, turns: int, compacts: bool) -> Plan:
    def draw(*given: str) -> Beat:
        drawn = {shape for shape, chance in _CHANCES.items() if random.random() < chance}
        return Beat(frozenset((*drawn, *given)))

    beats = [draw()]
    for _ in range(turns - 1):
        beats += [*(draw("tools") for _ in range(random.choice((0, 0, 1, 1, 2, 3)))), draw()]
    for at in [at for at, each in enumerate(beats) if "images" in each.shapes][_MOST_IMAGES:]:
        beats[at] = Beat(beats[at].shapes - {"images"})
    if compacts:
        at = min(len(beats) - 1, random.randint(1, 1 + len(beats) // 2))
        beats[at] = Beat(beats[at].shapes | {"compaction"})
    return tuple(beats)


def _ever_simpler(plan: Plan, may_shorten: bool) -> Iterator[Plan]:
    yield plan
    compaction = frozenset(shape for each in plan for shape in each.shapes) & {"compaction"}
    turns = sum("tools" not in each.shapes for each in plan)
    for count in range(turns, 0, -1) if may_shorten else [turns]:
        yield (Beat(), Beat(compaction), *[Beat()] * count)[:count]


class _Novelist(Writer):
    """Writes as people and the API do."""

    def __init__(self, setup: Setup, random: Random) -> None:
        super().__init__(setup)
        self._random = random

    def words(self, kind: str, n: str) -> str:
        a, b = self._random.sample(_THINGS, 2)
        return self._random.choice(_PHRASES[kind]).format(a=a, b=b, k=self._random.randint(2, 99))

    def token(self, prefix: str, n: str) -> str:
        if prefix == "sig":
            return b64encode(self._random.randbytes(240)).decode()
        return make_id(prefix, self._random.randbytes)

    def pad(self, messages: list[JSON], tokens: int, meter: Meter) -> None:
        """Lengthen the texts that the model reads by `tokens` in all."""
        slots = _slots(messages)
        slots = self._random.sample(slots, min(len(slots), 1 + tokens // 40))
        weights = [weight * (0.2 + self._random.random()) for _, _, weight in slots]
        prose = " ".join(self.words(kind, "") for kind in ("Answer", "Result") * 200) + " "
        per_token, weight_left = len(prose) / meter.text(prose), sum(weights)
        for at, ((holder, key, _), weight) in enumerate(zip(slots, weights, strict=True)):
            words, start = holder[key], prose.find(". ", self._random.randrange(2000)) + 2
            had, share = meter.text(words), tokens * weight / weight_left
            length, added = 0, 0
            # What one text misses by, the next makes up for; the last has to try again.
            for _ in range(4 if at == len(slots) - 1 else 1):
                length = max(0, length + round((share - added) * per_token))
                padding = (prose * (2 + length // len(prose)))[start : start + length]
                holder[key] = f"{padding.rpartition(' ')[0]}\n{words}".lstrip()
                added = meter.text(holder[key]) - had
            tokens, weight_left = tokens - added, weight_left - weight


def _slots(messages: list[JSON]) -> list[tuple[JSON, str, int]]:
    """Where text can be added after the last summary, and how much each place takes."""
    slots: list[tuple[JSON, str, int]] = []

    def visit(holder: JSON, weight: int) -> None:
        if isinstance(holder["content"], str):
            slots.append((holder, "content", weight))
            return
        for block in holder["content"]:
            if block["type"] == "compaction":
                slots.clear()
            elif block["type"] == "text":
                slots.append((block, "text", weight))
            elif block["type"] == "tool_result" and not block.get("is_error"):
                visit(block, 12)

    for message in messages:
        visit(message, 1 if message["role"] == "user" else 3)
    return slots
