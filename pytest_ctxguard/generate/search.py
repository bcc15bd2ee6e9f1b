"""Looks for a history that breaks a policy, at the sizes at which the policy acts."""

import time
from collections.abc import Iterator
from itertools import count, takewhile

from ..wire.setup import Setup
from .shapes import Plan, Repertoire
from .sketches import EVERYDAY, Size, sketches
from .trial import Judge, Trial
from .writer import Writer

_MOST_BEATS = 1100
_USUAL_TOKENS = 200_000
"""Past the thresholds in common use. Only a policy that has not yet acted is taken further."""
_SLOW_CALL = 0.15
_SECONDS = 4
"""Only a slow policy meets this limit. Others get the same histories on every machine."""
_KNOWN_SKETCHES = 13
_WORK = 2500
"""What the histories of one size may add up to, in the units of `_cost`."""


class Search:
    def __init__(self, judge: Judge, setup: Setup, repertoire: Repertoire, seed: int) -> None:
        self._judge = judge
        self._setup = setup
        self._seed = seed
        self.repertoire = repertoire
        self.writer = Writer(setup, judge.pins)
        self.has_trimmed = False
        self.largest = Size(0)
        self._sizes: list[Size] = []
        self._seen: set[Plan] = set()
        self._spent = 0.0

    def attempt(self, plan: Plan, is_hasty: bool = False) -> Trial:
        trial = self._judge.run(self.writer.history(plan), is_hasty)
        if self.has_trimmed and self._setup.model.prefix_check != "never":
            # Never sending thinking is one way to strip it for good.
            trial.findings = [f for f in trial.findings if f.rule != "thinking-dropped"]
        return trial

    def counterexample(self) -> tuple[Plan, Trial] | None:
        pending = None
        for plan, trial in self._trials():
            if any(finding.rule != "thinking-dropped" for finding in trial.findings):
                return plan, trial
            pending = pending or (plan if trial.findings else None)
        # Whether thinking may be stripped is known only once the policy has been seen to trim.
        if pending and (trial := self.attempt(pending)).findings:
            return pending, trial
        return None

    def _trials(self) -> Iterator[tuple[Plan, Trial]]:
        top = round(self._setup.window * 1.1)
        longer = [Size(beats) for beats in _ladder(1, 2, _MOST_BEATS)]
        heavier = [Size(12 + min(n // 10_000, 30), n) for n in _ladder(250, 1.7, top)]
        yield from self._climb(longer)
        yield from self._climb(heavier)
        if not self.has_trimmed:
            yield from self._climb([Size(n // 1500, n) for n in _ladder(50_000, 2, top)])
        if budget := self._judge.budget:
            self._sizes += [Size(14, min(top, round(budget * times))) for times in (1.2, 3)]
        sizes = sorted({Size(0), Size(6), *self._sizes}, key=_cost)
        started = time.monotonic()
        for at, sketch in enumerate(sketches(self._seed)):
            for size in sizes:
                is_affordable = at * _cost(size) < _WORK
                if at < _KNOWN_SKETCHES or is_affordable:
                    # Other lengths move the cut to other places.
                    yield from self._try(sketch.grow(Size(size.beats + at % 3, size.tokens)))
                if time.monotonic() - started > _SECONDS and at > 2:
                    return

    def _climb(self, ladder: list[Size]) -> Iterator[tuple[Plan, Trial]]:
        """Try ever larger histories, and note the sizes at which the policy starts to act."""
        has_shortened, rungs_dropping = False, 0
        for size in ladder:
            for plan, trial in self._try(EVERYDAY.grow(size)):
                self.largest = Size(*map(max, self.largest, size))
                yield plan, trial
                rungs_dropping += trial.drops
                if trial.shortens and (not has_shortened or (trial.drops and rungs_dropping < 3)):
                    self._sizes.append(size)
                has_shortened |= trial.shortens
                is_costly = trial.seconds > _SLOW_CALL or size.beats > 100
                if rungs_dropping and trial.seconds > _SLOW_CALL * 4:
                    return
                if (rungs_dropping > 1 and is_costly) or (
                    rungs_dropping and size.tokens > _USUAL_TOKENS
                ):
                    return

    def _try(self, plan: Plan) -> Iterator[tuple[Plan, Trial]]:
        plan = self.repertoire.fit(plan)
        if plan not in self._seen:
            self._seen.add(plan)
            trial = self.attempt(plan)
            self.has_trimmed = self.has_trimmed or trial.shortens
            yield plan, trial


def _ladder(first: int, ratio: float, last: int) -> list[int]:
    return [*takewhile(lambda n: n < last, (round(first * ratio**i) for i in count())), last]


def _cost(size: Size) -> int:
    """Roughly in proportion to the time that checking takes."""
    return 10 + size.beats + size.tokens // 400
