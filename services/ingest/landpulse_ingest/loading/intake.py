"""The way into a map: every batch, from a file, a request or a raw topic, passes through here."""

import threading
import time
import zoneinfo
from typing import Protocol, TypeVar

import msgspec
import numpy as np
import polars as pl
import shapely

from landpulse_ingest.loading.events import EventConverter, Origin
from landpulse_ingest.loading.hashes import hashed_users
from landpulse_ingest.records.batch import Batch
from landpulse_shared import metrics
from landpulse_shared.bus import Bus, batches
from landpulse_shared.errors import Busy, Conflict, InputError
from landpulse_shared.grid import Floats, Grid
from landpulse_shared.messages import Snapshot, Topic, to_arrow
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.letters import LETTERS
from landpulse_shared.store.offsets import documents_behind
from landpulse_shared.store.rules import Rule
from landpulse_shared.taxonomy import Taxonomy
from landpulse_shared.workers.status import Status, read_status

__all__ = [
    "Intake",
    "LoadTarget",
    "MapSettings",
    "Outcome",
    "Problem",
    "Receipt",
    "outcome_of",
    "positions",
]

T = TypeVar("T")
DEFAULT_CELL_SIZE = 200
MAX_LISTED = 100  # errors and unknown categories in one receipt


class MapSettings(msgspec.Struct, frozen=True):
    """The settings a user asked for. A new map takes them; an old one must already have them."""

    cell_size: float | None = None
    crs: str | None = None
    timezone: str | None = None
    taxonomy: Taxonomy | None = None


class Problem(msgspec.Struct):
    line: int | None
    reason: str


class Receipt(msgspec.Struct):
    accepted: int
    rejected: int
    errors: list[Problem]
    unknown_categories: dict[str, int]


class Outcome(Receipt):
    """With what a load needs to account for every row."""

    reasons: dict[str, int]  # for the rejections, without the values that they quote
    left_out: list[int]  # the positions of the batch's rows that were rejected or excluded

    def receipt(self) -> Receipt:
        return Receipt(self.accepted, self.rejected, self.errors, self.unknown_categories)


def outcome_of(
    batch: Batch, rejected: pl.DataFrame, left_out: list[int], unknown: dict[str, int] | None = None
) -> Outcome:
    errors, reasons = [], {}
    if len(rejected):
        listed = rejected.sort("line").head(MAX_LISTED).select("line", "reason")
        errors = [Problem(*row) for row in listed.iter_rows()]
        general = rejected["reason"].str.replace(r" '.*' ", " ")
        general = general.str.replace(r"^lon \S+ lat \S+", "the position")
        reasons = dict(general.value_counts().iter_rows())
    commonest = sorted((unknown or {}).items(), key=lambda item: (-item[1], item[0]))
    accepted = len(batch.rows) - len(left_out)
    return Outcome(accepted, len(rejected), errors, dict(commonest[:MAX_LISTED]), reasons, left_out)


class LoadTarget(Protocol):
    """What loading needs of a map, whether it is in this process or behind HTTP."""

    def require(self, settings: MapSettings) -> None: ...
    def has_grid(self) -> bool: ...
    def status(self) -> Status: ...
    def first_stamp(self, digest: str, stamp: int) -> int: ...
    def wait_for_room(self, seconds: float) -> None: ...
    def accept(self, batch: Batch, origin: Origin) -> Outcome: ...
    def set_rule(self, rule: Rule[T], value: T) -> None: ...
    def add_snapshot(self, snapshot: bytes) -> None: ...
    def set_loading(self, seconds: int) -> None: ...


def positions(batch: Batch) -> Floats:
    """A longitude and latitude for each row that has any."""
    if "geometry" in batch.rows:
        shapes = shapely.from_wkb(batch.rows["geometry"].drop_nulls().to_numpy())
        return shapely.bounds(shapes)[:, :2]
    return batch.rows.select("lon", "lat").drop_nulls().to_numpy()


class Intake:
    def __init__(self, store: Store, bus: Bus, secret: str, max_backlog: int) -> None:
        self._store, self._bus, self._secret, self._max_backlog = store, bus, secret, max_backlog
        self._fixed: dict[str, bytes] = {}
        self._taxonomy: Taxonomy | None = None
        self._lock = threading.Lock()

    def has_grid(self) -> bool:
        return self._store.has_grid()

    def status(self) -> Status:
        return read_status(self._store)

    def set_loading(self, seconds: int) -> None:
        self._store.set_loading(seconds)

    def require(self, settings: MapSettings) -> None:
        self._store.check()
        size = DEFAULT_CELL_SIZE if settings.cell_size is None else settings.cell_size
        wanted = Grid.around_points([0], [0], size, settings.crs)
        if settings.cell_size:
            _same("cell size", f"{self._fix('cell-size', b'%g' % size).decode()} m", f"{size:g} m")
        if settings.crs:
            _same("CRS", self._fix("crs", wanted.crs.encode()).decode(), wanted.crs)
        if zone := settings.timezone:
            if zone not in zoneinfo.available_timezones():
                raise InputError(f"{zone!r} is not a time zone; write one like Europe/Helsinki")
            _same("time zone", self._fix("timezone", zone.encode()).decode(), zone)
        if settings.taxonomy is not None:
            stored = Taxonomy.from_json(self._fix("taxonomy", settings.taxonomy.to_json()))
            if stored != settings.taxonomy and not (
                settings.taxonomy.translates and stored.is_own()
            ):
                has = f"another taxonomy, of {len(stored)} categories" if stored else "no taxonomy"
                has = "Landpulse's own tree" if stored.translates else has
                raise Conflict(f"this map was made with {has}; {_NEW_MAP}")

    def first_stamp(self, digest: str, stamp: int) -> int:
        return int(self._fix(f"stamp-{digest}", str(stamp).encode()))

    def check_room(self) -> None:
        if self._bus.backlog() >= self._max_backlog:
            raise Busy(_BEHIND)

    def wait_for_room(self, seconds: float) -> None:
        """For files, which leave most of the backlog to live writers."""
        deadline = time.monotonic() + seconds
        while self._bus.backlog() > self._max_backlog // 4:
            if time.monotonic() > deadline:
                raise Busy(_BEHIND)
            time.sleep(0.02)

    def accept(self, batch: Batch, origin: Origin) -> Outcome:
        """Validate and publish. When this returns, the accepted events are durable."""
        self._store.check()
        since, converter = time.time(), self._converter(batch)
        if batch.kind not in ("places", "checkins"):
            return self._accept_shapes(batch, origin, converter)
        events, partitions = converter.events(batch, origin), self._store.partitions
        self._bus.publish(
            [
                message
                for kind, rows in (("places", events.places), ("checkins", events.checkins))
                if len(rows)
                # An implied place travels with its check-ins, and expires with them.
                for message in batches(
                    Topic(batch.kind),
                    rows,
                    rows["key"] % partitions,
                    {"kind": kind, "since": since},
                )
            ]
        )
        return self._receipt(batch, origin, events.rejected, events.left_out, events.unknown)

    def set_rule(self, rule: Rule[T], value: T) -> None:
        behind = documents_behind(self._store.offsets.read())
        rules = self._store.documents.rules()
        if behind or rule not in rules or rules[rule] != value:
            self._bus.publish_rule(rule, value)

    def add_snapshot(self, snapshot: bytes) -> None:
        """A snapshot replaces any older one of the same source and extent."""
        found = msgspec.msgpack.decode(snapshot, type=Snapshot)
        name = f"{found.source}-{digest_of(found.area)}"
        self._bus.publish_document(DocumentKind.SNAPSHOT, name, snapshot, stamp=found.time)

    def _accept_shapes(self, batch: Batch, origin: Origin, converter: EventConverter) -> Outcome:
        if not converter.grid:
            return self._receipt(batch, origin, batch.rejected, list(range(len(batch.rows))))
        rows, rejected, far = converter.shapes(batch)
        content = to_arrow(rows, compressed=True)
        kind, name = DocumentKind(batch.kind), digest_of(content)
        if origin.label_part is not None:
            name = str(origin.label_part)
        elif kind is DocumentKind.LABELS:
            kind = DocumentKind.INPUT_LABELS
        known = (d.name == name and d.stamp == origin.stamp for d in self._store.documents.of(kind))
        if len(rows) and not any(known):
            self._bus.publish_document(kind, name, content, stamp=origin.stamp)
        return self._receipt(batch, origin, rejected, far)

    def _receipt(
        self,
        batch: Batch,
        origin: Origin,
        rejected: pl.DataFrame,
        left_out: list[int],
        unknown: dict[str, int] | None = None,
    ) -> Outcome:
        outcome = outcome_of(batch, rejected, left_out, unknown)
        metrics.EVENTS.labels(batch.kind).inc(outcome.accepted)
        if len(rejected):
            users = rejected["user_id"]
            letters = rejected.with_columns(
                kind=pl.lit(batch.kind),
                source=pl.lit(origin.name),
                visitor=users
                if origin.hashed
                else hashed_users(users, self._secret).cast(pl.String),
            )
            self._bus.reject(letters.select(LETTERS.names()))
        return outcome

    def _converter(self, batch: Batch) -> EventConverter:
        """The map's settings. The first batch that needs one sets it."""
        with self._lock:
            if "grid" not in self._fixed and len(points := positions(batch)):
                self._fix_grid(points)
            if self._taxonomy is None and "lon" in batch.rows and batch.rows["lon"].count():
                stored = self._fix("taxonomy", Taxonomy.own().to_json())
                self._taxonomy = Taxonomy.from_json(stored)
        grid = self._store.grid if self.has_grid() else None
        zone = self._fixed.get("timezone", b"").decode() or self._store.timezone()
        return EventConverter(grid, zone, self._taxonomy or Taxonomy.empty(), self._secret)

    def _fix_grid(self, points: Floats) -> None:
        lon, lat = points.T
        size = float(self._fix("cell-size", b"%g" % DEFAULT_CELL_SIZE))
        crs = self._fix("crs", Grid.around_points(lon, lat).crs.encode()).decode()
        grid = Grid.around_points(lon, lat, size, crs)
        if not self.has_grid() and not np.isfinite(grid.project(grid.lon, grid.lat)).all():
            raise InputError(f"{grid.crs} does not reach lat, lon {grid.lat:.3f}, {grid.lon:.3f}")
        if not (zone := self._store.timezone()):
            import tzfpy  # large, and needed once in a map's life

            zone = tzfpy.get_tz(grid.lon, grid.lat) or "UTC"
        self._fix("timezone", zone.encode())
        self._fix("grid", msgspec.json.encode(grid))

    def _fix(self, name: str, value: bytes) -> bytes:
        """Redis settles which value stands. Whoever relies on it also puts it on the bus."""
        if name not in self._fixed:
            value = self._store.documents.fix(name, value)
            self._bus.publish_document(DocumentKind.FIXED, name, value, stamp=0)
            self._fixed[name] = value
        return self._fixed[name]


_BEHIND = "the map is behind with what it has accepted; send this again shortly"
_NEW_MAP = "leave the option out, or start a new map in another data directory or prefix"


def _same(what: str, stored: str, wanted: str) -> None:
    if wanted != stored:
        raise Conflict(f"this map's {what} is {stored}, not {wanted}; {_NEW_MAP}")
