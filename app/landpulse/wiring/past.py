"""A running map's places as they were at an earlier time, from the versions in its journals."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from landpulse_features.merging import links
from landpulse_shared.activity import DAYPARTS, steps
from landpulse_shared.city import PLACES
from landpulse_shared.grid import Grid
from landpulse_shared.messages import PLACE_EVENTS, conformed
from landpulse_shared.sources import OWN, Snapshot, source_key, vanished
from landpulse_shared.store import Store
from landpulse_shared.store.features import FACETS, merged
from landpulse_shared.store.journals import read_places, standing, without
from landpulse_shared.store.rules import MIX_SOURCES
from landpulse_shared.tree import with_property

__all__ = ["places_at"]


def places_at(store: Store, time: int, today: pl.DataFrame) -> pl.DataFrame:
    """`PLACES` at a time in microseconds. `today` has those that the map shows now.

    What came with a source's first load was there before it, and so was a place that check-ins
    imply: the map only learnt of them then.
    """
    parts = [part for number in range(store.partitions) for part in read_places(store, number)]
    events = pl.concat([PLACE_EVENTS.to_frame(), *parts]).drop("users", "seconds")
    events = without(events, store.documents.undone(), np.empty(0, np.uint64))
    records, when, load = events.filter("recorded"), pl.col("time"), pl.col("load")
    first = (load == load.filter(load != 0).min().over("source")).fill_null(False)
    # Places that are posted under no source are news, unless the map began with them.
    posted = (load == 0) & (pl.col("source") == source_key(OWN))
    began = pl.when(posted).then(when.min()).otherwise(when.min().over("source"))
    known = (first | (when == began)) & (when == when.min().over("key"))
    then = standing(records.filter((when <= time) | known)).filter(~pl.col("closed"))
    snapshots = [one for one in store.snapshots(replaced=True) if one.time <= time]
    then = _placed(_without_vanished(then, snapshots, store.grid), store)
    # A place that is a home today was one then, whatever it was taken for.
    homes = standing(records).filter(with_property(pl.col("category").fill_null(""), "home"))
    then = pl.concat([then.join(homes, "key", "anti"), today.join(homes, "key", "semi")])
    return pl.concat([then, today.join(records, "key", "anti")])


def _without_vanished(
    records: pl.DataFrame, snapshots: Sequence[Snapshot], grid: Grid
) -> pl.DataFrame:
    names = "key", "time", "source", "load", "x", "y"
    return records.filter(~vanished({n: records[n].to_numpy() for n in names}, snapshots, grid))


def _placed(records: pl.DataFrame, store: Store) -> pl.DataFrame:
    """Records as places, matched as the features service would have."""
    records = records.with_columns(host=pl.lit(0, pl.UInt64))
    if records["source"].n_unique() > 1 and not store.documents.rules()[MIX_SOURCES]:
        outlined, name = pl.col("footprint").is_not_null(), pl.coalesce("name", "brand")
        found = links(records.with_columns(outlined=outlined, name=name, tile=0))
        records = records.update(found.select("key", "x", "y", "category", "host"), "key")
    records = records.with_columns(
        cell=store.grid.cells_at(records["x"], records["y"]),
        visitor_step=pl.Series(steps(records["visitors"].fill_null(0))),
        rhythm=pl.lit([0] * len(DAYPARTS), PLACES["rhythm"]),
    )
    return merged(conformed(records, FACETS["places"]))
