"""The options that say how files are read, shared by every command that reads some."""

from collections.abc import Callable
from typing import Any, get_args

import click

from landpulse.options import Holds

__all__ = ["pairs", "reading_options"]


def pairs(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"write {option.metavar}, not {pair!r}")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in given)}


def _box(
    context: click.Context, option: click.Parameter, given: str | None
) -> tuple[float, ...] | None:
    if given is None:
        return None
    try:
        west, south, east, north = map(float, given.split(","))
    except ValueError:
        raise click.BadParameter("write four numbers, as in -74.03,40.68,-73.90,40.88") from None
    return west, south, east, north


_OPTIONS: dict[str, dict[str, Any]] = {
    "--column columns": {
        "metavar": "FIELD=NAME",
        "multiple": True,
        "callback": pairs,
        "help": "The column that holds a field, as in lat=Y. Repeatable.",
    },
    "--input-crs": {
        "metavar": "CRS",
        "help": "The CRS of files that state none: EPSG:2263, GCJ-02, BD-09.",
    },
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
        "callback": pairs,
        "help": "The class of a label value, as in R1=Residential. Repeatable.",
    },
    "--status-map": {
        "metavar": "VALUE=open|closed",
        "multiple": True,
        "callback": pairs,
        "help": "What a place's status means, as in Pending=closed. Repeatable.",
    },
    "--kind": {
        "type": click.Choice(get_args(Holds)),
        "help": "What the tables hold, if their columns do not tell.",
    },
    "--layer": {"metavar": "NAME", "help": "Read only this layer or workbook sheet."},
    "--encoding": {
        "metavar": "NAME",
        "help": "The encoding of text files and shapefiles, as in cp1250.",
    },
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for names, settings in reversed(_OPTIONS.items()):
        click.option(*names.split(), **settings)(command)
    return command
