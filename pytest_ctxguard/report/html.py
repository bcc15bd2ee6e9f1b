"""The report: one page that needs no script and no network."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..rules.catalog import catalog
from .chart import HATCHING
from .markup import Child, Markup, joined, tag
from .model import Conversation, FindingCard
from .section import Totals, badges, section
from .wording import counted, tally

_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)
_OPEN_AT_FIRST = 3
_PLACES_LINKED = 3
_FOOTNOTE = (
    "≈ marks an estimate. Other figures come from the usage that responses recorded, at list "
    "prices; how a request's tokens divide into parts is always estimated. In a diff, + is added, "
    "- removed, ~ changed, ! edited by the API, and < the reply. Credentials are masked by their "
    "shape; excerpts of the conversations remain."
)


def write_report(path: Path, conversations: Sequence[Conversation]) -> None:
    page = _page(sorted(conversations, key=_urgency))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<!doctype html>\n{page}\n", "utf-8")


def _urgency(conversation: Conversation) -> int:
    severities = {card["severity"] for card in conversation["findings"]}
    return 0 if "error" in severities else 1 if severities else 2


def _page(conversations: list[Conversation]) -> str:
    cards = [card for conversation in conversations for card in conversation["findings"]]
    style = Markup(Path(__file__).with_name("report.css").read_text("utf-8"))
    title = f"Context report: {tally(card['severity'] for card in cards)}"
    sections = (
        section(conversation, f"c{number}", is_open=number <= _OPEN_AT_FIRST)
        for number, conversation in enumerate(conversations, 1)
    )
    body = tag(
        "main",
        tag("header", tag("h1", "Context report"), badges(cards) if conversations else None),
        _overview(conversations) if conversations else tag("p", "No request was seen."),
        _by_rule(conversations) if cards and len(conversations) > 1 else None,
        sections,
        tag("footer", _FOOTNOTE, " Written by pytest-ctxguard."),
    )
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return joined(tag("html", head, tag("body", HATCHING, body), lang="en"))


def _overview(conversations: list[Conversation]) -> Markup:
    totals = Totals([row for conversation in conversations for row in conversation["requests"]])
    figures = {
        "conversations": f"{sum(bool(each['requests']) for each in conversations):,}",
        "requests": f"{len(totals.rows):,}",
        "largest input": totals.peak,
        "input in all": totals.input,
        "read from cache": totals.cached,
        "cost": totals.cost,
    }
    tiles = (tag("div", tag("dt", name), tag("dd", value)) for name, value in figures.items())
    return tag("dl.overview", tiles)


def _by_rule(conversations: list[Conversation]) -> Markup:
    places: dict[tuple[str, str], list[tuple[int, FindingCard]]] = {}
    for number, conversation in enumerate(conversations, 1):
        for card in conversation["findings"]:
            places.setdefault((card["severity"], card["rule"]), []).append((number, card))
    rows = (
        tag(
            "tr",
            tag("td", tag(f"span.badge.{severity}", rule)),
            tag("td", catalog()[rule].summary if rule in catalog() else ""),
            tag("td.figure", counted(len(found), severity)),
            tag("td.places", _links([number for number, _ in found], conversations)),
        )
        for (severity, rule), found in sorted(places.items(), key=lambda p: (p[0][0], -len(p[1])))
    )
    return tag("div.rules.scrolls", tag("table", rows))


def _links(numbers: list[int], conversations: list[Conversation]) -> Iterator[Child]:
    distinct = list(dict.fromkeys(numbers))
    for number in distinct[:_PLACES_LINKED]:
        yield tag("a", f"#{number}", href=f"#c{number}", title=conversations[number - 1]["title"])
        yield " "
    if len(distinct) > _PLACES_LINKED:
        yield f"and {len(distinct) - _PLACES_LINKED:,} more"
