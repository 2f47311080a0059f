"""The squares of a lattice that lie under boxes."""

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["runs", "squares_under"]


def runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For each item of some consecutive runs: its run, and its position there."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def squares_under(bounds: Floats, side: float) -> tuple[Ints, Ints, Ints]:
    """For each square that meets a box of `bounds`: the box's number, the column and the row."""
    left, bottom, right, top = np.floor(bounds / side).astype(np.int64).T
    heights = top - bottom + 1
    owners, nth = runs((right - left + 1) * heights)
    across, up = np.divmod(nth, heights[owners])
    return owners, left[owners] + across, bottom[owners] + up
