"""How a column colours a PNG or HTML map, and the legend that explains it."""

import difflib
import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.errors import InputError
from landpulse_shared.results.columns import COUNT, PROBABILITY, SHARE
from landpulse_shared.results.palette import DIVERGING, SEQUENTIAL, land_use_colours
from landpulse_shared.results.scores import NAME, Score

__all__ = ["UNKNOWN", "Colouring", "colouring_of", "first_layer", "function_of", "title_of"]

UNKNOWN = "#dcdee1"
_SHADES = 65  # odd, so that a diverging scale has a middle
_TITLES = {
    "checkins": "Check-ins",
    "land_use_confidence": "Land-use confidence",
    "land_use_given": "Given land use",
    "land_use_mix": "Land-use mix",
}
_SCORES = {  # the longer endings first
    Score.FUSED_PATTERN.of(""): "fused pattern score",
    Score.FUSED_TOPIC.of(""): "fused topic score",
    Score.SCORE.of(""): "score",
    Score.PATTERN.of(""): "pattern score",
    Score.TOPIC.of(""): "topic score",
    Score.AGREEMENT.of(""): "agreement",
    Score.DISAGREEMENT.of(""): "disagreement",
}


@dataclass(frozen=True)
class Colouring:
    """A legend has `classes` or `ticks`. The last of `colours` stands for null."""

    title: str
    colours: list[str]
    shades: NDArray[np.int64]  # for each cell, an index of `colours`
    classes: list[tuple[str, str, int]]  # name, colour and cells, commonest first
    ticks: list[tuple[float, str]]  # from 0 to 1 along the scale
    unknown: int


def title_of(column: str) -> str:
    """A column's name, for a legend.

    >>> [title_of(name) for name in ("land_use", "transit_hub_fused_topic", "count_food")]
    ['Land use', 'Transit hub: fused topic score', 'Places: food']
    """
    words = column.replace("_", " ")
    for prefix, title in ((COUNT, "Places"), (PROBABILITY, "Probability"), (SHARE, "Share")):
        if column.startswith(prefix):
            return f"{title}: {words[len(prefix) :]}"
    if function := function_of(column):
        return f"{words[: len(function)].capitalize()}: {_SCORES[column[len(function) :]]}"
    return _TITLES.get(column, words.capitalize())


def function_of(column: str) -> str | None:
    """The function that a column scores, if it is a score."""
    return next((column.removesuffix(end) for end in _SCORES if column.endswith(end)), None)


def first_layer(cells: pl.DataFrame, show: str | None) -> str:
    """The column that was asked for; else land use, or places on a map that has none.

    A function's name stands for its score.
    """
    if show is None:
        return "land_use" if cells["land_use"].count() else "places"
    if Score.SCORE.of(show) in cells and show not in cells:
        return Score.SCORE.of(show)
    if show not in (columns := cells.drop("cell", "cell_id", *NAME, strict=False).columns):
        nearest = ", ".join(difflib.get_close_matches(show, columns, cutoff=0))
        raise InputError(f"the map has no column {show!r} to show; the nearest are {nearest}")
    return show


def colouring_of(column: pl.Series) -> Colouring:
    title, unknown = title_of(column.name), column.null_count()
    if column.dtype.is_numeric():
        positions, ticks = _scale(column)
        colours = _blend(
            DIVERGING if column.name.endswith(Score.DISAGREEMENT.of("")) else SEQUENTIAL
        )
        shades = np.nan_to_num((positions * (_SHADES - 1)).round(), nan=_SHADES).astype(np.int64)
        return Colouring(title, [*colours, UNKNOWN], shades, [], ticks, unknown)
    names = column.cast(pl.String).alias("name")
    counts = names.drop_nulls().value_counts().sort("count", "name", descending=[True, False])
    palette = land_use_colours(counts["name"])
    classes = [(name, palette[name], cells) for name, cells in counts.iter_rows()]
    codes = names.cast(pl.Enum(list(palette))).to_physical().cast(pl.Int64).fill_null(len(palette))
    return Colouring(title, [*palette.values(), UNKNOWN], codes.to_numpy(), classes, [], unknown)


def _scale(column: pl.Series) -> tuple[NDArray[np.float64], list[tuple[float, str]]]:
    """Counts span orders of magnitude. Scores keep their full range, so that maps compare."""
    values = column.cast(pl.Float64).to_numpy()
    known = values[np.isfinite(values)]
    least, most = known.min(initial=0), known.max(initial=1)
    if column.dtype.is_integer() and least == 0:
        top = math.log1p(most)
        marks = [0, *(10**power for power in range(19) if math.log1p(10**power) < 0.85 * top), most]
        return np.log1p(values) / top, [(math.log1p(mark) / top, f"{mark:,.0f}") for mark in marks]
    if column.name.endswith(Score.DISAGREEMENT.of("")):
        least = -most
    ticks = [(step / 4, f"{least + (most - least) * step / 4:.4g}") for step in range(5)]
    return ((values - least) / (most - least)).clip(0, 1), ticks


def _blend(stops: tuple[str, ...]) -> list[str]:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    along = np.linspace(0, len(stops) - 1, _SHADES)
    blended = np.column_stack([np.interp(along, range(len(stops)), c) for c in channels])
    return [f"#{colour.tobytes().hex()}" for colour in blended.round().astype(np.uint8)]
