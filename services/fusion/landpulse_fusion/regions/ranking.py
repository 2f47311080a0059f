"""Where a region ranks and why, and which earlier region it succeeds."""

from collections.abc import Sequence

import msgspec
import numpy as np
import shapely

from landpulse_fusion.regions.members import Shapes
from landpulse_fusion.regions.region import Region
from landpulse_shared.workers.urgency import yielding

__all__ = ["ranked"]


def ranked(regions: Sequence[Region], previous: Sequence[Region]) -> list[Region]:
    """Best first, each with its rank and why, and the id of the `previous` one it overlaps most."""
    regions = sorted(regions, key=lambda region: (-region.confidence, -region.amount, region.id))
    cores = _cores(regions)
    ids, hectares = _ids(regions, cores, previous), (shapely.area(cores) / 10_000).tolist()
    return [
        msgspec.structs.replace(region, id=ids[i], rank=i + 1, why=_why(regions, i, hectares[i]))
        for i, region in yielding(enumerate(regions))
    ]


def _cores(regions: Sequence[Region]) -> Shapes:
    return shapely.from_wkb(np.array([region.core for region in regions], object))


def _why(regions: Sequence[Region], position: int, hectares: float) -> str:
    region, (pattern, topic) = regions[position], regions[position].scores
    said = (
        f"Ranks {position + 1} of {len(regions)} with {region.places:,} "
        f"place{'s' * (region.places != 1)} on {hectares:,.{int(hectares < 10)}f} ha, which is "
        f"{region.amount:,.{int(region.amount < 10)}f} times a minimal region, and meets "
        f"{pattern:.0%} of the pattern"
    )
    if topic is not None:
        said += f" with a topic score of {topic:.2f}"
    if not position:
        return f"{said}."
    above = regions[position - 1]
    edge = "has more" if above.amount > region.amount else "fits as well or better"
    return f"{said}; {above.name} {edge}."


def _ids(regions: Sequence[Region], new: Shapes, previous: Sequence[Region]) -> list[str]:
    """Each old id goes to one region at most, largest overlaps first."""
    old = _cores(previous)
    i, j = shapely.STRtree(old).query(new, "intersects")
    # An overlap needs measuring only between regions that have both changed.
    same = np.array([regions[a].core == previous[b].core for a, b in zip(i, j, strict=True)], bool)
    changed = ~np.isin(i, i[same]) & ~np.isin(j, j[same])
    overlaps = np.where(same, np.inf, 0.0)
    overlaps[changed] = shapely.area(shapely.intersection(new[i[changed]], old[j[changed]]))
    heirs: dict[int, str] = {}
    taken = set()
    for pair in yielding(np.lexsort((j, i, -overlaps))):
        if i[pair] not in heirs and previous[j[pair]].id not in taken:
            heirs[i[pair]] = previous[j[pair]].id
            taken.add(heirs[i[pair]])
    for position, region in enumerate(regions):
        name = region.id
        while position not in heirs and name in taken:
            name += "0"  # a region has come back to where another one started out
        taken.add(heirs.setdefault(position, name))
    return [heirs[position] for position in range(len(regions))]
