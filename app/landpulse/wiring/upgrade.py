"""Brings a stored map up to the present format. Any process may, and more than one at once."""

import polars as pl

from landpulse.wiring.system import System
from landpulse_ingest.loading.dead_letters import without_homes
from landpulse_shared.store.connection import FORMAT
from landpulse_shared.store.dead_letters import Letter, as_rows
from landpulse_shared.store.due import Due
from landpulse_shared.store.journals import read_places

__all__ = ["upgrade"]

_FOLLOWING = {"classifier": "fusion", "patterns": "fusion", "fusion": "announcements"}


def upgrade(system: System) -> None:
    """Format 1's messages and journals are read as they are, and its features written again."""
    store = system.store
    if store.identity.format == FORMAT:
        return
    for partition in range(store.partitions):
        for events in read_places(store, partition):
            # `--source` did not set ids apart, and a place's check-ins go by its id.
            for load in events.filter(pl.col("load") < 0)["load"].unique():
                system.intake.placement.fix(f"unprefixed-{-load}", b"1")
    kept = as_rows(store.letters.newest())
    changed = without_homes(kept, system.intake.taxonomy()).filter("final")
    store.letters.replace([Letter(**row) for row in changed.iter_rows(named=True)])
    for key in store.redis.scan_iter(store.keys.activity, count=1000):
        store.redis.unlink(key)
    if store.has_grid():  # format 1 shared cells out in smaller blocks
        for queue, following in _FOLLOWING.items():
            Due(store, queue).reassign(store.grid, Due(store, following))
    store.mark_upgraded()
