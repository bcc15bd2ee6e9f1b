"""The numerical work that both fits share."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def bounded_fit(
    gram: Array, moments: Array, start: Array, low: Array, high: Array, *, whole: bool, sweeps: int
) -> Array:
    """Least squares within bounds, by coordinate descent on the normal equations."""
    weights = np.round(start) if whole else start.copy()
    slope = moments - gram @ weights
    for _ in range(sweeps):
        for i in range(len(weights)):
            best = min(max(weights[i] + slope[i] / gram[i, i], low[i]), high[i])
            if step := (round(best) if whole else best) - weights[i]:
                weights[i] += step
                slope -= step * gram[i]
    return weights


def error_figures(estimates: Array, truths: Array) -> tuple[float, float]:
    """The median and the 90th percentile of the error, in percent."""
    median, p90 = np.percentile(np.abs(estimates / truths - 1) * 100, [50, 90])
    return float(median), float(p90)
