"""`landpulse review`: the cells whose official label the model disputes."""

from pathlib import Path

import click

from landpulse.maps.client import Client, client_options

__all__ = ["command"]


@click.command("review")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="FILE",
    help="The file to write: .geojson, .gpkg, .parquet, .csv or .xlsx.",
)
@client_options
def command(output: Path, client: Client) -> None:
    """List the cells whose official label looks wrong.

    These are where the running system's model, predicting out of fold, confidently disagrees
    with the label it was given. The surest come first.
    """
    import polars as pl
    import shapely.geometry

    from landpulse.cli.terminal import say
    from landpulse.outputs import check_output, write_table
    from landpulse_shared.errors import TooLittleData

    check_output(output, "table")
    status = client.request("GET", "/v1/status").json()
    model = status["models"]["land_use"]
    if not model["version"] or model["about"].get("imported"):
        raise TooLittleData(
            "the map has no land-use model trained on its own labels; "
            "run `landpulse train --labels FILE`"
        )
    found: list[dict] = []
    while True:
        page = client.request("GET", "/v1/review", params={"limit": 1000, "offset": len(found)})
        found += page.json()["features"]
        if not page.json()["next"]:
            break
    schema = dict.fromkeys(["cell_id", "official", "predicted"], pl.String())
    numbers = {"confidence": pl.Float64(), "places": pl.Int64(), "checkins": pl.Int64()}
    rows = pl.DataFrame([feature["properties"] for feature in found], {**schema, **numbers})
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in found]
    write_table(output, rows, shapes, status["attribution"])
    say(f"Wrote {len(rows):,} cell{'s' * (len(rows) != 1)} to review to {output}")
