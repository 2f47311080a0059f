"""A cell as fusion stores it, and as users see it once the map-wide figures are applied."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import polars as pl

from landpulse_fusion.agreement import Figures, fuse, overall, window_maximum
from landpulse_shared.grid import Cells, Grid, cell_name, cell_names
from landpulse_shared.results.scores import (
    COUNTS,
    FUSED_RECORD,
    LAND_USE,
    NAME,
    PUBLIC,
    Score,
    score_columns,
)
from landpulse_shared.week import WEEK

__all__ = ["Function", "Overview", "best_patterns", "flat_cell", "flat_cells", "record_schema"]

_PLAIN = {**NAME, **COUNTS, **LAND_USE, **WEEK}


class Function(msgspec.Struct, frozen=True):
    title: str
    figures: Figures = Figures()


class Overview(msgspec.Struct, frozen=True):
    """What is true of the whole map."""

    functions: dict[str, Function]
    classes: dict[str, int] = {}  # cells, by land use
    models: dict[str, str] = {}  # versions, by kind
    cells: int = 0


def record_schema(functions: Iterable[str]) -> pl.Schema:
    return pl.Schema({**_PLAIN, **score_columns(functions, *FUSED_RECORD)})


def best_patterns(
    grid: Grid, cells: Cells, scores: pl.DataFrame, functions: Iterable[str], window: float
) -> list[pl.Series]:
    """The record's `PATTERN_MAX` columns for some cells, from the `scores` around them."""
    known = scores["cell"].to_numpy()
    return [
        pl.Series(
            Score.PATTERN_MAX.of(name),
            window_maximum(grid, cells, known, scores[Score.PATTERN.of(name)].to_numpy(), window),
            nan_to_null=True,
        )
        for name in functions
    ]


def flat_cell(record: dict[str, Any], overview: Overview) -> dict[str, Any]:
    """One stored record as the public cell."""

    cell = {"cell_id": cell_name(record["cell"])} | {name: record.get(name) for name in _PLAIN}
    for name, function in overview.functions.items():
        stored = [record.get(score.of(name)) for score in FUSED_RECORD]
        scores = _public((math.nan if value is None else value for value in stored), function)
        values = (None if v != v else round(v * 10_000) / 10_000 for v in scores)
        cell.update(zip([score.of(name) for score in PUBLIC], values, strict=True))
    return cell


def flat_cells(
    records: pl.DataFrame,
    overview: Overview,
    rows: Cells | slice = slice(None),
    wanted: Collection[str] | None = None,
) -> pl.DataFrame:
    """Stored records as public cells, with `cell` beside `cell_id`; or some rows and columns."""

    def asked(*names: str) -> list[str]:
        return [name for name in names if wanted is None or name in wanted]

    columns = [cells := records["cell"][rows]]
    if asked("cell_id"):
        columns.append(cell_names(cells.to_numpy()))
    columns += [records[name][rows] for name in asked(*_PLAIN)]
    for name, function in overview.functions.items():
        if asked(*(names := [score.of(name) for score in PUBLIC])):
            stored = (records[score.of(name)][rows].to_numpy() for score in FUSED_RECORD)
            values = (v.round(4) + 0.0 for v in _public(stored, function))
            scores = dict(zip(names, values, strict=True))
            columns += [pl.Series(n, scores[n], nan_to_null=True) for n in asked(*names)]
    return pl.DataFrame(columns)


def _public(stored: Iterable[Any], function: Function) -> tuple[Any, ...]:
    """A function's `PUBLIC` scores from its `FUSED_RECORD`, as floats or as arrays."""
    pattern, topic, best, amount = stored
    fused = fuse(pattern, topic, best, function.figures)
    return overall(pattern, topic, amount), pattern, topic, *fused
