"""A cell as fusion stores it, and as users see it once the map-wide figures are applied."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import polars as pl

from landpulse_fusion.agreement import Figures, fuse
from landpulse_shared.grid import Cells, cell_names, unpack

__all__ = ["SCORES", "Function", "Overview", "flat_cell", "flat_cells", "record_schema"]

SCORES = ("pattern", "topic", "agreement", "disagreement", "fused_pattern", "fused_topic")
_STORED = ("pattern", "topic", "pattern_max")
_PLAIN = {
    "places": pl.Int64,
    "checkins": pl.Int64,
    "land_use": pl.String,
    "land_use_confidence": pl.Float64,
}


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
    scores = {f"{name}_{score}": pl.Float64 for name in functions for score in _STORED}
    return pl.Schema({"cell": pl.Int64, **_PLAIN, **scores})


def flat_cell(record: dict[str, Any], overview: Overview) -> dict[str, Any]:
    """One stored record as the public cell."""
    column, row = unpack(record["cell"])
    cell = {"cell_id": f"{column}_{row}"} | {name: record.get(name) for name in _PLAIN}
    for name, function in overview.functions.items():
        stored = [record.get(f"{name}_{score}") for score in _STORED]
        pattern, topic, best = (math.nan if value is None else value for value in stored)
        fused = fuse(pattern, topic, best, function.figures)
        values = *stored[:2], *(None if v != v else round(v * 10_000) / 10_000 for v in fused)
        cell.update(zip([f"{name}_{score}" for score in SCORES], values, strict=True))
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
        if asked(*(names := [f"{name}_{score}" for score in SCORES])):
            pattern, topic, best = (records[f"{name}_{s}"][rows].to_numpy() for s in _STORED)
            fused = (v.round(4) + 0.0 for v in fuse(pattern, topic, best, function.figures))
            scores = dict(zip(names, (pattern, topic, *fused), strict=True))
            columns += [pl.Series(n, scores[n], nan_to_null=True) for n in asked(*names)]
    return pl.DataFrame(columns)
