"""What a load remembers of the places it has sent: for snapshots, and to tell ids apart."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.loading.hashes import place_keys, source_key
from landpulse_ingest.loading.intake import positions
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.messages import Snapshot

__all__ = ["Listing", "Numbering", "prefixed"]


@dataclass
class Listing:
    """Which places a snapshot has, and how far they reach."""

    stamp: int = 0
    keys: list[pl.Series] = field(default_factory=list)
    corners: list[np.ndarray] = field(default_factory=list)

    def add(self, batch: Batch, stamp: int, prefix: str) -> None:
        self.stamp = max(self.stamp, stamp)
        unreadable = batch.rejected["record"].str.json_path_match("$.id")  # but still listed
        self.keys.append(
            place_keys(pl.concat([batch.rows["id"], prefix + unreadable.drop_nulls()]))
        )
        if len(points := positions(batch)):
            self.corners += [points.min(axis=0), points.max(axis=0)]

    def snapshot(self, source: str, options: ReadOptions) -> Snapshot | None:
        if not self.corners:
            return None
        area = shapely.box(*(options.bbox or (*np.min(self.corners, 0), *np.max(self.corners, 0))))
        if options.boundary is not None:
            area = options.boundary & area if options.bbox else options.boundary
        keys = pl.concat(self.keys).unique().sort().to_numpy().astype("<u8")
        return Snapshot(source_key(source), self.stamp, shapely.to_wkb(area), keys.tobytes())


class Numbering:
    """Notices when two of a user's own tables give the same ids to different places."""

    def __init__(self) -> None:
        self._seen: list[pl.DataFrame] = []

    def add(self, batch: Batch) -> None:
        self._seen.append(_marks(batch))

    def clashes(self, batch: Batch) -> bool:
        """A place may move or change, but hardly both; nor most places at once."""
        if not self._seen:
            return False
        shared = _marks(batch).join(pl.concat(self._seen), "id")
        other = (pl.col("where") != pl.col("where_right")) & (
            pl.col("what") != pl.col("what_right")
        )
        return 2 * len(shared.filter(other)) > len(shared)


def prefixed(batch: Batch, prefix: str) -> Batch:
    column = {"places": "id", "checkins": "place_id"}.get(batch.kind)
    if not (prefix and column):
        return batch
    return replace(batch, rows=batch.rows.with_columns((prefix + pl.col(column)).alias(column)))


def _marks(batch: Batch) -> pl.DataFrame:
    """Records with their own times are versions of one place, and providers' ids are unique."""
    undated = pl.col("time").is_null() & ~pl.col("closed") & pl.lit(batch.provider is None)
    return batch.rows.filter(undated).select(
        pl.col("id").hash(),
        where=pl.struct("lon", "lat").hash(),
        what=pl.struct("name", "category", "category_id").hash(),
    )
