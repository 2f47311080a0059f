"""How far it is to the nearest point of each of several sets."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from landpulse_classifier.features.evidence import Mask
from landpulse_shared.grid import Floats

__all__ = ["Nearest"]

_APART = 1e7  # metres between the sets along a third axis, so that one tree serves them all


class Nearest:
    def __init__(self, x: Floats, y: Floats, sets: Sequence[Mask]) -> None:
        self._sets = len(sets)
        number, point = np.nonzero(np.array(sets) & np.isfinite(x))
        points = np.column_stack([x[point], y[point], number * _APART])
        self._tree = KDTree(points, balanced_tree=False, compact_nodes=False)

    def distances(self, x: Floats, y: Floats, limit: float) -> Floats:
        """With shape (centres, sets); infinite beyond `limit`."""
        centres = np.broadcast_arrays(x[:, None], y[:, None], np.arange(self._sets) * _APART)
        return self._tree.query(np.stack(centres, axis=2), distance_upper_bound=limit)[0]
