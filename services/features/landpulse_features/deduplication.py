"""A check-in is a place, a user and a second, and counts once however often it is sent."""

import numpy as np
from numpy.typing import NDArray

from landpulse_features.hashing import KeyIndex, mix

__all__ = ["SeenCheckins"]

Mask = NDArray[np.bool_]


class SeenCheckins:
    def __init__(self) -> None:
        self._checkins, self._visits = KeyIndex(), KeyIndex()

    def __len__(self) -> int:
        return len(self._checkins)

    def add(self, checkins: NDArray[np.void]) -> tuple[Mask, Mask]:
        """Which check-ins are new, and which of those are a user's first at the place."""
        visits = mix(checkins["key"] ^ mix(checkins["user"]))
        new, _ = self._checkins.add(mix(visits + checkins["time"]))
        first, _ = self._visits.add(visits[new])
        return new, first
