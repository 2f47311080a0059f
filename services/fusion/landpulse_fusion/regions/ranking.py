"""How confident a region is, where it ranks, and which earlier region it succeeds."""

from collections.abc import Sequence

import msgspec
import numpy as np
import shapely

from landpulse_fusion.regions.region import Region
from landpulse_shared.grid import Floats

__all__ = ["confidence_of", "ranked"]


def confidence_of(fused_pattern: Floats, fused_topic: Floats, size: float) -> float:
    """The mean of the two scores in the best cell, times n / (n + 1).

    A region of `size` n has n times the places that make one. A cell's scores are its whole
    window's, which a lone place beside a mall has not earned.
    """
    best = (fused_pattern + fused_topic).max() / 2
    return round(float(best * size / (size + 1)), 4)


def ranked(regions: Sequence[Region], previous: Sequence[Region]) -> list[Region]:
    """Best first, each with its rank, and the id of the `previous` region it overlaps most."""
    regions = sorted(regions, key=lambda region: (-region.confidence, -region.places, region.id))
    return [
        msgspec.structs.replace(region, id=name, rank=rank)
        for rank, (region, name) in enumerate(zip(regions, _ids(regions, previous), strict=True), 1)
    ]


def _ids(regions: Sequence[Region], previous: Sequence[Region]) -> list[str]:
    """Each old id goes to one region at most, largest overlaps first."""
    new, old = (
        shapely.from_wkb(np.array([r.core for r in rs], object)) for rs in (regions, previous)
    )
    i, j = shapely.STRtree(old).query(new, "intersects")
    # An overlap needs measuring only between regions that have both changed.
    same = np.array([regions[a].core == previous[b].core for a, b in zip(i, j, strict=True)], bool)
    changed = ~np.isin(i, i[same]) & ~np.isin(j, j[same])
    overlaps = np.where(same, np.inf, 0.0)
    overlaps[changed] = shapely.area(shapely.intersection(new[i[changed]], old[j[changed]]))
    heirs: dict[int, str] = {}
    taken = set()
    for pair in np.lexsort((j, i, -overlaps)):
        if i[pair] not in heirs and previous[j[pair]].id not in taken:
            heirs[i[pair]] = previous[j[pair]].id
            taken.add(heirs[i[pair]])
    for position, region in enumerate(regions):
        name = region.id
        while position not in heirs and name in taken:
            name += "0"  # a region has come back to where another one started out
        taken.add(heirs.setdefault(position, name))
    return [heirs[position] for position in range(len(regions))]
