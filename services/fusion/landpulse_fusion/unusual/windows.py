"""The stretches of hours in which a square's people are too far from its baseline for chance."""

import math

import numpy as np
from numpy.typing import NDArray

from landpulse_fusion.unusual.baseline import Baseline
from landpulse_shared.activity import HOURS
from landpulse_shared.compiled import inlined, kernel
from landpulse_shared.hours import WITNESSES

__all__ = ["SPANS", "standing_out"]

SPANS = 1, 3, 8, 24, 72  # hours
_LEAST_RATIO = 2  # however many people there are, a smaller change is ordinary
_VARIATION = 0.15  # of a rate from week to week, beyond chance
_PAST_PRIOR = 20  # people: what the broader estimates add to the certainty of a baseline


def standing_out(found: Baseline, up: bool, threshold: float) -> NDArray[np.bool_]:
    """By span, square and last hour."""
    marks = np.zeros((len(SPANS), *found.observed.shape), np.bool_)
    _mark(marks, found, np.zeros((len(found), HOURS + 1)), up, float(threshold))
    return marks


@kernel
def _mark(
    marks: NDArray[np.bool_], found: Baseline, sums: NDArray[np.float64], up: bool, threshold: float
) -> None:
    observed, usual, scaled, past, rest = sums[0], sums[1], sums[2], sums[3], sums[4]
    for row in range(marks.shape[1]):
        for hour in range(HOURS):
            observed[hour + 1] = observed[hour] + found.observed[row, hour]
            usual[hour + 1] = usual[hour] + found.usual[row, hour]
            scaled[hour + 1] = scaled[hour] + found.scaled[row, hour]
            past[hour + 1] = past[hour] + found.past[row, hour]
            rest[hour + 1] = rest[hour] + found.rest[row, hour]
        for n, span in enumerate(SPANS):
            for end in range(1, HOURS + 1):
                start = max(end - span, 0)
                seen, due = observed[end] - observed[start], usual[end] - usual[start]
                # For a drop, several people a day must be due, or it would tell of one's absence.
                if seen < WITNESSES if up else due < max(threshold, WITNESSES * span / 24):
                    continue
                # A bound on `_surprise` that is far cheaper, and that few windows pass.
                if up and (seen < due or (seen - due) ** 2 < 2 * threshold * due):
                    continue
                # The more cautious of the two, as in `scan`.
                now = scaled[end] - scaled[start]
                expected = max(max(due, now) if up else min(due, now), 1e-3)
                if (seen / expected if up else expected / max(seen, 1e-3)) < _LEAST_RATIO:
                    continue
                doubt = _VARIATION**2 + 1 / (past[end] - past[start] + _PAST_PRIOR)
                doubt += (not up or now > due) / max(rest[end] - rest[start], 1)
                marks[n, row, end - 1] = _surprise(seen, expected, 1 / doubt) >= threshold


@inlined
def _surprise(observed: float, expected: float, shape: float) -> float:
    """The log-likelihood ratio of a negative binomial count: Poisson's, with an uncertain rate."""
    own = observed * math.log(max(observed, 1e-9) / expected)
    return own - (observed + shape) * math.log((observed + shape) / (expected + shape))
