"""The pairs worth scoring: records of different sources that lie close and share a key."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.matching.records import Records, hashes
from landpulse_features.matching.trigrams import Indices, runs
from landpulse_features.matching.words import sounds
from landpulse_shared.grid import distinct

__all__ = ["NAMELESS_REACH", "REACH", "Candidates", "candidates", "contested"]

REACH = 500.0
NAMELESS_REACH = 25.0
_CLOSE = 75.0  # the reach of keys that say little
_SOUND_REACH = 150.0
# A key that more records of one square share tells none of them apart, and is passed over there.
# That bounds the pairs of a record, however many others lie around it.
CROWD = 64

_STEM = 4
_SOUND_STEM = 3
_NEXT_COLUMN = 1 << 24
_Pairs = tuple[Indices, Indices]


@dataclass(frozen=True)
class Candidates:
    left: Indices  # rows, of the earlier source
    right: Indices
    sharers: Indices  # for each word of the names: the other names within reach that have it


def contested(records: pl.DataFrame) -> Indices:
    """The rows that can bear on any pair: those within two squares of another source."""
    x, y = (records[axis].cast(pl.Float64).to_numpy() for axis in "xy")
    square, source = _squares(x, y, REACH), records["source"].rank("dense").to_numpy()
    reached = [_around(square[source == rank], 2) for rank in range(1, source.max() + 1)]
    squares, sources = np.unique(np.concatenate(reached), return_counts=True)
    return np.flatnonzero(sources[squares.searchsorted(square)] > 1)


def candidates(records: Records) -> Candidates:
    own = records.names["own"].to_numpy()
    telling = records.names.filter("own")
    row = telling["row"].to_numpy().astype(np.int64)
    one, other, crowded = _neighbours(records, row, hashes(telling["word"].str.head(_STEM)), REACH)
    sharers = np.zeros(len(own), np.int64)
    sharers[own] = np.where(crowded, CROWD, _other_names(records.run_on[row], one, other))
    # A slip in a word's first letters leaves its last ones.
    endings = telling.with_columns(pl.col("word").str.tail(_STEM))
    found = [(row[one], row[other]), _sharing(records, endings, _CLOSE), *_same_name(records)]
    if records.common.any():
        left, right = _sharing(records, records.names.filter(pl.col("kind") > 0), _CLOSE)
        found.append(_only(records.common[left] | records.common[right], left, right))
    if records.script.any():
        found.append(_across_scripts(records, telling))
    if not records.named.all():
        branches = records.categories.select(word="stem").with_row_index("row").drop_nulls()
        left, right = _sharing(records, branches, NAMELESS_REACH)
        found.append(_only(~(records.named[left] & records.named[right]), left, right))
    return Candidates(*_across_sources(records, found), sharers)


def _same_name(records: Records) -> Iterator[_Pairs]:
    named = np.flatnonzero(records.named)
    for reach in REACH, _CLOSE:  # a name that crowds a large square may be alone in a small one
        one, other, _ = _neighbours(records, named, records.run_on[named], reach)
        yield named[one], named[other]


def _across_scripts(records: Records, telling: pl.DataFrame) -> _Pairs:
    square = _squares(records.x, records.y, _SOUND_REACH)
    near = np.isin(square, _around(square[records.script > 0], 1))
    heard = sounds(telling.filter(near[telling["row"].to_numpy()])).select("row", "word")
    run_on = heard.group_by("row").agg(pl.col("word").str.join(""))
    starts = pl.concat([heard, run_on]).with_columns(pl.col("word").str.head(_SOUND_STEM))
    left, right = _sharing(records, starts.unique(), _SOUND_REACH)
    return _only(records.script[left] != records.script[right], left, right)


def _across_sources(records: Records, found: list[_Pairs]) -> _Pairs:
    one, other = map(np.concatenate, zip(*found, strict=True))
    home = records.categories["home"].to_numpy()
    apart = records.source[one] != records.source[other]
    one, other = _only(apart & ~home[one] & ~home[other], one, other)
    ordered = records.source[one] < records.source[other]
    both = distinct(np.where(ordered, one << 32 | other, other << 32 | one))
    return both >> 32, both & 0xFFFFFFFF


def _only(chosen: NDArray[np.bool_], left: Indices, right: Indices) -> _Pairs:
    return left[chosen], right[chosen]


def _other_names(name: Indices, one: Indices, other: Indices) -> Indices:
    """For each entry, how many distinct names besides its own are among its neighbours."""
    one, other = _only(name[one] != name[other], one, other)
    low = name & 0xFFFFFFFF
    seen = distinct(one << 32 | low[other], other << 32 | low[one])
    return np.bincount(seen >> 32, minlength=len(name))


def _sharing(records: Records, keys: pl.DataFrame, reach: float) -> _Pairs:
    """The rows within reach of each other that have the same `word`."""
    row = keys["row"].to_numpy().astype(np.int64)
    one, other, _ = _neighbours(records, row, hashes(keys["word"]), reach)
    return row[one], row[other]


def _neighbours(
    records: Records, row: Indices, key: Indices, reach: float
) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """The pairs of entries with one key that lie within reach, and which entries are in a crowd.

    Sorted by key and then by square, the neighbours that follow an entry are two runs of entries.
    """
    code = key + _squares(records.x[row], records.y[row], reach)
    entry = np.argsort(code)
    code = code[entry]
    sizes = np.diff(np.flatnonzero(np.diff(code, prepend=code[:1] - 1)), append=len(code))
    crowded = np.empty(len(code), bool)
    crowded[entry] = np.repeat(sizes > CROWD, sizes)
    code, entry = _only(~crowded[entry], code, entry)
    # Most keys have no neighbour at all, and sorting has shown which.
    followed = np.flatnonzero(np.diff(code).view(np.uint64) <= _NEXT_COLUMN + 1)
    here = code[followed]
    beside = here + _NEXT_COLUMN
    found = []
    for start, last in (followed + 1, here), (code.searchsorted(beside - 1), beside):
        one, other = runs(start, code.searchsorted(last + 1, "right") - start)
        one, other = entry[followed[one]], entry[other]
        found.append(_only(records.distance(row[one], row[other]) <= reach, one, other))
    one, other = map(np.concatenate, zip(*found, strict=True))
    return one, other, crowded


def _squares(x: NDArray[np.float64], y: NDArray[np.float64], side: float) -> Indices:
    return np.floor(x / side).astype(np.int64) * _NEXT_COLUMN + np.floor(y / side).astype(np.int64)


def _around(squares: Indices, rings: int) -> Indices:
    steps = np.arange(-rings, rings + 1)
    offsets = (steps[:, None] * _NEXT_COLUMN + steps).ravel()
    return distinct((distinct(squares)[:, None] + offsets).ravel())
