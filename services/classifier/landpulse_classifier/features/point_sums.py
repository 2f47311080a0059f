"""Weighted sums of points in and around cells, one sum for each kind of point."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.compiled import kernel, subroutine
from landpulse_shared.grid import Floats

__all__ = ["Marks", "compact_batches"]

_STRIP, _POOL = 50.0, 100.0  # metres
_STRIDE = 2**32
_UNIT = 2.0**24  # Sums are whole numbers of 1 / _UNIT, so the order of the points cannot matter.
_LANES, _WIDEST = 16, 800.0  # centres in a block, and metres along its side
_SQUARE, _BELL, _CLOSEST = range(3)
_FLAT = np.empty(0, np.int64)

Add = tuple[ArrayLike, ArrayLike]  # a channel and a weight, for every point or for all of them


def compact_batches(rows: Ints, x: Floats, y: Floats, size: int) -> Iterator[Ints]:
    """Some `rows` of centres, with neighbours together: they are the quickest to tally."""
    rows = rows[np.lexsort((x[rows], np.floor(y[rows] / _WIDEST)))]
    return (rows[first : first + size] for first in range(0, len(rows), size))


@dataclass(frozen=True)
class Marks:
    """Points that each add some weights to some of `width` channels, sorted into strips."""

    keys: Ints
    x: Floats
    y: Floats
    channels: NDArray[np.uint16]
    weights: NDArray[np.float32]
    width: int

    @classmethod
    def of(cls, x: Floats, y: Floats, width: int, *adds: Add) -> "Marks":
        points, order = cls.sorted(x, y)
        channels, weights = (column.take(order, axis=0) for column in _columns(len(x), adds))
        return replace(points, channels=channels, weights=weights, width=width)

    @classmethod
    def sorted(cls, x: Floats, y: Floats) -> tuple[Self, Ints]:
        """Points that each count once, and the order that they were put in."""
        keys = np.floor(x / _STRIP).astype(np.int64) * _STRIDE + np.floor(y).astype(np.int64)
        order = np.argsort(keys)
        return cls(keys[order], x[order], y[order], *_columns(len(x), [(0, 1)]), 1), order

    def __getitem__(self, rows: Ints) -> Self:
        arrays = self.keys, self.x, self.y, self.channels, self.weights
        return type(self)(*(array.take(rows, axis=0) for array in arrays), self.width)  # type: ignore[call-arg, arg-type]

    def adding(self, width: int, *adds: Add) -> "Marks":
        """The same points with other channels, given in the points' sorted order."""
        return Marks(self.keys, self.x, self.y, *_columns(len(self.x), adds), width)

    @cached_property
    def pooled(self) -> "Marks":
        """One point for each hectare, which is close enough for a wide bell and far quicker."""
        columns, rows = (np.floor(values / _POOL).astype(np.int64) for values in (self.x, self.y))
        _, first, square = np.unique(
            columns * _STRIDE + rows, return_index=True, return_inverse=True
        )
        sums = np.zeros((len(first), self.width))
        for channel, weight in zip(self.channels.T, self.weights.T, strict=True):
            slots, units = square * self.width + channel, (weight * _UNIT).round()
            sums += np.bincount(slots, units, sums.size).reshape(sums.shape)
        x, y = ((steps[first] + 0.5) * _POOL for steps in (columns, rows))
        return Marks.of(x, y, self.width, *enumerate(sums.T / _UNIT))

    def tally(
        self, x: Floats, y: Floats, side: float, radii: Sequence[float], parents: Ints = _FLAT
    ) -> Floats:
        """Sums with shape (centres, scales, channels) around the centres `x`, `y`.

        The first scale is the square of this `side`, unless that is 0. The others weigh a point at
        distance d by (1 - d² / radius²)³, a bell that ends at the radius. If the channels form a
        tree, each after its one of `parents`, a channel includes those beneath it.
        """
        scales = [(_SQUARE, side / 2)] * bool(side) + [(_BELL, radius) for radius in radii]
        return self._scanned(x, y, scales, parents)

    def distances(self, x: Floats, y: Floats, limit: float, parents: Ints = _FLAT) -> Floats:
        """From each centre to the nearest point of each channel, and `limit` at most."""
        return limit * np.sqrt(1 - self._scanned(x, y, [(_CLOSEST, limit)], parents)[:, 0])

    def _scanned(
        self, x: Floats, y: Floats, scales: list[tuple[int, float]], parents: Ints
    ) -> Floats:
        found = np.zeros((len(x), len(scales), self.width))
        if len(self.x):
            side = min(4.0 * max(reach for _, reach in scales), _WIDEST)
            order = np.lexsort((x, bands := np.floor(y / side)))
            centres, lanes = (order, bands[order], x[order], y[order], side), _lanes(self.width + 2)
            points = self.keys, self.x, self.y, self.channels, self.weights
            block = lanes[0], lanes[1], lanes[2:]
            for scale, (shape, reach) in enumerate(scales):
                _scan(found, scale, shape, float(reach), centres, points, parents, block)
        return found


def _columns(points: int, adds: Sequence[Add]) -> tuple[Any, Any]:
    channels = np.empty((points, len(adds)), np.uint16)
    weights = np.empty(channels.shape, np.float32)
    for n, (channel, weight) in enumerate(adds):
        channels[:, n], weights[:, n] = channel, weight
    return channels, weights


def _lanes(rows: int) -> Floats:
    """Rows that start on a cache line, which makes vector stores a third quicker."""
    room = np.zeros(rows * _LANES + 8)
    return room[-room.ctypes.data % 64 // 8 :][: rows * _LANES].reshape(rows, _LANES)


@kernel
def _scan(found, scale, shape, reach, centres, points, parents, block):  # type: ignore[no-untyped-def]
    """Neighbouring centres form a block, and each point near it meets them all in one vector."""
    (order, bands, xs, ys, side), (cx, cy, sums) = centres, block
    keys, px, py, channels, weights = points
    lanes, inverse, last = len(cx), 1 / (reach * reach), 0
    while last < len(xs):
        first, south, north = last, ys[last], ys[last]
        while last < len(xs) and last < first + lanes:
            if bands[last] != bands[first] or xs[last] - xs[first] >= side:
                break
            cx[last - first], cy[last - first] = xs[last], ys[last]
            south, north, last = min(south, ys[last]), max(north, ys[last]), last + 1
        west, east = xs[first], xs[last - 1]
        for strip in range(int((west - reach) // _STRIP), int((east + reach) // _STRIP) + 1):
            gap = max(west - (strip + 1) * _STRIP, strip * _STRIP - east, 0.0) * (shape != _SQUARE)
            height = math.sqrt(max(reach * reach - gap * gap, 0.0))
            start = _seek(keys, strip * _STRIDE + int(south - height) - 1)
            for at in range(start, _seek(keys, strip * _STRIDE + int(north + height) + 2)):
                for n in range(channels.shape[1]):
                    x, y, into, weight = px[at], py[at], channels[at, n], weights[at, n] * _UNIT
                    for lane in range(lanes if weight else 0):
                        dx, dy, held = x - cx[lane], y - cy[lane], sums[into, lane]
                        near = max(1 - (dx * dx + dy * dy) * inverse, 0.0)
                        if shape == _BELL:
                            held += np.trunc(near * near * near * weight)
                        elif shape == _SQUARE:
                            inside = (-reach <= dx) & (dx < reach) & (-reach <= dy) & (dy < reach)
                            held += np.trunc(weight) * inside
                        else:
                            held = max(held, near * _UNIT)
                        sums[into, lane] = held
        for channel in range(len(sums) - 1, -1, -1):
            for lane in range(last - first):
                found[order[first + lane], scale, channel] = sums[channel, lane] * (1 / _UNIT)
            for lane in range(lanes if channel and len(parents) else 0):
                held, own = sums[parents[channel], lane], sums[channel, lane]
                sums[parents[channel], lane] = max(held, own) if shape == _CLOSEST else held + own
            for lane in range(lanes):
                sums[channel, lane] = 0.0


@subroutine
def _seek(keys: Ints, key: int) -> int:
    """`searchsorted`."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low
