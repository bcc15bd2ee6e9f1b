"""Explains a test that died of reading `content[0].text` from a block that has no text."""

import traceback
from collections.abc import Iterator

from ..wire.blocks import THINKING
from .compaction import APPEND_CONTENT
from .evidence import describe
from .finding import Finding
from .step import Step


def causes(error: BaseException) -> Iterator[BaseException]:
    """An exception, and those that frameworks wrapped in it."""
    pending, seen = [error], set()
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            pending += current.exceptions if isinstance(current, BaseExceptionGroup) else ()
            pending += filter(None, [current.__cause__])


def explain_crash(error: BaseException, steps: list[Step]) -> Finding | None:
    for cause in causes(error):
        for step in reversed(steps[-8:]):
            first = step.reply.blocks[0]["type"] if step.reply and step.reply.blocks else ""
            if (first == "compaction" or first in THINKING) and _missed_text(
                cause, first, step, steps
            ):
                return _note(step, first)
    return None


def _missed_text(error: BaseException, kind: str, step: Step, steps: list[Step]) -> bool:
    if isinstance(error, AttributeError) and "'text'" in str(error):
        # An SDK that does not know a block type parses it as another, but keeps its `type`.
        found = getattr(error.obj, "type", None)
        return found == kind if found else kind.split("_")[-1] in str(error).lower()
    if step is not steps[-1]:
        return False
    if isinstance(error, KeyError):
        return error.args == ("text",)
    is_of_none = isinstance(error, AttributeError | TypeError) and "NoneType" in str(error)
    lines = [frame.line or "" for frame in traceback.extract_tb(error.__traceback__)]
    return is_of_none and (kind == "compaction" or any("[0].text" in line for line in lines))


def _note(step: Step, kind: str) -> Finding:
    assert step.reply
    is_summary = kind == "compaction"
    return Finding(
        rule="compaction-dropped" if is_summary else "thinking-dropped",
        exchange=step.index,
        path="content[0].text",
        message=f"{step.name} opens with a {kind} block, which has no text",
        evidence=(("received", describe(step.reply.blocks)),),
        consequence="Reading only its text blocks would hide this crash, and lose the "
        + ("summary." if is_summary else "model's reasoning."),
        hint=f"{APPEND_CONTENT}; to show a reply, join its blocks of type text",
        origin=step.exchange.origin,
    )
