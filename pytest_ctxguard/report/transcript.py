"""Traffic as short, stable lines for snapshots: what each request added, removed or changed."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ..rules.finding import excerpt, printable
from ..rules.side_calls import main_line
from ..rules.step import Step
from ..wire.blocks import CALLS, THINKING, is_summary, text_of
from ..wire.call import error_of
from ..wire.codec import encode_sorted
from ..wire.exchange import JSON
from ..wire.history import Message
from ..wire.usage import applied_edits

_SETTINGS = (
    "model",
    "thinking",
    "tool_choice",
    "context_management",
    "compaction",
    "cache_control",
)


class _Entry(NamedTuple):
    key: tuple[str, int, bool]
    role: str
    block: JSON


def transcript(steps: list[Step]) -> str:
    names: dict[str, str] = {}
    lines = [line for step in steps for line in _exchange(step, names)]
    return "\n".join(map(printable, lines))


def _exchange(step: Step, names: dict[str, str]) -> Iterator[str]:
    parent = main_line(step.parent)
    title = f"{step.request_name}{' (count_tokens)' if step.setup.counts_only else ''}"
    if parent:
        title += f", {'aside from' if step.is_side_call else 'after'} {parent.index + 1}"
    yield title
    # The history comes first, so that a lost block opens the diff.
    messages = list(_message_changes(step, parent, names))
    settings = list(_setting_changes(step, parent))
    yield from messages + settings if parent else settings + messages
    yield from _response(step, names)


def _setting_changes(step: Step, parent: Step | None) -> Iterator[str]:
    now = _settings(step)
    was = _settings(parent) if parent else {}
    for name in {**was, **now}:
        if name not in now:
            yield f"  - {name}"
        elif was.get(name, (None,))[0] != now[name][0]:
            yield f"  {'~' if name in was else '+'} {name} {now[name][1]}"


def _settings(step: Step) -> dict[str, tuple[object, str]]:
    """By name: a value to compare, and its short form."""
    setup = step.setup
    found: dict[str, tuple[object, str]] = {}
    for name in _SETTINGS:
        if (value := setup.fields.get(name)) is not None:
            found[name] = (value, " ".join(_leaves(value))[:200])
    if setup.system:
        found["system"] = (setup.system_key, _short(" ".join(map(text_of, setup.system))))
    if setup.tools:
        tools = [str(tool.get("name") or tool.get("type")) for tool in setup.tools]
        found["tools"] = (setup.tools_key, ", ".join(tools[:8]) + ", …" * (len(tools) > 8))
    return found


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key in sorted(value, key=lambda key: (key != "type", key)):
            is_named = key not in ("type", "value", "edits") and value[key] is not None
            yield from [key] if is_named else ()
            yield from _leaves(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value)


def _message_changes(step: Step, parent: Step | None, names: dict[str, str]) -> Iterator[str]:
    """The request's messages, against those of its parent with the parent's reply appended."""
    tip = step.request.tip
    earlier = parent.request.tip if parent else tip.first(0)
    shared = earlier.shared_with(tip).length
    expected = earlier.messages(shared) + ([parent.reply] if parent and parent.reply else [])
    old, new = _entries(expected), _entries(tip.messages(shared))
    for a, b, c, d in _changed_ranges([e.key for e in old], [e.key for e in new]):
        removed, added = old[a:b], new[c:d]
        while removed and added and _is_same_slot(removed[0], added[0]):
            removed.pop(0)
            yield f"  ~ {_line(added.pop(0), names)}"
        if not step.is_side_call:  # What a side call leaves out is not lost.
            yield from (f"  - {_line(entry, names)}" for entry in removed)
        yield from (f"  + {_line(entry, names)}" for entry in added)


def _changed_ranges(old: list[Any], new: list[Any]) -> list[tuple[int, int, int, int]]:
    # A sliding window is told at a glance; difflib takes quadratic time over repeated messages.
    for start in range(1, len(old) // 2 if len(old) > 32 and new else 0):
        kept = len(old) - start
        if old[start] == new[0] and old[start:] == new[:kept]:
            return [(0, start, 0, 0), (len(old), len(old), kept, len(new))]
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]


def _entries(messages: list[Message]) -> list[_Entry]:
    return [
        _Entry((message.role, key, bool(block.get("encrypted_content"))), message.role, block)
        for message in messages
        for block, key in zip(message.blocks, message.keys, strict=True)
    ]


def _is_same_slot(old: _Entry, new: _Entry) -> bool:
    kind = old.block["type"]
    is_alike = (old.role, kind) == (new.role, new.block["type"]) and kind != "text"
    return is_alike and all(old.block.get(k) == new.block.get(k) for k in ("id", "tool_use_id"))


def _short(text: str, quotes: bool = True) -> str:
    """The start of a text and, if there is more, its length, so that a lost ending shows."""
    shown = excerpt(text)
    length = f" ({len(text)} chars)" if shown.endswith('…"') else ""
    return (shown if quotes else shown[1:-1]) + length


def _line(entry: _Entry, names: dict[str, str]) -> str:
    return f"{entry.role} {_block(entry.block, names)}"


def _block(block: JSON, names: dict[str, str]) -> str:
    kind = block["type"]
    if kind in CALLS:
        names[block["id"]] = block["name"]
        arguments = _short(encode_sorted(block["input"]).decode(), quotes=False)
        return f"{kind} {block['name']} {arguments}"
    label = kind
    if "tool_use_id" in block:
        label += f" {names.get(str(block['tool_use_id']), '(no call)')}"
        label += " (error)" if block.get("is_error") else ""
    if kind == "compaction" and not is_summary(block):
        return "compaction (no summary)"
    words = text_of({key: value for key, value in block.items() if key != "name"})
    return f"{label} {_short(words)}" if words or kind not in (*THINKING, "image") else label


def _response(step: Step, names: dict[str, str]) -> Iterator[str]:
    exchange = step.exchange
    if step.reply is None:
        if exchange.status != 200:
            cause = step.refusal.rule if step.refusal else error_of(exchange.response).get("type")
            yield f"{step.name}: {exchange.status or 'none'} {cause or ''}".rstrip()
        return
    yield f"{step.name}: {step.stop_reason or 'broken off'}"
    for edit in applied_edits(exchange.response) or ():
        count = edit.get("cleared_tool_uses", edit.get("cleared_thinking_turns"))
        yield f"  ! {edit.get('type')} cleared {count}"
    yield from (f"  < {_block(block, names)}" for block in step.reply.blocks)
