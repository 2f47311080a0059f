"""What a user should know before reading a function's regions, or in place of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from landpulse_fusion.regions.region import Region
from landpulse_shared.grid import Floats

__all__ = ["note_on", "note_on_spread", "too_thin"]

_FEW = 2.0  # times the places that make a region
_NEGLIGIBLE = 0.01  # of the map's places
_NEARLY_ALL, _MANY_CELLS = 0.9, 50


def too_thin(regions: Sequence[Region], places: int) -> bool:
    """Whether even the best regions are a handful of small places, in a map that has many."""
    return bool(regions) and all(
        region.size < _FEW and not region.alone and region.places < _NEGLIGIBLE * places
        for region in regions
    )


def note_on_spread(occupied: NDArray[np.bool_], anywhere: bool) -> str | None:
    """Of a pattern that scores `anywhere` or not, and in each of the cells that hold a place."""
    if len(occupied) and not anywhere:
        return "the pattern matches nowhere, so there are no regions"
    if len(occupied) >= _MANY_CELLS and occupied.mean() >= _NEARLY_ALL:
        return (
            f"the pattern matches in {occupied.mean():.0%} of the cells that hold a place, so "
            "only the score tells areas apart"
        )
    return None


def note_on(regions: Sequence[Region], pattern: Floats, places: Floats) -> str | None:
    """`pattern` and `places` are those of every cell."""
    if too_thin(regions, places.sum()):
        largest = max(regions, key=lambda region: region.places)
        return (
            "the data is too thin to rank regions; the largest would be only "
            f"{largest.places} places, at {largest.name}"
        )
    if note := note_on_spread(pattern[places > 0] > 0, bool((pattern > 0).any())):
        return note
    return None if regions or not places.any() else "no area has enough to make a region"
