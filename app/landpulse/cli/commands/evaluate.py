import json
from pathlib import Path
from typing import Any

import click

import landpulse
from landpulse.cli.options import input_options
from landpulse.cli.terminal import working
from landpulse.options import files_named


def _listed(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [part.strip().lower() for text in given for part in text.split(",")]


def _sizes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[float]:
    return [click.FLOAT.convert(size, option, context) for size in _listed(context, option, given)]


@click.command("evaluate")
@click.option(
    "--models",
    "--model",
    metavar="A,B",
    multiple=True,
    callback=_listed,
    help="The models to compare, or all.  [default: majority,logreg,xgboost,stkb+poly,context]",
)
@click.option(
    "--split",
    type=click.Choice(["blocks", "random", "paper"]),
    default="blocks",
    show_default=True,
    help="Five folds of 1 km blocks, five folds of cells, or 60/20/20.",
)
@click.option(
    "--cell-size",
    "--cell-sizes",
    "cell_sizes",
    metavar="METRES,...",
    multiple=True,
    callback=_sizes,
    envvar="LANDPULSE_CELL_SIZE",
    help="One or more sides of a cell. Details are for the first.  [default: 200]",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 100),
    help="How often to split afresh.  [default: 1, and 5 for the paper's split]",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The first split's seed.")
@click.option("--districts", metavar="FILE", help="Give figures for each of these polygons.")
@click.option("--district-column", metavar="NAME", help="Their names.  [default: the first text]")
@click.option("--report", type=Path, metavar="FILE", help="Write an HTML report.")
@click.option(
    "--review", type=Path, metavar="FILE", help="Write the cells whose label is in doubt."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@input_options
def command(
    files: tuple[str, ...], report: Path | None, review: Path | None, as_json: bool, **options: Any
) -> None:
    """Measure land-use models on cells that they have not seen."""
    from landpulse.outputs.destinations import check_outputs

    check_outputs([(report, "report"), (review, "review list")], files_named(files, options))
    with working() as progress:
        found = landpulse.evaluate(*files, progress=progress, **options)
    click.echo(json.dumps(found.figures, indent=2) if as_json else found)
    if report:
        found.export_report(report)
    if review:
        found.export_review(review)


# The option above takes the place of the usual one, which takes a single size.
command.params = [option for option in command.params if option.name != "cell_size"]
