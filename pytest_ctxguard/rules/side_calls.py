"""Tells a call that only borrows a conversation (a summary, a title) from its next turn."""

import re

from ..wire.history import Message
from ..wire.setup import Setup
from .evidence import prose
from .step import Step

_CHORE = re.compile(
    r"\b(summar|title|recap\b|condens|compress|compact|classif|extract|hand-?off|digest|tl;?dr)"
)
_THE_CONVERSATION = re.compile(
    r"\b(conversation|chat|history|above|so far|transcript|discussion|dialog"
    r"|these (messages|turns))"
)
_SUMMARY = re.compile(
    r"summar|recap\b|(earlier|previous|prior) (conversation|context|turns|messages)"
    r"|conversation so far"
)


def _edges(message: Message) -> str:
    """An instruction stands before or after what it quotes."""
    text = prose(message.blocks)
    return (text if len(text) < 800 else f"{text[:400]} {text[-400:]}").lower()


def _system(setup: Setup) -> str:
    return prose(setup.system).lower()


def reads_as_summary(opening: Message, setup: Setup) -> bool:
    """Whether a conversation opens by summing up another, or by asking for that."""
    text = _edges(opening)
    if _SUMMARY.search(text):
        # "Summarise this article" starts afresh.
        return not re.search(r"summari[sz]e\b", text) or bool(_THE_CONVERSATION.search(text))
    return setup.fields.get("system") is not None and _mentions_summary(setup)


def _mentions_summary(setup: Setup) -> bool:
    text = prose(setup.system)
    return "summar" in f"{text[:400]} {text[-2000:]}".lower()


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
    last = step.request.tip.message
    ask = _edges(last) if last.role == "user" else ""
    asks_chore = bool(_CHORE.search(ask))
    new_system = here is not there and here.system_key != there.system_key
    new_tools = here is not there and here.tools_key != there.tools_key
    new_model = here.model is not there.model
    if not (new_system or new_tools or new_model):
        # "Summary of the conversation: ..." in the only message is the next turn, not a chore.
        return asks_chore and not parent.is_side_call and bool(_THE_CONVERSATION.search(ask))
    if parent.is_side_call and here.system_key == parent.setup.system_key and new_system:
        return True
    if asks_chore and not parent.is_side_call:
        return True
    if not new_system or (here.tools and not new_tools):
        return False
    return new_model or _is_another_role(_system(here), _system(there))


def _is_another_role(system: str, earlier: str) -> bool:
    """A prompt that is rendered afresh keeps most of its words; one that is dropped has none."""
    words, old = set(system.split()), set(earlier.split())
    return bool(words) and len(words & old) < 0.5 * min(len(words), len(old) or 1)
