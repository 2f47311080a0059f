"""From scored pairs to the pairs that no rival beats, and to groups of one place's records."""

import math

import numpy as np
import polars as pl

from landpulse_features.matching.candidates import REACH
from landpulse_features.matching.scores import pairs
from landpulse_features.matching.trigrams import Indices

__all__ = ["CONTEXT", "groups", "leading_pairs"]

# A record's leader is a link away, the leader's own link a second, and that link's rival a third.
# The rival's score depends on the names within reach of it, and on the crowds in their squares.
CONTEXT = (4 + math.sqrt(2)) * REACH

_RIVAL_ODDS = 4.0  # how much likelier a rival must be
_BRANCH_METRES = 60.0  # and how much nearer, where only one of the two records has one


def leading_pairs(records: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """The `found` pairs, without those that a far likelier partner shows to be two places.

    A source may list one place twice, so a record can stay in several pairs. Of nameless records'
    pairs, which say too little for that, only those stay in which each is the other's best.
    """
    left, right = (records.select("x", "y", "name")[found[side]] for side in ("left", "right"))
    measured = found.with_columns(
        metres=((left["x"] - right["x"]) ** 2 + (left["y"] - right["y"]) ** 2).sqrt(),
        nameless=left["name"].is_null() | right["name"].is_null(),
    )
    odds, metres = pl.col("score") / (1 + 1e-6 - pl.col("score")), pl.col("metres")
    ranked = _ranked(_sides(records, measured))
    sides = ranked.select(
        "pair",
        "nameless",
        beaten=odds.first().over("row", "source") > odds * _RIVAL_ODDS,
        farther=metres > metres.first().over("row", "source") * 2 + _BRANCH_METRES,
        second=~pl.struct("row", "source").is_first_distinct(),
    )
    lost = sides.group_by("pair").agg(
        lost=pl.col("beaten").all()
        | (pl.col("beaten") & pl.col("farther")).any()
        | (pl.col("nameless") & pl.col("second")).any()
    )
    return found.filter(~lost.sort("pair")["lost"])


def groups(records: pl.DataFrame) -> Indices:
    """For each record, the row of its group's leader, which is its own if it is alone.

    Two records are linked if each is the other's best in its source. A record with no link to an
    earlier source leads, and any other joins the best leader that it is linked to. So a group has
    at most one record of each source, all within `REACH` of the leader, and no chains.
    """
    leaders = np.arange(len(records))
    if records["source"].n_unique() < 2:
        return leaders
    found = pairs(records)
    choices = _best(_sides(records, found), "row", "source")
    links = choices.filter(pl.col("pair").is_duplicated(), "later")
    joined = _best(links.filter(~pl.col("partner").is_in(links["row"].implode())), "row")
    leaders[joined["row"].to_numpy()] = joined["partner"].to_numpy()
    return leaders


def _sides(records: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Each pair as both of its records see it, with the `partner`'s source and id."""
    numbered = found.with_row_index("pair")
    sides = pl.concat(
        numbered.with_columns(row=row, partner=partner, later=row == "right")
        for row, partner in (("left", "right"), ("right", "left"))
    )
    return sides.hstack(records.select("source", "id")[sides["partner"]])


def _ranked(sides: pl.DataFrame) -> pl.DataFrame:
    return sides.sort("score", "source", "id", descending=[True, False, False])


def _best(sides: pl.DataFrame, *within: str) -> pl.DataFrame:
    return _ranked(sides).unique(within, keep="first")
