"""Places with extent. A large one is a lattice of spots, so it counts wherever it lies."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from landpulse_patterns.windows.geometry import Indices
from landpulse_shared.grid import Floats

__all__ = ["FARTHEST", "HECTARE", "LARGE", "SPACING", "Spots", "extents", "spots_of"]

HECTARE = 10_000.0
LARGE = HECTARE  # a smaller footprint is as good as its point
SPACING = 50.0
FARTHEST = 3000.0  # metres from its own point that a place can count, which keeps work local


class Spots(NamedTuple):
    """Positions, the place that each belongs to, and the share of that place that it stands for."""

    x: Floats
    y: Floats
    places: Indices
    shares: Floats


def extents(x: Floats, y: Floats, footprints: NDArray[np.object_]) -> Floats:
    """How far from its point each place has spots, at most: 0 unless it is large."""
    large, found = shapely.area(footprints) >= LARGE, np.zeros(len(x))
    points = np.column_stack([x, y, x, y])[large]
    sides = np.abs(shapely.bounds(footprints[large]) - points).reshape(-1, 2, 2).max(axis=1)
    found[large] = np.hypot(*sides.T).clip(max=FARTHEST)
    return found


def spots_of(x: Floats, y: Floats, footprints: NDArray[np.object_]) -> Spots:
    """Each place's own point and, if it is large, the lattice points inside it."""
    large = np.flatnonzero(shapely.area(footprints) >= LARGE)
    points, bounds = np.column_stack([x, y])[large], shapely.bounds(footprints[large])
    low = np.ceil(np.maximum(bounds[:, :2], points - FARTHEST) / SPACING).astype(np.int64)
    high = np.floor(np.minimum(bounds[:, 2:], points + FARTHEST) / SPACING).astype(np.int64)
    columns, rows = (high - low + 1).clip(min=0).T
    sizes = columns * rows
    box = np.repeat(np.arange(len(large)), sizes)
    steps = np.divmod(np.arange(len(box)) - (np.cumsum(sizes) - sizes)[box], rows[box])
    across, up = (low[box].T + steps) * SPACING
    owners = large[box]
    shapely.prepare(footprints[large])
    inside = shapely.intersects_xy(footprints[owners], across, up)
    inside &= np.hypot(across - x[owners], up - y[owners]) <= FARTHEST
    places = np.append(np.arange(len(x)), owners[inside])
    shares = 1 / np.bincount(places)[places]
    return Spots(np.append(x, across[inside]), np.append(y, up[inside]), places, shares)
