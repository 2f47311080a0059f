"""How likely two records are to be one place."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.matching.candidates import NAMELESS_REACH, candidates, contested
from landpulse_features.matching.evidence import address_evidence, name_evidence
from landpulse_features.matching.records import Records
from landpulse_features.matching.trigrams import Indices
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.errors import InputError

__all__ = ["THRESHOLD", "Weights", "measured", "pairs", "read_weights", "scored"]

Weights = Mapping[str, float]  # log-odds for each measure, and the `intercept`

THRESHOLD = 0.6  # above a half, because a wrong merge hides a place and a miss only repeats one
# The labelled pairs have no categories, so these log-odds are set and not fitted.
_SAME_BRANCH, _OTHER_TOP = 0.5, -1.5
_NEXT_BLOCK = 100.0  # metres, beyond which two house numbers are two doors
_NAMELESS_SPAN = 0.05  # of scores above the threshold, so that nearly any name outranks none
_PAIRS_AT_ONCE = 200_000
_SCHEMA = pl.Schema({"left": pl.Int64, "right": pl.Int64, "score": pl.Float64})


def pairs(records: pl.DataFrame, weights: Weights | None = None) -> pl.DataFrame:
    """The rows `left` and `right` of every pair whose `score` reaches `THRESHOLD`."""
    if records["source"].n_unique() < 2:
        return pl.DataFrame(schema=_SCHEMA)
    rows = contested(records)
    described = Records.of(records[rows])
    found = candidates(described)
    named = described.named[found.left] & described.named[found.right]
    parts = [_nameless(described, found.left[~named], found.right[~named])]
    left, right = found.left[named], found.right[named]
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        measures = measured(described, found.sharers, left[some], right[some])
        parts.append(_accepted(left[some], right[some], scored(measures, weights or _shipped())))
    kept = pl.concat(parts).sort("left", "right")
    return kept.with_columns(left=rows[kept["left"]], right=rows[kept["right"]])


def measured(
    records: Records, sharers: Indices, left: Indices, right: Indices
) -> dict[str, NDArray]:
    """For pairs of named records: what the weights apply to, `category` odds, and `apart`."""
    measures = name_evidence(records, sharers, left, right) | address_evidence(records, left, right)
    top, branch, host = (records.categories[name].to_numpy() for name in ("top", "branch", "host"))
    same_branch = (branch[left] == branch[right]) & (branch[left] > 0)
    other_branch = (branch[left] > 0) & (branch[right] > 0) & ~same_branch
    other_top = (top[left] != top[right]) & (top[left] > 0) & (top[right] > 0)
    # Sources often file one shop differently, which matters little if they agree on its name.
    doubt = np.where(measures["same_name"], 1, 2)
    metres = records.distance(left, right)
    hosted = (other_branch | other_top) & (host[left] | host[right])
    elsewhere = measures["other_number"] & (metres > _NEXT_BLOCK)
    return measures | {
        "distance": np.log1p(metres / 20),
        "category": _SAME_BRANCH * same_branch + _OTHER_TOP * other_top * doubt,
        "apart": measures["apart"] | hosted | elsewhere,
    }


def scored(measures: Mapping[str, NDArray], weights: Weights) -> NDArray[np.float64]:
    odds = measures["category"].copy()
    for name, weight in weights.items():
        odds += weight if name == "intercept" else weight * measures[name]
    return np.where(measures["apart"], 0, 1 / (1 + np.exp(-odds)))


def _nameless(records: Records, left: Indices, right: Indices) -> pl.DataFrame:
    """Without a name, one category must be the other or lie under it, with no close rival."""
    one, other = (pl.lit(records.categories["path"][rows]) + SEPARATOR for rows in (left, right))
    nested = pl.select(one.str.starts_with(other) | other.str.starts_with(one)).to_numpy()[:, 0]
    left, right = left[nested], right[nested]
    metres = records.distance(left, right)
    clear = _clearly_nearest(left, records.source[right], metres)
    clear &= _clearly_nearest(right, records.source[left], metres)
    score = THRESHOLD + _NAMELESS_SPAN * (1 - metres / NAMELESS_REACH)
    return _accepted(left, right, score * clear)


def _clearly_nearest(row: Indices, source: Indices, metres: NDArray) -> NDArray[np.bool_]:
    """Whether each of a row's other pairs with that source is over twice as long."""
    key = row << 32 | source
    order = np.lexsort((metres, key))
    key, metres = key[order], metres[order]
    first = np.diff(key, prepend=-1) != 0
    rivalled = (np.diff(key, append=-1) == 0) & (np.roll(metres, -1) <= 2 * metres)
    clear = np.empty(len(row), bool)
    clear[order] = first & ~rivalled
    return clear


def _accepted(left: Indices, right: Indices, score: NDArray[np.float64]) -> pl.DataFrame:
    # Rounded, so that machines which differ in a last bit break ties alike.
    found = pl.DataFrame([left, right, score.round(6)], _SCHEMA, orient="col")
    return found.filter(pl.col("score") >= THRESHOLD)


def read_weights(text: bytes) -> Weights:
    """Weights from JSON, which has the same names as `weights.json`."""
    try:
        weights = msgspec.json.decode(text, type=dict[str, float])
    except msgspec.DecodeError as error:
        raise InputError(f"the weights are not a JSON object of numbers: {error}") from None
    if weights.keys() != _shipped().keys():
        raise InputError(f"the weights must be exactly these: {', '.join(_shipped())}")
    return weights


@cache
def _shipped() -> Weights:
    return msgspec.json.decode(files(__package__).joinpath("weights.json").read_bytes())
