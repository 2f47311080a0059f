"""Windows as documents: a word is a category, weighted by its places' visitors (section 2.2.1)."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from landpulse_patterns.windows.extent import FARTHEST, HECTARE
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_patterns.windows.nearby import Nearby, Windows
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Floats
from landpulse_shared.tree import has_property

__all__ = ["Documents", "Weighting", "documents"]

Weighting = Literal["default", "printed"]
# Weights are summed as whole 1024ths, so that the order of places cannot change a sum.
_UNIT = 1024
_AREA_AT_ONCE = 2e8  # square metres of windows whose members are listed together
_SUMS_AT_ONCE = 1 << 21
_LARGEST = math.pi * FARTHEST**2 / HECTARE
_FURNITURE_WEIGHT, _MALL_WEIGHT = 0.1, 20.0


class Documents(NamedTuple):
    """Document `i` has `words[starts[i]:starts[i + 1]]`, in rising order, with their `weights`."""

    starts: Indices
    words: Indices
    weights: Floats

    def lengths(self) -> Floats:
        return np.diff(np.append(0, np.cumsum(self.weights))[self.starts])

    def take(self, chosen: Indices) -> "Documents":
        sizes = np.diff(self.starts)[chosen]
        starts = np.append(0, np.cumsum(sizes))
        entries = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        return Documents(starts, self.words[entries], self.weights[entries])

    def restricted_to(self, kept: Indices) -> "Documents":
        """The documents with only the sorted words `kept`, numbered by their place among those."""
        entries = np.isin(self.words, kept)
        starts = np.append(0, np.cumsum(entries))[self.starts]
        return Documents(starts, np.searchsorted(kept, self.words[entries]), self.weights[entries])


def documents(
    places: Nearby,
    x: Floats,
    y: Floats,
    radius: float,
    weighting: Weighting = "default",
    among: Mask | None = None,
) -> Documents:
    """A document for each centre, whose words index `places.categories`.

    As printed, a place weighs ⌈ln visitors⌉, which is nothing unless it has had two. By default it
    weighs one more, once for each hectare, and fades towards the window's edge. Either way, every
    category that a window holds is among its words.
    """
    printed = weighting == "printed"
    least = np.array([1.0 if printed else _least_weight(name) for name in places.categories])
    weights = np.maximum(places.visitor_steps, least[places.codes]) - float(printed)
    spots, hectares = places.spots, (places.areas / HECTARE).clip(1, 1 if printed else _LARGEST)
    weights = (weights * hectares)[spots.places] * spots.shares
    members = spots.x, spots.y, places.codes[spots.places], weights
    parts = [(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0))]
    vocabulary, fading = len(places.categories), 0.0 if printed else 1 / radius**2
    step = math.ceil(min(_AREA_AT_ONCE / (math.pi * radius**2), _SUMS_AT_ONCE / (vocabulary + 1)))
    for first in range(0, len(x), step):
        cx, cy = x[first : first + step], y[first : first + step]
        sums, held = (np.zeros((len(cx), vocabulary), kind) for kind in (np.int64, bool))
        _tally(
            sums, held, places.spots_within(cx, cy, float(radius), among), members, cx, cy, fading
        )
        found = np.flatnonzero(held)
        window, word = np.divmod(found, max(vocabulary, 1))
        parts.append((np.bincount(window, minlength=len(cx)), word, sums.take(found) / _UNIT))
    sizes, words, totals = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Documents(np.cumsum(sizes), words, totals)


@lru_cache(maxsize=1 << 15)
def _least_weight(category: str) -> float:
    """The least that a place weighs: a mall is many shops, and a bench is hardly a place."""
    if has_property(category, "furniture"):
        return _FURNITURE_WEIGHT
    return _MALL_WEIGHT if has_property(category, "mall") else 1.0


@kernel
def _tally(
    sums: Indices,
    held: Mask,
    windows: Windows,
    places: tuple[Floats, Floats, Indices, Floats],
    x: Floats,
    y: Floats,
    fading: float,
) -> None:
    (starts, members), (px, py, codes, weights) = windows, places
    for i in range(len(x)):
        for at in range(starts[i], starts[i + 1]):
            place = members[at]
            dx, dy = px[place] - x[i], py[place] - y[i]
            near = 1 - fading * (dx * dx + dy * dy)
            sums[i, codes[place]] += int(_UNIT * weights[place] * (near * near * near) + 0.5)
            held[i, codes[place]] = True
