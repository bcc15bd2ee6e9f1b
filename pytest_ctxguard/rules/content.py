"""Empty content, prefill, and blocks or roles that a model or API version does not take."""

from collections.abc import Iterator
from functools import cache, partial

from ..wire.blocks import THINKING, as_blocks, is_server_result
from ..wire.outline import Outline, Spot, api_path, path_of
from .finding import Finding, refused
from .settings import NEW_VERSION, doubt
from .step import Step

_PREFILL = (
    "This model does not support assistant message prefill. "
    "The conversation must end with a user message."
)
_empty = partial(refused, "empty-content")
_invalid = partial(refused, "invalid-request")


def check_content(step: Step) -> Iterator[Finding]:
    messages, spots = step.request.messages, step.outline.spots
    limit = step.setup.table.limits["messages"]
    if not messages:
        error = "messages: at least one message is required"
        yield _empty("messages", "has no messages", error, "keep at least the live question")
    elif len(messages) > limit:
        yield too_many_messages(limit)
    for i, _, message, _, _ in spots["empty"]:
        if message["role"] == "user":
            error = f"messages.{i}: user messages must have non-empty content"
            hint = "leave the message out, or say what happened in words"
            yield _empty(f"messages[{i}].content", "has an empty user message", error, hint)
    has_words = cache(partial(_has_words, step.outline)) if spots["blank"] else bool
    for spot in spots["blank"]:
        yield from _blank(spot, step.outline.role(spot[3]) == "assistant" and has_words(spot[3]))
    if any(not block["text"] for block in step.setup.system if block["type"] == "text"):
        error = "system: text content blocks must be non-empty"
        yield _empty("system", "has an empty system block", error, "leave empty blocks out")
    if spots["system"]:
        yield from _system_messages(step)
    if spots["media"] or spots["cited"]:
        yield from _media(step)


def too_many_messages(limit: int) -> Finding:
    error = f"messages: List should have at most {limit} items"
    return _invalid("messages", "has too many messages", error, "trim or compact the history")


def _has_words(outline: Outline, turn: int) -> bool:
    blocks = outline.blocks_of(turn)
    return any(block["type"] != "text" or block["text"].strip() for block in blocks)


def _blank(spot: Spot, allows_whitespace: bool) -> Iterator[Finding]:
    block, hint = spot[2], "leave out text blocks that hold no words"
    if not block["text"]:
        if block.get("cache_control"):
            yield Finding(
                rule="cache-control",
                path=path_of(spot),
                message="marks an empty text block for caching",
                api_error=f"{api_path(spot)}.text: cache_control cannot be set for empty "
                "text blocks",
                hint="put the marker on a block that has content",
            )
        error = "messages: text content blocks must be non-empty"
        yield _empty(path_of(spot), "has an empty text block", error, hint)
        return
    if allows_whitespace:
        return
    error = "messages: text content blocks must contain non-whitespace text"
    yield _empty(path_of(spot), "has a text block of only whitespace", error, hint)


def _system_messages(step: Step) -> Iterator[Finding]:
    i = step.outline.spots["system"][0][0]
    path, hint = f"messages[{i}]", "pass instructions in the system parameter"
    if not step.setup.model.system_role:
        error = "role 'system' is not supported on this model"
        yield _invalid(path, "has a system message, which its model does not take", error, hint)
    elif i == 0:
        error = "messages.0: use the top-level 'system' parameter for the initial system prompt"
        finding = _invalid(path, "opens with a system message", error, hint)
        yield doubt(finding, "A system message is meant to follow a user turn.")


def _media(step: Step) -> Iterator[Finding]:
    outline, setup = step.outline, step.setup
    if setup.route.version == NEW_VERSION:
        for spot in outline.spots["cited"]:
            error = f"{api_path(spot)}.text.citations: Extra inputs are not permitted"
            yield _invalid(path_of(spot), "has citations on a user's text", error, "drop them")
        for spot in outline.spots["media"]:
            if spot[2]["type"] == "document" and outline.role(spot[3]) == "assistant":
                error = f"{api_path(spot)}.document: Extra inputs are not permitted"
                message = "has a document in an assistant message"
                yield _invalid(path_of(spot), message, error, "put it in a user message")
    for spot in outline.spots["media"] if "citations" in setup.model.lacks else ():
        if spot[2].get("citations") == {"enabled": True}:
            error = f"'{setup.model_name}' does not support citations."
            yield _invalid(path_of(spot), "asks for citations", error, "use a newer model")
    media = outline.since("media", outline.visible_turn)
    limit = setup.model.max_media
    if len(media) > limit:
        images = sum(spot[2]["type"] == "image" for spot in media)
        files = sum(spot[2]["source"].get("type") not in ("text", "content") for spot in media)
        if files > limit:
            error = f"too many images and documents: {images} + {files - images} > {limit}"
            hint = "drop old images and documents from the history"
            yield Finding(
                rule="overflow",
                path=path_of(media[limit]),
                message="has too many images and documents",
                api_error=error,
                hint=hint,
            )


def check_turn_ends(step: Step) -> Iterator[Finding]:
    """An assistant turn may not end in thinking, nor a request in an unexpected assistant turn."""
    outline, messages = step.outline, step.request.messages
    for spot in outline.fresh("thinking"):
        i, j, block, turn, _ = spot
        if outline.role(turn) != "assistant":
            error = f"messages.{i}.content: thinking blocks may only be in `assistant` messages"
            yield _thinking(spot, "has thinking outside an assistant turn", error)
        elif j + 1 == len(messages[i]["content"]) and i + 1 == outline.end_of(turn):
            if block["type"] == "thinking" and not _was_cut_there(step, spot):
                error = (
                    f"messages.{i}: The final block in an assistant message cannot be `thinking`."
                )
                yield _thinking(spot, "has an assistant turn that ends in thinking", error)
    if messages and messages[-1]["role"] == "assistant" and not step.is_open_ended:
        yield from _prefill(step)


def _was_cut_there(step: Step, spot: Spot) -> bool:
    return step.is_open_ended and spot[0] == len(step.request.messages) - 1


def _thinking(spot: Spot, message: str, error: str) -> Finding:
    return Finding(
        rule="thinking-modified",
        path=path_of(spot),
        message=message,
        api_error=error,
        hint="keep or drop an assistant turn whole; drop one that was cut off while thinking",
    )


def _prefill(step: Step) -> Iterator[Finding]:
    i = len(step.request.messages) - 1
    blocks = as_blocks(step.request.messages[i]["content"])
    kinds = [block["type"] for block in blocks if block["type"] not in THINKING]
    if not kinds or kinds[-1] in ("compaction", "tool_use"):
        return
    replay = step.replay
    if replay and replay.turn == len(step.outline.turns) - 1:
        if replay.source.stop_reason == "pause_turn":
            return
    elif any(kind == "server_tool_use" or is_server_result(kind) for kind in kinds):
        return  # A stored turn that used server tools may have been paused.
    if not step.setup.model.prefill:
        message, error = "ends with an assistant message", _PREFILL
        hint = "end with a user message; ask for a format in words or with output_config"
    elif kinds[-1] == "text" and blocks[-1].get("text", "")[-1:].isspace():
        message = "ends with an assistant message that ends in whitespace"
        error = "messages: final assistant content cannot end with trailing whitespace"
        hint = "strip the end of the prefill"
    else:
        return
    yield Finding(
        rule="prefill", path=f"messages[{i}]", message=message, api_error=error, hint=hint
    )
