"""The options that say how files are read, shared by every command that reads some."""

import codecs
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from landpulse_ingest.records.options import Box, ReadOptions

__all__ = ["reading_options"]


def _pairs(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"write {option.metavar}, not {pair!r}")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in given)}


def _box(context: click.Context, option: click.Parameter, given: str | None) -> "Box | None":
    if given is None:
        return None
    try:
        west, south, east, north = map(float, given.split(","))
    except ValueError:
        raise click.BadParameter("write four numbers, as in -74.03,40.68,-73.90,40.88") from None
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise click.BadParameter("the order is west,south,east,north, in degrees")
    return west, south, east, north


def _encoding(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    try:
        name = given and codecs.lookup(given).name
        "".encode(name or "ascii")
    except LookupError:
        raise click.BadParameter(f"{given!r} is not a known encoding") from None
    return "utf-8-sig" if name == "utf-8" else name


_KINDS = ["places", "checkins", "streets", "buildings", "labels"]
_OPTIONS: dict[str, dict[str, Any]] = {
    "--column": {
        "metavar": "FIELD=NAME",
        "multiple": True,
        "callback": _pairs,
        "help": "The column that holds a field, as in lat=Y. Repeatable.",
    },
    "--input-crs": {"metavar": "CRS", "help": "The CRS of files that state none, as in EPSG:2263."},
    "--bbox": {"metavar": "W,S,E,N", "callback": _box, "help": "Read only this box, in degrees."},
    "--boundary": {"metavar": "FILE", "help": "Read only what lies in this file's polygons."},
    "--boundary-where": {
        "metavar": "[COLUMN=]VALUE",
        "help": "Use only these polygons of --boundary, as in Manhattan.",
    },
    "--exclude": {
        "metavar": "CATEGORY",
        "multiple": True,
        "help": "Leave out a category and all under it. Repeatable.",
    },
    "--min-confidence": {
        "type": click.FloatRange(0, 1),
        "default": 0.0,
        "help": "Leave out places whose provider is less sure of them.",
    },
    "--date-order": {
        "type": click.Choice(["dmy", "mdy"]),
        "help": "How to read 03/04/2024, where the file does not settle it.",
    },
    "--label-column": {
        "metavar": "NAME",
        "help": "The column of a label file that holds the class.",
    },
    "--label-map": {
        "metavar": "VALUE=CLASS",
        "multiple": True,
        "callback": _pairs,
        "help": "The class of a label value, as in R1=Residential. Repeatable.",
    },
    "--kind": {
        "type": click.Choice(_KINDS),
        "help": "What the tables hold, if their columns do not tell.",
    },
    "--layer": {"metavar": "NAME", "help": "Read only this GeoPackage layer or workbook sheet."},
    "--encoding": {
        "metavar": "NAME",
        "callback": _encoding,
        "help": "The encoding of text that is not UTF-8, UTF-16 or Windows-1252.",
    },
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the reading options to a command, which receives them as one keyword, `reading`."""

    @functools.wraps(command)
    def with_reading(*arguments: Any, **keywords: Any) -> Any:
        names = [flag[2:].replace("-", "_") for flag in _OPTIONS]
        reading = _reading({name: keywords.pop(name) for name in names})
        return command(*arguments, reading=reading, **keywords)

    for flag, settings in reversed(_OPTIONS.items()):
        click.option(flag, **settings)(with_reading)
    return with_reading


def _reading(given: dict[str, Any]) -> "ReadOptions":
    from landpulse_ingest.records.geometry import to_wgs84
    from landpulse_ingest.records.options import ReadOptions

    to_wgs84(given["input_crs"])
    boundary, where = given.pop("boundary"), given.pop("boundary_where")
    if where and not boundary:
        raise click.UsageError("--boundary-where needs --boundary")
    if boundary:
        from landpulse_ingest.formats.files import read_boundary

        boundary = read_boundary(boundary, where, given["input_crs"])
    return ReadOptions(columns=given.pop("column"), boundary=boundary, **given)
