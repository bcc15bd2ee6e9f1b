"""Tells a call that only borrows a conversation (a summary, a title) from its next turn."""

import re
from functools import lru_cache

from ..wire.blocks import text_of
from ..wire.history import Message, Prefix
from ..wire.setup import Setup
from .evidence import prose
from .step import Step

_DIGESTS = ("summar", "title", "recap", "condens", "compress", "compact")
_CHORES = (*_DIGESTS, "classif", "extract")
_THE_CONVERSATION = re.compile(
    r"\b(conversation|chat|history|above|so far|transcript|discussion|dialog"
    r"|these (messages|turns))"
)
_THE_PAST = r"(conversation|context|turns|messages|chat|history|session|discussion)"
_SUMMARY = re.compile(
    r"^\W*(\w+[ _-])?(summary|recap)\s*([:\]>)*\n]|so far)"
    rf"|(summary|recap) of (\w+ ){{0,2}}{_THE_PAST}|(earlier|previous|prior) {_THE_PAST}"
    rf"|{_THE_PAST} (so far|summary|(was |were )?(compacted|removed|omitted|truncated))"
    r"|out of context",
    re.MULTILINE,
)
_HINTS = re.compile("summar|recap|earlier|previous|so far|context|messages")
_ASKS = re.compile(r"summari[sz]e\b|\b(write|give|make|produce|create)\b.{0,30}summary")


def _edges(text: str) -> str:
    """An instruction or a label stands before or after what it quotes."""
    return (text if len(text) < 800 else f"{text[:400]}\n{text[-400:]}").lower()


def _system(setup: Setup) -> str:
    return setup.system_text.lower()


def _is_summary(text: str) -> bool:
    return bool(_SUMMARY.search(text)) and not _ASKS.search(text[:200])


def opening_of(tip: Prefix) -> list[Message]:
    """Where a summary may stand: first, or behind an opening question and its answer."""
    return tip.first(3).messages()


def speaks_of_summary(opening: list[Message], setup: Setup) -> bool:
    """Whether a conversation may open with a summary of another, or by asking for one."""
    text = "".join([_edges(prose(message.blocks)) for message in opening])
    return bool(_HINTS.search(text) or (setup.system and _is_hinted(setup.system_text)))


@lru_cache(maxsize=16)
def _is_hinted(system: str) -> bool:
    return bool(_HINTS.search(system.lower()))


def reads_as_summary(opening: list[Message], setup: Setup) -> bool:
    """Whether a conversation opens by summing up another."""
    texts = [_system(setup), *(prose(message.blocks) for message in opening)]
    return any(_is_summary(_edges(text)) for text in texts)


def asks_for_digest(step: Step) -> bool:
    """Whether a request asks the model, in words, to sum up a conversation."""
    ask = _edges(prose(step.request.tip.message.blocks)) + _edges(step.setup.system_text)
    is_chore = any(word in ask for word in _DIGESTS)
    return is_chore and (step.is_side_call or bool(_THE_CONVERSATION.search(ask)))


def main_line(step: Step | None) -> Step | None:
    """The step itself or, for a side call, the nearest one that it borrowed from."""
    while step and step.is_side_call:
        step = step.parent
    return step


def is_side_call(step: Step, parent: Step) -> bool:
    main = main_line(parent)
    assert main, "a side call always has a parent"
    here, there = step.setup, main.setup
    if here.asks_for_summary:
        return False
    if (
        parent.is_side_call
        and parent.replay is None
        and step.replay
        and step.replay.source is parent
    ):
        return True  # It goes on with a side call that had only quoted the conversation.
    last = step.request.tip.message
    ask = _edges(prose(last.blocks)) if last.role == "user" else ""
    # What follows a summariser holds a summary, which is not a request for one.
    asks_chore = not parent.is_side_call and any(word in ask for word in _CHORES)
    is_about_conversation = asks_chore and bool(_THE_CONVERSATION.search(ask))
    if here is there:
        return is_about_conversation and any(word in ask for word in _DIGESTS)
    new_system, new_tools = here.system_key != there.system_key, here.tools_key != there.tools_key
    new_model = here.model is not there.model
    if parent.is_side_call and new_system and here.system_key == parent.setup.system_key:
        return True
    if is_about_conversation or (here.forces_tool and new_tools and not there.forces_tool):
        return True
    answers_a_call = any(block["type"] == "tool_result" for block in last.blocks)
    if here.tools and not new_tools and (answers_a_call or not new_model):
        return False
    system = _system(here)
    is_another_role = new_system and _is_another_role(here, there)
    if asks_chore:
        return new_model or new_tools or is_another_role or (new_system and not system)
    if _is_summary(_edges(system)) and not new_model:
        return False
    return is_another_role or (new_system and new_model)


def _is_another_role(here: Setup, there: Setup) -> bool:
    """A prompt that is rendered afresh keeps a sentence, or most words; a dropped one has none."""
    if _sentences(here) & _sentences(there):
        return False
    words, old = set(_system(here).split()), set(_system(there).split())
    return bool(words) and len(words & old) < 0.5 * min(len(words), len(old) or 1)


def _sentences(setup: Setup) -> set[str]:
    text = setup.system_text
    long = {part.strip() for part in re.split(r"[.!?\n]", text) if len(part.strip()) >= 15}
    return long | set(map(text_of, setup.system))
