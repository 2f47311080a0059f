"""What OpenStreetMap's areas cover in each cell. The smallest area over a point decides."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.caching import Memo, by_point, remembered
from landpulse_classifier.features.evidence import batches
from landpulse_classifier.features.lattice import runs, squares_under
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import LABELS, City, Layer
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Cells, Floats, Grid, distinct
from landpulse_shared.land_uses import GROUND

__all__ = ["cells_under", "cover_by", "ground_cover", "hidden", "squares_of"]

MAX_PIECES = 20_000_000
_SPACING, _FEWEST, _MOST = 20.0, 5, 16  # metres between sample points, and points along a side
_VAST = 250e6  # square metres of an area, such as a great lake, that is kept to the mapped part
_SITES = "Institutional", "Park", "Transportation"  # which keep the woods and meadows in them
_ROW = 2**32
_NO_GROUND = Layer.empty(LABELS)


def squares_of(bounds: Floats, grid: Grid) -> tuple[Ints, Cells]:
    """Each cell that meets a box, with the box's number."""
    if ((bounds[:, 2:] - bounds[:, :2]) / grid.size + 1).prod(axis=1).sum() > MAX_PIECES:
        raise TooLarge(
            f"the label polygons span over {MAX_PIECES:,} cells; use --boundary or larger cells"
        )
    owners, columns, rows = squares_under(bounds, grid.size)
    return owners, grid.cells_at((columns + 0.5) * grid.size, (rows + 0.5) * grid.size)


def cells_under(areas: Layer, grid: Grid) -> Cells:
    """The sorted cells in the areas' bounding boxes."""
    bounds, vast = shapely.bounds(areas.shapes), shapely.area(areas.shapes) > _VAST
    if vast.any() and not vast.all():
        mapped = shapely.total_bounds(areas.shapes[~vast])
        bounds = bounds.clip(np.tile(mapped[:2], 2), np.tile(mapped[2:], 2))
    return distinct(squares_of(bounds, grid)[1])


def cover_by(areas: Layer, column: str, classes: list[str], grid: Grid, cells: Cells) -> Floats:
    """The part of each cell where the smallest area has each of `classes` in `column`."""
    parts = [
        _shares(_smallest(areas, column, classes, grid, part), len(classes))
        for part in batches(cells, 4096)
    ]
    return np.vstack([np.empty((0, len(classes))), *parts])


def ground_cover(city: City, cells: Cells) -> Floats:
    """The part of each cell that each of `GROUND` covers."""
    return by_point(_ground_cover, city.ground, city.grid, *city.grid.centres(cells))["cover"]


def hidden(city: City) -> City:
    """The city as a model sees it: with no mapped area, and a park or campus as a point."""
    if not len(city.ground):
        return city
    outlined = np.flatnonzero(city.places["footprint"].is_not_null().to_numpy())
    footprints = city.places["footprint"].gather(outlined)

    def are_ground(new: Ints) -> Iterable[bytes]:
        shapes = shapely.from_wkb(footprints.gather(new).to_numpy())
        place, area = city.ground.index.query(shapes)
        # An intricate outline is stored simplified, so the same box stands for the same shape.
        own, other = shapely.bounds(shapes)[place], remembered(_boxes, city.ground)[area]
        same = np.abs(own - other).max(axis=1) <= 0.03 * (own[:, 2:] - own[:, :2]).max(axis=1)
        return map(np.bool_.tobytes, np.isin(np.arange(len(new)), place[same]))

    answers = remembered(_memo, city.ground)(footprints.hash().to_list(), are_ground)
    shown = np.ones(city.places.height, bool)
    shown[outlined] = ~np.frombuffer(b"".join(answers), bool)
    places = city.places.with_columns(pl.when(pl.Series(shown)).then("footprint"))
    return replace(city, places=places, ground=_NO_GROUND)


def _ground_cover(ground: Layer, grid: Grid, x: Floats, y: Floats) -> dict[str, Floats]:
    cells, cover = grid.cells_at(x, y), np.zeros((len(x), len(GROUND)))
    for rows in batches(np.arange(len(x) if len(ground) else 0), 4096):
        top, site = (
            _smallest(areas, "ground", list(GROUND), grid, cells[rows])
            for areas in (ground, remembered(_of_classes, ground, _SITES))
        )
        within = (top == GROUND.index("Rural")) & (site < len(GROUND))
        cover[rows] = _shares(np.where(within, site, top), len(GROUND))
    return {"cover": cover}


def _memo(areas: Layer, _: None) -> Memo:
    return Memo()


def _boxes(areas: Layer, _: None) -> Floats:
    return shapely.bounds(areas.shapes)


def _of_classes(areas: Layer, classes: tuple[str, ...]) -> Layer:
    return areas.where(areas.rows["ground"].is_in(classes).to_numpy())


def _shares(codes: Ints, classes: int) -> Floats:
    slots = np.arange(len(codes))[:, None] * (classes + 1) + codes
    counts = np.bincount(slots.ravel(), minlength=len(codes) * (classes + 1))
    return counts.reshape(len(codes), -1)[:, :-1] / codes.shape[1]


def _smallest(areas: Layer, column: str, classes: list[str], grid: Grid, cells: Cells) -> Ints:
    """At a lattice of points in each cell, the smallest area's class; for any other, one more."""
    side = int(np.clip(grid.size // _SPACING, _FEWEST, _MOST))
    near = areas.near(grid.squares(cells))
    if not len(near):
        return np.full((len(cells), side**2), len(classes))
    order = np.argsort(-shapely.area(near.shapes), kind="stable")
    known = near.rows[column].cast(pl.Enum(classes), strict=False).to_physical().cast(pl.Int64)
    codes = np.append(len(classes), known.fill_null(len(classes)).to_numpy()[order])
    across, up = np.divmod(np.arange(side**2), side)
    corners = grid.steps(cells) * side
    columns, rows = corners[:, :1] + across, corners[:, 1:] + up
    keys = (rows * _ROW + columns).ravel()
    ranked = np.argsort(keys)
    owners, edges = _spans(near.shapes[order], grid.size / side, rows.min(), rows.max())
    starts, stops = np.searchsorted(keys[ranked], edges).T
    span, nth = runs(stops - starts)
    top = np.zeros(len(keys), np.int64)
    np.maximum.at(top, ranked[starts[span] + nth], owners[span] + 1)
    return codes[top].reshape(len(cells), -1)


def _spans(shapes: np.ndarray, step: float, lowest: int, highest: int) -> tuple[Ints, Ints]:
    """Where the lattice's rows run inside polygons: each span's shape, and its two ends' keys."""
    polygons, shape = shapely.get_parts(shapes, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = points.T / step - 0.5
    first = np.flatnonzero(ring[1:] == ring[:-1])
    above = np.ceil(y).clip(lowest, highest + 1).astype(np.int64)
    edge, nth = runs(np.abs(above[first + 1] - above[first]))
    a, b = first[edge], first[edge] + 1
    row = np.minimum(above[a], above[b]) + nth
    crossing = np.ceil(x[a] + (row - y[a]) * (x[b] - x[a]) / (y[b] - y[a])).astype(np.int64)
    keys, owners = row * _ROW + crossing, polygon[ring[a]]
    order = np.lexsort((keys, owners))
    return shape[owners[order][::2]], keys[order].reshape(-1, 2)
