"""JSON, NDJSON, GeoJSON and API replies, read a record at a time however large the file is."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from landpulse_ingest.formats.json_objects import (
    Unreadable,
    as_text,
    column_names,
    decode,
    decode_lines,
    object_columns,
    only_objects,
)
from landpulse_ingest.formats.json_stream import document_records, is_record
from landpulse_ingest.formats.overpass import element_records
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.formats.text import blocks, pieces
from landpulse_ingest.osm.objects import TAGS
from landpulse_ingest.tables.columns import is_known
from landpulse_ingest.tables.table import LINE, PROBLEM, SAMPLE_ROWS, Table
from landpulse_shared.errors import InputError

__all__ = ["json_table", "numbered", "records_table"]

_CHUNK = 20_000  # Python objects are large
_PIECE = 1 << 14  # characters, all of whose parser events are held at once
_Numbered = tuple[list[Any], list[int]]


def json_table(source: Source, encoding: str) -> Table:
    head = next(pieces(source, encoding), "").replace("\x1e", "")
    first = [decode(line) for line in islice(filter(str.strip, head.split("\n")), 3)]
    lined = [is_record(value) for value in first]
    if lined[:1] == [True] or (lined[1:] == [True, True] and head.lstrip().startswith("{")):
        return records_table(lambda: _lines(source, encoding), {}, encoding, lined=True)
    header: dict[str, Any] = {}
    return records_table(lambda: _document(source, encoding, header), header, encoding)


def records_table(
    read: Callable[[], Iterator[_Numbered]],
    header: dict[str, Any],
    encoding: str | None = None,
    lined: bool = False,
) -> Table:
    """The table of the records that `read()` yields in parts, while it fills in `header`."""
    parts = read()
    first, lines = next((part for part in parts if part[0]), ([], []))
    unread = [chain([(list(first), lines)] * bool(first), parts)]  # so that no part is parsed twice
    sample = [record for record in first if type(record) is dict]
    if first and not sample:
        raise InputError(first[0] if type(first[0]) is Unreadable else "the JSON holds no objects")
    columns = column_names(sample)
    mapped = any(_is_drawn(record.get("geometry")) for record in sample)

    def chunks(wanted: Collection[str] | None) -> Iterator[pl.DataFrame]:
        found = unread.pop() if unread else read()
        return (_frame(*part, columns if wanted is None else wanted) for part in found)

    def head(wanted: Collection[str] | None) -> Iterator[pl.DataFrame]:
        yield _frame(first[:SAMPLE_ROWS], lines[:SAMPLE_ROWS], wanted or columns)

    def more(text: str, line: int, wanted: Collection[str]) -> Iterator[pl.DataFrame]:
        yield _frame(*_decoded(text, line), wanted)

    return Table(
        columns,
        chunks,
        crs=_dug(header, "crs", "properties", "name"),
        geometry="geometry" if mapped and "geometry" in columns else None,
        as_of=_dug(header, "osm3s", "timestamp_osm_base") or _dug(header, "timestamp_osm_base"),
        encoding=encoding,
        head=head,
        more=more if lined else None,
    )


def _is_drawn(geometry: Any) -> bool:
    return isinstance(geometry, dict | bytes) or str(geometry).startswith('{"')


def _dug(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value.isascii() else None


def _flat(record: Any) -> Any:
    """A GeoJSON or Esri feature, or a Foursquare recommendation, as a plain record.

    Done as each is parsed, because nested lists that are kept make the garbage collector slow.
    """
    if type(record) is not dict:
        return record
    if "properties" in record and "geometry" in record:
        properties = record["properties"] if type(record["properties"]) is dict else {}
        flat = {"id": record["id"], **properties} if "id" in record else properties.copy()
        if type(tags := flat.get("tags")) is dict:
            flat |= {key: value for key, value in tags.items() if key in TAGS}
        flat["geometry"] = as_text(record["geometry"])
        return flat
    if type(record.get("attributes")) is dict and "geometry" in record:
        return record["attributes"] | record
    if "reasons" in record and type(record.get("venue")) is dict:
        return record["venue"]
    return record


def _frame(records: list[Any], lines: list[int], wanted: Collection[str]) -> pl.DataFrame:
    problems = only_objects(records)
    keys = set(chain.from_iterable(records))
    # A field such as `closed` may first turn up far into the file.
    usual = sorted(key for key in keys if key.isascii() and (key in TAGS or is_known(key)))
    late = [
        key for key in usual if not any(name.partition(".")[0] == key.strip() for name in wanted)
    ]
    columns = object_columns(records, list(dict.fromkeys([*wanted, *map(str.strip, late)])))
    return pl.DataFrame(
        [*columns, pl.Series(LINE, lines, pl.Int64), pl.Series(PROBLEM, problems, pl.String)]
    )


def _decoded(text: str, line: int) -> _Numbered:
    records, lines = decode_lines(text.replace("\x1e", "").removesuffix("\n").split("\n"), line)
    nested = '"properties"' in text or '"reasons"' in text
    return list(map(_flat, records)) if nested else records, lines


def _lines(source: Source, encoding: str) -> Iterator[_Numbered]:
    line = 1
    for block in blocks(source, encoding, 4 << 20):
        yield _decoded(block, line)
        line += block.count("\n")


def _document(source: Source, encoding: str, header: dict[str, Any]) -> Iterator[_Numbered]:
    found = document_records(lambda: pieces(source, encoding, _PIECE), header)
    first = list(islice(found, 1))
    found = chain(first, found)
    if first and _is_element(first[0]):
        found = element_records(list(found), header)
    elif not first:
        list(element_records([], header))  # an empty reply may say that the query failed
    yield from numbered(map(_flat, found))


def numbered(records: Iterable[Any]) -> Iterator[_Numbered]:
    """Records in parts, with their positions from 1."""
    records, done = iter(records), 0
    while part := list(islice(records, _CHUNK)):
        yield part, list(range(done + 1, done + len(part) + 1))
        done += len(part)


def _is_element(record: Any) -> bool:
    osm = type(record) is dict and record.get("type") in ("node", "way", "relation")
    return (
        osm
        and not record.keys().isdisjoint(("tags", "nodes", "members", "lat"))
        and "category" not in record
    )
