"""The places that a region's core is drawn around, in a form that travels with a cell's scores."""

import numpy as np
import pyarrow as pa
import shapely

from landpulse_patterns.language.pattern import Pattern
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.selection import Selection
from landpulse_shared.grid import Cells

__all__ = ["lists_of", "outline_parts"]

_DETAIL = 3.0  # metres that a footprint may move when it is simplified
_NO_PARTS = pa.array([], pa.large_list(pa.int64()))


def lists_of(values: pa.Array, sizes: Indices) -> pa.Array:
    """Consecutive `values` as lists of these sizes."""
    ends = np.zeros(len(sizes) + 1, dtype=np.int64)
    sizes.cumsum(out=ends[1:])
    return pa.LargeListArray.from_arrays(ends, values)


def outline_parts(
    pattern: Pattern, places: Nearby, selection: Selection, cells: Cells, wanted: Mask
) -> pa.Array:
    """For each of the sorted `cells`, a list of its own outline places: empty unless `wanted`.

    A place is `[n, x, y]`, or `[n, x0, y0, x1, y1, ...]` for the ring of its footprint, in whole
    metres from the cell's centre. It takes `n` such places to make a region; with `n` = 0 they
    only join one. Homes are left out.
    """
    if not wanted.any():
        return lists_of(_NO_PARTS, np.zeros(len(cells), dtype=np.int64))
    needed = np.full(len(selection), -1)
    for count, component in sorted(pattern.outline, key=lambda part: (part[0] > 0, -part[0])):
        needed[selection[component]] = count
    rows = np.flatnonzero(needed >= 0)
    owner = np.searchsorted(cells, places.cells[rows]).clip(max=len(cells) - 1)
    keep = (cells[owner] == places.cells[rows]) & wanted[owner] & ~places.homes[rows]
    rows, owner = rows[keep], owner[keep]
    order = np.lexsort((places.keys[rows], owner))
    rows, owner = rows[order], owner[order]

    corners, sizes = _corners(places, rows)
    centres = np.column_stack(places.grid.centres(cells[owner])).repeat(sizes, axis=0)
    offsets = np.rint(corners - centres).astype(np.int64).ravel()
    values = np.insert(offsets, 2 * (np.cumsum(sizes) - sizes), needed[rows])
    parts = lists_of(pa.array(values), 2 * sizes + 1)
    return lists_of(parts, np.bincount(owner, minlength=len(cells)))


def _corners(places: Nearby, rows: Indices) -> tuple[np.ndarray, Indices]:
    """The places' corners end to end, and how many each has."""
    corners, place = np.column_stack([places.x[rows], places.y[rows]]), np.arange(len(rows))
    mapped, areas = places.footprints(rows)
    if len(mapped):
        for i in np.flatnonzero(shapely.get_num_geometries(areas) > 1):
            areas[i] = max(areas[i].geoms, key=shapely.area)
        rings = shapely.get_exterior_ring(shapely.get_geometry(areas, 0))
        rings = shapely.simplify(rings, _DETAIL, preserve_topology=False)
        ring_corners, ring = shapely.get_coordinates(rings, return_index=True)
        points = np.delete(place, mapped[ring])
        place = np.concatenate([points, mapped[ring]])
        corners = np.concatenate([corners[points], ring_corners])[np.argsort(place, kind="stable")]
    return corners, np.bincount(place, minlength=len(rows))
