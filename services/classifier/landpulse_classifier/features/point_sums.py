"""Weighted sums of points in and around cells, one sum for each kind of point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["Marks"]

_STRIP, _POOL = 50.0, 100.0  # metres
_STRIDE = 2**32
_UNIT = 2.0**24  # Sums are whole numbers of 1 / _UNIT, so the order of the points cannot matter.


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
    def of(cls, x: Floats, y: Floats, width: int, *adds: tuple[ArrayLike, ArrayLike]) -> Self:
        """Each of `adds` is a channel and a weight, for every point or for all of them."""
        keys = np.floor(x / _STRIP).astype(np.int64) * _STRIDE + np.floor(y).astype(np.int64)
        order = np.argsort(keys)
        channels = np.empty((len(x), len(adds)), np.uint16)
        weights = np.empty(channels.shape, np.float32)
        for n, (channel, weight) in enumerate(adds):
            channels[:, n], weights[:, n] = channel, weight
        return cls(keys[order], x[order], y[order], channels[order], weights[order], width)

    @cached_property
    def merged(self) -> "Marks":
        """The same points, all in one channel."""
        return replace(self, channels=np.zeros_like(self.channels), width=1)

    @cached_property
    def pooled(self) -> "Marks":
        """One point for each hectare, which is close enough for a wide bell and far quicker."""
        columns, rows = (np.floor(values / _POOL).astype(np.int64) for values in (self.x, self.y))
        _, first, square = np.unique(
            columns * _STRIDE + rows, return_index=True, return_inverse=True
        )
        slots = (square[:, None] * self.width + self.channels).ravel()
        sums = (
            np.bincount(slots, (self.weights * _UNIT).round().ravel(), len(first) * self.width)
            / _UNIT
        )
        x, y = ((steps[first] + 0.5) * _POOL for steps in (columns, rows))
        return Marks.of(x, y, self.width, *enumerate(sums.reshape(-1, self.width).T))

    def tally(self, x: Floats, y: Floats, side: float, radii: Sequence[float]) -> Floats:
        """Sums with shape (centres, scales, channels) around the centres `x`, `y`.

        The first scale is the square of this `side`, unless that is 0. The others weigh a point at
        distance d by (1 - d² / radius²)³, a bell that ends at the radius.
        """
        reaches = np.array([side / 2] * bool(side) + list(radii), np.float64)
        sums = np.zeros((len(x), len(reaches), self.width), np.int64)
        if len(self.x):
            points = self.keys, self.x, self.y, self.channels, self.weights
            _tally(sums, x, y, bool(side), reaches, *points)
        return np.multiply(sums, 1 / _UNIT, dtype=np.float64)


@numba.njit(cache=True, nogil=True)
def _tally(
    sums: Any,
    xs: Floats,
    ys: Floats,
    squared: bool,
    reaches: Floats,
    keys: Ints,
    px: Floats,
    py: Floats,
    channels: Any,
    weights: Any,
) -> None:
    for centre in range(len(xs)):
        x, y = xs[centre], ys[centre]
        for scale, reach in enumerate(reaches):
            bell, inverse, into = scale > 0 or not squared, 1 / reach**2, sums[centre, scale]
            for strip in range(int((x - reach) // _STRIP), int((x + reach) // _STRIP) + 1):
                gap = max(abs((strip + 0.5) * _STRIP - x) - _STRIP / 2, 0.0) if bell else 0.0
                height = np.sqrt(max(reach**2 - gap**2, 0.0))
                at = np.uint64(np.searchsorted(keys, strip * _STRIDE + int(y - height) - 1))
                last = strip * _STRIDE + int(y + height) + 1
                while at < len(keys) and keys[at] <= last:
                    dx, dy = px[at] - x, py[at] - y
                    if bell:
                        near = max(1 - (dx * dx + dy * dy) * inverse, 0.0) ** 3 * _UNIT
                    else:
                        near = _UNIT * (-reach <= dx < reach and -reach <= dy < reach)
                    for n in range(channels.shape[1]):
                        into[channels[at, n]] += np.int64(near * weights[at, n])
                    at += np.uint64(1)
