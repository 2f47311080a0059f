"""Users' files as batches. This is the module that the rest of Landpulse reads through."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import polars as pl

from landpulse.errors import InputError
from landpulse_ingest.batch import Batch
from landpulse_ingest.formats.detection import OSM_FORMATS, files_in, tables
from landpulse_ingest.formats.opl import osm_file_objects, osm_file_time
from landpulse_ingest.formats.table import LINE, Table
from landpulse_ingest.layout import Layout, recognise
from landpulse_ingest.options import DateOrder, ReadOptions
from landpulse_ingest.osm_objects import osm_batches, osm_keys
from landpulse_ingest.rows import Converter
from landpulse_ingest.selection import excluded, selected
from landpulse_ingest.sources import Source, naming, sources
from landpulse_ingest.taxonomies import read_taxonomy
from landpulse_ingest.times import parse_times, settle_date_order

__all__ = ["ReadOptions", "Source", "excluded", "read", "read_labels", "read_taxonomy", "sources"]

Recognised = Callable[[str, Layout | None], None]


def read(
    source: Source, options: ReadOptions | None = None, recognised: Recognised | None = None
) -> Iterator[Batch]:
    """Everything in a file, in bounded batches. `recognised` hears each format and layout."""
    options = options or ReadOptions()
    with naming(source.name):
        for file, form in files_in(source):
            reader = _osm if form in OSM_FORMATS else _tables
            for batch in reader(file, form, options, recognised or (lambda *_: None)):
                batch = selected(batch, options)
                if batch.rows.height or batch.rejected.height:
                    yield batch


def read_labels(source: Source, options: ReadOptions | None = None) -> Iterator[Batch]:
    """The land-use labels in a file, and nothing else."""
    found = False
    for batch in read(
        source, replace(options or ReadOptions(), kind="labels", kinds=frozenset({"labels"}))
    ):
        found = True
        yield batch
    if not found:
        raise InputError(
            f"{source.name}: no land-use labels in the file, or none in the chosen area"
        )


def _osm(
    source: Source, form: str, options: ReadOptions, recognised: Recognised
) -> Iterator[Batch]:
    recognised(form, None)
    path = source.unpacked(f".{form}")
    as_of = parse_times(pl.Series([osm_file_time(path, form)], dtype=pl.String), lambda: None)[
        "time"
    ][0]
    if keys := osm_keys(options):
        for objects in osm_file_objects(path, form, keys):
            for batch in osm_batches(objects, options, changes=form == "osc"):
                yield replace(batch, as_of=as_of)


def _tables(
    source: Source, form: str, options: ReadOptions, recognised: Recognised
) -> Iterator[Batch]:
    for table in tables(source, form, options):
        layout = recognise(table, options)
        recognised(form, layout)
        if layout.tagged or options.wants(layout.kind):
            converter = Converter(layout, options, _date_order(table, layout, options))
            for chunk in table.chunks(set(layout.fields.values())):
                yield from converter.batches(chunk)


def _date_order(table: Table, layout: Layout, options: ReadOptions) -> Callable[[], DateOrder]:
    @cache
    def settled() -> DateOrder:
        names = {layout.fields[field] for field in ("time", "date") if field in layout.fields}
        parts = ((chunk[LINE], chunk[name]) for chunk in table.chunks(names) for name in names)
        return options.date_order or settle_date_order(parts)

    return settled
