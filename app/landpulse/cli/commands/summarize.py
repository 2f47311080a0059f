from pathlib import Path
from typing import Any

import click

from landpulse.cli.options import (
    connected,
    url_options,
)
from landpulse.cli.reading import pairs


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
@click.option("--input-crs", metavar="CRS", help="The CRS of a file that states none.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=pairs,
    metavar="FIELD=NAME",
    help="A position's column, as in lat=Y.",
)
@click.option("--layer", metavar="NAME", help="Read only this GeoPackage layer or workbook sheet.")
@url_options
def command(areas: str, output: Path, url: str, token: str | None, **options: Any) -> None:
    """Add a running system's results to your own polygons or sites.

    Each row of AREAS gains land-use shares, function scores, visits, and counts of places by
    category and brand.
    """
    with connected(url, token) as city:
        city.export_summary(areas, output, **options)
