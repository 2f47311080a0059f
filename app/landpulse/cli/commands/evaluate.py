import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from landpulse.cli.options import Inputs, input_options
from landpulse_classifier.names import PAPER_MODELS, check_model_name, has_xgboost
from landpulse_shared.errors import InputError, TooLittleData

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

    from landpulse_classifier.evaluation.comparison import Sheet


def _listed(given: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(part.strip().lower() for text in given for part in text.split(",")))


def _models(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    names = _listed(given)
    if names in ([], ["all"]):
        usual = PAPER_MODELS if names else ("majority", "logreg", "xgboost", "stkb+poly")
        return [name for name in (*usual, "context") if name != "xgboost" or has_xgboost()]
    for name in names:
        check_model_name(name)
    return names


def _sizes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[float]:
    sizes = (click.FLOAT.convert(size, option, context) for size in _listed(given))
    return list(dict.fromkeys(sizes)) or [200.0]


@click.command("evaluate")
@click.option(
    "--models",
    "--model",
    metavar="A,B",
    multiple=True,
    callback=_models,
    help="The models to compare, or all.  [default: majority,logreg,xgboost,stkb+poly,context]",
)
@click.option(
    "--split",
    type=click.Choice(["random", "blocks", "paper"]),
    default="random",
    show_default=True,
    help="Five folds of cells, five folds of 1 km blocks, or 60/20/20.",
)
@click.option(
    "--cell-size",
    "--cell-sizes",
    "sizes",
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
    models: list[str],
    split: str,
    sizes: list[float],
    repeats: int | None,
    seed: int,
    districts: str | None,
    district_column: str | None,
    report: Path | None,
    review: Path | None,
    as_json: bool,
    inputs: Inputs,
) -> None:
    """Measure land-use models on cells that they have not seen."""
    if not (inputs.files or inputs.city):
        raise click.UsageError("give a FILE of places, or --city NAME")
    if district_column and not districts:
        raise click.UsageError("--district-column needs --districts")
    from landpulse.cli.terminal import say, working
    from landpulse.outputs import write_cells
    from landpulse.outputs.destinations import atomically
    from landpulse.studies.city import survey_inputs
    from landpulse_classifier.evaluation.comparison import Comparison
    from landpulse_shared.city import Layer
    from landpulse_shared.grid import Grid, cell_names

    for size in sizes:
        Grid.around_points([0], [0], size)  # refuses a size before any file is read
    _check_outputs(report, review, [*inputs.files, inputs.labels, inputs.taxonomy, districts])
    areas = _read_districts(districts, district_column) if districts else None
    seeds = range(seed, seed + (repeats or (5 if split == "paper" else 1)))
    with working() as progress:
        found = survey_inputs(replace(inputs, cell_size=sizes[0]), progress)
        if not len(found.labels):
            raise TooLittleData(
                "there are no labels to measure against; give --labels FILE (PLUTO, OSM, or "
                "polygons or points with a land_use column)"
            )
        zones = Layer(areas[0], found.city.grid.project_shapes(areas[1])) if areas else None
        comparison = Comparison.run(
            found.city, found.labels, models, sizes, split, seeds, zones, progress
        )
    if as_json:
        click.echo(json.dumps(comparison.figures, indent=2))
    else:
        click.echo("\n\n".join([comparison.method, *map(_aligned, comparison.sheets())]))
    if report:
        from landpulse.outputs.report import html_report

        with atomically(report) as draft:
            draft.write_text(html_report(comparison), "utf-8")
        say(f"Wrote {report}")
    if review:
        doubts = comparison.review()
        doubts = doubts.insert_column(0, cell_names(doubts["cell"].to_numpy()))
        write_cells(review, doubts, comparison.grid, found.attribution)
        say(f"Wrote {doubts.height:,} cells to review to {review}")


# The option above takes the place of the usual one, which takes a single size.
command.params = [option for option in command.params if option.name != "cell_size"]


def _check_outputs(report: Path | None, review: Path | None, read: list[str | None]) -> None:
    from landpulse.cli.writing import Outputs
    from landpulse.outputs import PICTURES, format_of

    if report and format_of(report) != ".html":
        raise InputError(f"cannot write the report to {report}: end its name with .html")
    if review and format_of(review) in PICTURES:
        raise InputError("--review takes a .csv, .geojson, .gpkg or .parquet file")
    sources = tuple(Path(name) for name in read if name)
    Outputs(tuple(path for path in (report, review) if path), sources=sources).check()


def _read_districts(name: str, column: str | None) -> "tuple[pl.DataFrame, NDArray]":
    import polars as pl

    from landpulse_ingest.formats.areas import read_areas
    from landpulse_ingest.records.geometry import is_area
    from landpulse_ingest.records.values import texts
    from landpulse_ingest.tables.columns import find_column

    rows, shapes = read_areas(name)
    if not (chosen := is_area(shapes)).any():
        raise InputError(f"{name}: districts need polygons, and the file has none")
    words = [title for title, kind in rows.schema.items() if kind == pl.String] or rows.columns
    names = texts(rows[find_column(column, rows.columns) if column else words[0]])
    return names.filter(chosen).to_frame("name"), shapes[chosen]


def _aligned(sheet: "Sheet") -> str:
    title, rows = sheet
    rows = [["".join(c if c.isprintable() else "?" for c in text) for text in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows)
    return "\n".join([title, *(f"  {line}" for line in lines)])
