"""Tells formats apart by their content, since a pipe or a URL has no file name to go by."""

import re
from collections.abc import Iterator
from typing import Any

from landpulse_ingest.formats.delimited import delimited_table
from landpulse_ingest.formats.json_documents import json_table, numbered, records_table
from landpulse_ingest.formats.overpass import element_records, xml_elements
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.formats.text import encoding_of
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.tables.table import Table
from landpulse_shared.errors import InputError

__all__ = ["OSM_FORMATS", "files_in", "format_of", "named_columns", "tables"]

OSM_FORMATS = ("pbf", "osm", "osc")
_STREAMED = ("delimited", "json", "overpass")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}
_BEFORE_JSON = r"(?:```|//|#)[^\n]*\s*|/\*.*?\*/\s*|(?:var|let|const) \w+ ?= ?|\w+\("
_MAGIC = {
    b"PAR1": "parquet",
    b"SQLite format 3": "gpkg",
    b"\0\0\x27\x0a": "shp",
    b"fgb\x03": "fgb",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
}


def format_of(source: Source) -> str:
    if source.path.is_dir():
        return "gdb"
    head = source.head(4096)
    if b"OSMHeader" in head[:20]:
        return "pbf"
    if form := next((form for magic, form in _MAGIC.items() if head.startswith(magic)), None):
        return form
    # Dropping what is not ASCII leaves the same start in every encoding.
    start = bytes(byte for byte in head if 0 < byte < 128).decode().lstrip()
    if not head.strip():
        raise InputError("the file is empty")
    if root := re.match(r"(?s)(?:<!--.*?-->\s*|<[?!](?!--)[^>]*>\s*)*+<([\w:]+)", start):
        if root[1].endswith("kml"):
            return "kml"
        if root[1] == "graphml":
            raise InputError("GraphML is not read; write it with osmnx.save_graph_geopackage")
        if root[1] not in ("osm", "osmChange"):
            raise InputError(f"this is a page of <{root[1]}>, not data; did the download fail?")
        if root[1] == "osmChange":
            return "osc"
        return "overpass" if 'generator="Overpass' in start else "osm"
    if re.match(r'\{\s*["}]|\[\s*([\[\]{"]|$)', start):
        return "json"
    if re.match(rf'(?s)(?:{_BEFORE_JSON})++(?:\[\s*)?\{{\s*"', start):
        raise InputError("not valid JSON: remove the comment, code fence or script around it")
    if sum(byte < 9 for byte in head) > 4 + len(head) // 100 and not head.startswith(
        (b"\xff\xfe", b"\xfe\xff")
    ):
        raise InputError("not a format that Landpulse reads; docs/inputs.md lists them")
    return "delimited"


def files_in(source: Source) -> Iterator[tuple[Source, str]]:
    """The source itself or, for a zip archive, its members; each with its format."""
    form = format_of(source)
    if form in _STREAMED:
        yield source, form
        return
    with source.unpacked(f".{form}") as file:
        if form == "zip":
            with file.archive() as archive:
                form = "zip" if _WORKBOOK_PARTS.isdisjoint(archive.namelist()) else "workbook"
        if form != "zip":
            yield file, form
            return
        for member in file.members():
            if (inner := format_of(member)) == "zip" and member.path.suffix.lower() != ".xlsx":
                raise InputError("the archive holds another archive; unpack it first")
            yield from [(member, "workbook")] if inner == "zip" else files_in(member)


def named_columns(options: ReadOptions) -> list[str]:
    return [*options.columns.values(), *filter(None, [options.label_column])]


def tables(source: Source, form: str, options: ReadOptions) -> Iterator[Table]:
    """The tables in a file: one, or one for each layer or sheet."""
    if form in (*OSM_FORMATS, "zip"):
        raise InputError("this is not a table, GeoJSON, GeoPackage or shapefile")
    if form == "delimited":
        yield delimited_table(
            source, options.encoding or encoding_of(source), named_columns(options)
        )
    elif form in ("json", "overpass"):
        table = (
            _overpass_table(source)
            if form == "overpass"
            else json_table(source, options.encoding or encoding_of(source))
        )
        if table.columns:
            yield table
    else:
        from landpulse_ingest.formats import binary  # PyArrow is slow to import

        if form == "parquet":
            yield binary.parquet_table(source.path, options)
        elif form == "workbook":
            yield from binary.workbook_tables(
                source.path, options, named_columns(options), raw=False
            )
        else:
            yield from binary.gdal_tables(source.path, form, options)


def _overpass_table(source: Source) -> Table:
    header: dict[str, Any] = {}
    records = list(element_records(xml_elements(source, header), header))
    return records_table(lambda: numbered(records), header)
