"""Mapbox Vector Tiles 2.1, written from arrays. No Python runs for each feature.

That makes it over twenty times faster than mapbox-vector-tile (docs/performance.md).
It is NumPy rather than Numba so that the first map of a fresh install waits for no compiler.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

__all__ = ["EXTENT", "LINES", "POLYGONS", "encode_layer"]

EXTENT = 4096
LINES, POLYGONS = 2, 3
_MOVE_TO_ONE, _LINE_TO, _CLOSE_PATH = 9, 2, 15
_ABSENT = -1
Array = NDArray[Any]


class Runs(NamedTuple):
    """Many byte strings, end to end."""

    data: Array
    sizes: Array


def encode_layer(name: str, kind: int, points: Array, starts: Array, rows: pl.DataFrame) -> bytes:
    """A tile of one layer, or nothing if it would have no features.

    Feature `i` runs through the integer `points[starts[i]:starts[i + 1]]`, and has the values of
    `rows[i]` that are not null. A polygon is one ring, clockwise on screen and not closed.
    """
    drawn, paths = _paths(kind, points, starts)
    if not drawn.any():
        return b""
    tags, values = _tags(rows.filter(drawn) if rows.width else rows, len(paths.sizes))
    kinds = np.tile([3 << 3, kind], (len(paths.sizes), 1))
    features = _field(2, _joined(_varints(kinds), _field(2, tags), _field(4, paths)))
    parts = [
        _field(1, _texts(pl.Series([name]))),
        features,
        _field(3, _texts(pl.Series(rows.columns, dtype=pl.String))),
        *values,
        _varints(np.array([[15 << 3, 2, 5 << 3, EXTENT]])),  # the version, and the extent
    ]
    head = _varints(np.array([[3 << 3 | 2, sum(len(part.data) for part in parts)]]))
    return b"".join(part.data.tobytes() for part in (head, *parts))


def _paths(kind: int, points: Array, starts: Array) -> tuple[Array, Runs]:
    """Which features have a shape once repeated points are dropped, and their commands."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    first = np.diff(owners, prepend=-1) != 0
    steps = np.diff(points, axis=0, prepend=0)
    steps[first] = points[first]
    moves = first | (steps[:, 0] != 0) | (steps[:, 1] != 0)
    counts = np.bincount(owners[moves], minlength=len(starts) - 1)
    drawn = counts >= (3 if kind == POLYGONS else 2)
    steps, counts = steps.compress(moves & drawn[owners], axis=0), counts[drawn]
    # A row for each point: the command before it, if any; its step; the command after it.
    slots, firsts = np.full((len(steps), 4), _ABSENT), np.cumsum(counts) - counts
    slots[:, 1:3] = _zigzag(steps)
    slots[firsts, 0], slots[firsts + 1, 0] = _MOVE_TO_ONE, (counts - 1) << 3 | _LINE_TO
    if kind == POLYGONS:
        slots[firsts + counts - 1, 3] = _CLOSE_PATH
    data, sizes = _varints(slots)
    return drawn, Runs(data, np.add.reduceat(sizes, firsts))


def _tags(rows: pl.DataFrame, count: int) -> tuple[Runs, list[Runs]]:
    """Each feature's pairs of key and value numbers, and the table of distinct values."""
    slots, table, known = np.full((rows.width, 2, count), _ABSENT, np.int32), [], 0
    for dtype in dict.fromkeys(rows.dtypes):
        keys = np.flatnonzero([other == dtype for other in rows.dtypes])
        column = pl.concat([rows.to_series(key) for key in keys.tolist()], rechunk=True)
        coded = column.to_arrow().dictionary_encode()
        codes = coded.indices.fill_null(_ABSENT).to_numpy().reshape(len(keys), count)
        slots[keys, 0] = np.where(codes < 0, _ABSENT, keys[:, None])
        slots[keys, 1] = np.where(codes < 0, _ABSENT, codes + known)
        table.append(_field(4, _values(pl.Series(coded.dictionary))))
        known += len(coded.dictionary)
    return _varints(slots.reshape(-1, count).T), table


def _values(values: pl.Series) -> Runs:
    if values.dtype == pl.String:
        return _field(1, _texts(values))
    if values.dtype.is_integer():
        numbers = _zigzag(values.cast(pl.Int64).to_numpy())
        return _varints(np.column_stack([np.full(len(values), 6 << 3), numbers]))
    doubles = np.empty(len(values), [("tag", "u1"), ("value", "<f8")])
    doubles["tag"], doubles["value"] = 3 << 3 | 1, values.to_numpy()
    return Runs(doubles.view(np.uint8), np.full(len(values), doubles.itemsize))


def _texts(texts: pl.Series) -> Runs:
    letters = np.frombuffer(texts.str.join("").item().encode(), np.uint8)
    return Runs(letters, texts.str.len_bytes().to_numpy().astype(np.int64))


def _zigzag(numbers: Array) -> Array:
    return (numbers << 1) ^ (numbers >> 63)


def _varints(numbers: Array) -> Runs:
    """A run for each row, of its numbers in base 128. Absent ones are left out."""
    largest = int(numbers.max(initial=1))
    width = (largest.bit_length() + 6) // 7
    rest = np.array(numbers, np.min_scalar_type(-largest - 1), order="C")
    digits, kept = np.empty((*rest.shape, width), np.uint8), np.empty((*rest.shape, width), bool)
    more, counts = rest >= 0, np.zeros(rest.shape, np.uint8)
    for place in range(width):
        kept[..., place] = more
        counts += more
        more = rest > 127
        digits[..., place] = rest.astype(np.uint8) & 127 | more.view(np.uint8) << 7
        rest >>= 7
    return Runs(digits.compress(kept.ravel()), np.einsum("ij->i", counts, dtype=np.int64))


def _field(number: int, runs: Runs) -> Runs:
    """Each run as a field that states its length."""
    heads = np.column_stack([np.full(len(runs.sizes), number << 3 | 2), runs.sizes])
    return _joined(_varints(heads), runs)


def _joined(*parts: Runs) -> Runs:
    """The first run of every part, then the second of every part, and so on."""
    sizes = np.column_stack([part.sizes for part in parts])
    whose = np.tile(np.arange(len(parts), dtype=np.uint8), len(sizes)).repeat(sizes.ravel())
    data = np.empty(len(whose), np.uint8)
    for number, part in enumerate(parts):
        data[whose == number] = part.data
    return Runs(data, np.einsum("ij->i", sizes))
