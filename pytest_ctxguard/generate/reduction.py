"""Makes a failing plan as small as it will go, while it fails in the same way."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress

from .search import Search
from .shapes import Beat, Plan
from .trial import Trial

_SECONDS = 2


class _OutOfTime(Exception):
    pass


def reduce_failure(search: Search, plan: Plan, trial: Trial) -> tuple[Plan, Trial]:
    reduction = _Reduction(search, plan, trial)
    with suppress(_OutOfTime):
        previous = None
        while previous != reduction.plan:
            previous = reduction.plan
            reduction.sweep()
    return reduction.plan, reduction.trial


def _faults(trial: Trial) -> set[Hashable]:
    return {
        (f.rule, f.hint if f.rule == "policy" else "", type(trial.error)) for f in trial.findings
    }


class _Reduction:
    def __init__(self, search: Search, plan: Plan, trial: Trial) -> None:
        self._search = search
        self.plan, self.trial = plan, trial
        self._faults = _faults(trial)
        self._tried = {plan}
        self._end = time.monotonic() + (_SECONDS / 2 if trial.hangs else _SECONDS)

    def sweep(self) -> None:
        self._accept(tuple(Beat(each.shapes) for each in self.plan))
        shapes = sorted({shape for each in self.plan for shape in each.shapes}, reverse=True)
        for shape in shapes:
            self._accept(tuple(_without(shape)(each) for each in self.plan))
        self._drop_beats(narrowest=len(self.plan) // 8)
        self._in_spans(lambda each: Beat(bulk=each.bulk))
        self._drop_beats(narrowest=1)
        for shape in shapes:
            self._in_spans(_without(shape))
        self._in_spans(lambda each: Beat(each.shapes))
        for share in (0.1, 0.5, 0.8, 0.95):
            while self._accept(tuple(b._replace(bulk=int(b.bulk * share)) for b in self.plan)):
                pass

    def _accept(self, plan: Plan) -> bool:
        plan = self._search.repertoire.fit(plan)
        if plan in self._tried:
            return False
        if time.monotonic() > self._end:
            raise _OutOfTime
        self._tried.add(plan)
        trial = self._search.attempt(plan, is_hasty=self.trial.hangs)
        # Every fault is kept, so that a smaller history never hides one.
        if not self._faults <= _faults(trial):
            return False
        self.plan, self.trial = plan, trial
        return True

    def _drop_beats(self, narrowest: int) -> None:
        for start, stop in self._spans(narrowest):
            while stop <= len(self.plan) and stop - start < len(self.plan):
                gone, kept = self.plan[start:stop], self.plan[:start] + self.plan[stop:]
                if not (self._accept(kept) or self._accept(_with_bulk_of(gone, kept))):
                    break

    def _in_spans(self, simplify: Callable[[Beat], Beat]) -> None:
        for start, stop in self._spans():
            plan = self.plan
            self._accept((*plan[:start], *map(simplify, plan[start:stop]), *plan[stop:]))

    def _spans(self, narrowest: int = 1) -> Iterator[tuple[int, int]]:
        """Halves, then quarters, and so on. Of a run of equal beats, one span stands for all."""
        width = 1 << max(0, (len(self.plan) - 1).bit_length() - 1)
        while width >= max(1, narrowest):
            for start in range(0, len(self.plan), width):
                span = self.plan[start : start + width]
                if span and (start < 2 * width or span != self.plan[start - width : start]):
                    yield start, start + len(span)
            width //= 2


def _without(shape: str) -> Callable[[Beat], Beat]:
    return lambda each: each._replace(shapes=each.shapes - {shape})


def _with_bulk_of(gone: Plan, kept: Plan) -> Plan:
    """Fewer, longer messages still pass a threshold in tokens."""
    at = max(range(len(kept)), key=lambda i: (kept[i].bulk, "tools" in kept[i].shapes))
    heavier = kept[at]._replace(bulk=kept[at].bulk + sum(each.bulk + 2 for each in gone))
    return (*kept[:at], heavier, *kept[at + 1 :])
