"""Options that several commands share. Each reaches the Python keyword of its name."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import landpulse
from landpulse.cli.reading import reading_options
from landpulse.cli.terminal import working
from landpulse.options import DEFAULT_URL

if TYPE_CHECKING:
    from landpulse import Map

__all__ = [
    "connected",
    "export_options",
    "freeze_option",
    "grid_options",
    "host_option",
    "input_options",
    "labels_option",
    "map_options",
    "policy_options",
    "port_option",
    "require_input",
    "together",
    "url_options",
]

Command = Callable[..., Any]


def together(*options: Command) -> Command:
    """One decorator that adds all of these."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(options), command)


files_argument = click.argument("files", nargs=-1, metavar="FILE...")
labels_option = click.option(
    "--labels",
    metavar="FILE",
    help="Land use to learn from: PLUTO, OSM, or shapes with a land_use column.",
)
taxonomy_option = click.option(
    "--taxonomy",
    metavar="FILE",
    envvar="LANDPULSE_TAXONOMY",
    help="A tree of categories in place of Landpulse's own; `none` keeps each record's as it is.",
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
    click.option("--id-prefix", metavar="TEXT", help="Put this before every place id."),
    click.option(
        "--source",
        metavar="NAME[=FILE]",
        multiple=True,
        help="Whose records these are, or one FILE's. A source has ids of its own.",
    ),
    click.option("--replace", is_flag=True, help="Let known ids be given to different places."),
    click.option(
        "--snapshot",
        is_flag=True,
        help="Close the source's places that these files no longer list.",
    ),
    click.option(
        "--mix-sources/--no-mix-sources",
        default=None,
        help="Count every source's places, and match none.",
    ),
)
_POLICY = (
    model_option,
    click.option("--topic-model", metavar="FILE", help="A saved topic model to use."),
    click.option(
        "--pattern", "patterns", metavar="FILE", multiple=True, help="Score this pattern too."
    ),
    click.option(
        "--window",
        metavar="SPAN",
        envvar="LANDPULSE_WINDOW",
        help="Count only the latest check-ins, as in 180d.  [default: all]",
    ),
    click.option("--yes", "confirm", is_flag=True, help="Let --window delete stored check-ins."),
    click.option(
        "--threshold",
        type=click.FloatRange(0, 1, min_open=True),
        help="The fused score that a region needs.  [default: 0.5]",
    ),
)


grid_options = together(*_GRID)
policy_options = together(*_POLICY)
input_options = together(*_LOADING, *_GRID, reading_options)
export_options = together(
    click.option(
        "-o",
        "--output",
        required=True,
        multiple=True,
        metavar="CELLS",
        help="The cells: .geojson, .gpkg, .parquet, .csv, .png, .html or PostGIS URL. Repeatable.",
    ),
    click.option(
        "--regions",
        metavar="REGIONS",
        help="Write the regions too: .geojson, .gpkg, .parquet or .csv.",
    ),
    click.option("--unusual", metavar="FILE", help="Write unusual activity too, in one of those."),
    click.option("--counts", is_flag=True, help="Add the places in each top category."),
    click.option("--probabilities", is_flag=True, help="Add each land use's probability."),
    click.option("--shares", is_flag=True, help="Add each land use's estimated share of a cell."),
    click.option(
        "--show",
        metavar="COLUMN",
        help="The column or function that colours a .png or .html.  [default: land_use]",
    ),
)


def _address(default: str | None) -> Command:
    about = f"The running Landpulse.  [default: {DEFAULT_URL}]"
    return together(
        click.option("--url", envvar="LANDPULSE_URL", default=default, help=about),
        click.option("--token", help="Its token; or set LANDPULSE_TOKEN."),
    )


url_options = _address(DEFAULT_URL)
map_options = _address(None)  # for the commands that go straight to LANDPULSE_KAFKA if it is set


@contextmanager
def connected(url: str | None, token: str | None) -> Iterator["Map"]:
    with working() as progress, landpulse.connect(url, token, progress) as city:
        yield city


def require_input(files: tuple[str, ...], options: Mapping[str, Any]) -> None:
    if not (files or options["city"]):
        raise click.UsageError("give a FILE of places, or --city NAME")
