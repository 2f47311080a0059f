"""What a load remembers of the records it has sent: for snapshots, and to tell ids apart."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.loading.hashes import place_keys
from landpulse_ingest.loading.intake import positions
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.state.identities import KnownPlaces, marks
from landpulse_ingest.state.snapshots import Extent

__all__ = ["Listing", "Numbering", "prefixed"]

_DEGREE = 111_000  # metres
_MARGIN = 2e-6  # degrees, as positions are stored to the centimetre


@dataclass
class Listing:
    """Which records of one kind and source a snapshot has, and how far they reach."""

    named: bool
    stamps: set[int] = field(default_factory=set)
    keys: list[pl.Series] = field(default_factory=list)
    corners: list[np.ndarray] = field(default_factory=list)

    def add(self, batch: Batch, stamp: int, prefix: str) -> None:
        self.stamps.add(stamp)
        if batch.kind == "places":
            unreadable = batch.rejected["record"].str.json_path_match("$.id")  # but still listed
            ids = pl.concat([batch.rows["id"], unreadable.drop_nulls()])
            self.keys.append(place_keys(prefix + ids))
        if len(points := positions(batch)):
            self.corners += [points.min(axis=0), points.max(axis=0)]

    def extent(self, kind: str, source: str, options: ReadOptions) -> Extent | None:
        if not self.corners:
            return None
        stated = options.area is not None
        bounds = shapely.box(*np.min(self.corners, 0) - _MARGIN, *np.max(self.corners, 0) + _MARGIN)
        area = shapely.to_wkb(options.area if stated else bounds)
        if kind != "places":  # shapes are not listed, so none of this load's may count as older
            return Extent(kind, source, self.named, min(self.stamps), area, stated)
        keys = pl.concat(self.keys).unique().sort().to_numpy().astype("<u8").tobytes()
        return Extent(kind, source, self.named, max(self.stamps), area, stated, keys)


class Numbering:
    """Notices when two tables of one load give the same ids to different places."""

    def __init__(self) -> None:
        self._batches: list[pl.DataFrame] = []
        self._before = 0  # how many of them are of earlier tables
        self._earlier: KnownPlaces | None = None

    def next_table(self) -> None:
        self._before, self._earlier = len(self._batches), None

    def add(self, batch: Batch) -> None:
        if batch.provider != "osm":
            self._batches.append(_marks(batch))

    def replaced_by(self, batch: Batch) -> int:
        if not self._before or batch.provider == "osm":
            return 0
        self._earlier = self._earlier or KnownPlaces(pl.concat(self._batches[: self._before]))
        return self._earlier.replaced_by(_marks(batch))


def prefixed(batch: Batch, prefix: str) -> Batch:
    column = {"places": "id", "checkins": "place_id"}.get(batch.kind)
    if not (prefix and column):
        return batch
    return replace(batch, rows=batch.rows.with_columns((prefix + pl.col(column)).alias(column)))


def _marks(batch: Batch) -> pl.DataFrame:
    places = batch.rows.filter(~pl.col("closed")).with_columns(
        key=pl.col("id").hash(),
        x=pl.col("lon") * _DEGREE * pl.col("lat").round().radians().cos(),
        y=pl.col("lat") * _DEGREE,
        category=pl.coalesce("category", "category_id"),
    )
    return marks(places)
