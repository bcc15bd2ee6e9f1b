"""`assert_policy`: the search for a history that breaks a trimming policy."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ..rules.finding import ContextError, Finding
from ..rules.lone_history import check_history, given
from ..rules.pins import pins_of
from ..rules.size import valid_budget
from ..rules.trim import check_keywords
from ..wire.codec import plain
from ..wire.exchange import JSON
from .failure import show
from .paste import regression_test
from .reduction import reduce_failure
from .runner import Runner
from .search import Search
from .shapes import Beat, Plan, Repertoire, setup_of
from .side_api import SideAPI
from .trial import Judge, Trial

_TIME_LIMIT = 1.5


def assert_policy(
    trim: Callable[[Any], Any],
    *,
    pins: Sequence[str] = (),
    budget: int | None = None,
    without: Iterable[str] = (),
    histories: Iterable[Iterable[Any]] | None = None,
    seed: int = 0,
    time_limit: float = _TIME_LIMIT,
    **request: Any,
) -> None:
    """`trim(messages)` keeps what must survive, in every history that a search can think of.

    With `histories`, those are tried instead. docs/policies.md has the rest.
    """
    __tracebackhide__ = True
    if not callable(trim):
        raise TypeError(f"a policy is a function of the messages, not a {type(trim).__name__}")
    if not isinstance(time_limit, int | float) or not time_limit > 0:
        raise ValueError(f"time_limit is a number of seconds above 0, not {time_limit!r}")
    valid_budget(budget)
    check_keywords(request)
    request = given(request)
    texts = [pin.text for pin in pins_of(pins)]
    setup = setup_of(request)
    repertoire = Repertoire(setup, without)
    with SideAPI() as api, closing(Runner(trim)) as runner:
        judge = Judge(runner, api, request, texts, budget, repertoire.names_compaction, time_limit)
        if histories is not None:
            _try_given(judge, histories)
            return
        search = Search(judge, setup, repertoire, seed)
        if not (failures := search.failures()):
            _warn_if_idle(search, judge)
            return
        plan, trial = reduce_failure(search, *failures[0])
    sent = {key: value for key, value in request.items() if key in setup.fields}
    extra = {key: request[key] for key in ("betas", "extra_body") if key in request}
    keywords = plain({**sent, **extra}) | ({"pins": texts} if texts else {})
    keywords |= {"budget": budget} if budget else {}
    keywords |= {"time_limit": time_limit} if time_limit != _TIME_LIMIT else {}
    code = regression_test(trim, sys._getframe(1), plan, search.writer, keywords)
    further = _further(trial, failures)
    title = "The smallest history with the first fault" if further else "The smallest such history"
    detail = f"{show(trial, request, title)}\n\n{code}"
    raise ContextError(trial.findings + further, detail) from None


def _further(shown: Trial, failures: list[tuple[Plan, Trial]]) -> list[Finding]:
    """A finding for each rule that only other histories break. Its history is shown in its turn."""
    rules = {finding.rule for finding in shown.findings}
    others = {f.rule: f for _, trial in reversed(failures) for f in trial.findings}
    return [
        replace(f, message=f"in another history, {f.message}", path="", evidence=())
        for rule, f in others.items()
        if rule not in rules
    ]


def _try_given(judge: Judge, histories: Iterable[Iterable[Any]]) -> None:
    __tracebackhide__ = True
    given: list[list[JSON]] = plain(list(histories))
    if not given or not all(isinstance(history, list) for history in given):
        raise TypeError("histories is a list of one or more histories, each a list of messages")
    for at, history in enumerate(given):
        refusals = [f for f in check_history(history, judge.request) if f.api_error]
        if faults := [finding for finding in refusals if finding.rule != "overflow"]:
            raise ContextError(faults, f"histories[{at}] is invalid before any trim.")
        if (trial := judge.run(history)).findings:
            detail = show(trial, judge.request, f"histories[{at}]")
            raise ContextError(trial.findings, detail) from trial.error


def _warn_if_idle(search: Search, judge: Judge) -> None:
    if judge.budget and judge.floor(search.writer.history((Beat(),))) > judge.budget:
        problem = "the budget was not checked, since it leaves no room for more than one question"
    elif not (search.has_trimmed or search.has_changed):
        beats, tokens = search.largest
        problem = (
            f"the policy never trimmed, in histories of up to {2 * beats - 1:,} messages and "
            f"{tokens:,} tokens, so little was checked"
        )
    else:
        return
    warnings.warn(f"warning[nothing-checked]: {problem}", stacklevel=3)
