"""The final regions of section 4.5: a yolk that follows the components, inside an egg of topic."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_fusion.regions.cores import LINK, clusters, outline, read_parts
from landpulse_shared.grid import Grid

__all__ = ["COLUMNS", "Region", "find_regions"]

COLUMNS = ("fused_pattern", "fused_topic", "holds", "outline")
_EGG_REACH = 500.0  # metres around a core's cells


class Region(msgspec.Struct, frozen=True):
    """One place that works as a `function`. `core` and `area` are WKB in grid metres.

    `places` counts the components in the core. `digests` identify what the core and the area were
    drawn from, so that neither is drawn again until that changes.
    """

    id: str
    function: str
    confidence: float
    rank: int
    satisfies: list[str]
    places: int
    core: bytes
    area: bytes
    digests: tuple[str, str]

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        return msgspec.json.decode(text, type=cls)

    def to_feature(self, grid: Grid) -> dict[str, Any]:
        """A GeoJSON Feature of the core, with the wider area as the geometry in `area`."""
        shapes = shapely.from_wkb([self.core, self.area])
        degrees = shapely.transform(grid.unproject_shapes(shapes), lambda xy: xy.round(7))
        core, area = map(msgspec.json.decode, shapely.to_geojson(shapely.orient_polygons(degrees)))
        names = ("id", "function", "confidence", "rank", "satisfies", "places")
        properties = {name: getattr(self, name) for name in names}
        properties |= {"core_m2": round(shapes[0].area), "area": area}
        return {"type": "Feature", "id": self.id, "geometry": core, "properties": properties}


def find_regions(
    function: str,
    cells: pl.DataFrame,
    grid: Grid,
    previous: Sequence[Region] = (),
    threshold: float = 0.5,
) -> list[Region]:
    """The regions of a function F, best first.

    `cells` has `cell`, the scorer's `F_holds` and `F_outline`, and `F_fused_pattern` and
    `F_fused_topic`. A cell passes if both fused values reach `threshold`. A region's confidence is
    the mean of the two in its best cell, times n / (n + 1) if it has n times the places that make
    a region. It takes the id of the `previous` region it overlaps most.
    """
    columns = {f"{function}_{name}": name for name in COLUMNS}
    if not {"cell", *columns} <= set(cells.columns):
        return []
    cells = cells.select("cell", *columns).rename(columns).sort("cell")
    ids = cells["cell"].to_numpy()
    pattern, topic = (cells[name].cast(pl.Float64).to_numpy() for name in COLUMNS[:2])
    passing = (pattern >= threshold) & (topic >= threshold)
    near = np.flatnonzero(np.isin(ids, grid.within_reach(ids[passing], LINK + grid.size / 2)))
    parts = read_parts(cells["outline"][near], ids[near], grid)
    rows = near[parts.rows]
    holds = dict(zip(near, cells["holds"][near].to_list(), strict=True))
    topical = ids[topic >= threshold]
    previous = [region for region in previous if region.function == function]
    drawn = {
        digest: shape
        for region in previous
        for digest, shape in zip(region.digests, (region.core, region.area), strict=True)
    }

    found = []
    for members, link in clusters(parts, passing[rows]):
        shapes, own = parts.shapes[members], np.unique(rows[members][passing[rows[members]]])
        around = grid.within_reach(ids[own], _EGG_REACH)
        around = around[topical.take(np.searchsorted(topical, around), mode="clip") == around]
        of_core = _digest(f"{function} {link}", shapely.get_coordinates(shapes))
        of_area = _digest(of_core, around)
        core = drawn.get(of_core) or outline(shapes, link).wkb
        # A cell's scores are its whole window's, which a lone place beside a mall has not earned.
        best, size = (pattern[own] + topic[own]).max() / 2, parts.shares[members].sum()
        region = Region(
            id=f"{function}-{of_core}",
            function=function,
            confidence=round(float(best * size / (size + 1)), 4),
            rank=0,
            satisfies=sorted({name for row in own for name in holds[row] or ()}),
            places=len(members),
            core=core,
            area=drawn.get(of_area) or _egg(shapely.from_wkb(core), grid.squares(around)).wkb,
            digests=(of_core, of_area),
        )
        found.append(region)
    found.sort(key=lambda region: (-region.confidence, -region.places, region.id))
    return [
        msgspec.structs.replace(region, id=name, rank=rank)
        for rank, (region, name) in enumerate(zip(found, _ids(found, previous), strict=True), 1)
    ]


def _digest(text: str, numbers: NDArray[Any]) -> str:
    return hashlib.blake2b(text.encode() + numbers.tobytes(), digest_size=6).hexdigest()


def _egg(core: shapely.Geometry, squares: NDArray[np.object_]) -> shapely.Geometry:
    """A core, with the squares that join on to it."""
    pieces = shapely.get_parts(shapely.union(shapely.coverage_union_all(squares), core))
    return shapely.union_all(pieces[shapely.intersects(pieces, core)]).simplify(0)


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
