"""A cell's results as services hand them on. The names are stored, and most are public columns."""

from collections.abc import Iterable
from enum import StrEnum

import polars as pl

__all__ = [
    "AMOUNT_UNIT",
    "COUNTS",
    "FUSED_RECORD",
    "JOINS",
    "LAND_USE",
    "MIXTURE",
    "NAME",
    "PART",
    "PUBLIC",
    "Score",
    "score_columns",
]


class Score(StrEnum):
    """What a cell has for each function.

    >>> Score.FUSED_TOPIC.of("transit_hub")
    'transit_hub_fused_topic'
    """

    # From the patterns service.
    PATTERN = "pattern"
    TOPIC = "topic"
    HOLDS = "holds"  # the names of the sub-functions that hold
    AMOUNT = "amount"  # how much is there, where 1 is the least that makes a region
    # The cell's places that regions are made of, as four numbers each: the key, how many like it
    # make a region (or `JOINS` or `PART`), its amount in `AMOUNT_UNIT`s, and its room in metres.
    MEMBERS = "members"
    # From fusion: the best pattern score in the cell's topic window.
    PATTERN_MAX = "pattern_max"
    # Worked out on reading, with the map-wide figures.
    SCORE = "score"
    AGREEMENT = "agreement"
    DISAGREEMENT = "disagreement"
    FUSED_PATTERN = "fused_pattern"
    FUSED_TOPIC = "fused_topic"

    def of(self, function: str) -> str:
        return f"{function}_{self}"


FUSED_RECORD = Score.PATTERN, Score.TOPIC, Score.PATTERN_MAX, Score.AMOUNT  # what fusion stores
PUBLIC = (
    *(Score.SCORE, Score.PATTERN, Score.TOPIC, Score.AGREEMENT),
    *(Score.DISAGREEMENT, Score.FUSED_PATTERN, Score.FUSED_TOPIC),
)
_LISTS = {Score.HOLDS: pl.List(pl.String), Score.MEMBERS: pl.List(pl.Int64)}
AMOUNT_UNIT = 10_000
JOINS, PART = 0, -1  # a place that only joins a region that others make; a part of another place

# A cell's other results, each beside `cell`.
NAME = pl.Schema({"name": pl.String})
COUNTS = pl.Schema({"places": pl.Int64, "checkins": pl.Int64})
LAND_USE = pl.Schema(
    {
        "land_use": pl.String,
        "land_use_confidence": pl.Float64,
        "land_use_given": pl.String,
        "land_use_mix": pl.Float64,
    }
)
MIXTURE = pl.Schema({"topics": pl.List(pl.Float64), "model": pl.String()})


def score_columns(functions: Iterable[str], *scores: Score) -> pl.Schema:
    return pl.Schema({s.of(f): _LISTS.get(s, pl.Float64()) for f in functions for s in scores})
