"""The columns of a cell, and of a region, that has changed between two dates."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from landpulse_shared.results.scores import Score

__all__ = ["CHANGED_REGION", "changed_cell_schema"]

_HEAD = dict.fromkeys(["name", "cause", "changed"], pl.String)
_KINDS = "opened", "closed", "remapped"
_TURNOVER = {**dict.fromkeys(_KINDS, pl.Int64), **{f"{kind}_places": pl.String for kind in _KINDS}}


def _twice(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{n}_{date}": kind for n, kind in columns.items() for date in ("before", "after")}


def changed_cell_schema(functions: Iterable[str]) -> pl.Schema:
    own = {"places": pl.Int64, "land_use": pl.String, "land_use_confidence": pl.Float64}
    scores = dict.fromkeys(map(Score.SCORE.of, functions), pl.Float64)
    head = {"cell_id": pl.String, **_HEAD, "also_by_mapping": pl.String}
    return pl.Schema({**head, **_TURNOVER, **_twice(own | scores)})


CHANGED_REGION = pl.Schema(
    {"id": pl.String, "function": pl.String, **_HEAD, **_TURNOVER}
    | _twice({"places": pl.Int64, "confidence": pl.Float64})
)
