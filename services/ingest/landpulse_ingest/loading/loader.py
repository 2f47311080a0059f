"""Loads files into a map, and keeps count of what they held."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePath

import msgspec

from landpulse_ingest.formats.files import read, read_labels
from landpulse_ingest.formats.sources import Input, Source, sources
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import LoadTarget, outcome_of, positions
from landpulse_ingest.loading.listings import Listing, Numbering, prefixed
from landpulse_ingest.loading.reports import Report
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.tables.positions import REACH_KM, strays
from landpulse_shared.errors import InputError, LandpulseError
from landpulse_shared.grid import Floats
from landpulse_shared.progress import Progress, silent
from landpulse_shared.store import TRANSIENT
from landpulse_shared.store.rules import CREDIT, OTHER_PROVIDER, Provider

__all__ = ["FEW_STRAYS", "Loader", "NotOneCity"]

CREDITS: dict[Provider, str] = {
    "osm": "© OpenStreetMap contributors, ODbL",
    "foursquare": "Places © Foursquare",
    "overture": "Places © Overture Maps Foundation",
    "pluto": "Land use from PLUTO, NYC Department of City Planning",
}
_LEASE_SECONDS = 6
FEW_STRAYS = 100
_HOPELESS = 1_000_000  # rejected rows, after which no good one is waited for


class NotOneCity(InputError):
    """A new map's first file spreads too far to say where the map is."""


@dataclass
class Loader:
    target: LoadTarget
    options: ReadOptions = field(default_factory=ReadOptions)
    as_of: int | None = None  # microseconds
    source: str | None = None
    snapshot: bool = False
    id_prefix: str = ""
    progress: Progress = silent
    providers: set[Provider | None] = field(default_factory=set)  # of the places loaded so far
    _started: int = field(default_factory=lambda: time.time_ns() // 1000)
    _credited: set[Provider] = field(default_factory=set)
    _numbering: Numbering = field(default_factory=Numbering)
    _listings: dict[str, Listing] = field(default_factory=lambda: defaultdict(Listing))

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep training back until everything in the block has loaded."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_LEASE_SECONDS / 4):
                with suppress(*TRANSIENT, LandpulseError):
                    self.target.set_loading(_LEASE_SECONDS)

        self.target.set_loading(_LEASE_SECONDS)
        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            with suppress(*TRANSIENT):
                self.target.set_loading(0)

    def load(self, names: Iterable[Input]) -> Iterator[Report]:
        """Files that have no positions wait until another has placed the map and set its clock."""
        put_off = []
        for source in list(sources(names)):  # a missing file stops the load before it starts
            self.progress(f"reading {source.name}")
            report, first, batches = self._opened(source)
            if first and not self.target.has_grid():
                if not len(points := positions(first)):
                    put_off.append(source)
                    continue
                _check_one_city(source.name, points)
            yield self._load(source, report, batches)
        for source in put_off:
            report, _, batches = self._opened(source)
            yield self._load(source, report, batches)
        for name, listing in self._listings.items():
            if snapshot := listing.snapshot(name, self.options):
                self.target.add_snapshot(msgspec.msgpack.encode(snapshot))

    def load_labels(self, name: Input) -> Report:
        """These replace the map's labels. The whole file is read before any is sent."""
        report = Report(str(name))
        self.progress(f"reading {name}")
        options = replace(self.options, kind=None, log=report.log)
        parts = [batch for source in sources([name]) for batch in read_labels(source, options)]
        if not any(len(batch.rows) for batch in parts):
            raise InputError(f"{name}: no usable label: {parts[0].rejected['reason'][0]}")
        for number, batch in enumerate(parts):
            self._send(batch, Origin(report.name, self._started, label_part=number), report)
        return report.settle()

    def feed(self, name: str, batches: Iterable[Batch]) -> Report:
        """Send a feed's batches as they come, each stamped with its arrival."""
        report = Report(name, self.options.log)
        for batch in batches:
            stamp = self.as_of or batch.as_of or time.time_ns() // 1000
            self._send(batch, self._origin(name, batch, stamp), report)
            report.settle()  # a feed has no end, so repeats are known only within a batch
        return report

    def _opened(self, source: Source) -> tuple[Report, Batch | None, Iterator[Batch]]:
        """A file's first batch with a good row, and all its batches. One with none is refused."""
        report, trial, held = Report(source.name), Report(source.name), []
        batches = read(source, replace(self.options, log=report.log))
        for batch in batches:
            held.append(batch)
            if len(batch.rows):
                return report, batch, chain(held, batches)
            trial.add(batch, outcome_of(batch, batch.rejected, []))
            if trial.rejected >= _HOPELESS:
                break
        _check_some_good(trial)
        return report, None, chain(held, batches)

    def _load(self, source: Source, report: Report, batches: Iterator[Batch]) -> Report:
        stamp, prefix = None, None
        for batch in _ahead(batches):
            stamp = stamp or self.as_of or batch.as_of
            if not stamp and batch.kind != "checkins":  # those have times, and are costly to hash
                stamp = self.target.first_stamp(source.digest(), self._started)
            origin = self._origin(source.name, batch, stamp or self._started)
            if batch.kind == "places":
                if prefix is None and self._numbering.clashes(batch):
                    prefix = report.prefix = f"{source.name}:"
                batch = prefixed(batch, prefix := prefix or "")
                self._numbering.add(batch)
                if self.snapshot:
                    listed = prefixed(batch, self.id_prefix)
                    self._listings[origin.source].add(listed, origin.stamp, self.id_prefix + prefix)
            self._send(batch, origin, report)
        _check_some_good(report)
        return report.settle()

    def _origin(self, name: str, batch: Batch, stamp: int) -> Origin:
        source = self.source or batch.provider or PurePath(name).name.partition(".")[0]
        return Origin(
            name, stamp, source if batch.kind == "places" else "", tuple(self.options.exclude)
        )

    def _send(self, batch: Batch, origin: Origin, report: Report) -> None:
        self.target.wait_for_room(math.inf)
        report.add(batch, self.target.accept(prefixed(batch, self.id_prefix), origin))
        self.progress(str(report))
        if batch.provider and batch.provider not in self._credited:
            self._credited.add(batch.provider)
            self.target.set_rule(CREDIT[batch.provider], CREDITS[batch.provider])
        places = batch.kind == "places" or (batch.provider and batch.kind == "checkins")
        if places and len(batch.rows) and batch.provider not in self.providers:
            self.providers.add(batch.provider)
            # The user's own table stands in for OSM only when the two come in one command.
            if batch.provider not in ("osm", None) or {"osm", None} <= self.providers:
                self.target.set_rule(OTHER_PROVIDER, True)


def _check_some_good(report: Report) -> None:
    if report.rejected and not report.accepted.total():
        cause, count = report.reasons.most_common(1)[0]
        most = "" if count == report.rejected else f", {count:,} of them as {cause}"
        raise InputError(
            f"{report.name}: no row can be loaded, and {report.rejected:,} would be rejected"
            f"{most}. The first: {report.errors[0]}"
        )


def _check_one_city(name: str, points: Floats) -> None:
    """A country would fix the map's centre for good, at a spot that nobody chose."""
    far = int(strays(*points.T).sum())
    if far > max(FEW_STRAYS, len(points) / 2):
        raise NotOneCity(
            f"{name} covers more than a city: {far / len(points):.0%} of the positions read lie "
            f"over {REACH_KM} km from their middle. Choose one with --bbox W,S,E,N or --boundary"
        )


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Reads the next batch while the last is being sent."""
    with ThreadPoolExecutor(1, "reader") as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
