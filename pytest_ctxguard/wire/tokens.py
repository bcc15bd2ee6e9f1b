"""An offline estimate of token counts."""

from collections.abc import Callable

from .blocks import seal, text_of
from .codec import encode
from .exchange import JSON
from .models import Model

Counter = Callable[[str, str], int]
"""`counter(text, model)` gives the tokens in a text, in place of the estimate."""


class Meter:
    """Counts the parts of a request for one model. The parts add up to its input tokens."""

    def __init__(self, model: Model, counter: Counter | None = None) -> None:
        self._model = model
        self._counter = counter
        self.per_message = 4
        """What frames each message."""
        self.closing = 3
        """What follows the last message, and so is never cached."""

    def text(self, text: str) -> int:
        if self._counter:
            return self._counter(text, self._model.id)
        return -(-len(text) // (4 if self._model.tokenizer == "old" else 3))

    def block(self, block: JSON) -> int:
        """A block of a message or of the system prompt."""
        return max(self.text(text_of(block)), len(seal(block)) // 5)

    def tool(self, tool: JSON) -> int:
        """One tool definition, custom or built in."""
        return self.text(encode(tool).decode())

    def overhead(self, fields: JSON) -> int:
        """The hidden prompt that a request's top-level `fields` bring in."""
        forced = (fields.get("tool_choice") or {}).get("type") in ("any", "tool")
        return self._model.tool_overhead[forced] if fields.get("tools") else 0
