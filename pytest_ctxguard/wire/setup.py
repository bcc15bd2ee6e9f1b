"""Everything in a request but its messages. It seldom changes, so its facts are remembered."""

from functools import cached_property
from typing import NamedTuple

from .blocks import as_blocks, essence, system_identity, text_of, value_identity
from .exchange import COUNT_TOKENS, JSON, MESSAGES
from .models import Table


class Route(NamedTuple):
    """What the URL and the headers say. `None` stands for unknown."""

    endpoint: str = MESSAGES
    betas: tuple[str, ...] | None = None
    version: str | None = None
    platform: str = "anthropic"


class Setup:
    """The properties may be read only once the schema rule has passed the fields."""

    def __init__(self, route: Route, fields: JSON, table: Table) -> None:
        self.route = route
        self.fields = fields
        self.table = table
        name = fields.get("model")
        self.model_name: str = name if isinstance(name, str) else ""
        self.model = table.model(self.model_name)
        self.counts_only = route.endpoint == COUNT_TOKENS

    def has_beta(self, feature: str) -> bool:
        """Whether the request names a beta that enables `feature`."""
        return not self.table.betas[feature].isdisjoint(self.route.betas or ())

    def lacks_beta(self, feature: str) -> bool:
        """Whether the request is known to name no beta that enables `feature`."""
        return self.route.betas is not None and not self.has_beta(feature)

    @cached_property
    def knows_its_betas(self) -> bool:
        """If not, one that the table lacks may bring fields of its own."""
        return frozenset().union(*self.table.betas.values()).issuperset(self.route.betas or ())

    @cached_property
    def system(self) -> list[JSON]:
        return as_blocks(self.fields.get("system"))

    @cached_property
    def system_text(self) -> str:
        return "\n".join(map(text_of, self.system))

    @cached_property
    def tools(self) -> list[JSON]:
        return self.fields.get("tools") or []

    @cached_property
    def system_key(self) -> int:
        return hash(tuple(map(system_identity, self.system)))

    @cached_property
    def loaded_tools(self) -> list[JSON]:
        """The tools that stand in the prompt. A deferred one enters where it is referred to."""
        return [tool for tool in self.tools if not tool.get("defer_loading")]

    @cached_property
    def tools_key(self) -> int:
        return value_identity(
            [{**essence(tool), "type": tool.get("type") or "custom"} for tool in self.loaded_tools]
        )

    @cached_property
    def thinking(self) -> JSON:
        """The thinking configuration in force, with the model's default filled in."""
        default = "adaptive" if self.model.thinks_by_default else "disabled"
        return self.fields.get("thinking") or {"type": default}

    @cached_property
    def thinks(self) -> bool:
        return self.thinking["type"] in ("adaptive", "enabled")

    @cached_property
    def on_prefix_mismatch(self) -> str | None:
        return (self.thinking.get("block_binding") or {}).get("prefix_mismatch_behavior")

    @cached_property
    def effort(self) -> str | None:
        return (self.fields.get("output_config") or {}).get("effort")

    @cached_property
    def output_format(self) -> JSON | None:
        found = (self.fields.get("output_config") or {}).get("format")
        found = found or self.fields.get("output_format")
        return found if isinstance(found, dict) else None

    @cached_property
    def tool_choice(self) -> str:
        return str((self.fields.get("tool_choice") or {}).get("type", "auto"))

    @cached_property
    def forces_tool(self) -> bool:
        return self.tool_choice in ("any", "tool")

    @cached_property
    def edit_list(self) -> list[JSON]:
        return (self.fields.get("context_management") or {}).get("edits") or []

    @cached_property
    def edits(self) -> dict[str, JSON]:
        """The context edits by strategy: `clear_thinking`, `clear_tool_uses`, `compact`."""
        strategies = self.table.strategies
        return {strategies.get(edit["type"]) or edit["type"]: edit for edit in self.edit_list}

    def clearing_trigger(self, edit: JSON) -> JSON:
        """When an edit clears tool results: after so many tokens, or tool uses."""
        return edit.get("trigger") or {"value": self.table.limits["clearing_trigger"]}

    @cached_property
    def compaction_trigger(self) -> int | None:
        """The input size at which the API compacts, if threshold compaction is on."""
        edit = self.edits.get("compact")
        if edit is None:
            return None
        default = self.table.limits["compaction_trigger"]
        return int((edit.get("trigger") or {}).get("value", default))

    @cached_property
    def asks_for_summary(self) -> bool:
        """Whether this is an on-demand compaction request."""
        return self.fields.get("compaction") is not None and not self.counts_only

    @cached_property
    def marks_cache(self) -> bool:
        """Whether caching is automatic, or a tool or system block is a breakpoint."""
        return any(part.get("cache_control") for part in (self.fields, *self.tools, *self.system))

    @cached_property
    def window(self) -> int:
        model = self.model
        return (self.has_beta("long_context") and model.long_window) or model.window

    @cached_property
    def states_remaining_budget(self) -> bool:
        budget = (self.fields.get("output_config") or {}).get("task_budget") or {}
        return budget.get("remaining") is not None
