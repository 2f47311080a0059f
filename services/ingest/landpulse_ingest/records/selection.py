"""Leaves out what the user did not ask for: rows outside an area, and categories by name."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.categories import SEPARATOR, fold, tidy_path

__all__ = ["excluded", "selected"]


def excluded(paths: pl.Expr, names: Iterable[str]) -> pl.Expr:
    """Whether each path is, or lies under, a category with one of these names or paths."""
    folded = (SEPARATOR.join(map(fold, tidy_path(name).split(SEPARATOR))) for name in names)
    choices = "|".join(map(re.escape, folded))
    if not choices:
        return paths.is_null() & False
    pattern = re.compile(f"(^| > )({choices})( > |$)")

    def matching(column: pl.Series) -> pl.Series:
        found = [
            path for path in column.drop_nulls().unique() if pattern.search(fold(tidy_path(path)))
        ]
        return column.is_in(found).fill_null(False)

    return paths.map_batches(matching, pl.Boolean, is_elementwise=True)


def selected(batch: Batch, options: ReadOptions) -> Batch:
    """The rows that `options` want. One with no position, such as a closure, may be anywhere."""
    rows, area = batch.rows, options.area
    if options.exclude and "category" in rows.columns:
        rows = rows.filter(~excluded(pl.col("category"), options.exclude))
        options.log.skip("excluded category", len(batch.rows) - len(rows))
    before = len(rows)
    if area is not None and "lon" in rows.columns:
        lon, lat = rows["lon"].to_numpy(), rows["lat"].to_numpy()
        rows = rows.filter(np.isnan(lon) | shapely.intersects_xy(area, lon, lat))
    elif area is not None:
        shapes = shapely.from_wkb(rows["geometry"].to_numpy())
        rows = rows.filter(shapely.is_missing(shapes) | shapely.intersects(area, shapes))
    options.log.skip("outside the chosen area", before - len(rows))
    return replace(batch, rows=rows)
