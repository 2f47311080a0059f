"""Per-cell features, as the features service leaves them.

Places are partitioned by id, so a tile has one slice from each partition. Slices hold absolute
values: writing one twice changes nothing.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from landpulse_shared.activity import DAYPARTS
from landpulse_shared.city import PLACES
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.hours import public_hours, public_parts
from landpulse_shared.messages import PLACE_RECORDS, conformed, from_arrow
from landpulse_shared.store.connection import Connection

__all__ = ["FACETS", "Facet", "Features", "Tally", "horizon", "merged", "up_to_date"]


Facet = Literal["places", "trees", "visits", "records"]
_MATCHED_ON = ("key", "digest", "source", "x", "y", "category", "name", "address")
FACETS: dict[Facet, pl.Schema] = {
    # A row for each record. Those of one place share a position and category, and have as their
    # `host` the key of the one that counts. `merged` makes places of them.
    "places": pl.Schema({**PLACES, "source": pl.UInt32(), "host": pl.UInt64()}),
    # What the matcher reads, by the tile of each record's own position. One source has none.
    "records": pl.Schema(
        [*((n, PLACE_RECORDS[n]) for n in _MATCHED_ON), ("outlined", pl.Boolean())]
    ),
    # Places by path: `categories.node_counts` reads the Geo-Tree and BOC vector off these.
    "trees": pl.Schema({"cell": pl.Int64, "category": pl.String, "places": pl.UInt32}),
    # The records that have visitors or check-ins, each under the key of its place.
    "visits": pl.Schema(
        {name: PLACES[name] for name in ("cell", "x", "y", "key")}
        | {"checkins": pl.UInt32(), "visitors": pl.UInt32()}
    ),
}


class Tally(msgspec.Struct):
    """One partition's totals, as of its last write."""

    places: int = 0
    checkins: int = 0
    unplaced: int = 0
    newest: int = 0  # the latest check-in, in seconds
    horizon: int = 0  # check-ins before this have aged out
    revision: str = ""  # of the documents it has taken into account
    rules_digest: str = msgspec.field(default="", name="outlook")  # of those that bear on features
    swept: str = ""  # a digest of the undone loads and erased visitors that its journal lacks
    owing: bool = False  # its slices or marks are behind its journal
    accepted: float = 0  # when the last event it applied was accepted


def merged(records: pl.DataFrame) -> pl.DataFrame:
    """Rows of the `places` facet as `PLACES`: each place once, with the best of its records."""
    if not records["host"].max():
        return pl.DataFrame(records.get_columns()[: len(PLACES)])
    matched = records["host"].fill_null(0) != 0
    parts = records.filter(matched).sort(pl.col("key") != pl.col("host"), "key")
    dayparts = (pl.col("rhythm").arr.get(n).max() for n in range(len(DAYPARTS)))
    places = parts.group_by("host").agg(
        pl.col("key", "x", "y", "cell", "category").first(),
        pl.col("name", "brand", "footprint").drop_nulls().first(),
        pl.col("visitor_step").max(),
        *(steps.alias(name) for steps, name in zip(dayparts, DAYPARTS, strict=True)),
    )
    places = places.with_columns(rhythm=pl.concat_arr(*DAYPARTS))
    return pl.concat(rows.select(PLACES.names()) for rows in (records.filter(~matched), places))


def horizon(tallies: Iterable[Tally], window: int | None) -> int:
    """The time before which check-ins no longer count. It moves in 180ths of the window."""
    tallies = list(tallies)
    reached = max((tally.horizon for tally in tallies), default=0)
    if not window:
        return reached
    step = max(window // 180, 1)
    return max(reached, (max((t.newest for t in tallies), default=0) - window) // step * step)


def up_to_date(tallies: list[Tally], revision: str, window: int | None) -> bool:
    """Whether every partition has written all it applied, under the map's present rules."""
    present = revision, horizon(tallies, window), False
    return all((tally.revision, tally.horizon, tally.owing) == present for tally in tallies)


class Features:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis, self._keys = connection, connection.redis, connection.keys

    def tallies(self) -> dict[int, Tally]:
        return self.parse_tallies(self._redis.hgetall(self._keys.tallies))

    @staticmethod
    def parse_tallies(stored: Mapping[bytes, bytes]) -> dict[int, Tally]:
        return {int(p): msgspec.json.decode(tally, type=Tally) for p, tally in stored.items()}

    def sources(self) -> set[int]:
        return set(map(int, self._redis.smembers(self._keys.sources)))

    def add_sources(self, sources: Collection[int]) -> None:
        """A second source changes the rules, since from then on records are matched."""
        with self._redis.pipeline() as pipe:
            pipe.sadd(self._keys.sources, *sources)
            pipe.set(self._keys.revision, secrets.token_hex(8)).execute()

    def tiles(self) -> Cells:
        """Every tile that has ever held a place."""
        return np.sort(np.array(self._redis.hkeys(self._keys.tiles), dtype=np.int64))

    def versions(self, tiles: Cells) -> dict[int, bytes]:
        found = self._redis.hmget(self._keys.tiles, tiles.tolist()) if len(tiles) else []
        return {t: version for t, version in zip(tiles.tolist(), found, strict=True) if version}

    def counts(self, cells: Cells) -> pl.DataFrame:
        """`cell`, `places` and `checkins`, sorted, for those distinct cells that have any."""
        found = self._summaries(self._keys.counts, cells)
        owners = np.array([cell for cell, _ in found], np.int64)
        numbers = np.fromstring(b" ".join(pair for _, pair in found), np.int64, sep=" ")
        totals = np.zeros((len(cells := distinct(owners)), 2), np.int64)
        np.add.at(totals, cells.searchsorted(owners), numbers.reshape(-1, 2))
        return pl.DataFrame({"cell": cells, "places": totals[:, 0], "checkins": totals[:, 1]})

    def hours(self, cells: Cells) -> dict[int, list[int]]:
        """Check-ins by hour of the week, for those cells that may show any."""
        found = defaultdict(list)
        for cell, summary in self._summaries(self._keys.hours, cells):
            found[cell].append(summary)
        return {cell: hours for cell, parts in found.items() if (hours := public_hours(parts))}

    def parts(self, cells: Cells) -> pl.DataFrame:
        """The `public_parts` of some distinct cells."""
        found = self._summaries(self._keys.parts, cells)
        owners = np.array([cell for cell, _ in found], np.int64)
        return public_parts(owners, [summary for _, summary in found])

    def visited(self) -> bool:
        """Whether any cell has a check-in."""
        return bool(self._redis.exists(*map(self._keys.parts, range(self._connection.partitions))))

    def _summaries(self, key: Callable[[int], str], cells: Cells) -> list[tuple[int, bytes]]:
        if not (wanted := cells.tolist()):
            return []
        with self._redis.pipeline() as pipe:
            for partition in range(self._connection.partitions):
                pipe.hmget(key(partition), wanted)
            found = pipe.execute()
        return [(c, one) for part in found for c, one in zip(wanted, part, strict=True) if one]

    def slices(self, facet: Facet, tiles: Iterable[int]) -> list[list[pl.DataFrame]]:
        with self._redis.pipeline(transaction=False) as pipe:
            for tile in tiles:
                pipe.hvals(self._keys.facet(facet, tile))
            found = pipe.execute()
        return [[conformed(from_arrow(part), FACETS[facet]) for part in parts] for parts in found]

    def read(self, facet: Facet, tiles: Cells) -> pl.DataFrame:
        """The rows of some tiles. A cell has up to one set of rows for each partition."""
        parts = [part for parts in self.slices(facet, tiles.tolist()) for part in parts]
        return pl.concat(parts, rechunk=True) if parts else pl.DataFrame(schema=FACETS[facet])
