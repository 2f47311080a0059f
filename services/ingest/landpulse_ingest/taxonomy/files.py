"""Reads a taxonomy from a table or from nested JSON."""

import csv
from collections.abc import Iterator
from typing import Any

from landpulse_ingest.formats.delimited import sniff
from landpulse_ingest.formats.detection import files_in, tables
from landpulse_ingest.formats.json_objects import Unreadable, decode, decode_lines
from landpulse_ingest.formats.sources import Input, Source, naming, sources
from landpulse_ingest.formats.text import encoding_of, opened
from landpulse_ingest.records.limits import MAX_BODY_BYTES, MAX_TAXONOMY_NODES
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.taxonomy.tables import COLUMN_NAMES, Rows, checked_path, from_rows
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.errors import InputError, TooLarge
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["read_taxonomy"]

_CHILDREN = ("categories", "children", "subcategories")


def read_taxonomy(name: Input, guess: bool = True) -> Taxonomy:
    """The taxonomy in a file; `osm` names Landpulse's own tree, and `none` the empty one.

    Unless `guess`, the file must clearly be one: with parents, or with paths under a header.
    """
    if name == "osm":
        return Taxonomy.own()
    if name == "none":
        return Taxonomy.empty()
    source = next(sources([name]))
    with naming(source.name):
        files = files_in(source)
        file, form = next(files)
        taxonomy = (
            _from_json(_text(file)) if form == "json" else from_rows(_rows(file, form), guess)
        )
        if not taxonomy.paths or (form == "json" and not (guess or taxonomy.ids)):
            raise InputError("no categories in the file")
        if len(taxonomy) > MAX_TAXONOMY_NODES:
            raise TooLarge(f"the taxonomy has more than {MAX_TAXONOMY_NODES:,} categories")
        return taxonomy


def _text(source: Source) -> str:
    with opened(source, encoding_of(source)) as stream:
        text = stream.read(MAX_BODY_BYTES + 1)
    if len(text) > MAX_BODY_BYTES:
        raise TooLarge(f"a taxonomy may have {MAX_BODY_BYTES >> 20} MB at most")
    return text


def _rows(source: Source, form: str) -> Rows:
    """Numbered rows, with the header among them if there is one."""
    if form == "delimited":
        text = _text(source)
        reader = csv.reader(
            text.splitlines(True),
            delimiter=sniff(text[:65536], COLUMN_NAMES).separator,
            skipinitialspace=True,
        )
        try:
            return [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
    if form == "workbook":
        from landpulse_ingest.formats.binary import workbook_tables

        table, rows = next(workbook_tables(source.path, ReadOptions(), (), raw=True), None), []
    else:
        table = next(tables(source, form, ReadOptions()))
        rows = [table.columns]
    for chunk in table.chunks(table.columns) if table else ():
        cells = (texts(chunk[name], markers=False).fill_null("") for name in table.columns)  # type: ignore[union-attr]
        rows += map(list, zip(*cells, strict=True))
        if len(rows) > MAX_TAXONOMY_NODES:
            raise TooLarge(f"the taxonomy has more than {MAX_TAXONOMY_NODES:,} categories")
    return list(enumerate(rows, 1))


def _from_json(text: str) -> Taxonomy:
    tree = decode(text)
    if type(tree) is Unreadable:
        lines, _ = decode_lines(text.split("\n"), 1)
        if not all(type(line) is dict for line in lines):
            raise InputError(tree)
        tree = lines
    while (
        isinstance(tree, dict)
        and "name" not in tree
        and (key := tree.keys() & {"response", *_CHILDREN})
    ):
        tree = tree[min(key)]
    flat = isinstance(tree, list) and all(
        isinstance(n, dict) and n.keys().isdisjoint(_CHILDREN) for n in tree
    )
    if flat:
        keys = list(dict.fromkeys(key for node in tree for key in node))[:100]
        return from_rows(
            list(enumerate([keys, *([_cell(node.get(key)) for key in keys] for node in tree)]))
        )
    found = list(_nested(tree, ""))
    return Taxonomy.of((path for path, _ in found), {key: path for path, key in found if key})


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return SEPARATOR.join(_cell(item) for item in value if not isinstance(item, list))
    return (
        ""
        if value is None or isinstance(value, dict)
        else str(value).encode(errors="replace").decode()
    )


def _nested(node: Any, above: str) -> Iterator[tuple[str, str]]:
    """The path and id of each node under `above`."""

    def under(name: Any) -> str:
        return checked_path(above + SEPARATOR + _cell(name), repr(_cell(name)[:40]))

    for item in node if isinstance(node, list) else [node]:
        if isinstance(item, dict) and "name" in item:
            yield under(item["name"]), _cell(item.get("id"))
            for key in item.keys() & _CHILDREN:
                yield from _nested(item[key], under(item["name"]))
        elif isinstance(item, dict):
            for name, children in item.items():
                yield under(name), ""
                yield from _nested(children, under(name or "?"))
        elif item is not None:
            yield under(item), ""
