"""Awkward, legal behaviours of the API. Each happens once, at the first chance."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from json import JSONDecodeError

from ..rules.crash_notes import causes
from ..rules.evidence import describe
from ..rules.size import size_of, too_long
from ..rules.step import Step
from ..wire.exchange import JSON
from .builders import redacted_thinking, text
from .drafts import Draft, call_of, callable_tools, own_thinking, server_result, unfinished
from .faults import Fault
from .mint import Mint
from .script import Compaction, is_followed

Event = Draft | Fault | Compaction | tuple[Fault, Draft]
_SERVER_INPUTS: dict[str, JSON] = {
    "web_search": {"query": "example"},
    "web_fetch": {"url": "https://example.com/"},
    "code_execution": {"code": "print('ok')"},
}
_ACCIDENTS = (
    *(AssertionError, AttributeError, JSONDecodeError, LookupError),
    *(NameError, StopIteration, TypeError),
)
_CITATION = {
    "type": "web_search_result_location",
    "url": "https://example.com/",
    "title": "Example",
    "encrypted_index": "b3BhcXVl",
    "cited_text": "An example page.",
}


class Scenario:
    def __init__(self, name: str) -> None:
        if name not in SCENARIOS:
            close = difflib.get_close_matches(str(name), SCENARIOS, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"they are {', '.join(SCENARIOS)}"
            hint = 'for all of them, mark the test with scenarios="all"' if name == "all" else hint
            raise ValueError(f"there is no scenario {name!r}; {hint}")
        self.name = name
        self.needs = SCENARIOS[name].needs
        self.happened_at: Step | None = None
        self.fault: Fault | None = None
        """The error that it injected, if any."""
        self._chances = 0
        self._window: int | None = None

    def event(self, step: Step, mint: Mint) -> Event | None:
        """What happens to this request, if the scenario happens now."""
        if self.happened_at or step.is_side_call or step.setup.asks_for_summary:
            return None
        plan = SCENARIOS[self.name]
        event = plan.event(step, mint)
        self._chances += event is not None
        if event is None or self._chances < plan.chance:
            return None
        self.happened_at = step
        first = event[0] if isinstance(event, tuple) else event
        self.fault = first if isinstance(first, Fault) else None
        if self.name == "overflow":
            self._window = size_of(step) - 1
        return event

    def window_for(self, step: Step) -> int | None:
        """The shrunken window holds until a request fits it."""
        first = self.happened_at
        if self._window is None or first is None or step.setup.counts_only:
            return None
        if step.setup.model is not first.setup.model or step.is_side_call:
            return None
        if size_of(step) > self._window:
            return self._window
        self._window = None
        return None

    def story(self) -> str:
        """What happened, for the reader of a failure."""
        step = self.happened_at
        if step is None:
            return ""
        if self.fault:
            return f"scenario {self.name}: {step.request_name} got the error {self.fault.text!r}"
        blocks = describe(step.reply.blocks if step.reply else [])
        return f"scenario {self.name}: {step.name} was {blocks}, stop_reason {step.stop_reason}"

    def why_untested(self, steps: list[Step]) -> str | None:
        if self.happened_at is None:
            return f"{self.name} never happened: it needs {self.needs}"
        if "compaction" in self.name and not is_followed(self.happened_at, steps):
            return f"{self.name} was not tested: no request followed it"
        return None

    def explains(self, error: BaseException, steps: list[Step]) -> bool:
        """Whether an exception only passes on what the scenario did, which is no fault."""
        if isinstance(error, AssertionError) or not isinstance(error, Exception):
            return False
        if self.fault:
            return any(self.fault.text in str(cause) for cause in causes(error))
        # Raising is a fair answer to a reply that is of no use; tripping over it is not.
        is_useless = self.name in ("max-tokens", "refusal", "empty-reply")
        is_accident = any(
            isinstance(cause, _ACCIDENTS) or type(cause).__name__ == "ValidationError"
            for cause in causes(error)
        )
        return is_useless and bool(steps) and steps[-1] is self.happened_at and not is_accident


def _compaction(step: Step, mint: Mint) -> Event | None:
    return Compaction(encrypted=mint.signature()) if "compact" in step.setup.edits else None


def _compaction_pause(step: Step, mint: Mint) -> Event | None:
    pauses = step.setup.edits.get("compact", {}).get("pause_after_compaction")
    return _compaction(step, mint) if pauses else None


def _redacted_thinking(step: Step, mint: Mint) -> Event | None:
    opening, tools = own_thinking(step.setup), callable_tools(step.setup)
    last = call_of(tools[0]) if tools else text("Part of my thinking is redacted.")
    return Draft([*opening, redacted_thinking(), last]) if opening else None


def _parallel_tools(step: Step, mint: Mint) -> Event | None:
    setup, tools = step.setup, callable_tools(step.setup)
    if not tools or (setup.fields.get("tool_choice") or {}).get("disable_parallel_tool_use"):
        return None
    calls = (
        [call_of(tool) for tool in tools[:3]]
        if tools[1:]
        else [call_of(tools[0], n) for n in (0, 1)]
    )
    preamble = [] if setup.forces_tool else [text("I will make these calls together.")]
    return Draft([*own_thinking(setup), *preamble, *calls], "tool_use")


def _server_call(step: Step, mint: Mint) -> JSON | None:
    if step.setup.tool_choice != "auto":
        return None
    for tool in step.setup.tools:
        if "input_schema" not in tool and (name := tool.get("name")) in _SERVER_INPUTS:
            identity = {"type": "server_tool_use", "id": mint.id("srvtoolu")}
            return {**identity, "name": name, "input": _SERVER_INPUTS[name]}
    return None


def _server_tools(step: Step, mint: Mint) -> Event | None:
    if (call := _server_call(step, mint)) is None:
        return None
    answer = text("The source says that this is an example.")
    if call["name"] == "web_search":
        answer["citations"] = [_CITATION]
    thought = own_thinking(step.setup)
    preamble = text("I will look that up.")
    return Draft([*thought, preamble, call, server_result(call), *thought, answer], "end_turn")


def _pause_turn(step: Step, mint: Mint) -> Event | None:
    call = _server_call(step, mint)
    return Draft([*own_thinking(step.setup), call], "pause_turn") if call else None


def _max_tokens(step: Step, mint: Mint) -> Event | None:
    tools = callable_tools(step.setup)
    if not tools:
        return None
    calls = [call_of(tool) for tool in tools]
    # Cut before an optional argument, a call passes validation: only stop_reason gives it away.
    for tool, call in zip(tools, calls, strict=True):
        properties = tool.get("input_schema", {}).get("properties")
        if isinstance(properties, dict) and len(properties) > len(call["input"]):
            return Draft([*own_thinking(step.setup), call], "max_tokens")
    call = max(calls, key=lambda call: len(call["input"]))
    return Draft([*own_thinking(step.setup), unfinished(call)], "max_tokens")


def _overflow(step: Step, mint: Mint) -> Event | None:
    if len(step.outline.turns) < 3 or step.outline.since(
        "tool_result", len(step.outline.turns) - 1
    ):
        return None
    return Fault(400, too_long(size_of(step), size_of(step) - 1).api_error)


def _stream_cut(step: Step, mint: Mint) -> Event | None:
    if not step.setup.fields.get("stream"):
        return None
    calls = [call_of(tool) for tool in callable_tools(step.setup)[:1]]
    draft = Draft([*own_thinking(step.setup), text("This reply never ends."), *calls])
    return Fault(529, mid_stream=True), draft


@dataclass(frozen=True)
class _Plan:
    event: Callable[[Step, Mint], Event | None]
    needs: str = "a request"
    chance: int = 1
    """Which of the requests that allow it gets it."""


_A_SERVER_TOOL = "a request with the web search, web fetch or code execution tool"
SCENARIOS = {
    "compaction": _Plan(_compaction, "two requests with the compaction edit", 2),
    "compaction-pause": _Plan(_compaction_pause, "two requests with pause_after_compaction", 2),
    "redacted-thinking": _Plan(_redacted_thinking, "a request with thinking on"),
    "parallel-tools": _Plan(_parallel_tools, "a request that allows parallel tool calls"),
    "server-tools": _Plan(_server_tools, _A_SERVER_TOOL),
    "pause-turn": _Plan(_pause_turn, _A_SERVER_TOOL),
    "max-tokens": _Plan(_max_tokens, "a request with a tool"),
    "empty-reply": _Plan(lambda *_: Draft([], "end_turn")),
    "refusal": _Plan(lambda *_: Draft([text("I cannot help with that.")], "refusal")),
    "overflow": _Plan(_overflow, "a request with an earlier turn to trim"),
    "overloaded": _Plan(lambda *_: Fault(529)),
    "stream-cut": _Plan(_stream_cut, "a streamed request"),
}
