"""Mutual evaluation and both fusions: sections 3.1 to 3.3 of Papadakis, Gao and Baryannis."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from landpulse_shared.categories import split_path
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = [
    "MOMENTS",
    "Figures",
    "figures",
    "fuse",
    "moments",
    "objection",
    "overall",
    "window_maximum",
]

MOMENTS = 8
HALF_AMOUNT = 5.0  # scores a half, on full evidence
# Scores have four decimals, so in these units every sum is an exact integer in a float.
_UNITS = 10_000


class Figures(NamedTuple):
    """What fusion needs of the whole map: Pearson's R, and the extremes of V_T − V_Pmax."""

    r: float | None = None
    most: float = 0.0
    least: float = 0.0


def window_maximum(
    grid: Grid, cells: Cells, scored_cells: Cells, pattern_scores: ArrayLike, radius: float
) -> Floats:
    """V_Pmax of section 3.1: the best score of a cell centred within `radius`, or NaN if none."""
    best = np.full(len(cells), np.nan)
    if not len(scored_cells):
        return best
    order = np.argsort(scored_cells)
    known = np.asarray(scored_cells)[order]
    scores = np.append(np.asarray(pattern_scores, dtype=float)[order], np.nan)
    ranked = np.argsort(cells)
    for runs in grid.runs_centred_near(known, np.asarray(cells)[ranked], radius):
        found = np.fmax.reduceat(scores, runs.ravel())[::2]
        best[ranked] = np.fmax(best[ranked], np.where(runs[:, 0] < runs[:, 1], found, np.nan))
    return best


def moments(pattern: ArrayLike, topic: ArrayLike, pattern_max: ArrayLike) -> Floats:
    """`MOMENTS` numbers that sum up some cells, whose unknown scores are NaN, for `figures`."""
    p, t, best = (np.rint(np.asarray(v, float) * _UNITS) for v in (pattern, topic, pattern_max))
    gaps = np.nan_to_num(t - best)
    both = ~np.isnan(p + t)
    p, t = p[both], t[both]
    sums = len(p), p.sum(), t.sum(), p @ p, t @ t, p @ t
    return np.array([*sums, gaps.max(initial=0), gaps.min(initial=0)])


def figures(stack_of_moments: ArrayLike) -> Figures:
    """The figures of all the cells behind some `moments`, in whatever order they come."""
    stack = np.asarray(stack_of_moments, dtype=float).reshape(-1, MOMENTS)
    n, p, t, pp, tt, pt = stack[:, :6].astype(np.int64).sum(axis=0).tolist()
    spread = (n * pp - p * p) * (n * tt - t * t)
    r = round((n * pt - p * t) / math.sqrt(spread), 2) + 0.0 if spread else None
    most, least = float(stack[:, 6].max(initial=0)), float(stack[:, 7].min(initial=0))
    return Figures(r, round(most / _UNITS, 2), round(least / _UNITS, 2) + 0.0)


def fuse(pattern: Any, topic: Any, pattern_max: Any, figures: Figures) -> tuple[Any, Any, Any, Any]:
    """Agreement, disagreement, fused pattern and fused topic, of floats or of arrays.

    All four cases of section 3.2 are V_T + R(V_P − V_T), and 3.3 is its mirror image. A negative
    or undefined R counts as 0, which keeps both between V_P and V_T. NaN in gives NaN out.

    >>> fuse(0.5, 1.0, 0.75, Figures(r=0.5, most=0.5, least=-1.0))
    (0.75, 0.5, 0.75, 0.75)
    """
    r, most, least = figures
    pull = (topic - pattern) * (r if r and r > 0 else 0.0)
    gap = topic - pattern_max
    # Comparisons act as 0 or 1, so that one expression serves numbers and arrays.
    extreme = (gap > 0) * (most or 0.01) + ((gap > 0) - 1) * (least or -0.01)
    share = gap / extreme
    disagreement = share * (abs(share) <= 1) + (share > 1) - (share < -1)
    return topic * pattern_max, disagreement, pattern + pull, topic - pull


def overall(pattern: Any, topic: Any, amount: Any) -> Any:
    """`F_score`, of floats or of arrays: how much is there, held back by weak evidence.

    The evidence is the mean of the two fused values, in which R cancels out; with no topic it is
    the pattern's score. NaN in the pattern or the amount gives NaN out.

    >>> [round(overall(0.6, 1.0, amount), 2) for amount in (0, 1, 5, 50)]
    [0.0, 0.15, 0.45, 0.81]
    """
    # One cell is asked for at a time, and NumPy is slow on a single number.
    if isinstance(topic, np.ndarray):
        topic = np.where(np.isnan(topic), pattern, topic)
    elif math.isnan(topic):
        topic = pattern
    return ((pattern + topic) / 2) ** 0.5 * amount / (amount + HALF_AMOUNT)


def objection(
    pattern_max: float | None,
    topic: float | None,
    disagreement: float | None,
    explanation: Mapping[str, Any],
    threshold: float = 0.5,
) -> dict[str, str] | None:
    """Which side holds a cell back and why, if the two disagree by `threshold` or more.

    `explanation` is one function's part of what the scorer says about the cell.
    """
    if pattern_max is None or topic is None or not disagreement:
        return None
    if not abs(disagreement) >= threshold:
        return None
    if disagreement < 0:
        names = [split_path(e["category"])[-1] for e in explanation["topic"]["categories"][:3]]
        why = f"The pattern reaches {pattern_max:.2f} nearby, but the topic scores {topic:.2f}"
        mix = f": what weighs most here is {', '.join(names)}." if names else "."
        return {"side": "topic", "why": why + mix}
    failed = [f for f in explanation["functions"] if f["state"] == "fails"]
    why = f"The topic scores {topic:.2f}, but the pattern reaches only {pattern_max:.2f} nearby."
    if core := next((f for f in failed if f["core"]), None):
        why += f" {core['title']}, a core function, fails here: {'; '.join(core['unmet'])}."
    elif titles := [f["title"] for f in failed if f["weight"]]:
        why += f" These fail here: {', '.join(titles)}."
    return {"side": "pattern", "why": why}
