"""Users' files as batches of records, whatever their format."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import polars as pl

from landpulse_ingest.formats.detection import OSM_FORMATS, files_in, tables
from landpulse_ingest.formats.osm_files import osm_file_objects, osm_file_time
from landpulse_ingest.formats.sources import Source, naming
from landpulse_ingest.osm.objects import osm_batches, osm_keys
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.geometry import crs_name
from landpulse_ingest.records.options import DateOrder, ReadOptions
from landpulse_ingest.records.selection import selected
from landpulse_ingest.records.times import parse_times, settle_date_order
from landpulse_ingest.tables.conversion import Converter
from landpulse_ingest.tables.recognition import recognise
from landpulse_ingest.tables.requirements import Unrecognised
from landpulse_ingest.tables.table import LINE, PROBLEM, Table
from landpulse_shared.errors import InputError

__all__ = ["TableReader", "read", "read_labels"]


def read(source: Source, options: ReadOptions | None = None) -> Iterator[Batch]:
    """Everything in a file, in bounded batches.

    A workbook, GeoPackage or archive may hold notes beside its data, so a table that is not
    recognised is an error only if no other is.
    """
    options = options or ReadOptions()
    failures: list[Unrecognised] = []
    understood = False
    with naming(source.name):
        for file, form in files_in(source):
            if form in OSM_FORMATS:
                options.log.table(file=file.name, format=form, columns={}, crs=None)
                understood = True
                yield from _osm(file, form, options)
                continue
            for table in tables(file, form, options):
                try:
                    reader = TableReader(table, options)
                except Unrecognised as error:
                    if error.nearly:
                        raise
                    failures.append(error)
                    options.log.doubt(f"A table was passed over: {error}")
                    continue
                reader.describe(file.name, form)
                understood = True
                if reader.layout.tagged or options.wants(reader.layout.kind):
                    yield from reader.batches(table.chunks(reader.wanted))
        if failures and not understood:
            raise failures[0]


def read_labels(source: Source, options: ReadOptions | None = None) -> Iterator[Batch]:
    """The land-use labels in a file, and nothing else."""
    options = replace(options or ReadOptions(), kind="labels", kinds=frozenset({"labels"}))
    found = False
    for batch in read(source, options):
        found = True
        yield batch
    if not found:
        within = "" if options.area is None else " within the chosen area"
        raise InputError(f"{source.name}: the file has no land-use labels{within}")


class TableReader:
    """Recognises a table, and turns chunks of its `wanted` columns into batches."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        self.layout = recognise(table, options)
        self.wanted = {*self.layout.fields.values(), *self.layout.others}
        self._converter = Converter(self.layout, options, cache(self._date_order))

    def describe(self, file: str, form: str) -> None:
        layout, encoding = self.layout, self._table.encoding
        if encoding and not encoding.startswith("utf") and not self._options.encoding:
            self._options.log.doubt(
                f"The text is not UTF-8, and {encoding} is a guess. If names look wrong, give "
                "--encoding."
            )
        crs = next(iter(layout.positions.values()), None)
        self._options.log.table(
            file=file,
            format=form,
            layer=self._table.layer,
            encoding=encoding,
            profile=layout.profile.name,
            kind="OSM objects" if layout.tagged else layout.kind,
            columns=layout.fields,
            crs=crs and crs_name(crs),
        )

    def batches(self, chunks: Iterable[pl.DataFrame]) -> Iterator[Batch]:
        for chunk in chunks:
            self._widen([name for name in chunk.columns if name not in (LINE, PROBLEM)])
            yield from _kept(self._converter.batches(chunk), self._options, self._table.as_of)

    def _widen(self, columns: list[str]) -> None:
        """Takes in the fields that a JSON record is the first to have."""
        if late := [name for name in columns if name not in self._table.columns]:
            self._table = replace(self._table, columns=[*self._table.columns, *late])
            kind = self._options.kind if self.layout.tagged else self.layout.kind
            with suppress(Unrecognised):  # then the records that lack something are rejected
                fields = recognise(self._table, replace(self._options, kind=kind)).fields
                self.layout = replace(self.layout, fields=fields | self.layout.fields)
                self._converter.layout = self.layout
                self.wanted = self.wanted | set(self.layout.fields.values())

    def _date_order(self) -> DateOrder:
        fields = self.layout.fields
        names = sorted({fields[field] for field in ("time", "date") if field in fields})
        parts = (
            (chunk[LINE], chunk[name]) for chunk in self._table.chunks(names) for name in names
        )
        return self._options.date_order or settle_date_order(parts)


def _osm(source: Source, form: str, options: ReadOptions) -> Iterator[Batch]:
    as_of = osm_file_time(source.path, form)
    for objects in osm_file_objects(source.path, form, *osm_keys(options)):
        options.log.rows += len(objects.rows)
        yield from _kept(osm_batches(objects, options, changes=form == "osc"), options, as_of)


def _kept(batches: Iterable[Batch], options: ReadOptions, as_of: str | None) -> Iterator[Batch]:
    stamp = parse_times(pl.Series([as_of]), lambda: None)["time"][0] if as_of else None
    for batch in batches:
        batch = selected(batch, options)
        if batch.rows.height or batch.rejected.height:
            yield replace(batch, as_of=stamp)
