"""The columns that an export has on request: category counts, and figures for each class."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from landpulse_api.queries.backend import Edition
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.results.columns import COUNT, PROBABILITY, SHARE, column_word, distinct
from landpulse_shared.store import Store

__all__ = ["MOST_CATEGORIES", "by_class", "cell_table"]

MOST_CATEGORIES = 250  # with no taxonomy every name is a top category, and there may be thousands
_OTHERS = "all other categories"
_LABELS_AT_ONCE = 20_000


def cell_table(
    store: Store, edition: Edition, counts: bool, probabilities: bool, shares: bool = False
) -> pl.DataFrame:
    """The flat cells, with `count_CATEGORY`, `probability_CLASS` and `share_CLASS` if asked for."""
    cells = edition.cells
    if counts:
        trees = store.features.read("trees", store.features.tiles())
        cells = _extended(cells, COUNT, _counts(cells["cell"], trees))
    if probabilities:
        cells = _extended(cells, PROBABILITY, by_class(store, cells, "probabilities"))
    if shares:
        cells = _extended(cells, SHARE, by_class(store, cells, "shares"))
    return cells


def _counts(cells: pl.Series, trees: pl.DataFrame) -> Sequence[pl.Series]:
    """The BOC vectors: places under each top category."""
    top = pl.col("category").str.splitn(SEPARATOR, 2).struct[0].alias("top")
    trees = trees.join(cells.to_frame().with_row_index("row"), "cell").select("row", top, "places")
    totals = trees.group_by("top").agg(pl.col("places").sum())
    ranked = totals.sort("places", "top", descending=[True, False])["top"]
    names = sorted(ranked[:MOST_CATEGORIES])
    column = trees["top"].cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32)
    where = column.fill_null(len(names)).to_numpy(), trees["row"].to_numpy()
    names += [_OTHERS] * (len(ranked) > len(names))
    counts = np.zeros((len(names), len(cells)), np.int32)
    np.add.at(counts, where, trees["places"].cast(pl.Int32).to_numpy())
    return [pl.Series(name, values) for name, values in zip(names, counts, strict=True)]


def by_class(store: Store, cells: pl.DataFrame, figure: str) -> Sequence[pl.Series]:
    """For each class, the classifier's `probabilities` or `shares` of the cells."""
    known, parts = cells["land_use"].is_not_null(), []
    labelled = cells["cell"].filter(known).to_numpy()
    for start in range(0, len(labelled), _LABELS_AT_ONCE):
        labels = store.labels.read(labelled[start : start + _LABELS_AT_ONCE])
        if isinstance(labels.schema.get(figure), pl.Struct):
            parts.append(labels.select("cell", figure))
    if not parts:
        return []
    # While a new model takes over, cells differ in their classes.
    found = cells.select("cell").join(
        pl.concat(parts, how="vertical_relaxed"), "cell", "left", maintain_order="left"
    )
    classes = found[figure].struct.unnest().cast(pl.Float64)
    return sorted(classes, key=lambda column: column.name)


def _extended(cells: pl.DataFrame, prefix: str, columns: Sequence[pl.Series]) -> pl.DataFrame:
    words = (column_word(column.name) for column in columns)
    names = distinct((prefix + (word or "unnamed") for word in words), taken=cells.columns)
    return cells.hstack([column.alias(name) for column, name in zip(columns, names, strict=True)])
