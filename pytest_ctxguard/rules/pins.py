"""A pinned text, once seen, goes on reaching the model."""

import json
from collections.abc import Callable, Iterable, Iterator

from ..wire.blocks import text_of
from ..wire.codec import plain
from ..wire.exchange import JSON
from ..wire.history import Fold, Prefix
from ..wire.secrets import mask
from ..wire.setup import Setup
from ..wire.view import Viewer
from .evidence import squash, words_of
from .finding import Finding, excerpt
from .step import Step


def head_words(setup: Setup) -> str:
    """All that the model can read in the system prompt and the tools, squashed."""
    parts = [*setup.system, *({"type": "tool", "tool": tool} for tool in setup.loaded_tools)]
    return squash("\n".join(map(text_of, parts)))


class Pin:
    def __init__(self, text: str, when: Callable[[JSON], object] | None = None) -> None:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"a pin is a text with some words in it, not {text!r}")
        self.text = text
        self._when = when
        # The model also reads it inside JSON; and a cassette's replies have credentials masked.
        escaped = (json.dumps(text, ensure_ascii=only)[1:-1] for only in (True, False))
        self._forms = set(map(squash, (text, mask(text), *escaped)))
        self._in_messages: Fold[bool] = Fold(
            False, lambda found, node: found or self._is_part_of(words_of(node.message))
        )
        self._in_head: dict[Setup, bool] = {}
        self._holder: dict[Step, Step | None] = {}

    def _is_part_of(self, words: str) -> bool:
        return any(form in words for form in self._forms)

    def is_in(self, setup: Setup, tip: Prefix) -> bool:
        if setup not in self._in_head:
            self._in_head[setup] = self._is_part_of(head_words(setup))
        return self._in_head[setup] or self._in_messages(tip)

    def was_sent(self, step: Step) -> bool:
        """A request that could not be read gets the benefit of the doubt."""
        return step.view is None or self.is_in(step.setup, step.request.tip)

    def _last_holder(self, step: Step | None) -> Step | None:
        """The latest request in a step's line that showed the pin to the model."""
        line = []
        while step and step not in self._holder:
            line.append(step)
            step = step.parent
        holder = self._holder[step] if step else None
        for step in reversed(line):
            if step.view and not step.is_side_call and self.is_in(step.setup, step.view.tip):
                holder = step
            self._holder[step] = holder
        return holder

    def check(self, step: Step, viewer: Viewer) -> Iterator[Finding]:
        assert step.view
        if step.is_side_call or step.setup.counts_only or self.is_in(step.setup, step.view.tip):
            return
        holder = self._last_holder(step.parent)
        if holder is None and not self.was_sent(step):
            return
        if self._when and not self._when(plain(step.request.body)):
            return
        path, cause = "messages", ""
        hint = "put it in the system prompt, or keep it through every trim and summary"
        if self.was_sent(step):
            hint = "put it in the system prompt, or state it again after compaction or clearing"
            cause = "It is sent, but context editing clears it before the model reads it."
            if not self._in_messages(viewer.compacted(step.request.tip)):
                cause = "It stands only before the compaction block, whose summary leaves it out."
        elif holder and self._in_head[holder.setup]:
            path, hint = "system", "send the system prompt, whole, with every request"
        yield Finding(
            rule="constraint-lost",
            path=path,
            message=f"no longer shows the model the pinned text {excerpt(self.text)}",
            evidence=(("last seen", holder.request_name),) if holder else (),
            consequence=cause,
            hint=hint,
            subject=self.text,
        )

    def never_seen(self) -> Finding:
        return Finding(
            rule="unused-script",
            message=f"no request held the pinned text {excerpt(self.text)}",
            consequence="A pin is checked only once it has been seen, so this one checked nothing.",
            hint="pin the words as the code sends them",
            subject=self.text,
        )


def pins_of(texts: Iterable[str]) -> list[Pin]:
    return [Pin(text) for text in ([texts] if isinstance(texts, str) else texts)]
