"""Looks for a history that breaks a policy, at the sizes at which the policy acts."""

import time
from collections.abc import Iterable, Iterator
from itertools import count, takewhile

from ..wire.setup import Setup
from .shapes import Plan, Repertoire
from .sketches import EVERYDAY, KNOWN, Size, Sketch, drawn
from .trial import Judge, Trial
from .writer import Writer

_MOST_BEATS = 1100
_USUAL_BEATS, _USUAL_TOKENS = 100, 200_000
"""Past the thresholds in common use. Only a policy that has not yet acted is taken further."""
_SLOW_CALL = 0.15
_SECONDS_FOR_KNOWN, _SECONDS_FOR_ALL = 6, 2
"""Only a slow policy meets these limits. The histories, and their order, are always the same."""
_CHEAP, _WORK = 50, 1000
"""By `_cost`: one history, once a fault is known; and all the histories of one size."""


class Search:
    def __init__(self, judge: Judge, setup: Setup, repertoire: Repertoire, seed: int) -> None:
        self._judge = judge
        self._setup = setup
        self._seed = seed
        self.repertoire = repertoire
        self.writer = Writer(setup, judge.pins)
        self.has_trimmed = False
        self.has_changed = False
        self.largest = Size(0)
        self._onsets: list[Size] = []
        """The sizes at which the policy starts to shorten, or to drop, messages."""
        self._beyond: list[Size] = []
        self._seen: set[Plan] = set()
        self._broken: set[str] = set()
        self._failures: list[tuple[Plan, Trial]] = []

    def attempt(self, plan: Plan, is_hasty: bool = False) -> Trial:
        trial = self._judge.run(self.writer.history(plan), is_hasty)
        if self.has_trimmed and self._setup.model.prefix_check != "never":
            # Never sending thinking is one way to strip it for good.
            trial.findings = [f for f in trial.findings if f.rule != "thinking-dropped"]
        return trial

    def failures(self) -> list[tuple[Plan, Trial]]:
        """The first history to break each rule."""
        pending = None
        for plan, trial in self._trials():
            rules = {finding.rule for finding in trial.findings}
            if rules == {"thinking-dropped"}:
                pending = pending or plan
            elif not rules <= self._broken:
                self._broken |= rules
                self._failures.append((plan, trial))
            if trial.hangs:
                break
        # Whether thinking may be stripped is known only once the policy has been seen to trim.
        if pending and (trial := self.attempt(pending)).findings:
            self._failures.append((pending, trial))
        return self._failures

    def _trials(self) -> Iterator[tuple[Plan, Trial]]:
        top = round(self._setup.window * 1.1)
        longer = [Size(beats) for beats in _ladder(1, 2, _MOST_BEATS)]
        heavier = [Size(12 + min(n // 10_000, 30), n) for n in _ladder(250, 1.7, top)]
        # The first history tests the request too. The shortest ones find many faults cheaply.
        for sketch in KNOWN:
            yield from self._try(sketch.grow(Size(0)))
            self._judge.trusts_histories = not self._failures
        yield from self._climb(longer)
        yield from self._climb(heavier)
        if not self.has_trimmed:
            yield from self._climb([Size(n // 1500, n) for n in _ladder(50_000, 2, top)])
        if budget := self._judge.budget:
            self._onsets.append(Size(14, min(top, round(budget * 1.2))))
            self._beyond.append(Size(14, min(top, budget * 3)))
        started = time.monotonic()
        for size in sorted(set(self._onsets), key=_cost):
            yield from self._vary(KNOWN, [size], started + _SECONDS_FOR_KNOWN)
        sizes = sorted({Size(0), Size(6), *self._onsets, *self._beyond}, key=_cost)
        yield from self._vary(self._sketches(), sizes, started + _SECONDS_FOR_ALL)

    def _vary(
        self, sketches: Iterable[Sketch], sizes: list[Size], end: float
    ) -> Iterator[tuple[Plan, Trial]]:
        for at, sketch in enumerate(sketches):
            for size in sizes:
                if time.monotonic() > end:
                    return
                if at < len(KNOWN) or at * _cost(size) < _WORK:
                    # Other lengths move the cut to other places.
                    yield from self._try(sketch.grow(Size(size.beats + at % 3, size.tokens)))

    def _sketches(self) -> Iterator[Sketch]:
        yield from KNOWN
        if not self._failures:
            yield from drawn(self._seed)

    def _climb(self, ladder: list[Size]) -> Iterator[tuple[Plan, Trial]]:
        """Try ever larger histories, and note the sizes at which the policy starts to act."""
        has_shortened, rungs_dropping = False, 0
        for size in ladder:
            if self._failures and _cost(size) > _CHEAP:
                return
            self.largest = Size(*map(max, self.largest, size))
            for plan, trial in self._try(EVERYDAY.grow(size)):
                yield plan, trial
                if trial.is_void and trial.seconds:
                    return  # It ran out of time, and would on the next rung too.
                rungs_dropping += trial.drops
                if trial.shortens and (not has_shortened or (trial.drops and rungs_dropping == 1)):
                    self._onsets.append(Size(size.beats + 1, round(size.tokens * 1.1)))
                elif trial.drops and rungs_dropping == 2:
                    self._beyond.append(size)
                has_shortened |= trial.shortens
                is_past_usual = size.tokens > _USUAL_TOKENS or trial.seconds > 4 * _SLOW_CALL
                is_costly = size.beats > _USUAL_BEATS or trial.seconds > _SLOW_CALL
                if (rungs_dropping and is_past_usual) or (rungs_dropping > 1 and is_costly):
                    return

    def _try(self, plan: Plan) -> Iterator[tuple[Plan, Trial]]:
        plan = self.repertoire.fit(plan)
        if plan not in self._seen:
            self._seen.add(plan)
            trial = self.attempt(plan)
            self.has_trimmed = self.has_trimmed or trial.shortens
            self.has_changed = self.has_changed or trial.shrinks
            yield plan, trial


def _ladder(first: int, ratio: float, last: int) -> list[int]:
    return [*takewhile(lambda n: n < last, (round(first * ratio**i) for i in count())), last]


def _cost(size: Size) -> int:
    """Roughly in proportion to the time that checking takes."""
    return 10 + size.beats + size.tokens // 400
