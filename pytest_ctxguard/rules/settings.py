"""Whether a request's settings suit its model, its betas and one another."""

from collections.abc import Iterator
from dataclasses import replace

from ..wire.setup import Setup
from .fields import missing_beta
from .finding import Finding, excerpt, refused
from .shapes import wrong_tag

NEW_VERSION = "2026-10-21"
_USE_ADAPTIVE = (
    'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
)
_USE_BETWEEN_TOOLS = (
    'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of '
    '{"type": "disabled"}. The model does not think before responding. The short updates it '
    "writes between tool calls come back as thinking blocks."
)
_BUDGET_TOO_LARGE = (
    "`max_tokens` must be greater than `thinking.budget_tokens`. Please consult our documentation "
    "at https://docs.claude.com/en/docs/build-with-claude/extended-thinking"
    "#max-tokens-and-context-window-size"
)


def refuse(path: str, api_error: str, hint: str, rule: str = "invalid-request") -> Finding:
    message = f"sets {path} in a way that the API refuses"
    return refused(rule, path, message, api_error, hint)


def doubt(finding: Finding, why: str) -> Finding:
    """A refusal that is likely but not certain becomes a warning."""
    return replace(
        finding,
        severity="warning",
        message=finding.message.replace("refuses", "may refuse"),
        api_error=None,
        consequence=f"{why} The 400 would be: {finding.api_error}",
    )


def check_settings(setup: Setup, is_complete: bool) -> Iterator[Finding]:
    """Unless `is_complete`, what is left out of the request is not held against it."""
    if is_complete:
        for name in ("model",) if setup.counts_only else ("model", "max_tokens"):
            if setup.fields.get(name) is None:
                yield refuse(name, f"{name}: Field required", f"set {name}")
    if setup.model_name and not setup.model.known:
        relative = "allows what any model does" if setup.model.id == "any" else ""
        yield Finding(
            rule="unknown-model",
            severity="warning",
            path="model",
            message=f"names a model that is not in the table, {excerpt(setup.model_name)}",
            consequence=f"The checker {relative or f'treats it as {setup.model.id}'}.",
            hint="correct the name, or add the model to the file that ctxguard_models names",
            subject=setup.model_name,
        )
    for check in (_edits, _sampling, _output, _thinking, _tools, _on_demand):
        yield from check(setup)


def check_platform(setup: Setup, unavailable: frozenset[str]) -> Iterator[Finding]:
    if missing := [beta for beta in setup.route.betas or () if beta in unavailable]:
        yield Finding(
            rule="invalid-request",
            path="anthropic-beta",
            message=f"asks for {', '.join(missing)}, which the platform lacks",
            api_error=f"Unexpected value(s) {', '.join(f'`{beta}`' for beta in missing)} for the "
            "`anthropic-beta` header. Please consult our documentation at docs.claude.com or try "
            "again without the header.",
            hint="catch the 400, and go on without the beta",
        )
    is_legacy = setup.route.platform == "bedrock" and setup.model.generation <= 4.6
    if is_legacy and setup.fields.get("cache_control"):
        error = "cache_control: Extra inputs are not permitted"
        yield refuse("cache_control", error, "on Bedrock, mark a block instead", "cache-control")


def _sampling(setup: Setup) -> Iterator[Finding]:
    for name in ("temperature", "top_p", "top_k"):
        value = setup.fields.get(name)
        if value is None:
            continue
        if setup.route.version == NEW_VERSION:
            yield refuse(name, f"{name}: Extra inputs are not permitted", f"leave {name} out")
        elif name != "top_k" and not 0 <= value <= 1:
            yield refuse(name, f"{name}: range: 0..1", "use a value from 0 to 1")
        elif not setup.model.sampling:
            finding = refuse(name, f"`{name}` is deprecated for this model.", f"leave {name} out")
            is_default = name == "temperature" and value == 1
            yield doubt(finding, "The default value may be let pass.") if is_default else finding


def _output(setup: Setup) -> Iterator[Finding]:
    model, limit = setup.model, setup.fields.get("max_tokens")
    if limit is not None and limit < 0:
        yield refuse("max_tokens", "max_tokens: must be greater than or equal to 0", "raise it")
    elif limit is not None and limit > model.max_output and not setup.has_beta("long_output"):
        finding = refuse(
            "max_tokens",
            f"max_tokens: {limit} > {model.max_output}, which is the maximum allowed number of "
            f"output tokens for {setup.model_name}",
            f"ask for at most {model.max_output}",
        )
        is_guess = "max_output" in model.guessed
        yield doubt(finding, "This model's limit is inferred.") if is_guess else finding
    elif limit == 0 and (setup.fields.get("stream") or setup.forces_tool or _is_manual(setup)):
        finding = refuse(
            "max_tokens",
            "max_tokens: 0 cannot be used with streaming, manual thinking or a forced tool",
            "warm the cache with a plain request",
        )
        yield doubt(finding, "This is inferred, not documented.")
    if setup.output_format and "output format" in model.lacks:
        error = f"'{setup.model_name}' does not support output format."
        yield refuse("output_config.format", error, "use a newer model")
    if setup.effort and model.efforts and setup.effort not in model.efforts:
        yield refuse(
            "output_config.effort",
            f"This model does not support effort level '{setup.effort}'. "
            f"Supported levels: {', '.join(model.efforts)}.",
            "use a supported level",
        )


def _is_manual(setup: Setup) -> bool:
    return bool(setup.thinking["type"] == "enabled")


def _thinking(setup: Setup) -> Iterator[Finding]:
    thinking, model = setup.fields.get("thinking"), setup.model
    if not thinking:
        return
    kind = thinking["type"]
    if "block_binding" in thinking:
        path = ("thinking", kind, "block_binding")
        if setup.lacks_beta("thinking_binding") or not setup.thinks:
            yield missing_beta(path, setup, "thinking_binding")
    if kind not in model.thinking:
        error = f'"thinking.type.{kind}" is not supported for this model.'
        if kind == "adaptive":
            error = "adaptive thinking is not supported on this model"
        elif kind == "disabled" and "between_tools" in model.thinking:
            error = _USE_BETWEEN_TOOLS
        elif kind != "between_tools" and "adaptive" in model.thinking:
            error = f"{error} {_USE_ADAPTIVE}"
        yield refuse("thinking.type", error, f"{model.id} takes {' or '.join(model.thinking)}")
    elif not setup.thinks and setup.effort in model.efforts_need_thinking:
        yield refuse(
            "output_config.effort",
            f"output_config.effort '{setup.effort}' is not supported when thinking is disabled on "
            "this model. Use effort 'high' or below, or enable thinking.",
            "lower the effort, or turn thinking on",
        )
    if _is_manual(setup):
        yield from _thinking_budget(setup)


def _thinking_budget(setup: Setup) -> Iterator[Finding]:
    budget, least = setup.thinking["budget_tokens"], setup.table.limits["min_thinking_budget"]
    limit = setup.fields.get("max_tokens")
    # Interleaved thinking spends its budget over the whole tool loop.
    spans_replies = setup.tools and not setup.lacks_beta("interleaved_thinking")
    if budget < least:
        error = f"thinking.enabled.budget_tokens: Input should be greater than or equal to {least}"
        yield refuse("thinking.budget_tokens", error, f"give it at least {least} tokens")
    elif limit and budget >= limit and not (spans_replies and setup.route.betas):
        yield refuse("max_tokens", _BUDGET_TOO_LARGE, "raise max_tokens above the budget")


def _tools(setup: Setup) -> Iterator[Finding]:
    names = [tool["name"] for tool in setup.tools if tool.get("name")]
    if len(set(names)) < len(names):
        yield refuse("tools", "tools: Tool names must be unique.", "list each tool once")
    if not setup.forces_tool:
        return
    model, hint = setup.model, "use tool_choice auto"
    stated = (setup.fields.get("thinking") or {}).get("type")
    if not model.forced_tools:
        error = 'tool_choice: type "tool" and "any" are not supported for this model.'
        finding = refuse("tool_choice", error, hint)
        is_guess = "forced_tools" in model.guessed
        yield doubt(finding, "Related models refuse forced tools.") if is_guess else finding
    elif stated and setup.thinks and stated not in model.forced_tools_while_thinking:
        error = "Thinking may not be enabled when tool_choice forces tool use."
        yield refuse("tool_choice", error, f"{hint}, or turn thinking off")


def _edits(setup: Setup) -> Iterator[Finding]:
    if "context_management" not in setup.fields:
        return
    strategies = setup.table.strategies
    if setup.lacks_beta("context_editing") and setup.lacks_beta("threshold_compaction"):
        feature, rule = "context_editing", "invalid-request"
        if "compact" in setup.edits:
            feature, rule = "threshold_compaction", "compaction-config"
        yield missing_beta(("context_management",), setup, feature, rule)
        return
    for k, edit in enumerate(setup.edit_list):
        strategy, path = strategies[edit["type"]], f"context_management.edits[{k}]"
        prefix = f"context_management.edits.{k}"
        if strategy == "compact":
            yield from _threshold(setup, edit["type"], path, prefix)
        elif setup.lacks_beta("context_editing"):
            error = f"{prefix}: {wrong_tag((), edit['type'], _ids(setup, compact=True)).reason}"
            finding = refuse(
                path, error, f"send the beta {min(setup.table.betas['context_editing'])}"
            )
            yield doubt(finding, "The compaction beta may not enable clearing.")
        if strategy == "clear_thinking" and k and "clear_tool_uses" in setup.edits:
            error = f"context_management: `{edit['type']}` must be the first strategy in `edits`"
            yield refuse(path, error, "list it first", "compaction-config")
        elif strategy == "clear_thinking" and setup.thinking["type"] == "disabled":
            error = f"`{edit['type']}` strategy requires `thinking` to be enabled or adaptive"
            yield refuse(
                path, error, "turn thinking on, or leave the edit out", "compaction-config"
            )


def _ids(setup: Setup, compact: bool) -> tuple[str, ...]:
    strategies = setup.table.strategies
    return tuple(name for name in strategies if (strategies[name] == "compact") == compact)


def _threshold(setup: Setup, name: str, path: str, prefix: str) -> Iterator[Finding]:
    rule, least = "compaction-config", setup.table.limits["min_compaction_trigger"]
    if setup.lacks_beta("threshold_compaction"):
        error = f"{prefix}: {wrong_tag((), name, _ids(setup, compact=False)).reason}"
        beta = min(setup.table.betas["threshold_compaction"])
        finding = refuse(path, error, f"send the beta {beta}", rule)
        yield replace(finding, message="asks for compaction without its beta")
    elif not setup.model.compaction:
        error = f"'{setup.model_name}' does not support the '{name}' context management strategy."
        finding = refuse(path, error, "summarise on the client for this model", rule)
        yield replace(finding, message=f"asks for compaction, which {setup.model.id} lacks")
    elif (setup.compaction_trigger or 0) < least:
        error = f"{prefix}.{name}: trigger.value must be at least {least}"
        hint = f"use {least} or more; in a test, scale= or api.compact() makes it fire"
        yield refuse(f"{path}.trigger", error, hint, rule)


def _on_demand(setup: Setup) -> Iterator[Finding]:
    if not setup.asks_for_summary:
        return
    fields, rule = setup.fields, "compaction-config"
    beta = min(setup.table.betas["on_demand_compaction"])
    longest = setup.table.limits["compaction_instructions"]
    clashes = {
        "context_management": fields.get("context_management"),
        "stop_sequences": fields.get("stop_sequences"),
        "output_config.format": setup.output_format,
        "tool_choice": setup.forces_tool,
        "output_config.task_budget.remaining": setup.states_remaining_budget,
    }
    if setup.lacks_beta("on_demand_compaction"):
        error = f"compaction: this parameter requires anthropic-beta: {beta}"
        yield refuse("compaction", error, f"send the beta {beta}", rule)
    elif not setup.model.compaction:
        error = f"compaction: '{setup.model_name}' does not support compaction."
        yield refuse("compaction", error, "summarise on the client for this model", rule)
    elif len(fields["compaction"].get("instructions") or "") > longest:
        error = f"compaction.instructions: String should have at most {longest} characters"
        yield refuse("compaction.instructions", error, "shorten the instructions", rule)
    for name, value in clashes.items():
        if value:
            error = f"compaction: cannot be combined with `{name}`"
            yield refuse(name, error, f"leave {name} out of the compaction request", rule)
