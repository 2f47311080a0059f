"""Carries a caller's inputs into a map, and tells what became of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from landpulse.inputs import as_input, read_options
from landpulse.notes import notes
from landpulse.options import Data, LoadOptions, several
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.loading.intake import LoadTarget
from landpulse_ingest.loading.loader import Loader
from landpulse_ingest.loading.reports import Report, described
from landpulse_ingest.records.times import parse_times
from landpulse_ingest.state.placement import MapSettings
from landpulse_ingest.state.snapshots import Closures
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent
from landpulse_shared.store.rules import MIX_SOURCES

__all__ = ["Load", "note_report"]


class Load:
    """Making one checks the options against the map's settings, which a new map takes."""

    def __init__(
        self, target: LoadTarget, options: LoadOptions, progress: Progress = silent
    ) -> None:
        self._options = options
        source, file_sources = _sources(several(options.get("source", ())))
        reading = read_options(options)
        self.loader = Loader(
            target,
            # With a file of labels, --label-column speaks of that file alone.
            replace(reading, label_column=None) if "labels" in options else reading,
            _stamp(str(options["as_of"])) if "as_of" in options else None,
            source,
            options.get("snapshot", False),
            options.get("id_prefix", ""),
            progress,
            file_sources,
            options.get("replace", False),
        )
        taxonomy = read_taxonomy(as_input(options["taxonomy"])) if "taxonomy" in options else None
        grid = options.get("cell_size"), options.get("crs"), options.get("timezone")
        target.require(MapSettings(*grid, taxonomy))
        if "mix_sources" in options:
            target.set_rule(MIX_SOURCES, options["mix_sources"])

    def send(self, inputs: Sequence[Data | Source], quiet: bool = False) -> list[Report]:
        """Load the inputs and labels. If `quiet`, only inputs with rejected rows are noted."""
        options, loader, reports = self._options, self.loader, []
        files = [one if isinstance(one, Source) else as_input(one) for one in inputs]
        if city := options.get("city"):
            from landpulse_ingest.osm.download import download_city

            loader.progress(f"fetching {city} from OpenStreetMap")
            files.insert(0, download_city(city, loader.progress, notes.info))
        for report in loader.load(files):
            reports.append(report)
            if not quiet or report.rejected or report.log.doubts:
                note_report(report)
        if "labels" in options:
            reports.append(
                loader.load_labels(as_input(options["labels"]), options.get("label_column"))
            )
            if not quiet:
                note_report(reports[-1])
        if loader.snapshot and not quiet:
            _note_closures(loader.closures)
        return reports


def _sources(given: Sequence[str]) -> tuple[str | None, dict[Path, str]]:
    """The source of all the inputs, and those of single files."""
    parts = [one.partition("=") for one in given]
    if not all(0 < len(name) <= 200 for name, _, _ in parts):
        raise InputError("the name of a --source has 1 to 200 characters")
    if len(common := {name for name, _, file in parts if not file}) > 1:
        raise InputError("give one --source NAME, and the others as NAME=FILE")
    by_file = {Path(file).expanduser().resolve(): name for name, _, file in parts if file}
    return next(iter(common), None), by_file


def _note_closures(closures: Closures) -> None:
    notes.info(f"The snapshot closed {closures.closed:,} place{'s' * (closures.closed != 1)}.")
    if closures.spared:
        notes.info(
            f"  It leaves open {closures.spared:,} that it does not list, as they are of another "
            "area or table. With --source and --bbox it speaks for all of a source in an area."
        )


def _stamp(given: str) -> int:
    if (stamp := parse_times(pl.Series([given]), lambda: None)["time"][0]) is None:
        raise InputError(f"--as-of {given!r} is not a time; write one like 2026-05-01T12:00Z")
    return stamp


def note_report(report: Report) -> None:
    tell = notes.warning if report.rejected or report.apart or report.log.doubts else notes.info
    tell(str(report))
    for line in _remarks(report):
        tell(f"  {line}")


def _remarks(report: Report) -> Iterator[str]:
    for heading, text in described(report.log.tables, report.account()):
        yield f"{heading}: {text}"
    yield from report.errors
    if (more := report.rejected - len(report.errors)) > 0:
        yield f"and {more:,} more; `landpulse inspect` lists them"
    yield from report.doubts()
    if report.apart:
        yield f"An earlier file has other places by these ids, so its --source is {report.name}"
    names = ", ".join(name for name, _ in report.unknown.most_common(3))
    if names:
        yield f"Kept, though not in the taxonomy: {names}" + " and more" * (len(report.unknown) > 3)
