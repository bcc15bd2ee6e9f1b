"""Whether a history holds the whole of a response."""

from collections.abc import Iterable
from typing import Any

from ..wire.blocks import THINKING, identity, is_summary
from ..wire.codec import plain
from ..wire.exchange import JSON
from .checker import Checker
from .compaction import APPEND_CONTENT
from .evidence import describe
from .finding import Finding
from .lone_history import read_alone


def check_replayed(response: Any, messages: Iterable[Any]) -> list[Finding]:
    """What keeps `messages` from holding the whole of `response`."""
    reply = plain(response)
    content = reply.get("content") if isinstance(reply, dict) else reply
    if not isinstance(content, list):
        raise TypeError("response must be a message, or its list of content blocks")
    checker = Checker(is_complete=False)
    received = checker.reader.schema.readable(content, from_api=True)
    step = read_alone(checker, messages, {}, "the history")
    outline = step.outline
    wanted = [(_whole(block), block) for block in received if block.get("text") != ""]
    turns = [(at, outline.role(n), outline.blocks_of(n)) for n, at in enumerate(outline.turns)]
    keys = {key for key, _ in wanted}
    is_signed = any(is_summary(block) and block.get("signature") for block in received)
    replies = [turn for turn in turns if is_signed or turn[1] == "assistant"]
    i, _, sent = max(
        reversed(replies),
        key=lambda turn: len(keys & set(map(_whole, turn[2]))),
        default=(0, "", []),
    )
    remaining = iter(map(_whole, sent))
    missing = [block for key, block in wanted if key not in remaining]
    if not missing or _only_text_differs(received, sent):
        return []
    present = set(map(_whole, sent))
    absent = [block for key, block in wanted if key not in present] or missing
    original = step.exchange.request["messages"][i].get("content") if replies else None
    return [
        Finding(
            rule=_rule_for(absent, sent),
            path=f"messages[{i}].content" if replies else "messages",
            message=f"the history lacks, or changes, the response's {describe(absent)}",
            evidence=(
                ("received", describe(received)),
                ("kept", describe(original) if replies else "no assistant turn"),
            ),
            hint=APPEND_CONTENT,
        )
    ]


def _whole(block: JSON) -> int:
    opaque = (block.get("encrypted_content"), block.get("signature"))
    return hash((identity(block), *(opaque if block["type"] == "compaction" else ())))


def _only_text_differs(received: list[JSON], sent: list[JSON]) -> bool:
    """Whether adjacent texts were merged, and nothing else."""

    def merged(blocks: list[JSON]) -> list[int | str]:
        keys: list[int | str] = []
        for block in blocks:
            if block["type"] != "text":
                keys.append(_whole(block))
            elif keys and isinstance(keys[-1], str):
                keys[-1] += block["text"]
            else:
                keys.append(block["text"])
        return keys

    return merged(received) == merged(sent)


def _rule_for(absent: list[JSON], sent: list[JSON]) -> str:
    lost, kept = ({block["type"] for block in blocks} for blocks in (absent, sent))
    if "compaction" in lost:
        return "compaction-damaged" if "compaction" in kept else "compaction-dropped"
    if lost & THINKING:
        return "thinking-modified" if kept & THINKING else "thinking-dropped"
    if "tool_use" in lost:
        return "tool-pairing"
    return "policy" if lost == {"text"} else "server-tool-pair"
