from pathlib import Path
from typing import Any

import click

from landpulse.cli.reading import reading_options


@click.command("match")
@click.argument("left")
@click.argument("right")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="PAIRS",
    help="The file to write: .csv, .xlsx or .parquet.",
)
@click.option(
    "--taxonomy", metavar="FILE", help="The hierarchy that both files' categories are in."
)
@click.option(
    "--weights",
    metavar="FILE",
    help="Other fitted constants than Landpulse's own, as JSON.",
)
@reading_options
def command(left: str, right: str, output: Path, **options: Any) -> None:
    """List the places that LEFT and RIGHT both have.

    Records match by name, distance, category and address; only positions are required. PAIRS gets
    left_id, right_id and a score up to 1.
    """
    from landpulse.studies.matching import match_inputs

    match_inputs(left, right, output, **options)
