"""The columns that each kind of table needs, and the message when one is missing."""

from collections.abc import Collection

from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.tables.columns import WHAT, WHERE, find_column, listed
from landpulse_ingest.tables.profiles import USUAL
from landpulse_ingest.tables.table import Table
from landpulse_shared.errors import InputError

__all__ = ["Unrecognised", "require", "require_position"]

_Fields = dict[str, str]


class Unrecognised(InputError):
    """A table lacks a column that it needs."""

    nearly = False  # it is clearly meant as data, so it must not be passed over


def require(kind: RecordKind, fields: _Fields, table: Table, options: ReadOptions) -> None:
    """Raises unless `fields` are enough for a kind of table."""
    placed = not fields.keys().isdisjoint(WHERE)
    if kind == "checkins":
        _check_named({"user_id", "place_id", "time"}, table, options)
        for field in ("time",) if placed else ("time", "place_id"):
            _need(field, fields, table, options)
        if "place_id" not in fields:
            require_position(fields, table, options)
    elif kind == "places":
        if fields.keys() >= {"id", "closed"} and not placed and fields.keys().isdisjoint(WHAT):
            return  # closures
        require_position(fields, table, options)
        optional = {"time", *(WHERE if table.geometry else ())}
        _check_named(set(USUAL.kinds[kind].split()) - optional, table, options)
        if options.needs_category and "category_id" not in fields:
            _need("category", fields, table, options)
    elif kind == "labels":
        require_position(fields, table, options)
        if options.label_column:
            _find(options.label_column, table)
        _need("land_use", fields, table, options)
    else:
        _need("geometry", fields, table, options)


def require_position(fields: _Fields, table: Table, options: ReadOptions) -> None:
    if fields.keys().isdisjoint(("geometry", "lat_lon", "lon_lat")):
        _need("lat", fields, table, options)
        _need("lon", fields, table, options)


def _check_named(fields: Collection[str], table: Table, options: ReadOptions) -> None:
    """The user's columns apply to every file given; those for `fields` must be in this one."""
    for field, name in options.columns.items():
        if name and field in fields:
            find_column(name, table.columns)


def _find(name: str, table: Table) -> None:
    try:
        find_column(name, table.columns)
    except InputError as missing:
        raise Unrecognised(str(missing)) from None


def _need(field: str, fields: _Fields, table: Table, options: ReadOptions) -> None:
    if field in fields:
        return
    option = "--label-column " if field == "land_use" else f"--column {field}="
    try:
        if named := options.columns.get(field):
            _find(named, table)
        raise Unrecognised(
            f"no {field} column; name it with {option}NAME. The columns are {listed(table.columns)}"
        )
    except Unrecognised as error:
        error.nearly = options.kind is None and len(fields) > 2
        raise
