"""The map's results, gathered over areas that are not its cells."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
import shapely

from landpulse_api.queries.limits import MAX_COVERED_CELLS, MAX_COVERED_PLACES
from landpulse_api.summaries.ground import Shapes
from landpulse_api.summaries.overlaps import overlaps
from landpulse_shared.categories import lineage
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Cells, Grid
from landpulse_shared.land_uses import mix_of
from landpulse_shared.results.scores import COUNTS, LAND_USE
from landpulse_shared.tree import with_property
from landpulse_shared.week import WEEK

__all__ = ["Overlay", "blurred_places", "rows_under"]

_PLAIN = ("cell", "cell_id", *COUNTS, *LAND_USE, *WEEK)
_MAX_OUTLINES = 5_000_000  # cells long, in all


def rows_under(grid: Grid, cells: Cells, shapes: Shapes) -> Cells:
    """Positions in sorted `cells` of those in the bounding box of any shape."""
    if np.nansum(shapely.length(shapes)) / grid.size > _MAX_OUTLINES:
        raise TooLarge(
            f"the areas' outlines cross over {_MAX_OUTLINES:,} cells; send them in parts"
        )
    under, total = np.zeros(len(cells), bool), 0
    for bounds in shapely.bounds(shapes[~shapely.is_missing(shapes)]):
        under[rows := grid.rows_near(cells, bounds)] = True
        if (total := total + len(rows)) > MAX_COVERED_CELLS:
            raise TooLarge(f"the areas span over {MAX_COVERED_CELLS:,} cells; send them in parts")
    return np.flatnonzero(under)


def blurred_places(grid: Grid, places: pl.DataFrame, visits: pl.DataFrame) -> pl.DataFrame:
    """Places with their `checkins`, sorted by cell.

    Homes are moved to the middle of their cell, so that no small area can single one out.
    """
    totals = visits.group_by("x", "y").agg(pl.col("checkins").cast(pl.Int64).sum())
    x, y = grid.centres(places["cell"].to_numpy())
    home = with_property(pl.col("category"), "home")
    # Visits are known by position, which places can share: one of them takes them, never a home.
    return (
        places.select("cell", "x", "y", "category", "brand", home=home, middle_x=x, middle_y=y)
        .sort("home")
        .join(totals, ["x", "y"], "left", maintain_order="left")
        .with_columns(
            checkins=pl.col("checkins").fill_null(0) * pl.struct("x", "y").is_first_distinct(),
            x=pl.when("home").then("middle_x").otherwise("x"),
            y=pl.when("home").then("middle_y").otherwise("y"),
        )
        .sort("cell")
    )


class Overlay:
    """Flat `cells` and `blurred_places`, ready to be summed up over one shape after another.

    `shares` has each class's share of each cell. A cell that has none is all of its `land_use`.
    """

    def __init__(
        self,
        grid: Grid,
        cells: pl.DataFrame,
        places: pl.DataFrame,
        classes: list[str],
        shares: Sequence[pl.Series] = (),
    ) -> None:
        self._grid, self._cells = grid, cells["cell"].to_numpy()
        self._classes, labels = _coded(cells["land_use"], [*classes, *(s.name for s in shares)])
        self._shares = np.zeros((len(cells), len(self._classes) + 1), np.float32)
        for share in shares:
            self._shares[:, self._classes.index(share.name)] = share.fill_null(0)
        whole = np.flatnonzero(~self._shares.any(axis=1))
        self._shares[whole, labels[whole]] = 1
        self._shares /= self._shares.sum(axis=1, keepdims=True)
        scores = cells.drop(_PLAIN, strict=False).select(cs.numeric())
        self._scores, self._values = scores.columns, scores.to_numpy(order="c")
        self._places = {name: places[name].to_numpy() for name in ("cell", "x", "y", "checkins")}
        self._brands, (paths, self._paths) = _coded(places["brand"]), _coded(places["category"])
        # For each path, every node that it counts under.
        self._nodes = np.array(sorted({node for path in paths for node in lineage(path)}), object)
        under = [self._nodes.searchsorted(lineage(path)) for path in paths]
        self._under = np.full((len(paths) + 1, max(map(len, under), default=0)), len(self._nodes))
        for row, nodes in zip(self._under, under, strict=False):
            row[: len(nodes)] = nodes

    def summaries(self, shapes: Shapes) -> Iterator[dict[str, Any]]:
        """Figures for each shape in grid metres; all null for None, which is off the map."""
        names = [f"share_{name}" for name in self._classes]
        blank = dict.fromkeys(
            ["area_m2", "places", "checkins", "land_use", "land_use_mix", "labelled"]
        )
        blank |= dict.fromkeys([*names, *self._scores, "categories", "brands"])
        looked_at = 0
        for shape in shapes:
            if shape is None:
                yield blank
                continue
            near = self._grid.rows_near(self._places["cell"], shape.bounds)
            if (looked_at := looked_at + len(near)) > MAX_COVERED_PLACES:
                raise TooLarge(f"the areas span over {MAX_COVERED_PLACES:,} places; send fewer")
            shapely.prepare(shape)
            yield blank | self._by_area(shape) | self._by_place(shape, near)

    def _by_area(self, shape: shapely.Geometry) -> dict[str, Any]:
        """Shares and means count each cell by its overlap, and only where it has a value."""
        rows = self._grid.rows_near(self._cells, shape.bounds)
        areas = overlaps(self._grid, shape, self._cells[rows])
        by_class = areas @ self._shares[rows, :-1]
        labelled = round(float(by_class.sum() / shape.area), 4)
        found: dict[str, Any] = {"area_m2": round(shape.area), "labelled": labelled}
        if by_class.any():
            shares = zip(self._classes, (by_class / by_class.sum()).round(4).tolist(), strict=True)
            found |= {f"share_{name}": share for name, share in shares}
            found["land_use"] = self._classes[by_class.argmax()]
            found["land_use_mix"] = round(float(mix_of(by_class / by_class.sum())), 4)
        values = self._values[rows]
        weights, totals = areas @ ~np.isnan(values), areas @ np.nan_to_num(values)
        means = ((totals / np.where(weights, weights, 1)).round(4) + 0.0).tolist()
        for name, mean, weight in zip(self._scores, means, weights.tolist(), strict=True):
            found[name] = mean if weight else None
        return found

    def _by_place(self, shape: shapely.Geometry, near: Cells) -> dict[str, Any]:
        # The nudge gives a place on a shared edge to exactly one of the two areas.
        x, y = self._places["x"][near] + 1.3e-4, self._places["y"][near] + 0.7e-4
        inside = near[shapely.contains_xy(shape, x, y)]
        counts = np.bincount(self._under[self._paths[inside]].ravel())[: len(self._nodes)]
        found = np.flatnonzero(counts)
        return {
            "places": len(inside),
            "checkins": int(self._places["checkins"][inside].sum()),
            "categories": dict(zip(self._nodes[found], counts[found].tolist(), strict=True)),
            "brands": _counted(*self._brands, inside),
        }


def _coded(values: pl.Series, also: list[str] | None = None) -> tuple[list[str], Cells]:
    """The distinct names, and each value's position among them. Null comes after the last."""
    names = sorted({*values.drop_nulls().unique(), *(also or ())})
    codes = values.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(len(names))
    return names, codes.to_numpy()


def _counted(names: list[str], codes: Cells, rows: Cells) -> dict[str, int]:
    """The commonest first."""
    found, counts = np.unique(codes[rows], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    pairs = zip(found[order].tolist(), counts[order].tolist(), strict=True)
    return {names[code]: count for code, count in pairs if code < len(names)}
