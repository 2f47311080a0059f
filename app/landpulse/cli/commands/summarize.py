"""`landpulse summarize`: a running system's results for the user's own polygons or sites."""

from pathlib import Path

import click

from landpulse.maps.client import Client, client_options

__all__ = ["command"]


@click.command("summarize")
@click.argument("areas")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="TABLE",
    help="The file to write: .csv, .xlsx, .geojson, .gpkg or .parquet.",
)
@click.option(
    "--radius",
    type=click.FloatRange(1, 20_000),
    metavar="METRES",
    help="Summarise this far around each row.  [default: its radius column, or 500 for a point]",
)
@click.option(
    "--category",
    multiple=True,
    metavar="NAME",
    help="Count this category too, beside the top-level ones. Repeatable.",
)
@click.option(
    "--brand",
    multiple=True,
    metavar="NAME",
    help="Count this brand too, beside the 20 commonest. Repeatable.",
)
@click.option("--input-crs", metavar="CRS", help="The CRS of a file that states none.")
@click.option(
    "--column", multiple=True, metavar="FIELD=NAME", help="A position's column, as in lat=Y."
)
@click.option("--layer", metavar="NAME", help="Read only this GeoPackage layer or workbook sheet.")
@client_options
def command(
    areas: str,
    output: Path,
    radius: float | None,
    category: tuple[str, ...],
    brand: tuple[str, ...],
    input_crs: str | None,
    column: tuple[str, ...],
    layer: str | None,
    client: Client,
) -> None:
    """Add a running system's results to your own polygons or sites.

    Each row of AREAS gains land-use shares, function scores, visits, and counts of places by
    category and brand.
    """
    from landpulse.cli.terminal import say
    from landpulse.maps.summaries import fetch_summaries, with_summaries
    from landpulse.outputs import check_output, write_table
    from landpulse_ingest.formats.files import ReadOptions, read_areas
    from landpulse_shared.errors import InputError, TooLittleData

    check_output(output, "table")
    if output.exists() and Path(areas).exists() and output.samefile(areas):
        raise InputError(f"{output} is the input too; give the output another name")
    if not all("=" in pair for pair in column):
        raise click.BadParameter("write FIELD=NAME", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in column)
    rows, shapes = read_areas(areas, ReadOptions(columns=columns, input_crs=input_crs, layer=layer))
    status = client.request("GET", "/v1/status").json()
    if not status["grid"]:
        raise TooLittleData("the map is empty; send it some places first")
    summaries = fetch_summaries(client, rows, shapes, radius, status["grid"]["cell_size"])
    table = with_summaries(rows, summaries, category, brand)
    write_table(output, table, shapes, status["attribution"])
    say(f"Wrote {len(table):,} row{'s' * (len(table) != 1)} to {output}")
    if missed := sum(summary["places"] is None for summary in summaries):
        say(f"No results for {missed:,} of them: they have no position, or lie off the map.")
    if not status["settled"]:
        say("The system is still at work, so this is the map as it stood a moment ago.")
