"""Server-side threads: rebuilding the conversation, and what a thread refuses."""

from collections.abc import Iterator
from dataclasses import replace

from ..wire.exchange import JSON
from ..wire.request import Request, Store
from ..wire.setup import Setup
from .fields import missing_beta
from .finding import Finding
from .step import Step

RECOVERABLE = frozenset(
    {"thread_unsupported_request", "thread_already_continued", "thread_continue_in_flight"}
)
"""The SDK answers these by sending the whole history again."""

_STORED = ("system", "tools")
_FIXED = (
    *("model", "tool_choice", "thinking", "mcp_servers"),
    *("context_management", "output_config", "cache_control"),
)


def previous_id(body: JSON) -> str | None:
    """The reply that a request continues, if it continues a thread."""
    match body.get("thread"):
        case {"type": "continue", "previous_message_id": str(message_id)}:
            return message_id
    return None


class Threads:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.stored: dict[str, Step] = {}
        self._continued: set[str] = set()

    def remember(self, step: Step) -> None:
        response = step.exchange.response
        if step.reply is None or response is None or step.stop_reason is None:
            return
        if previous := previous_id(step.exchange.request):
            self._continued.add(previous)
        last = step.reply.blocks[-1]["type"] if step.reply.blocks else ""
        if not (step.stop_reason == "max_tokens" and last == "tool_use"):
            self.stored[str(response.get("id"))] = step
            self._continued.discard(str(response.get("id")))  # A mock may give one id to all.

    def rebuild(self, request: Request, earlier: Step) -> Request:
        """The whole conversation that a continuing request stands for."""
        assert earlier.reply
        stored = {k: v for k, v in earlier.setup.fields.items() if k in _STORED}
        setup = earlier.setup
        if {**request.setup.fields, **stored} != setup.fields or request.setup.route != setup.route:
            setup = self._store.setup(request.setup.route, {**request.setup.fields, **stored})
        tip = earlier.request.tip.extend([earlier.reply, *request.tip.messages()])
        added = [earlier.reply.raw, *request.messages]
        body = {**setup.fields, "messages": earlier.request.messages + added}
        return Request(self._store, setup, body, tip)

    def check(self, request: Request) -> Iterator[Finding]:
        setup, thread = request.setup, request.body["thread"]
        previous = previous_id(request.body)
        if setup.counts_only or setup.route.platform in ("bedrock", "vertex"):
            yield _refusal("thread: Extra inputs are not permitted", "send the whole history")
        elif setup.lacks_beta("threads"):
            yield missing_beta(("thread",), setup, "threads")
        elif thread != {"type": "create"} and previous is None:
            error = "thread: Input should be of type 'create', or 'continue' with an id"
            yield _refusal(error, "give previous_message_id with type continue")
        elif _is_unsupported(setup):
            yield _refusal(
                "thread: context editing and compaction are not supported when `thread` is set.",
                "send the whole history, without a thread",
                {"error_code": "thread_unsupported_request", "unsupported": ["context_management"]},
            )
        elif previous in self.stored:
            yield from self._continuation(setup, previous or "")

    def _continuation(self, setup: Setup, previous: str) -> Iterator[Finding]:
        if resent := [name for name in _STORED if name in setup.fields]:
            error = f"{resent[0]}: may not be set when continuing a thread"
            hint = f"send {' and '.join(resent)} only when you create the thread"
            yield replace(_refusal(error, hint), path=resent[0])
        was, now = _fingerprint(self.stored[previous].setup), _fingerprint(setup)
        if changed := [name for name in was if was[name] != now[name]]:
            yield _refusal(
                f"thread: {', '.join(changed)} must be the same as when the thread was created.",
                "resend these unchanged, or create a new thread",
                {"error_code": "thread_fingerprint_mismatch"},
            )
        if previous in self._continued:
            yield _refusal(
                f"thread: {previous} has already been continued.",
                "continue from the latest reply, or create a new thread to branch",
                {"error_code": "thread_already_continued"},
            )


def _is_unsupported(setup: Setup) -> bool:
    edits = dict(setup.edits)
    if edits.get("clear_thinking", {}).get("keep") in ("all", {"type": "all"}):
        del edits["clear_thinking"]
    return bool(edits) or setup.asks_for_summary


def _fingerprint(setup: Setup) -> dict[str, object]:
    container = setup.fields.get("container")
    return {
        **{name: setup.fields.get(name) for name in _FIXED},
        "container.skills": container.get("skills") if isinstance(container, dict) else None,
        "anthropic-beta": frozenset(setup.route.betas or ()),
        "fallbacks": "fallbacks" in setup.fields,
    }


def _refusal(error: str, hint: str, details: JSON | None = None) -> Finding:
    return Finding(
        rule="invalid-request",
        path="thread",
        message="cannot be served on a thread",
        api_error=error,
        error_details=details,
        hint=hint,
    )
