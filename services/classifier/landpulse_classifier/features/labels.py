"""A cell's label is the land use with the largest area in it (section 5.1)."""

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.lattice import squares_under
from landpulse_shared.city import Layer
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Grid

__all__ = ["label_cells"]

MIN_COVER = 0.25
MAX_PIECES = 20_000_000
_AREAS = pl.Schema({"cell": pl.Int64, "land_use": pl.String, "area": pl.Float64})


def label_cells(labels: Layer, grid: Grid) -> pl.DataFrame:
    """`cell`, its `land_use`, and `shares`: every class in it, with its share of the area.

    Points count by the area of their lots, or equally if they have none. Polygons count by overlay,
    and label only the cells of which they cover a quarter. A tie goes to the first name.
    """
    usable = ~shapely.is_empty(labels.shapes) & labels.rows["land_use"].is_not_null().to_numpy()
    dimensions = np.where(usable, shapely.get_dimensions(labels.shapes), -1)
    points, polygons = (
        Layer(labels.rows.filter(chosen), labels.shapes[chosen])
        for chosen in (dimensions == 0, dimensions == 2)
    )
    share = pl.col("area") / pl.col("area").sum().over("cell")
    return (
        pl.concat([_lots(points, grid), _overlay(polygons, grid)])
        # Whole square centimetres add up the same in any order.
        .with_columns((pl.col("area") * 1e4).round().cast(pl.Int64))
        .group_by("cell", "land_use")
        .agg(pl.col("area").sum())
        .filter(pl.col("area") > 0)
        .with_columns(share=share)
        .sort("cell", "area", "land_use", descending=[False, True, False])
        .group_by("cell", maintain_order=True)
        .agg(pl.col("land_use").first(), shares=pl.struct("land_use", "share"))
    )


def _lots(points: Layer, grid: Grid) -> pl.DataFrame:
    cells = grid.cells_at(*shapely.get_coordinates(shapely.centroid(points.shapes)).T)
    area = pl.col("area").fill_nan(None)
    return points.rows.select(
        cell=pl.Series(cells),
        land_use="land_use",
        area=area.fill_null(area.median()).fill_null(1.0),
    )


def _overlay(polygons: Layer, grid: Grid) -> pl.DataFrame:
    if not len(polygons):
        return pl.DataFrame(schema=_AREAS)
    shapes = polygons.shapes.copy()
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    bounds = np.nan_to_num(shapely.bounds(shapes))
    if ((bounds[:, 2:] - bounds[:, :2]) / grid.size + 1).prod(axis=1).sum() > MAX_PIECES:
        raise TooLarge(
            f"the label polygons span over {MAX_PIECES:,} cells; use --boundary or larger cells"
        )
    owners, columns, rows = squares_under(bounds, grid.size)
    cells = grid.cells_at((columns + 0.5) * grid.size, (rows + 0.5) * grid.size)
    pieces, squares = shapes[owners], grid.squares(cells)
    shapely.prepare(shapes)
    filled = shapely.contains(pieces, squares)
    cut = ~filled & (np.bincount(owners)[owners] > 1)
    pieces[filled] = squares[filled]
    pieces[cut] = shapely.intersection(pieces[cut], squares[cut])
    found = pl.DataFrame(
        {
            "cell": cells,
            "land_use": polygons.rows["land_use"].gather(owners),
            "area": shapely.area(pieces),
            "piece": np.arange(len(cells)),
        }
    ).filter(pl.col("area") > 0)
    areas, least = _united(found, pieces, "cell", "land_use"), MIN_COVER * grid.size**2
    # Uniting is slow, so classes are united with each other only where none is enough alone.
    covered = areas.filter(pl.col("area") >= least).select("cell")
    doubtful = _united(found.join(covered, on="cell", how="anti"), pieces, "cell")
    covered = pl.concat([covered, doubtful.filter(pl.col("area") >= least).select("cell")])
    return areas.join(covered, on="cell", how="semi")


def _united(found: pl.DataFrame, pieces: np.ndarray, *keys: str) -> pl.DataFrame:
    """The area of each group's union, so that ground under two polygons counts once."""
    groups = found.group_by(keys).agg(pl.col("area").sum(), "piece")
    areas = groups["area"].to_numpy().copy()
    several = np.flatnonzero(groups["piece"].list.len() > 1)
    for row, members in zip(several, groups["piece"].gather(several).to_list(), strict=True):
        areas[row] = shapely.disjoint_subset_union_all(pieces[members]).area
    return groups.select(*keys, area=areas)
