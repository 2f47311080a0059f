"""The pairs worth scoring: records of different sources that lie close and share a key."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import polars_hash
from numpy.typing import NDArray

from landpulse_features.matching.records import Records
from landpulse_features.matching.trigrams import Indices, runs
from landpulse_features.matching.words import sounds
from landpulse_shared.grid import distinct

__all__ = ["NAMELESS_REACH", "REACH", "Candidates", "candidates"]

REACH = 500.0
NAMELESS_REACH = 25.0
_COMMON_NAME_REACH = 75.0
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


def candidates(records: Records) -> Candidates:
    row = records.names["row"].to_numpy().astype(np.int64)
    own = records.names["own"].to_numpy()
    word = records.names["word"]
    stems = _hashes(word.str.head(_STEM))
    first = np.flatnonzero(np.diff(row, prepend=-1))
    name = np.zeros(len(records.x), np.int64)  # the same for the same words in any order
    name[row[first]] = np.add.reduceat(_hashes(word), first)

    one, other, crowded = _neighbours(records, row[own], stems[own], REACH)
    found = [(row[own][one], row[own][other])]
    sharers = np.zeros(len(row), np.int64)
    sharers[own] = np.where(crowded, CROWD, _other_names(name[row[own]], one, other))

    heard = sounds(records.names).select("row", "word")
    run_on = heard.group_by("row").agg(pl.col("word").str.join(""))
    found.append(_sharing(records, run_on, REACH))
    one, other, _ = _neighbours(records, row[first], name[row[first]], NAMELESS_REACH)
    found.append((row[first][one], row[first][other]))
    if records.common.any():
        kinds = records.names.filter(pl.col("kind") > 0)
        left, right = _sharing(records, kinds, _COMMON_NAME_REACH)
        found.append(_only(records.common[left] | records.common[right], left, right))
    if records.script.any():
        starts = pl.concat([heard.filter(own), run_on])
        starts = starts.with_columns(pl.col("word").str.head(_SOUND_STEM))
        left, right = _sharing(records, starts, REACH)
        found.append(_only(records.script[left] != records.script[right], left, right))
    if not records.named.all():
        branches = records.categories.select(word="stem").with_row_index("row").drop_nulls()
        left, right = _sharing(records, branches, NAMELESS_REACH)
        found.append(_only(~(records.named[left] & records.named[right]), left, right))
    return Candidates(*_across_sources(records, found), sharers)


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


def _hashes(texts: pl.Series) -> Indices:
    hashed = texts.to_frame("text").select(polars_hash.col("text").nchash.xxh3_64())
    return hashed.to_series().to_numpy().view(np.int64)


def _other_names(name: Indices, one: Indices, other: Indices) -> Indices:
    """For each entry, how many distinct names besides its own are among its neighbours."""
    one, other = _only(name[one] != name[other], one, other)
    low = name & 0xFFFFFFFF
    seen = distinct(one << 32 | low[other], other << 32 | low[one])
    return np.bincount(seen >> 32, minlength=len(name))


def _sharing(records: Records, keys: pl.DataFrame, reach: float) -> _Pairs:
    """The rows within reach of each other that have the same `word`."""
    row = keys["row"].to_numpy().astype(np.int64)
    one, other, _ = _neighbours(records, row, _hashes(keys["word"]), reach)
    return row[one], row[other]


def _neighbours(
    records: Records, row: Indices, key: Indices, reach: float
) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """The pairs of entries with one key that lie within reach, and which entries are in a crowd.

    Sorted by key and then by square, the neighbours that follow an entry are two runs of entries.
    """
    across, up = (np.floor(axis[row] / reach).astype(np.int64) for axis in (records.x, records.y))
    code = key + across * _NEXT_COLUMN + up
    entry = np.argsort(code)
    code = code[entry]
    sizes = np.diff(np.flatnonzero(np.diff(code, prepend=code[:1] - 1)), append=len(code))
    crowded = np.empty(len(code), bool)
    crowded[entry] = np.repeat(sizes > CROWD, sizes)
    code, entry = _only(~crowded[entry], code, entry)
    beside = code + _NEXT_COLUMN
    found = []
    for start, last in (np.arange(len(code)) + 1, code), (code.searchsorted(beside - 1), beside):
        one, other = runs(start, code.searchsorted(last + 1, "right") - start)
        one, other = entry[one], entry[other]
        found.append(_only(records.distance(row[one], row[other]) <= reach, one, other))
    one, other = map(np.concatenate, zip(*found, strict=True))
    return one, other, crowded
