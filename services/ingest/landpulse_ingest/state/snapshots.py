"""A load beside the map that it arrives in: what it would replace, and what it no longer lists."""

from collections.abc import Iterable
from functools import cached_property

import msgspec
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_ingest.state.identities import KnownPlaces, marks
from landpulse_ingest.state.loads import wait_for_features
from landpulse_shared.bus import Bus
from landpulse_shared.messages import PLACE_EVENTS, Topic, from_arrow
from landpulse_shared.sources import OWN, Snapshot, source_key, vanished
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.facts import ShapeFacts
from landpulse_shared.store.journals import RecordFinder, read_places, standing

__all__ = ["Closures", "Extent", "MapBefore"]

_SPOT = 1e-6  # degrees
_FEW = 20
_UNNEEDED = "footprint", "address", "users", "seconds"
_VERSIONS = {name: kind for name, kind in PLACE_EVENTS.items() if name not in _UNNEEDED}


class Extent(msgspec.Struct):
    """All that a source has of one kind of record, in an area and at a time."""

    kind: str
    source: str
    named: bool  # the user named the source
    time: int
    area: bytes  # WKB, in WGS 84
    stated: bool  # the user gave the area; else it is the bounds of the records
    keys: bytes = b""  # of the places: sorted, little-endian uint64


class Closures(msgspec.Struct):
    closed: int = 0
    spared: int = 0  # not listed, but in another area or table


class MapBefore:
    """The map without one load."""

    def __init__(self, store: Store, bus: Bus, load: int) -> None:
        self._store, self._bus, self.load = store, bus, load
        self._found = [pl.DataFrame(schema=_VERSIONS)]  # in the entries that have been read

    def known(self, keys: pl.Series) -> KnownPlaces:
        """Those of some places that are open."""
        ordered = np.sort(keys.to_numpy())
        self._found += self._counted(part for one in self._finders for part in one.more(ordered))
        versions = pl.concat(self._found).filter("recorded", pl.col("key").is_in(keys.implode()))
        return KnownPlaces(marks(self._open(versions)))

    @cached_property
    def _finders(self) -> list[RecordFinder]:
        self._wait_for_places()
        return [RecordFinder(self._store, number) for number in range(self._store.partitions)]

    def take_snapshot(self, extent: Extent) -> Closures:
        return self._close_places(extent) if extent.kind == "places" else self._replace(extent)

    def _wait_for_places(self) -> None:
        if any(topic == Topic.PLACES for _, topic, _ in self._store.offsets.read()):
            wait_for_features(self._store, Topic.DOCUMENTS, Topic.PLACES)

    def _versions(self) -> pl.DataFrame:
        store = self._store
        self._wait_for_places()
        parts = (part for number in range(store.partitions) for part in read_places(store, number))
        return pl.concat([pl.DataFrame(schema=_VERSIONS), *self._counted(parts)])

    def _counted(self, parts: Iterable[pl.DataFrame]) -> list[pl.DataFrame]:
        counts = ~pl.col("load").is_in([self.load, *self._store.documents.undone()])
        return [part.select(*_VERSIONS).filter(counts) for part in parts]

    def _open(self, versions: pl.DataFrame) -> pl.DataFrame:
        places = standing(versions).filter(~pl.col("closed"))
        return places.filter(~vanished(_arrays(places), self._store.snapshots(), self._store.grid))

    def _close_places(self, extent: Extent) -> Closures:
        versions = self._versions()
        snapshot = Snapshot(source_key(extent.source), extent.time, extent.area, extent.keys)
        earlier = versions.filter(snapshot.covers(_arrays(versions)), "recorded")
        earlier = earlier.with_columns(listed=snapshot.lists(earlier["key"].to_numpy()))
        loads = earlier.group_by("load").agg(pl.col("listed").sum())
        if extent.source == OWN and not extent.named:
            # The user's own source may hold several tables. This one is those that share its ids.
            snapshot.spared = tuple(loads.filter(listed=0)["load"].sort())
            snapshot.beside = _beside(earlier)
        places = self._open(versions)
        places = places.filter(snapshot.covers(_arrays(places)))
        missing = places.filter(~snapshot.lists(places["key"].to_numpy()))
        its_own = missing.filter(~snapshot.spares(_arrays(missing)))
        points = shapely.points(
            *self._store.grid.unproject(its_own["x"].to_numpy(), its_own["y"].to_numpy())
        )
        area = _widened(extent, points, its_own["load"].to_numpy(), dict(loads.iter_rows()))
        snapshot.area = shapely.to_wkb(area)
        # A snapshot replaces any older one that speaks for the same places.
        scope = snapshot.area + np.array(snapshot.spared).tobytes() + snapshot.beside
        name = f"{snapshot.source}-{digest_of(scope)}"
        content = msgspec.msgpack.encode(snapshot)
        self._bus.publish_document(
            DocumentKind.SNAPSHOT, name, content, stamp=extent.time, load=self.load
        )
        closed = int(vanished(_arrays(missing), [snapshot], self._store.grid).sum())
        return Closures(closed, len(missing) - closed)

    def _replace(self, extent: Extent) -> Closures:
        """End the source's older streets, buildings or areas."""
        store, source = self._store, source_key(extent.source)
        kind = DocumentKind.INPUT_LABELS if extent.kind == "labels" else DocumentKind(extent.kind)
        wait_for_features(store, Topic.DOCUMENTS)
        older = [
            from_arrow(store.documents.read(part)).select("geometry", load=part.load).drop_nulls()
            for part in store.documents.of(kind)
            if part.stamp < extent.time
            and part.facts(ShapeFacts) in (ShapeFacts(source), ShapeFacts())
        ]
        area = shapely.from_wkb(extent.area)
        if older:
            rows = pl.concat(older, how="vertical_relaxed")
            shapes = store.grid.unproject_shapes(shapely.from_wkb(rows["geometry"].to_numpy()))
            inside = rows["load"].filter(shapely.intersects(area, shapes)).value_counts()
            area = _widened(extent, shapes, rows["load"].to_numpy(), dict(inside.iter_rows()))
        content = shapely.to_wkb(store.grid.project_shapes(shapely.segmentize(area, 0.005)))
        name, facts = f"{source}-{digest_of(content)}", ShapeFacts(source, replaces=True)
        self._bus.publish_document(kind, name, content, facts, extent.time, self.load)
        return Closures()


def _beside(versions: pl.DataFrame) -> bytes:
    """The keys found only in files of which nothing is `listed`, in loads of which something is."""
    listed = pl.col("listed").any()
    files = versions.filter(listed.over("load")).select("key", listed.over("load", "file"))
    keys = files.group_by("key").agg(listed).filter(listed=False)["key"]
    return keys.sort().to_numpy().astype("<u8").tobytes()


def _widened(
    extent: Extent, shapes: NDArray[np.object_], loads: NDArray[np.int64], kept: dict[int, int]
) -> shapely.Geometry:
    """The extent's area, with the `shapes` that have vanished from its edge.

    What vanishes at the edge leaves the new file's bounds smaller. So an earlier load's shapes
    outside them are the edge, if they are few beside those of that load that are `kept`.
    """
    area = shapely.from_wkb(extent.area)
    if extent.stated:
        return area
    outside = ~shapely.intersects(area, shapes)
    edge = [
        load
        for load, count in zip(*np.unique(loads[outside], return_counts=True), strict=True)
        if count <= min(kept.get(load, 0), max(_FEW, kept.get(load, 0) / 10))
    ]
    spots = shapely.point_on_surface(shapes[outside & np.isin(loads, edge)])
    return shapely.union_all([area, *shapely.buffer(spots, _SPOT, cap_style="square")])


def _arrays(places: pl.DataFrame) -> dict[str, np.ndarray]:
    return {name: places[name].to_numpy() for name in ("key", "time", "source", "load", "x", "y")}
