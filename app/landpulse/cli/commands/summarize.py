from contextlib import ExitStack
from typing import Any

import click
from click.core import ParameterSource

import landpulse
from landpulse.cli.options import (
    connected,
    freeze_option,
    input_options,
    policy_options,
    url_options,
)
from landpulse.cli.reading import pairs
from landpulse.cli.terminal import working
from landpulse.notes import notes
from landpulse.options import files_named

_OF_AREAS = ("columns", "input_crs", "layer", "encoding")  # the FILEs' start with `data_`
_OWN = ("walk", "weights", "like", "all_columns", "catchments", "h3", *_OF_AREAS)


@click.command("summarize", options_metavar="[OPTIONS] AREAS")
@click.option(
    "-o",
    "--output",
    required=True,
    multiple=True,
    metavar="TABLE",
    help="A .csv, .xlsx, .geojson, .gpkg or .parquet table, a PostGIS URL, or an .html report. "
    "Repeatable.",
)
@click.option(
    "--radius",
    type=click.FloatRange(1, 20_000),
    metavar="METRES",
    help="Summarise this far around each row.  [default: its radius column, or 500 for a point]",
)
@click.option("--walk", metavar="TIME", help="Follow the streets instead, as in 10min or 800m.")
@click.option(
    "--weight",
    "weights",
    multiple=True,
    metavar="NAME=NUMBER",
    help="Rank by a category, brand, function or column, as in Cafe=-1. Repeatable.",
)
@click.option("--like", metavar="FILE", help="Rank by likeness to these sites, which do well.")
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="NAME",
    help="Count this category too, beside the top-level ones. Repeatable.",
)
@click.option(
    "--brand",
    "brands",
    multiple=True,
    metavar="NAME",
    help="Count this brand too, beside the 20 commonest. Repeatable.",
)
@click.option("--all-columns", is_flag=True, help="Keep every figure in a ranked table.")
@click.option("--catchments", is_flag=True, help="Give each row the shape that was counted.")
@click.option("--h3", type=int, metavar="RESOLUTION", help="H3 cells, in place of AREAS.")
@url_options
@click.option(
    "--data-column",
    "data_columns",
    multiple=True,
    callback=pairs,
    metavar="FIELD=NAME",
    help="--column for the FILEs.",
)
@click.option("--data-input-crs", metavar="CRS", help="--input-crs for the FILEs.")
@click.option("--data-layer", metavar="NAME", help="--layer for the FILEs.")
@click.option("--data-encoding", metavar="NAME", help="--encoding for the FILEs.")
@freeze_option
@policy_options
@input_options
def command(
    files: tuple[str, ...], output: tuple[str, ...], url: str, token: str | None, **options: Any
) -> None:
    """Compare and rank your own sites or polygons.

    Each row of AREAS gains land-use shares, function scores, visits, and counts of places by
    category and brand. They come from a map of the FILEs or of --city, or else from a running
    system. --column, --input-crs, --layer and --encoding describe AREAS.
    """
    from landpulse.maps.summaries.request import SummaryRequest

    radius, categories, brands = map(options.pop, ("radius", "categories", "brands"))
    own = {name: options.pop(name) for name in _OWN}
    if own["h3"] is None and not files:
        raise click.UsageError("give a file of AREAS, or --h3 RESOLUTION")
    areas, inputs = (files[0], files[1:]) if own["h3"] is None else (None, files)
    from_files = bool(inputs or options["city"])
    _refuse_given(["url", "token"] if from_files else list(options), from_files)
    options = {name.removeprefix("data_"): value for name, value in options.items()}
    request = SummaryRequest(areas, radius, categories, brands, own)
    request.check_outputs(output, files_named(inputs, options))
    with ExitStack() as stack:
        if from_files:
            progress = stack.enter_context(working())
            city = stack.enter_context(landpulse.build(*inputs, progress=progress, **options))
        else:
            city = stack.enter_context(connected(url, token))
        table = city.summary_table(request)
        table.write(*output)
    for line in table.best():
        notes.info(line)


def _refuse_given(names: list[str], from_files: bool) -> None:
    """An option of the other way to run would be ignored."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is ParameterSource.COMMANDLINE:
            use = "a running system" if from_files else "a map made from FILEs"
            raise click.UsageError(f"{option.opts[0]} is only for {use}")
