"""One call of a policy on one history, and what is fair to hold against it."""

import re
import sys
import time
import traceback
from asyncio import CancelledError
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..rules.finding import Finding, excerpt
from ..rules.step import Step
from ..rules.trim import KEEP_LAST, check_trim, summary_lost
from ..wire.blocks import THINKING, as_blocks, is_summary
from ..wire.codec import NotJSON, encode, plain
from ..wire.exchange import JSON
from .runner import Runner, Stopped
from .shapes import size_of
from .side_api import SideAPI

NEVER_ENDS = "stop when nothing more can be dropped: the live turn alone may be over your limit"
# No policy raises these on purpose.
_ACCIDENTS = (LookupError, TypeError, AttributeError, NameError, StopIteration, RecursionError)
_LONG_QUESTION = 1000
_LONG_HISTORY = 200
_SLOWING = 0.005
"""Seconds. A policy that was never this slow before it stalled is not merely slow."""
_PACKAGE = Path(__file__).parent.parent


@dataclass(slots=True)
class Trial:
    before: list[JSON]
    after: list[JSON] | None = None
    findings: list[Finding] = field(default_factory=list)
    error: BaseException | None = None
    seconds: float = 0
    is_void: bool = False
    """The history is not one that this policy can be judged by."""

    @property
    def hangs(self) -> bool:
        return any(finding.hint == NEVER_ENDS for finding in self.findings)

    @property
    def drops(self) -> bool:
        return self.after is not None and len(self.after) < len(self.before)

    @property
    def shrinks(self) -> bool:
        """Whether any block was dropped, thinking included."""
        after = self.after
        return after is not None and after != self.before and _count(after) < _count(self.before)

    @property
    def shortens(self) -> bool:
        """Whether anything but thinking was cut."""
        if self.after is None or self.after == self.before:
            return False
        return self.drops or _bytes(self.after) < _bytes(self.before)


@dataclass(slots=True)
class Judge:
    runner: Runner
    api: SideAPI
    request: JSON
    pins: Sequence[str]
    budget: int | None
    names_compaction: bool
    time_limit: float
    slowest: float = 0
    trusts_histories: bool = False
    """They are known to be valid and to show the pins, so one that is unchanged needs no check."""

    def run(self, before: list[JSON], is_hasty: bool = False) -> Trial:
        """`is_hasty` is for a policy that is already known to hang."""
        trial, size = Trial(before), len(encode(before))
        is_long = len(before) > _LONG_HISTORY
        limit = self.time_limit * (1 + size / 400_000 + min(len(before), _LONG_HISTORY) / 400)
        limit = max(0.05 if is_hasty else limit, self.slowest * (3 if is_hasty else 5))
        given, modules, started = plain(before), len(sys.modules), time.perf_counter()
        try:
            result = self.runner.call(given, limit)
        except Stopped as stop:
            self.api.take_steps()
            if is_long and not is_hasty and self.slowest > _SLOWING:
                # A policy that recounts after every cut is slow here, not endless.
                trial.is_void, trial.seconds = True, limit
                return trial
            trial.findings = [_fault("does not end", NEVER_ENDS, _where(stop, "stopped at", 0))]
            return trial
        except (Exception, SystemExit, CancelledError) as error:
            self._judge_error(trial, error, self.api.take_steps())
            return trial
        if len(sys.modules) == modules:  # An import says nothing of the policy's own speed.
            trial.seconds = time.perf_counter() - started
            self.slowest = max(self.slowest, trial.seconds)
        self._judge_result(trial, result, self.api.take_steps())
        return trial

    def _judge_error(self, trial: Trial, error: BaseException, calls: list[Step]) -> None:
        refusal = calls[-1].refusal if calls else None
        if refusal:
            # A real history is trimmed as it grows. A call without the edit shows that the
            # program does not use compaction.
            is_foreign = refusal.rule == "compaction-config" and not self.names_compaction
            trial.is_void = is_foreign or refusal.rule == "overflow"
        elif not isinstance(error, _ACCIDENTS):
            trial.is_void = self._is_crowded(trial.before)
        if trial.is_void:
            return
        trial.error = error
        hint = "handle this history; if your program never meets its shape, name that in without="
        evidence = (("error", excerpt(str(error), 200)), *_where(error, "raised at", -1))
        trial.findings = [_fault(f"raises {type(error).__name__}", hint, evidence)]
        if refusal:
            message = f"the policy's own {refusal.message}"
            trial.findings.insert(0, replace(refusal, message=message, exchange=None))

    def _is_crowded(self, before: list[JSON]) -> bool:
        """Whether what has to stay is so large that a policy may refuse the history."""
        if self.budget is not None:
            return self.floor(before) > self.budget * 0.75 and len(encode(before)) > 400
        core = _core(before, bool(self.pins))
        return len(core) > 8 or len(encode(core)) > 2000

    def floor(self, before: list[JSON]) -> float:
        """The least that a trim by whole turns can leave, with room for a note of its own."""
        return size_of(_core(before, bool(self.pins)), self.request) * 1.1 + 30

    def _judge_result(self, trial: Trial, result: Any, calls: list[Step]) -> None:
        before = trial.before
        try:
            after = trial.after = _as_messages(result)
        except NotJSON as error:
            hint = "return the list of messages to send, even when it is unchanged"
            trial.findings = [_fault(f"returns no list of messages: {error}", hint)]
            return
        if self.trusts_histories and after == before and self.budget is None:
            return
        asked = [step for step in calls if not step.setup.counts_only and step.reply]
        if not self.names_compaction and _summary(before):
            # A program that compacts on demand never meets a threshold block.
            if any(step.setup.asks_for_summary for step in asked):
                return
        found = check_trim(before, after, self.request, self.pins, self.budget)
        # Size is for `budget` to judge: the search itself goes past the window.
        found = [finding for finding in found if finding.rule != "overflow"]
        rules = {finding.rule for finding in found}
        if self.budget and "budget" in rules and self.floor(before) > self.budget:
            found = [finding for finding in found if finding.rule != "budget"]
        if after and after[-1]["role"] == "user" and _is_long_question(before[-1]):
            found = [finding for finding in found if finding.hint != KEEP_LAST]
        if asked and (summary := _summary(before)):
            found = [finding for finding in found if finding.rule != "compaction-dropped"]
            read = _letters(encode([after, *(step.request.body for step in asked)]).decode())
            if _letters(summary.partition("\n")[0])[:40] not in read:
                message = "the policy neither keeps the compaction block nor has it summarised"
                found.append(summary_lost(summary, message))
        trial.findings = found


def _fault(message: str, hint: str, evidence: tuple[tuple[str, str], ...] = ()) -> Finding:
    return Finding(rule="policy", message=f"the policy {message}", evidence=evidence, hint=hint)


def _where(error: BaseException, label: str, depth: int) -> tuple[tuple[str, str], ...]:
    """A line of the policy's own file: the outermost at depth 0, the innermost at -1."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame
        for frame in frames
        if _PACKAGE not in Path(frame.filename).parents
        and "asyncio" not in Path(frame.filename).parts
    ]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    lines = [f"{Path(frame.filename).name}:{frame.lineno}, in {frame.name}" for frame in own]
    return ((label, lines[depth]),) if lines else ()


def _as_messages(result: object) -> list[JSON]:
    if isinstance(result, str | bytes | Mapping) or not isinstance(result, Iterable):
        raise NotJSON("it gave None" if result is None else f"it gave a {type(result).__name__}")
    items = list(result)
    messages: list[JSON] = plain(items)
    for at, (item, message) in enumerate(zip(items, messages, strict=True)):
        if not (isinstance(message, dict) and "role" in message):
            raise NotJSON(f"item {at} is a {type(item).__name__} with no role")
    return messages


def _blocks(message: JSON) -> list[JSON]:
    return as_blocks(message.get("content"))


def _count(messages: list[JSON]) -> int:
    return sum(len(_blocks(message)) for message in messages)


def _bytes(messages: list[JSON]) -> int:
    blocks = [block for message in messages for block in _blocks(message)]
    return len(encode([b for b in blocks if isinstance(b, dict) and b.get("type") not in THINKING]))


def _is_question(message: JSON) -> bool:
    return message["role"] == "user" and all(b["type"] != "tool_result" for b in _blocks(message))


def _is_long_question(message: JSON) -> bool:
    """Such a one may have to be cut short."""
    return _is_question(message) and len(encode(message)) > _LONG_QUESTION


def _summary(messages: list[JSON]) -> str | None:
    found = [block["content"] for m in messages for block in _blocks(m) if is_summary(block)]
    return found[-1] if found else None


def _letters(text: str) -> str:
    """What stays the same, however a text is quoted."""
    return re.sub("[^A-Za-z0-9.]+", "", text)


def _core(messages: list[JSON], has_pins: bool) -> list[JSON]:
    """The live turn, the turn with the latest summary, and the first if it holds pins."""
    turns: list[list[JSON]] = []
    for message in messages:
        if not turns or _is_question(message):
            turns.append([])
        turns[-1].append(message)
    summarised = [at for at, turn in enumerate(turns) if _summary(turn)][-1:]
    first = [int(messages[0]["role"] != "user" and len(turns) > 1)] if has_pins else []
    return [
        message for at in sorted({*first, *summarised, len(turns) - 1}) for message in turns[at]
    ]
