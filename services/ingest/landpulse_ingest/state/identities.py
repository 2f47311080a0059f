"""Whose ids are whose, and whether a table gives known ids to other places."""

from typing import get_args

import polars as pl

from landpulse_shared.errors import Conflict
from landpulse_shared.sources import OWN
from landpulse_shared.store.rules import Provider

__all__ = ["KnownPlaces", "clash", "id_prefix", "marks"]

_MOVED = 25  # metres


def id_prefix(source: str) -> str:
    """What sets a source's ids apart. Providers' ids are unique as they are.

    >>> id_prefix("shops"), id_prefix("own"), id_prefix("overture")
    ('shops:', '', '')
    """
    return "" if source in (OWN, *get_args(Provider)) else f"{source}:"


def clash(name: str, replaced: int) -> Conflict:
    return Conflict(
        f"{name} would replace {replaced:,} places with plainly different ones that have the same "
        "ids, so nothing was loaded. If it is another table, give it and its check-ins a "
        "--source NAME (NAME=FILE for one file of several). If they have changed, add --replace"
    )


def marks(places: pl.DataFrame) -> pl.DataFrame:
    """Enough of some places' `key`, `x`, `y`, `name` and `category` to know them again."""
    name = pl.col("name").str.to_lowercase().str.replace_all(r"\W", "")
    return places.select(  # in 24 bytes: a metre is exact enough, and a hash only tells of a change
        "key",
        pl.col("x", "y").cast(pl.Float32),
        pl.col("category").hash().cast(pl.UInt32, wrap_numerical=True),
        name=pl.when(name != "").then(name.hash().cast(pl.UInt32, wrap_numerical=True)),
    )


class KnownPlaces:
    def __init__(self, known: pl.DataFrame) -> None:
        """`known` are `marks`."""
        self._known = known.sort("key")

    def __len__(self) -> int:
        return len(self._known)

    def replaced_by(self, new: pl.DataFrame) -> int:
        """How many of them `new` would replace with plainly different places; 0 for an update.

        A place may move or change, but hardly both; nor most places at once.
        """
        if self._known.is_empty() or new.is_empty():
            return 0
        rows = self._known["key"].search_sorted(new["key"]).clip(0, len(self._known) - 1)
        both = new.hstack(self._known[rows].select(pl.all().name.prefix("old_")))
        both = both.filter(pl.col("key") == pl.col("old_key"))
        moved = sum((pl.col(axis) - pl.col(f"old_{axis}")) ** 2 for axis in "xy") > _MOVED**2
        renamed, other = (pl.col(name) != pl.col(f"old_{name}") for name in ("name", "category"))
        changed = renamed.fill_null(other) if len(both) > 1 else renamed & other
        different = len(both.filter(moved, changed))
        return different if 2 * different > len(both) else 0
