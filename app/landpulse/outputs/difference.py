"""What changed between two dates, as frames and as files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from landpulse.notes import counted, notes
from landpulse.options import File
from landpulse.outputs.destinations import check_outputs, shown
from landpulse.outputs.frames import geo_frame
from landpulse.outputs.geometry import Shapes
from landpulse.outputs.writing import feature_rows, write_table
from landpulse_shared.results.changes import CHANGED_REGION, changed_cell_schema

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["Difference"]

Features = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Difference:
    """What `diff` gives. `cause` is `city`, or `mapping` for what only looks better mapped."""

    _cells: Features
    _regions: Features
    _functions: Sequence[str]
    _attribution: Sequence[str]
    _inputs: Sequence[File]  # which no output may replace

    def cells(self) -> "GeoDataFrame":
        rows, squares = self._cell_rows()
        return geo_frame(rows, squares.shapes, self._attribution)

    def regions(self) -> "GeoDataFrame":
        rows, cores = feature_rows(self._regions, CHANGED_REGION)
        return geo_frame(rows, cores.shapes, self._attribution)

    def export(self, cells: File, regions: File | None = None) -> None:
        self.check(cells, regions, self._inputs)
        for file, noun, (rows, outlined) in (
            (cells, "cell", self._cell_rows()),
            (regions, "region", feature_rows(self._regions, CHANGED_REGION)),
        ):
            if file:
                write_table(file, rows, outlined.shapes, self._attribution)
                real = (rows["cause"] == "city").sum()
                notes.info(
                    f"Wrote {counted(len(rows), noun)} to {shown(file)}: {real:,} changed in the "
                    f"city, and {len(rows) - real:,} only in how well it is mapped"
                )

    @staticmethod
    def check(cells: File, regions: File | None, inputs: Iterable[File]) -> None:
        """Refuse whatever `export` would, before the work is done."""
        check_outputs([(cells, "table"), (regions, "table")], inputs)

    def _cell_rows(self) -> tuple[pl.DataFrame, Shapes]:
        return feature_rows(self._cells, changed_cell_schema(self._functions))

    def __repr__(self) -> str:
        cells, regions = counted(len(self._cells), "cell"), counted(len(self._regions), "region")
        return f"<Landpulse difference of {cells} and {regions}>"
