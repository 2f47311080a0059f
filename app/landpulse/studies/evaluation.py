"""Land-use models, measured on cells that they have not seen."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl
import shapely

from landpulse.inputs import as_input
from landpulse.notes import counted, notes, printable
from landpulse.options import Data, File, LoadOptions, checked, files_named, several
from landpulse.outputs.destinations import atomically, check_outputs
from landpulse.outputs.frames import NotebookPage, geo_frame
from landpulse.outputs.writing import write_cells
from landpulse.studies.city import CityData, read_city
from landpulse_classifier.evaluation.comparison import Comparison, Sheet
from landpulse_classifier.names import PAPER_MODELS, check_model_name, has_xgboost
from landpulse_ingest.formats.areas import read_areas
from landpulse_ingest.records.geometry import Shapes, is_area
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.columns import find_column
from landpulse_shared.city import Layer
from landpulse_shared.errors import InputError, TooLittleData
from landpulse_shared.grid import Grid, cell_names
from landpulse_shared.progress import Progress, silent

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["Evaluation", "evaluate"]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """It prints as tables, and shows in a notebook as its report."""

    _comparison: Comparison
    _attribution: list[str]
    _inputs: list[File]
    _about: str  # what was evaluated, in words

    @property
    def figures(self) -> dict[str, Any]:
        """What `landpulse evaluate --json` prints."""
        return self._comparison.figures

    def review(self) -> "GeoDataFrame":
        """The cells whose label the leading model disputes, the surest first."""
        rows = self._review()
        shapes = shapely.polygons(self._comparison.grid.rings(rows["cell"].to_numpy()))
        return geo_frame(rows.drop("cell"), shapes, self._attribution)

    def export_review(self, file: File) -> None:
        check_outputs([(file, "review list")], self._inputs)
        write_cells(file, rows := self._review(), self._comparison.grid, self._attribution)
        notes.info(f"Wrote {counted(len(rows), 'cell')} to review to {file}")

    def export_report(self, file: File) -> None:
        """Write the tables, the confusion matrix and a map of the errors as one HTML file."""
        check_outputs([(file, "report")], self._inputs)
        with atomically(file) as draft:
            draft.write_text(self._report(), "utf-8")
        notes.info(f"Wrote {file}")

    def __repr__(self) -> str:
        return "\n\n".join(
            [f"{self._about}\n{self._comparison.method}", *map(_aligned, self._comparison.sheets())]
        )

    def _repr_html_(self) -> str:
        return NotebookPage(self._report())._repr_html_()

    def _report(self) -> str:
        from landpulse.outputs.report import html_report  # matplotlib is slow to import

        return html_report(self._comparison, self._about, self._attribution)

    def _review(self) -> pl.DataFrame:
        doubts = self._comparison.review()
        return doubts.insert_column(0, cell_names(doubts["cell"].to_numpy()))


def evaluate(
    *inputs: Data,
    models: str | Iterable[str] = (),
    split: Literal["random", "blocks", "paper"] = "blocks",
    cell_sizes: Iterable[float] = (),
    repeats: int | None = None,
    seed: int = 0,
    districts: Data | None = None,
    district_column: str | None = None,
    progress: Progress = silent,
    **options: Unpack[LoadOptions],
) -> Evaluation:
    """Compare `models` (or "all") on the same folds, as `landpulse evaluate` does."""
    options, names = checked(options, LoadOptions), _model_names(several(models))
    sizes = list(dict.fromkeys(cell_sizes)) or [options.get("cell_size", 200.0)]
    for size in sizes:
        Grid.around_points([0], [0], size)  # refuses a size before any file is read
    if district_column and districts is None:
        raise InputError("--district-column needs --districts")
    areas = None if districts is None else _read_districts(districts, district_column)
    options["cell_size"] = sizes[0]
    found = read_city(*inputs, progress=progress, **options)
    if not len(found.labels):
        raise TooLittleData(
            "there are no labels to measure against; give --labels FILE (PLUTO, OSM, or "
            "polygons or points with a land_use column)"
        )
    seeds = range(seed, seed + (repeats or (5 if split == "paper" else 1)))
    zones = Layer(areas[0], found.city.grid.project_shapes(areas[1])) if areas else None
    comparison = Comparison.run(
        found.city, found.labels, names, sizes, split, seeds, zones, progress
    )
    files = files_named([*inputs, districts], options)
    return Evaluation(comparison, found.attribution, files, _about(inputs, options, found))


def _about(inputs: tuple[Data, ...], options: LoadOptions, found: CityData) -> str:
    def named(data: Data) -> str:
        return Path(data).name if isinstance(data, str | Path) else "a table in memory"

    names = ", ".join(map(named, [*inputs, *several(options.get("city", ()))]))
    layers: dict[str, Sized] = {
        "place": found.city.places,
        "street": found.city.streets,
        "building": found.city.buildings,
    }
    held = ", ".join(counted(len(layer), noun) for noun, layer in layers.items() if len(layer))
    labels = named(options["labels"]) if "labels" in options else "those in the inputs"
    return printable(f"Inputs: {names} ({held}). Labels: {labels}.")


def _model_names(given: tuple[str, ...]) -> list[str]:
    if given in ((), ("all",)):
        usual = PAPER_MODELS if given else ("majority", "logreg", "xgboost", "stkb+poly")
        return [name for name in (*usual, "context") if name != "xgboost" or has_xgboost()]
    for name in given:
        check_model_name(name)
    return list(dict.fromkeys(given))


def _read_districts(districts: Data, column: str | None) -> tuple[pl.DataFrame, Shapes]:
    rows, shapes = read_areas(name := as_input(districts))
    if not (chosen := is_area(shapes)).any():
        raise InputError(f"{name}: districts need polygons, and the file has none")
    words = [title for title, kind in rows.schema.items() if kind == pl.String] or rows.columns
    names = texts(rows[find_column(column, rows.columns) if column else words[0]])
    return names.filter(chosen).to_frame("name"), shapes[chosen]


def _aligned(sheet: Sheet) -> str:
    title, rows = sheet
    rows = [list(map(printable, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows)
    return "\n".join([title, *(f"  {line}" for line in lines)])
