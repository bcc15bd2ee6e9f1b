"""One conversation in the report: its chart, its findings and its requests."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from .chart import BILLED, Chart, billed_parts, style_of, uses_cache
from .markup import Child, Markup, tag
from .model import PARTS, Conversation, FindingCard, RequestRow
from .wording import counted, dollars, marked, rounded

_COLUMNS = ("Request", "Input", "Cache read", "Cache write", "Output", "Cost", "Outcome")
_DIFF_STYLES = {"+": "added", "-": "removed", "~": "changed", "!": "changed"}


class Totals:
    """The figures of some requests, spelled and marked."""

    def __init__(self, rows: Sequence[RequestRow]) -> None:
        self.rows = rows
        sizes = [(sum(row["parts"]), row["is_estimate"]) for row in rows]
        peak, is_peak_estimate = max(sizes, default=(0, False))
        has_estimate = any(is_estimate for _, is_estimate in sizes)
        read = sum(billed_parts(row)[0] for row in rows)
        billed = sum(sum(billed_parts(row)) for row in rows)
        cost = sum(row["cost"] for row in rows)
        self.peak = marked(rounded(peak), is_peak_estimate) if peak else "unknown"
        self.input = marked(rounded(sum(size for size, _ in sizes)), has_estimate)
        self.cached = f"{read / billed:.0%}" if billed else "unknown"
        self.cost = marked(dollars(cost), any(row["is_cost_estimate"] for row in rows))


def badges(cards: Sequence[FindingCard]) -> list[Markup]:
    severities = sorted(card["severity"] for card in cards)
    return [
        tag(f"span.badge.{severity}", counted(len(list(run)), severity))
        for severity, run in groupby(severities)
    ] or [tag("span.badge.clean", "no findings")]


def section(conversation: Conversation, key: str, is_open: bool) -> Markup:
    """`key` is its id on the page, and starts the ids within it."""
    rows, cards = conversation["requests"], conversation["findings"]
    totals = Totals(rows)
    facts = f"{counted(len(rows), 'request')} · peak {totals.peak} · {totals.cost}"
    heading = tag(
        "summary",
        tag("span.rank", f"#{key[1:]}"),
        tag("h2", conversation["title"]),
        tag("span.facts", facts) if rows else None,
        badges(cards) if cards else None,
    )
    about = filter(None, (conversation["opening"], ", ".join(conversation["models"])))
    body: list[Child] = [tag("p.about", " · ".join(about))]
    if any(any(row["parts"]) for row in rows):
        chart = Chart(conversation, lambda number: f"{key}-{number}")
        body += [tag("div.scrolls", chart.svg()), tag("ul.legend", _legend(rows))]
    diffs = {row["number"]: row["diff"] for row in rows}
    for number, found in groupby(cards, lambda card: card["request"]):
        anchor = f"{key}-{number}-findings" if number else None
        body.append(tag("div.findings", _findings(list(found), diffs.get(number or 0)), id=anchor))
    if rows:
        body.append(_requests(rows, cards, key))
    # A link opens the <details> around its target, so the id goes inside.
    content = tag("div.content", body, id=key)
    return tag("details.conversation", heading, content, open="" if is_open else None)


def _legend(rows: Sequence[RequestRow]) -> Iterator[Markup]:
    estimates = sum(row["is_estimate"] for row in rows)
    shown = {name: any(row["parts"][at] for row in rows) for at, name in enumerate(PARTS)} | {
        "cleared": any(row["cleared"] for row in rows),
        "compaction": any(row["is_compacted"] for row in rows),
        "estimate": 0 < estimates < len(rows),
        **dict.fromkeys(BILLED, uses_cache(rows)),
    }
    # A lone request has room for its figures.
    sizes = dict(zip(PARTS, rows[0]["parts"], strict=True)) if len(rows) == 1 else {}
    for name in filter(shown.get, shown):
        size = f" {marked(rounded(sizes[name]), True)}" if name in sizes else ""
        yield tag("li", tag(f"i.{style_of(name)}"), name, size)


def _findings(cards: list[FindingCard], diff: list[str] | None) -> Iterator[Markup]:
    """The findings at one request. Its diff is shown once, with the last."""
    for card in cards:
        facts = [
            ("sent from", card["origin"]),
            ("at", card["path"]),
            *card["evidence"],
            ("API's 400", card["api_error"]),
        ]
        yield tag(
            f"article.finding.{card['severity']}",
            tag("h3", tag(f"span.badge.{card['severity']}", card["rule"]), " ", card["message"]),
            tag(
                "div.sides",
                tag(
                    "div",
                    tag("dl", ((tag("dt", name), tag("dd", text)) for name, text in facts if text)),
                    tag("p", card["consequence"]) if card["consequence"] else None,
                    tag("p", tag("b", "Fix: "), card["hint"]) if card["hint"] else None,
                ),
                _diff(diff) if diff and card is cards[-1] else None,
            ),
        )


def _diff(lines: list[str]) -> Markup:
    return tag("div.diff", (tag(f"p.{_DIFF_STYLES.get(line[0], 'reply')}", line) for line in lines))


def _requests(rows: Sequence[RequestRow], cards: Sequence[FindingCard], key: str) -> Markup:
    flags: dict[int | None, list[Markup]] = {}
    for card in cards:
        badge = tag(f"span.badge.{card['severity']}", card["rule"])
        flags.setdefault(card["request"], []).append(badge)
    lines = (
        tag(
            "details.request",
            tag("summary.row", _cells(row, flags.get(row["number"]))),
            tag("div", _diff(row["diff"]), id=f"{key}-{row['number']}"),
        )
        for row in rows
    )
    header = tag("div.row.header", (tag("span", name) for name in _COLUMNS))
    summary = tag("summary", "Requests, and what each one changed")
    is_open = "" if len(rows) == 1 and not cards else None
    return tag("details.requests", summary, tag("div.scrolls", header, lines), open=is_open)


def _cells(row: RequestRow, flags: list[Markup] | None) -> Iterator[Markup]:
    bill, size, is_estimate = row["bill"], sum(row["parts"]), row["is_cost_estimate"]
    billed = (bill["read"], bill["written"], bill["output"]) if bill else (0, 0, 0)
    figures = [
        str(row["number"]),
        marked(f"{size:,}", row["is_estimate"]) if size else "",
        *(marked(f"{tokens:,}", is_estimate) if tokens else "" for tokens in billed),
        marked(dollars(row["cost"]), is_estimate) if row["cost"] else "",
    ]
    events = {
        row["outcome"]: True,
        "side call": row["is_side_call"],
        f"cleared {row['cleared']:,}": row["cleared"] > 0,
        "compacted": row["is_compacted"],
    }
    yield from (tag("span", figure) for figure in figures)
    yield tag("span", " · ".join(filter(events.get, events)), " ", flags)
