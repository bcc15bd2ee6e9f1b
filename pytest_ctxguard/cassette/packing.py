"""A stream's events with each block's text in one piece, and back again, event for event."""

from itertools import groupby
from typing import Any

from ..wire.exchange import JSON

_GROWING_FIELDS = ("text", "thinking", "partial_json")


def pack(events: list[JSON]) -> list[JSON]:
    """Fold each run of like deltas into one item, whose `pieces` are their lengths.

    A block's whole text stands in its first run, so it can be read, masked and aliased.
    """
    wholes: dict[tuple[int, str], list[str]] = {}
    for event in events:
        if slot := _slot(event):
            wholes.setdefault(slot, []).append(event["delta"][slot[1]])
    items: list[JSON] = []
    for blank, run in groupby(events, _without_text):
        if blank is None:
            items += [{"verbatim": event} if _is_reserved(event) else event for event in run]
            continue
        deltas = list(run)
        slot = _slot(deltas[0])
        assert slot is not None
        whole = "".join(wholes.pop(slot)) if slot in wholes else None
        lengths = " ".join(str(len(event["delta"][slot[1]])) for event in deltas)
        items.append({**_with_text(blank, slot[1], whole), "pieces": lengths})
    return items


def unpack(items: list[JSON]) -> list[JSON]:
    """Undo `pack`. A block's last piece takes what is left, so its text may have been edited."""
    events: list[JSON] = []
    texts: dict[tuple[int, str], tuple[str, int]] = {}
    last: dict[tuple[int, str], JSON] = {}
    for item in items:
        if "pieces" not in item:
            events.append(item.get("verbatim", item))
            if not isinstance(events[-1], dict):
                raise ValueError("an event must be a mapping")
            continue
        event = {key: value for key, value in item.items() if key != "pieces"}
        slot = _slot(event, str | None)
        lengths = str(item["pieces"]).split(" ")
        if slot is None or not all(map(str.isdecimal, lengths)):
            raise ValueError("'pieces' must be the lengths of a content_block_delta's parts")
        whole, at = texts.get(slot) or (event["delta"][slot[1]] or "", 0)
        for length in map(int, lengths):
            events.append(_with_text(event, slot[1], whole[at : at + length]))
            last[slot] = events[-1]["delta"]
            at += length
        texts[slot] = (whole, at)
    for slot, delta in last.items():
        whole, at = texts[slot]
        delta[slot[1]] += whole[at:]
    return events


def _slot(event: JSON, holding: Any = str) -> tuple[int, str] | None:
    """The block and the field that a delta adds text to."""
    match event:
        case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)}:
            for field in _GROWING_FIELDS:
                if field in delta and isinstance(delta[field], holding):
                    return None if _is_reserved(event) else (index, field)
    return None


def _is_reserved(event: JSON) -> bool:
    return "pieces" in event or "verbatim" in event


def _without_text(event: JSON) -> JSON | None:
    slot = _slot(event)
    return slot and _with_text(event, slot[1], None)


def _with_text(event: JSON, field: str, text: str | None) -> JSON:
    return {**event, "delta": {**event["delta"], field: text}}
