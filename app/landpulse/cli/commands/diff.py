from typing import Any

import click

import landpulse
from landpulse.cli.options import (
    connected,
    grid_options,
    labels_option,
    policy_options,
    url_options,
)
from landpulse.cli.reading import reading_options
from landpulse.cli.terminal import working
from landpulse.options import files_named


@click.command("diff")
@click.argument("files", nargs=-1, metavar="[OLD NEW]")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="CELLS",
    help="The file of changed cells: .geojson, .gpkg, .parquet, .csv or .xlsx.",
)
@click.option("--regions", metavar="REGIONS", help="Write the changed regions too.")
@click.option("--since", metavar="DATE", help="Ask a running map, in place of two files.")
@url_options
@labels_option
@policy_options
@grid_options
@reading_options
def command(
    files: tuple[str, ...],
    output: str,
    regions: str | None,
    since: str | None,
    url: str,
    token: str | None,
    **options: Any,
) -> None:
    """List the cells and regions that changed between two dates.

    OLD and NEW are each a file or a folder. One set of models judges both.
    """
    from landpulse.outputs.difference import Difference

    if len(files) != (0 if since else 2):
        raise click.UsageError("give two files, OLD and NEW, or else --since DATE")
    Difference.check(output, regions, files_named(files, options))
    if since:
        with connected(url, token) as city:
            city.diff(since).export(output, regions)
    else:
        with working() as progress:
            landpulse.diff(files[0], files[1], progress, **options).export(output, regions)
