"""JSON values as YAML that reads and diffs well, with long repeats written once."""

import re
from collections import Counter
from typing import Any

import yaml

from ..wire.codec import encode
from ..wire.exchange import JSON

_SHORTEST_ALIASED = 120
_LONGEST_ON_ONE_LINE = 72
_NEVER_FOLD = 2**30
# YAML takes these for line ends, or drops them, anywhere but in double quotes.
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029\ufeff]")
# Text that some YAML parser would take for another type.
_NEEDS_QUOTES = re.compile(r"[-+.\d~=<].*|null|true|false|yes|no|on|off|y|n|", re.I | re.S)
_Emitter = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def write_yaml(document: JSON) -> str:
    """`document` as YAML. An anchor is named after its key and the `id` of the item it is in."""
    writer = _Writer()
    writer.add(document, "", 0)
    events = [
        *(yaml.StreamStartEvent(), yaml.DocumentStartEvent()),
        *writer.events,
        *(yaml.DocumentEndEvent(), yaml.StreamEndEvent()),
    ]
    return str(yaml.emit(events, Dumper=_Emitter, allow_unicode=True, width=_NEVER_FOLD))


class _Writer:
    def __init__(self) -> None:
        self.events: list[yaml.Event] = []
        self._first: dict[bytes, tuple[yaml.NodeEvent, str]] = {}
        self._names: Counter[str] = Counter()
        self._item = ""

    def add(self, value: Any, key: str, depth: int) -> None:
        data = encode(value)
        if data in self._first:
            self.events.append(yaml.AliasEvent(self._anchor(*self._first[data])))
            return
        if depth == 2 and isinstance(value, dict):
            self._item = str(value.get("id"))
        start = _opening(value, data)
        self.events.append(start)
        if len(data) >= _SHORTEST_ALIASED:
            self._first[data] = (start, f"{key}-{self._item}")
        if isinstance(value, dict):
            for name, child in value.items():
                self.events.append(_text(name))
                self.add(child, name, depth + 1)
            self.events.append(yaml.MappingEndEvent())
        elif isinstance(value, list):
            for child in value:
                self.add(child, key, depth + 1)
            self.events.append(yaml.SequenceEndEvent())

    def _anchor(self, first: yaml.NodeEvent, label: str) -> str:
        if first.anchor is None:
            name = re.sub(r"[^\w-]", "_", label[-40:], flags=re.ASCII)
            self._names[name] += 1
            count = self._names[name]
            first.anchor = name if count == 1 else f"{name}_{count}"
        return str(first.anchor)


def _opening(value: Any, data: bytes) -> yaml.NodeEvent:
    one_line = len(data) <= _LONGEST_ON_ONE_LINE and b"\\n" not in data
    if isinstance(value, dict):
        return yaml.MappingStartEvent(None, None, True, flow_style=one_line)
    if isinstance(value, list):
        return yaml.SequenceStartEvent(None, None, True, flow_style=one_line)
    if isinstance(value, str):
        return _text(value)
    # YAML 1.1 wants a point in every float, and a sign in its exponent.
    is_float = isinstance(value, float)
    spelled = re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)) if is_float else data.decode()
    return yaml.ScalarEvent(None, None, (True, False), spelled)


def _text(text: str) -> yaml.ScalarEvent:
    style = "|" if "\n" in text else None
    # A block that ends in blank lines would change when an editor tidies them.
    if _NEEDS_ESCAPES.search(text) or text.endswith("\n\n") or text == "\n":
        style = '"'
    return yaml.ScalarEvent(
        None, None, (not _NEEDS_QUOTES.fullmatch(text), True), text, style=style
    )
