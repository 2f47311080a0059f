"""Options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from landpulse.cli.reading import reading_options

if TYPE_CHECKING:
    from landpulse_ingest.records.options import ReadOptions

__all__ = [
    "Inputs",
    "Policy",
    "cell_size_option",
    "files_argument",
    "freeze_option",
    "grid_options",
    "host_option",
    "input_options",
    "labels_option",
    "model_option",
    "policy_options",
    "port_option",
    "taxonomy_option",
]

Command = Callable[..., Any]
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Inputs:
    """The files that a command was given, and how to take them."""

    files: tuple[str, ...] = ()
    city: str | None = None
    labels: str | None = None
    taxonomy: str | None = None
    cell_size: float | None = None
    crs: str | None = None
    timezone: str | None = None
    as_of: str | None = None
    source: str | None = None
    snapshot: bool = False
    id_prefix: str = ""
    mix_sources: bool | None = None
    reading: "ReadOptions | None" = None


@dataclass(frozen=True)
class Policy:
    """How a map is to be run. What is None stays as the map has it."""

    model: str | None = None
    topic_model: str | None = None
    pattern: tuple[str, ...] = ()
    window: int | None = None  # seconds; 0 keeps everything
    threshold: float | None = None


def _seconds(context: click.Context, option: click.Parameter, given: str | None) -> int | None:
    if not given:
        return None
    if given.lower() == "none":
        return 0
    number, unit = given[:-1], given[-1:].lower()
    if not (number.isdecimal() and 0 < int(number) < 10**8 and unit in _UNITS):
        raise click.BadParameter("write a number and s, m, h, d or w, as in 180d; or none")
    return int(number) * _UNITS[unit]


files_argument = click.argument("files", nargs=-1, metavar="FILE...")
labels_option = click.option(
    "--labels",
    metavar="FILE",
    help="Land use to learn from: PLUTO, OSM, or shapes with a land_use column.",
)
taxonomy_option = click.option(
    "--taxonomy", metavar="FILE", envvar="LANDPULSE_TAXONOMY", help="The tree of categories."
)
cell_size_option = click.option(
    "--cell-size",
    type=float,
    metavar="METRES",
    envvar="LANDPULSE_CELL_SIZE",
    help="The side of a cell.  [default: 200]",
)
model_option = click.option(
    "--model",
    metavar="NAME|FILE",
    help="The land-use model to train, or a saved one to use.  [default: context]",
)
freeze_option = click.option(
    "--freeze-models", is_flag=True, envvar="LANDPULSE_FREEZE_MODELS", help="Never train."
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)
host_option = click.option(
    "--host",
    help="Listen here; beyond loopback, writing needs LANDPULSE_TOKEN.  [default: 127.0.0.1]",
)
_GRID = (
    taxonomy_option,
    cell_size_option,
    click.option("--crs", envvar="LANDPULSE_CRS", help="The grid's CRS.  [default: its UTM zone]"),
    click.option(
        "--timezone",
        metavar="ZONE",
        envvar="LANDPULSE_TIMEZONE",
        help="The city's clock.  [default: from its position]",
    ),
)
_LOADING = (
    files_argument,
    click.option("--city", metavar="NAME", help="Download this city from OpenStreetMap."),
    labels_option,
    click.option("--as-of", metavar="TIME", help="The time of places that have none of their own."),
    click.option("--id-prefix", default="", metavar="TEXT", help="Put this before every place id."),
    click.option("--source", metavar="NAME", help="Whose places these are, for --snapshot."),
    click.option(
        "--snapshot",
        is_flag=True,
        help="Close the source's places that these files no longer list.",
    ),
    click.option(
        "--mix-sources/--no-mix-sources",
        default=None,
        help="Count OSM's places even beside another provider's.",
    ),
)
_POLICY = (
    model_option,
    click.option("--topic-model", metavar="FILE", help="A saved topic model to use."),
    click.option("--pattern", metavar="FILE", multiple=True, help="Score this pattern too."),
    click.option(
        "--window",
        metavar="SPAN",
        envvar="LANDPULSE_WINDOW",
        callback=_seconds,
        help="Count only the latest check-ins, as in 180d.  [default: all]",
    ),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1, min_open=True),
        help="The fused score that a region needs.  [default: 0.5]",
    ),
)


def _bundled(
    keyword: str, bundle: type, options: tuple[Command, ...]
) -> Callable[[Command], Command]:
    """Adds options to a command, which receives them as one dataclass."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_bundle(**given: Any) -> Any:
            names = [field.name for field in dataclasses.fields(bundle) if field.name in given]
            values = bundle(**{name: given.pop(name) for name in names})
            return command(**given, **{keyword: values})

        return functools.reduce(lambda f, option: option(f), reversed(options), with_bundle)

    return decorate


grid_options = _bundled("inputs", Inputs, _GRID)
policy_options = _bundled("policy", Policy, _POLICY)
input_options = _bundled("inputs", Inputs, (*_LOADING, *_GRID, reading_options))
