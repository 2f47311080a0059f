"""A cell's label is the land use with the largest area in it (section 5.1)."""

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.ground import cells_under, cover_by, squares_of
from landpulse_classifier.features.lots import spread
from landpulse_shared.city import Layer
from landpulse_shared.grid import Grid
from landpulse_shared.land_uses import CLASSES

__all__ = ["NO_LABELS", "has_own_classes", "label_cells"]

MIN_COVER = 0.25
_AREAS = pl.Schema({"cell": pl.Int64, "land_use": pl.String, "area": pl.Float64})
NO_LABELS = pl.DataFrame(
    schema={
        "cell": pl.Int64,
        "land_use": pl.String,
        "shares": pl.List(pl.Struct({"land_use": pl.String, "share": pl.Float64})),
        "cover": pl.Float64,
    }
)


def has_own_classes(labels: Layer) -> bool:
    """Whether the classes are a user's, and not Landpulse's nine."""
    named = labels.rows["land_use"]
    return not (named.eq_missing(labels.rows["ground"]) & named.is_in(CLASSES)).all()


def label_cells(labels: Layer, grid: Grid, spread_lots: bool = True) -> pl.DataFrame:
    """`cell`, its `land_use`, the `shares` of every class in it, and the part that they `cover`.

    Points count by the area of their lots, or equally if they have none. Polygons count by overlay,
    and label only the cells of which they cover a quarter. A tie goes to the first name.
    """
    usable = ~shapely.is_empty(labels.shapes) & labels.rows["land_use"].is_not_null().to_numpy()
    dimensions = np.where(usable, shapely.get_dimensions(labels.shapes), -1)
    mapped = labels.rows["ground"].is_not_null().to_numpy()
    lots = _lots(labels.where(dimensions == 0), grid, spread_lots)
    polygons = _overlay(labels.where((dimensions == 2) & ~mapped), grid)
    areas = _mapped(labels.where((dimensions == 2) & mapped), grid)
    share = pl.col("area") / pl.col("area").sum().over("cell")
    # Lots leave out the streets, so their areas do not tell how much of a cell is known.
    cover = pl.when(pl.col("cell").is_in(lots["cell"].implode())).then(1.0).otherwise("cover")
    return (
        pl.concat([lots, polygons, areas])
        # Whole square centimetres add up the same in any order.
        .with_columns((pl.col("area") * 1e4).round().cast(pl.Int64))
        .group_by("cell", "land_use")
        .agg(pl.col("area").sum())
        .filter(pl.col("area") > 0)
        .with_columns(share=share)
        .sort("cell", "area", "land_use", descending=[False, True, False])
        .group_by("cell", maintain_order=True)
        .agg(
            pl.col("land_use").first(),
            shares=pl.struct("land_use", "share"),
            cover=(pl.col("area").sum() / 1e4 / grid.size**2).clip(0, 1),
        )
        .with_columns(cover=cover)
    )


def _lots(points: Layer, grid: Grid, spread_lots: bool) -> pl.DataFrame:
    x, y = shapely.get_coordinates(shapely.centroid(points.shapes)).T
    area = pl.col("area").fill_nan(None)
    lots = points.rows.select(
        "land_use", area.fill_null(area.median()).fill_null(1.0), x=pl.Series(x), y=pl.Series(y)
    )
    lots = spread(lots, grid.size) if spread_lots else lots
    return lots.with_columns(cell=grid.cells_at(lots["x"], lots["y"])).select(_AREAS.names())


def _mapped(areas: Layer, grid: Grid) -> pl.DataFrame:
    """OSM's areas lie on top of each other, as a lake does in a park."""
    cells, classes = cells_under(areas, grid), sorted(areas.rows["land_use"].unique())
    cover = cover_by(areas, "land_use", classes, grid, cells)
    rows, codes = np.nonzero(cover * (cover.sum(axis=1, keepdims=True) > MIN_COVER - 1e-9))
    names = pl.Series(classes, dtype=pl.String).gather(codes)
    return pl.DataFrame([cells[rows], names, cover[rows, codes] * grid.size**2], _AREAS)


def _overlay(polygons: Layer, grid: Grid) -> pl.DataFrame:
    if not len(polygons):
        return pl.DataFrame(schema=_AREAS)
    shapes = polygons.shapes.copy()
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    owners, cells = squares_of(np.nan_to_num(shapely.bounds(shapes)), grid)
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
