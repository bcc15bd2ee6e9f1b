"""Texts of many kinds to fit the text estimate on: files that are at hand, and generated data."""

import base64
import csv
import gettext
import io
import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from faker import Faker

SUFFIXES = {
    "prose": (".md", ".rst", ".pod", ""),
    "code": (".py", ".js", ".c", ".h", ".sh", ".pm"),
    "json": (".json",),
    "markup": (".html", ".xml", ".yaml", ".toml", ".css"),
}
# The kinds that requests hold most get the most samples.
COUNTS = {"prose": 5000, "code": 2500, "json": 1200, "markup": 500}
COUNTS |= {"other Latin": 1500, "non-Latin": 2500}
GENERATED = 400
FILLERS = ("x ", "a ", "word ", "blah ", "filler ", "foo bar baz ", "lorem ipsum ")
LOCALES = ("ar_AA", "de_DE", "el_GR", "es_ES", "fr_FR", "he_IL", "ja_JP", "ru_RU", "th_TH", "zh_CN")
_SENTENCES = re.compile(r"[A-Z][^|<>{}=_\\#@\[\]]{80,}[.?!:]")


class Sample(NamedTuple):
    kind: str
    origin: str
    """Samples of one origin are all fitted on or all held out."""
    text: str


def samples(roots: list[Path]) -> list[Sample]:
    rng = random.Random(0)
    files = sorted(path for root in roots for path in root.rglob("*") if path.is_file())
    rng.shuffle(files)
    found: dict[str, list[Sample]] = defaultdict(list)
    for path in files:
        for sample in _catalogue(path, rng) if path.suffix == ".mo" else _file(path, found, rng):
            found[sample.kind].append(sample)
    return [*(s for kind, count in COUNTS.items() for s in found[kind][:count]), *_generated(rng)]


def _size(rng: random.Random) -> int:
    return round(2 ** rng.uniform(4, 11.5))


def _excerpt(text: str, rng: random.Random) -> str:
    """A stretch of random size that starts and ends with a whole word, where there are words."""
    size = _size(rng)
    start = rng.randrange(max(1, len(text) - size))
    cut = text[start : start + size]
    return (cut.partition(" ")[2].rpartition(" ")[0].strip() or cut).strip()


def _file(path: Path, found: dict[str, list[Sample]], rng: random.Random) -> Iterator[Sample]:
    kind = next((kind for kind, suffixes in SUFFIXES.items() if path.suffix in suffixes), None)
    if kind is None or len(found[kind]) >= COUNTS[kind] or not 1000 < path.stat().st_size < 500_000:
        return
    try:
        text = path.read_text("utf-8")
        if kind == "json":
            layouts = [{"indent": 2}, {}, {}, {"separators": (",", ":")}]
            text = json.dumps(json.loads(text), ensure_ascii=False, **rng.choice(layouts))
    except ValueError:
        return
    if kind == "prose" and (path.suffix != ".md" or rng.random() < 0.5):
        # Prompts are not wrapped at 80 columns, as documentation is.
        paragraphs = (" ".join(part.split()) for part in text.split("\n\n"))
        text = "\n\n".join(p for p in paragraphs if _SENTENCES.fullmatch(p) and " the " in p)
    for _ in range(min(len(text) // 700, 25 if kind in ("prose", "json") else 3)):
        yield Sample(kind, path.name + path.parent.name, _excerpt(text, rng))


def _catalogue(path: Path, rng: random.Random) -> Iterator[Sample]:
    """The sentences of a program's translation into one language."""
    try:
        with path.open("rb") as file:
            messages = gettext.GNUTranslations(file)._catalog
    except (OSError, ValueError, LookupError):
        return
    if path.name.startswith("iso_"):  # lists of names
        return
    sentences = (" ".join(text.split()) for key, text in messages.items() if key)
    text = " ".join(s for s in sentences if len(s.encode()) > 40 and not re.search("%|--|_", s))
    foreign = sum(char > "\u036f" and not "\u1e00" <= char <= "\u206f" for char in text[:2000])
    kind = "non-Latin" if foreign > 200 else "other Latin"
    for _ in range(min(len(text) // 1500, 8 if foreign > 200 else 3)):
        yield Sample(kind, path.name, _excerpt(text, rng))


def _generated(rng: random.Random) -> Iterator[Sample]:
    fake, world = Faker("en_US"), [Faker(locale) for locale in LOCALES]
    latin = Faker("la")
    for generator in (fake, latin, *world):
        generator.seed_instance(0)

    def repeat(make: Callable[[], object], separators: tuple[str, ...] = (" ", ", ", "\n")) -> str:
        return rng.choice(separators).join(str(make()) for _ in range(1 + _size(rng) // 30))

    def numbers() -> str:
        digits = rng.randint(1, 14)
        whole = lambda: rng.randrange(10**digits)  # noqa: E731
        return repeat(rng.choice([whole, whole, lambda: whole() / 100, fake.date, fake.iso8601]))

    def identifiers() -> str:
        encoded = lambda: base64.b64encode(rng.randbytes(30)).decode()  # noqa: E731
        return repeat(rng.choice([fake.uuid4, fake.sha256, fake.uri, encoded]))

    def record() -> dict[str, object]:
        person = fake.profile(["name", "job", "company", "mail", "address"])
        return {"id": rng.randrange(10**4), **person, "active": fake.pybool(), "note": fake.bs()}

    def records() -> str:
        rows = [record() for _ in range(1 + _size(rng) // 300)]
        if rng.random() < 0.7:
            return json.dumps(rows, indent=rng.choice([None, None, 2]))
        table = io.StringIO()
        csv.writer(table).writerows(row.values() for row in rows)
        return table.getvalue()

    def tool() -> str:
        def name() -> str:
            return "_".join(fake.words(rng.randint(1, 2)))

        def about() -> dict[str, str]:
            text = rng.choice([fake.sentence, fake.sentence, fake.catch_phrase, fake.bs])()
            return {"description": text} if rng.random() < 0.7 else {}

        types = ("string", "string", "integer", "number", "boolean", "array")
        fields = {name(): {**about(), "type": rng.choice(types)} for _ in range(rng.randrange(5))}
        schema = {"type": "object", "properties": fields, "required": list(fields)[:2]}
        schema |= rng.choice([{}, {"additionalProperties": False}])
        return json.dumps({**about(), "name": name(), "parameters": schema})

    def business() -> str:
        return repeat(lambda: f"{fake.sentence()[:-1]} to {fake.bs()}.", (" ",))

    def emoji() -> str:
        chat = lambda: f"{fake.sentence()} {fake.emoji()}"  # noqa: E731
        face = lambda: chr(rng.randrange(0x1F600, 0x1F650))  # noqa: E731
        return repeat(rng.choice([fake.emoji, face, chat]), ("", " "))

    def padding() -> str:
        unit = rng.choice([*"xxxxxxaaA0-=. \n", *FILLERS])
        return f"{fake.word()} {unit * _size(rng)} {fake.word()}"

    def lorem() -> str:
        opening = "Lorem ipsum dolor sit amet, consectetur adipiscing elit. "
        size = _size(rng)
        return rng.choice([opening + latin.text(size), opening * (1 + size // len(opening))])

    makers = {
        "digits": numbers,
        "identifiers": identifiers,
        "records": records,
        "tool definitions": tool,
        "long words": business,
        "emoji": emoji,
        "padding": padding,
        "lorem ipsum": lorem,
        "common words": lambda: fake.text(_size(rng)),
        "foreign words": lambda: rng.choice(world).text(max(_size(rng), 40)),
    }
    for kind, make in makers.items():
        for number in range(GENERATED):
            yield Sample(kind, f"{kind} {number}", make())
