"""The final regions of section 4.5: a yolk that follows the components, inside an egg of topic."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_fusion.regions.cores import LINK, clusters, outline, read_parts
from landpulse_fusion.regions.ranking import confidence_of, ranked
from landpulse_fusion.regions.region import Region
from landpulse_shared.grid import Grid
from landpulse_shared.results.scores import Score

__all__ = ["find_regions"]

_READ = Score.FUSED_PATTERN, Score.FUSED_TOPIC, Score.HOLDS, Score.OUTLINE
_EGG_REACH = 500.0  # metres around a core's cells


def find_regions(
    function: str,
    cells: pl.DataFrame,
    grid: Grid,
    previous: Sequence[Region] = (),
    threshold: float = 0.5,
) -> list[Region]:
    """The regions of a function F, best first.

    `cells` has `cell`, the scorer's `F_holds` and `F_outline`, and `F_fused_pattern` and
    `F_fused_topic`. A cell passes if both fused values reach `threshold`.
    """
    columns = {score.of(function): str(score) for score in _READ}
    if not {"cell", *columns} <= set(cells.columns):
        return []
    cells = cells.select("cell", *columns).rename(columns).sort("cell")
    ids = cells["cell"].to_numpy()
    pattern, topic = (cells[name].cast(pl.Float64).to_numpy() for name in _READ[:2])
    passing = (pattern >= threshold) & (topic >= threshold)
    near = np.flatnonzero(np.isin(ids, grid.within_reach(ids[passing], LINK + grid.size / 2)))
    parts = read_parts(cells[Score.OUTLINE][near], ids[near], grid)
    rows = near[parts.rows]
    holds = dict(zip(near, cells[Score.HOLDS][near].to_list(), strict=True))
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

        region = Region(
            id=f"{function}-{of_core}",
            function=function,
            confidence=confidence_of(pattern[own], topic[own], parts.shares[members].sum()),
            rank=0,
            satisfies=sorted({name for row in own for name in holds[row] or ()}),
            places=len(members),
            core=core,
            area=drawn.get(of_area) or _egg(shapely.from_wkb(core), grid.squares(around)).wkb,
            digests=(of_core, of_area),
        )
        found.append(region)
    return ranked(found, previous)


def _digest(text: str, numbers: NDArray[Any]) -> str:
    return hashlib.blake2b(text.encode() + numbers.tobytes(), digest_size=6).hexdigest()


def _egg(core: shapely.Geometry, squares: NDArray[np.object_]) -> shapely.Geometry:
    """A core, with the squares that join on to it."""
    pieces = shapely.get_parts(shapely.union(shapely.coverage_union_all(squares), core))
    return shapely.union_all(pieces[shapely.intersects(pieces, core)]).simplify(0)
