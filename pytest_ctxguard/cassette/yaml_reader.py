"""YAML as plain data, built straight from the parser's events.

No tag runs code, nesting and aliases are counted before anything is expanded, and skipping
PyYAML's node graph makes it several times as quick as `safe_load`.
"""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from .limits import MAX_FILE_DEPTH, MAX_YAML_TEXT, MAX_YAML_VALUES, past_limit

# Only the spellings on which YAML 1.1 and 1.2 agree: a date, or `no`, stays text.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {case(word): value for word, value in _WORDS.items() for case in (str.title, str.upper)}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+(?:[eE][-+][0-9]+)?)?")
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Anchored(NamedTuple):
    value: Any
    values: int
    text: int
    height: int


def read_yaml(text: str) -> Iterator[Any]:
    """Each document that is not empty. Raises `ValueError` for bad YAML, or one past a limit."""
    try:
        yield from _documents(_Parser(text))
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML{where}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None


def _documents(parser: Any) -> Iterator[Any]:
    anchors: dict[str, _Anchored] = {}
    enclosing: list[tuple[Any, list[Any], int, int, int]] = []
    items: list[Any] = []
    values = text = height = 0
    for event in iter(parser.get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = _scalar(event)
            items.append(value)
            values += 1
            text += len(event.value)
            if event.anchor:
                anchors[event.anchor] = _Anchored(value, 1, len(event.value), 0)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            enclosing.append((event, items, values, text, height))
            items, height = [], 0
            values += 1
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = _mapping(items) if kind is yaml.MappingEndEvent else items
            start, items, values_before, text_before, tallest_sibling = enclosing.pop()
            if start.tag:
                value = _unpickled(start.tag, value)
            items.append(value)
            if start.anchor:
                sizes = (values - values_before, text - text_before, height + 1)
                anchors[start.anchor] = _Anchored(value, *sizes)
            height = max(height + 1, tallest_sibling)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                line = event.start_mark.line + 1
                raise ValueError(f"the alias at line {line} names no finished value before it")
            anchored = anchors[event.anchor]
            items.append(anchored.value)
            values += anchored.values
            text += anchored.text
            height = max(height, anchored.height)
        elif kind is yaml.DocumentEndEvent and (document := items.pop()) is not None:
            yield document
        if not enclosing:
            height = 0
        if len(enclosing) + height > MAX_FILE_DEPTH:
            raise past_limit("its nesting", MAX_FILE_DEPTH)
        if values > MAX_YAML_VALUES:
            raise past_limit("its number of values, with aliases expanded,", MAX_YAML_VALUES)
        if text > MAX_YAML_TEXT:
            raise past_limit("its text, with aliases expanded,", MAX_YAML_TEXT)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.tag:
        if event.tag.endswith("binary"):
            return base64.b64decode(text)
        if not event.tag.endswith((":int", ":float", ":bool", ":null")):
            return text
    elif event.style:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return text


def _mapping(items: list[Any]) -> dict[str, Any]:
    keys = [key if type(key) is str else _key(key) for key in items[::2]]
    return dict(zip(keys, items[1::2], strict=True))


def _key(key: Any) -> str:
    if isinstance(key, dict | list):
        raise ValueError("a list or a mapping is used as a key")
    return key.decode() if isinstance(key, bytes) else str(key)


def _unpickled(tag: str, value: Any) -> Any:
    """The content of the Python objects that vcrpy leaves in cassettes. Others stay inert."""
    match tag.rpartition(".")[2], value:
        case "istr" | "str", [str(text)] | {"args": [str(text)]}:
            return text
        case "BytesIO", {"state": [content, *_]}:
            return content
        case "iter", [content] | {"args": [content]}:
            return content
    return value
