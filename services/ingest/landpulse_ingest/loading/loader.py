"""Loads files into a map, and keeps count of what they held."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from landpulse_ingest.formats.files import read, read_labels
from landpulse_ingest.formats.sources import Input, Source, public_url, sources
from landpulse_ingest.loading.events import Origin, Verdict
from landpulse_ingest.loading.intake import LoadTarget, outcome_of, positions
from landpulse_ingest.loading.listings import Listing, Numbering, prefixed
from landpulse_ingest.loading.reports import Report
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.state.identities import clash
from landpulse_ingest.state.snapshots import Closures
from landpulse_ingest.tables.positions import REACH_KM, strays
from landpulse_ingest.tables.profiles import CREDITS
from landpulse_shared.errors import Conflict, InputError, LandpulseError
from landpulse_shared.grid import Floats
from landpulse_shared.progress import Progress, silent
from landpulse_shared.sources import OWN
from landpulse_shared.store import TRANSIENT
from landpulse_shared.store.facts import LoadFacts
from landpulse_shared.store.rules import CREDIT, Provider

__all__ = ["FEW_STRAYS", "Loader", "NotOneCity"]

_LEASE_SECONDS = 6
FEW_STRAYS = 100
_HOPELESS = 1_000_000  # rejected rows, after which no good one is waited for


class NotOneCity(InputError):
    """A new map's first file spreads too far to say where the map is."""


@dataclass
class Loader:
    """All that one of these sends is one load."""

    target: LoadTarget
    options: ReadOptions = field(default_factory=ReadOptions)
    as_of: int | None = None  # microseconds
    source: str | None = None
    snapshot: bool = False
    id_prefix: str = ""
    progress: Progress = silent
    file_sources: Mapping[Path, str] = field(default_factory=dict)  # by resolved path
    replacing: bool = False  # known ids may be given to plainly different places
    number: int = 0  # the load's, once it has begun
    closures: Closures = field(default_factory=Closures)  # by its snapshots
    _started: int = field(default_factory=lambda: time.time_ns() // 1000)
    _inputs: list[str] = field(default_factory=list)
    _accepted: Counter[str] = field(default_factory=Counter)
    _prefixes: dict[str, str] = field(default_factory=dict)  # by source
    _credited: set[Provider] = field(default_factory=set)
    _numbering: Numbering = field(default_factory=Numbering)
    _listings: dict[tuple[str, str], Listing] = field(default_factory=dict)  # by kind and source
    _apart: Conflict | None = None  # why check-ins cannot say whose places they mean
    _unclaimed: bool = False  # check-ins have come with no source named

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
        files = list(sources(names))  # a missing file stops the load before it starts
        if stray := self.file_sources.keys() - {file.path.resolve() for file in files}:
            raise InputError(f"--source names {min(stray)}, which is not among the files")
        try:
            with self._recorded(file.name for file in files):
                yield from self._load_files(files)
                self._take_snapshots()
        except Conflict:  # a load that is refused leaves nothing
            if self.number:
                self.target.undo(self.number)
            raise

    def _take_snapshots(self) -> None:
        for (kind, source), listing in self._listings.items():
            if extent := listing.extent(kind, source, self.options):
                closures = self.target.take_snapshot(extent, self.number)
                self.closures.closed += closures.closed
                self.closures.spared += closures.spared

    def _load_files(self, files: list[Source]) -> Iterator[Report]:
        put_off = []
        for source in files:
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

    def load_labels(self, name: Input, column: str | None = None) -> Report:
        """These replace the map's labels. The whole file is read before any is sent."""
        report = Report(str(name))
        self.progress(f"reading {name}")
        options = replace(self.options, kind=None, label_column=column, log=report.log)
        parts = [batch for source in sources([name]) for batch in read_labels(source, options)]
        if not any(len(batch.rows) for batch in parts):
            raise InputError(f"{name}: no usable label: {parts[0].rejected['reason'][0]}")
        with self._recorded([report.name]):
            for number, batch in enumerate(parts):
                origin = Origin(report.name, self._started, label_part=number, load=self._begun())
                self._send(batch, origin, report)
        return report.settle()

    def feed(self, name: str, batches: Iterable[Batch]) -> Report:
        """Send a feed's batches as they come, each stamped with its arrival."""
        report = Report(name, self.options.log)
        with self._recorded([public_url(name) if "://" in name else name]):
            for batch in batches:
                stamp = self.as_of or batch.as_of or time.time_ns() // 1000
                self._send(batch, self._origin(name, batch, stamp, self.source), report)
                report.settle()  # a feed has no end, so repeats are known only within a batch
        return report

    @contextmanager
    def _recorded(self, inputs: Iterable[str]) -> Iterator[None]:
        """Keep the map's list of loads up to date."""
        self._inputs += inputs
        try:
            yield
        except BaseException:
            with suppress(*TRANSIENT, LandpulseError):
                if self.number:
                    self._record(finished=False)
            raise
        if self.number:
            self._record(finished=True)

    def _record(self, finished: bool) -> None:
        counts = dict(+self._accepted), self.closures.closed
        facts = LoadFacts(self._started, self._inputs, sorted(self._prefixes), *counts, finished)
        self.number = self.target.record_load(self.number, facts)

    def _begun(self) -> int:
        if not self.number:
            self._record(finished=False)
        return self.number

    def _opened(self, source: Source) -> tuple[Report, Batch | None, Iterator[Batch]]:
        """A file's first batch with a good row, and all its batches. One with none is refused."""
        report, trial, held = Report(source.name), Report(source.name), []
        batches = read(source, replace(self.options, log=report.log))
        for batch in batches:
            held.append(batch)
            if len(batch.rows):
                return report, batch, chain(held, batches)
            trial.add(batch, outcome_of(batch, Verdict(batch.rejected, [])))
            if trial.rejected >= _HOPELESS:
                break
        _check_some_good(trial)
        return report, None, chain(held, batches)

    def _load(self, source: Source, report: Report, batches: Iterator[Batch]) -> Report:
        stamp, named = None, self.file_sources.get(source.path.resolve(), self.source)
        self._numbering.next_table()
        for batch in _ahead(batches):
            stamp = stamp or self.as_of or batch.as_of
            if not stamp and batch.kind != "checkins":  # those have times, and are costly to hash
                stamp = self.target.first_stamp(source.digest(), self._started, self._begun())
            if batch.kind == "places" and not self.replacing:
                named = self._kept_apart(batch, named, report)
            self._unclaimed |= batch.kind == "checkins" and not named
            if self._apart and self._unclaimed:
                raise self._apart
            guarded = batch.provider != "osm" and not self.replacing
            origin = self._origin(source.name, batch, stamp or self._started, named, guarded)
            if self.snapshot and batch.kind != "checkins":
                listing = self._listings.setdefault(
                    (batch.kind, origin.source), Listing(bool(named))
                )
                listing.add(batch, origin.stamp, self._prefix(origin.source))
            self._send(batch, origin, report)
        _check_some_good(report)
        return report.settle()

    def _kept_apart(self, batch: Batch, named: str | None, report: Report) -> str | None:
        """The batch's source. A table that reuses an earlier one's ids becomes one of its own."""
        if replaced := self._numbering.replaced_by(prefixed(batch, self._prefix(named))):
            self._apart = clash(report.name, replaced)
            if named or report.accepted:
                raise self._apart
            named, report.apart = report.name, True
        self._numbering.add(prefixed(batch, self._prefix(named)))
        return named

    def _prefix(self, source: str | None) -> str:
        if source and source not in self._prefixes:
            self._prefixes[source] = self.target.id_prefix(source)
        return self._prefixes.get(source or "", "") + self.id_prefix

    def _origin(
        self, name: str, batch: Batch, stamp: int, named: str | None, guarded: bool = False
    ) -> Origin:
        source, exclude = named or batch.provider or OWN, tuple(self.options.exclude)
        return Origin(name, stamp, source, exclude, load=self._begun(), guarded=guarded)

    def _send(self, batch: Batch, origin: Origin, report: Report) -> None:
        self.target.wait_for_room(math.inf)
        outcome = self.target.accept(prefixed(batch, self._prefix(origin.source)), origin)
        report.add(batch, outcome)
        self._accepted[batch.kind] += outcome.accepted
        self.progress(str(report))
        if batch.provider and batch.provider not in self._credited:
            self._credited.add(batch.provider)
            self.target.set_rule(CREDIT[batch.provider], CREDITS[batch.provider], self.number)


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
