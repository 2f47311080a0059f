"""The squares of a lattice that lie under boxes."""

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["squares_under"]


def squares_under(bounds: Floats, side: float) -> tuple[Ints, Ints, Ints]:
    """For each square that meets a box of `bounds`: the box's number, the column and the row."""
    left, bottom, right, top = np.floor(bounds / side).astype(np.int64).T
    heights = top - bottom + 1
    counts = (right - left + 1) * heights
    owners = np.repeat(np.arange(len(bounds)), counts)
    nth = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    across, up = np.divmod(nth, heights[owners])
    return owners, left[owners] + across, bottom[owners] + up
