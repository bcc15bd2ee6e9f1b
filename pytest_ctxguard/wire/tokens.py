"""An offline estimate of token counts: the text of each part, and what the API wraps it in."""

import json
import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from math import ceil, inf
from pathlib import Path
from typing import Any

from .blocks import CALLS, THINKING, seal
from .exchange import JSON
from .media import IMAGE_LIMITS, image_size, image_tokens, read_pdf
from .models import Model
from .text_tokens import text_estimate

Counter = Callable[[str, str], int]
"""`counter(text, model)` gives the tokens in a text, in place of the estimate."""

Costs = Mapping[str, int]
"""The tokens that the API adds, by cause. scripts/fit_tokens.py fits them."""

COSTS_FILE = Path(__file__).with_name("token_costs.toml")

# A signature is the base64 of the whole reasoning, encrypted, and of about this much besides.
_ENVELOPE_BYTES = 245
_UNREAD = frozenset(
    {"type", "id", "tool_use_id", "file_id", "media_type", "is_error", "signature"}
    | {"cache_control", "caller", "citations", "encrypted_content", "encrypted_index"}
)

_spaced_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@cache
def _shipped_costs(tokenizer: str) -> Costs:
    costs: Costs = tomllib.loads(COSTS_FILE.read_text("utf-8"))[tokenizer]
    return costs


def _object(value: Any) -> JSON:
    return value if isinstance(value, dict) else {}


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


class Meter:
    """Counts the parts of a request for one model. The parts add up to its input tokens.

    Any JSON is counted as well as it can be: judging its shape is for the rules.
    """

    def __init__(
        self, model: Model, counter: Counter | None = None, *, costs: Costs | None = None
    ) -> None:
        self._model = model
        self._counter = counter
        self._estimate = text_estimate(model.tokenizer).count
        self._costs = _shipped_costs(model.tokenizer) if costs is None else costs
        self.per_message = self._costs["message"]
        """What frames each message."""
        self.closing = self._costs["closing"]
        """What follows the last message, and so is never cached."""
        self.citations = self._costs["citations"]
        """The hidden prompt that the first block with citations enabled brings in."""

    def text(self, text: str) -> int:
        if self._counter is None:
            return self._estimate(text)
        count = self._counter(text, self._model.id) if text else 0
        if not isinstance(count, int | float) or not 0 <= count < inf:
            raise TypeError(f"counter must return a number of tokens, not {repr(count)[:60]}")
        return ceil(count)

    def block(self, block: JSON) -> int:
        """A block of a message or of the system prompt."""
        kind = _string(block.get("type"))
        if kind == "text":
            return self.text(_string(block.get("text")))
        if kind == "tool_result":
            return self._costs["result"] + self._content(block.get("content"))
        if kind in CALLS:
            return self._call(block)
        if kind in THINKING:
            return self._thinking(block)
        if kind == "image":
            return self._costs["image"] + self._image(_object(block.get("source")))
        if kind == "document":
            labels = self._content([block.get("title"), block.get("context")])
            return labels + self._document(_object(block.get("source")))
        if kind == "compaction":
            summary = self.text(_string(block.get("content")))
            return summary + self._costs["compaction"] if summary else 0
        return self._other(kind, block)

    def tool(self, tool: JSON) -> int:
        """One tool definition, custom or built in."""
        kind = _string(tool.get("type")) or "custom"
        if kind == "custom" or "input_schema" in tool:
            shown = {
                "description": tool.get("description") or "",
                "name": tool.get("name"),
                "parameters": tool.get("input_schema"),
            }
            if tool.get("input_examples"):
                shown["examples"] = tool["input_examples"]
            return self._costs["tool"] + self.text(_spaced_json(shown))
        family = kind.rstrip("0123456789").removesuffix("_")
        return self._cost_of(f"tool {family}", "unknown tool")

    def overhead(self, fields: JSON) -> int:
        """The hidden prompt that a request's top-level `fields` bring in."""
        costs = self._costs
        total = costs.get(f"{self._model.id} prompt", 0)
        tools = fields.get("tools")
        if tools and isinstance(tools, list):
            total += self._tool_prompt(_object(fields.get("tool_choice")))
            if any(_object(tool).get("defer_loading") for tool in tools):
                total += costs["deferred tools"]
        thinking = _object(fields.get("thinking")).get("type")
        if thinking == "enabled":
            total += costs["thinking enabled"]
        elif thinking == "adaptive":
            total += costs.get(f"{self._model.id} adaptive", 0)
        config = _object(fields.get("output_config"))
        if output := _object(config.get("format") or fields.get("output_format")):
            total += costs["output format"] + self.text(_spaced_json(output.get("schema")))
        if config.get("task_budget"):
            total += costs["task budget"]
        return total

    def _cost_of(self, name: str, otherwise: str) -> int:
        return self._costs[name if name in self._costs else otherwise]

    def _tool_prompt(self, choice: JSON) -> int:
        forced = choice.get("type") in ("any", "tool")
        mode = (
            "forced" if forced else "serial" if choice.get("disable_parallel_tool_use") else "auto"
        )
        total = self._model.tool_overhead[forced]
        total += self._costs.get(f"{self._model.id} {mode} tools", 0)
        if choice.get("type") == "tool":
            total += self._costs["named tool"] + self.text(_string(choice.get("name")))
        return max(0, total)

    def _content(self, value: Any) -> int:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return self.block(value)
        if isinstance(value, list):
            return sum(map(self._content, value))
        return 0 if value is None else self.text(str(value))

    def _call(self, block: JSON) -> int:
        arguments = _object(block.get("input"))
        lines = [_string(block.get("name"))]
        for name, value in arguments.items():
            lines.append(f"{name} {value if isinstance(value, str) else _spaced_json(value)}")
        framing = self._costs["call"] + self._costs["argument"] * len(arguments)
        return framing + self.text("\n".join(lines))

    def _thinking(self, block: JSON) -> int:
        shown = _string(block.get("thinking"))
        hidden = max(0, len(seal(block)) * 3 // 4 - _ENVELOPE_BYTES - len(shown))
        costs = self._costs
        return costs["thinking"] + self.text(shown) + costs["hidden kilobyte"] * hidden // 1000

    def signature_bytes(self, hidden_tokens: int) -> int:
        """The size of a signature that, beside no visible text, is counted as so many tokens."""
        return _ENVELOPE_BYTES + ceil(hidden_tokens * 1000 / self._costs["hidden kilobyte"])

    def _image(self, source: JSON) -> int:
        data = _string(source.get("data"))
        size = image_size(data) if data else None
        if size is None:
            return self._costs["unseen image"]
        return image_tokens(*size, IMAGE_LIMITS[self._model.tokenizer])

    def _document(self, source: JSON) -> int:
        if source.get("type") in ("text", "content"):
            return self._costs["document"] + self._content(
                source.get("data") or source.get("content")
            )
        data = _string(source.get("data"))
        pdf = read_pdf(data) if data else None
        if pdf is None:
            return self._costs["unseen document"]
        text = sum(map(self.text, pdf.texts)) * pdf.pages // len(pdf.texts)
        return self._costs["page"] * pdf.pages + text

    def _other(self, kind: str, block: JSON) -> int:
        """Server results, what they hold, and types that are not known yet."""
        if kind == "base64":
            return self._costs["unseen document"]
        total = self._cost_of(f"block {kind}", "other block")
        if sealed := _string(block.get("encrypted_content")):
            total += self._costs["encrypted kilobyte"] * (len(sealed) * 3 // 4) // 1000
        return total + self._content([value for key, value in block.items() if key not in _UNREAD])
