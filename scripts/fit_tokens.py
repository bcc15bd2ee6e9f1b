"""Fit wire/token_costs.toml to recorded requests, and print the error with each source left out.

    python scripts/fit_tokens.py CORPUS

CORPUS is a directory that holds exchanges.jsonl.gz. Needs numpy.
"""

import argparse
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from fitting import Array, bounded_fit, error_figures
from token_recordings import Recording, read_recordings

from pytest_ctxguard.wire.text_tokens import text_estimate
from pytest_ctxguard.wire.tokens import COSTS_FILE, Costs, Meter

TOKENIZERS = ("old", "new")
SMALLEST = 50
SMALLEST_CORRECTION = 4

# Where a cost starts, and stays if no recording bears on it. Any other cost starts at 0.
PRIORS = {
    **dict.fromkeys(["message", "closing", "thinking", "image", "named tool", "tool"], 4),
    **dict.fromkeys(["call", "argument", "result", "document", "other block"], 15),
    **dict.fromkeys(["block container_upload", "block web_search_result"], 30),
    **dict.fromkeys(["compaction", "task budget", "thinking enabled"], 30),
    **dict.fromkeys(["output format", "block tool_reference", "deferred tools"], 100),
    **dict.fromkeys(["hidden kilobyte", "encrypted kilobyte"], 250),
    **{"page": 1500, "unseen document": 2000, "unseen image": 300, "unknown tool": 700},
    "citations": 550,
    **{"tool bash": 245, "tool text_editor": 700, "tool computer": 735},
}
BUILT_IN = (
    *("advisor", "code_execution", "memory", "web_fetch", "web_search"),
    *("tool_search_tool_bm25", "tool_search_tool_regex"),
)
PRIORS |= {f"tool {name}": PRIORS["unknown tool"] for name in BUILT_IN}
# Most requests show only a sum: of a message and the closing, or of the parts of a tool round.
FLOORS = {"message": 2, "call": 20, "argument": 10}
# The newer tokenizer makes this much more of the same hidden prompt.
GROWTH = 1.3
_PROBE = 1000


class Problem:
    """One tokenizer's recordings as linear equations in the costs, found by probing `Meter`."""

    def __init__(self, recordings: list[Recording], tokenizer: str) -> None:
        self.recordings = [
            item for item in recordings if item.complete and item.model.tokenizer == tokenizer
        ]
        models = sorted({item.model.id for item in self.recordings})
        corrections = ("prompt", "adaptive", "auto tools", "serial tools", "forced tools")
        self.names = [*PRIORS, *(f"{model} {part}" for model in models for part in corrections)]
        self.tokens = np.array([item.tokens for item in self.recordings], float)
        self.sources = np.array([item.source for item in self.recordings])
        self._count_text = cache(text_estimate(tokenizer).count)
        probed = [self._probe(item) for item in self.recordings]
        self.known = np.array([known for known, _ in probed], float)
        self.uses = np.array([uses for _, uses in probed])

    def _probe(self, recording: Recording) -> tuple[int, list[float]]:
        def count(costs: Costs) -> int:
            meter = Meter(recording.model, lambda text, _: self._count_text(text), costs=costs)
            return recording.count(meter)

        zero = _Noting(dict.fromkeys(self.names, 0))
        known = count(zero)
        uses = {name: count({**zero, name: _PROBE}) - known for name in set(zero.read)}
        return known, [uses.get(name, 0) / _PROBE for name in self.names]

    def fit(self, priors: Costs, without: str = "") -> dict[str, int]:
        """Least absolute error, so that a few odd recordings move nothing."""
        kept = self.sources != without
        uses, rest = self.uses[kept], (self.tokens - self.known)[kept]
        # The error grows with the size, and a source that records much must not outvote the rest.
        sizes = Counter(self.sources[kept])
        shares = np.array([sizes[source] ** -0.5 for source in self.sources[kept]])
        weight = shares / (self.tokens[kept] + 20)
        prior = np.array([priors.get(name, 0) for name in self.names], float)
        is_correction = np.array([name not in PRIORS for name in self.names])
        low = np.where(is_correction, -np.inf, [FLOORS.get(name, 0) for name in self.names])
        high = np.full(len(prior), np.inf)
        costs, pull = np.maximum(prior, low), np.where(is_correction, 1e-4, 2e-5)
        for step in range(60):
            if step == 30:  # corrections that are still small are noise: hold them at 0
                pull[is_correction & (np.abs(costs) < SMALLEST_CORRECTION)] = 1e3
            row_weight = weight / np.maximum(np.abs(rest - uses @ costs), 0.5)
            prior_weight = pull / np.maximum(np.abs(costs - prior), 0.5)
            gram = uses.T @ (uses * row_weight[:, None]) + np.diag(prior_weight)
            moments = uses.T @ (rest * row_weight) + prior_weight * prior
            free = (costs > low) | (moments > gram @ costs)
            move = np.linalg.solve(gram[free][:, free], (moments - gram @ costs)[free])
            costs[free] = np.maximum(costs[free] + move, low[free])
            costs = bounded_fit(gram, moments, costs, low, high, whole=False, sweeps=3)
        costs = bounded_fit(gram, moments, costs, low, high, whole=True, sweeps=5)
        fitted = zip(self.names, map(int, costs), strict=True)
        return {name: cost for name, cost in fitted if cost or name in PRIORS}


class _Noting(dict[str, int]):
    """Costs that note which of them were read."""

    def __init__(self, costs: Costs) -> None:
        super().__init__(costs)
        self.read: list[str] = []

    def __getitem__(self, name: str) -> int:
        self.read.append(name)
        return super().__getitem__(name)

    def get(self, name: str, default: int = 0) -> int:
        self.read.append(name)
        return super().get(name, default)


def pose(recordings: list[Recording]) -> dict[str, Problem]:
    return {tokenizer: Problem(recordings, tokenizer) for tokenizer in TOKENIZERS}


def fit(problems: dict[str, Problem], without: str = "") -> dict[str, dict[str, int]]:
    """The costs for each tokenizer. The newer has few recordings, so it starts from the older."""
    old = problems["old"].fit(PRIORS, without)
    grown = {name: round(old[name] * GROWTH) for name in PRIORS}
    unchanged = {name: old[name] for name in ("page", "unseen image", "unseen document")}
    return {"old": old, "new": problems["new"].fit(grown | unchanged, without)}


def held_out_estimates(recordings: list[Recording], problems: dict[str, Problem]) -> Array:
    """Each recording's estimate, from costs fitted without any recording of its source."""
    costs = {source: fit(problems, source) for source in {item.source for item in recordings}}
    meters = (Meter(r.model, costs=costs[r.source][r.model.tokenizer]) for r in recordings)
    return np.array([item.count(meter) for item, meter in zip(recordings, meters, strict=True)])


def figures(
    recordings: list[Recording], estimates: Array
) -> dict[tuple[str, str], tuple[int, float, float]]:
    """By tokenizer and kind of request: how many, and the median and p90 error in percent."""
    groups: dict[tuple[str, str], list[tuple[float, int]]] = {}
    for item, estimate in zip(recordings, estimates, strict=True):
        if item.tokens >= SMALLEST:
            groups.setdefault((item.model.tokenizer, item.kind), []).append((estimate, item.tokens))
    return {key: (len(pairs), *error_figures(*np.array(pairs).T)) for key, pairs in groups.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    recordings = read_recordings(parser.parse_args().corpus)
    problems = pose(recordings)
    lines = ["# Written by scripts/fit_tokens.py. Tokens that the API adds to a request's text."]
    for tokenizer, costs in fit(problems).items():
        lines += ["", f"[{tokenizer}]", *(f'"{name}" = {cost}' for name, cost in costs.items())]
    COSTS_FILE.write_text("\n".join(lines) + "\n", "utf-8")
    errors = figures(recordings, held_out_estimates(recordings, problems))
    for (tokenizer, kind), (count, median, p90) in sorted(errors.items()):
        print(f"{tokenizer}  {kind:30}{count:4} requests  {median:4.1f} / {p90:4.1f} %")


if __name__ == "__main__":
    main()
