import click

from landpulse.cli.options import (
    connected,
    url_options,
)


@click.command("review")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help="The file to write: .geojson, .gpkg, .parquet, .csv or .xlsx.",
)
@url_options
def command(output: str, url: str, token: str | None) -> None:
    """List the cells whose official label looks wrong.

    These are where the running system's model, predicting out of fold, confidently disagrees
    with the label it was given. The surest come first.
    """
    with connected(url, token) as city:
        city.export_review(output)
