"""Writing 200,000 cells in each format, beside GeoPandas writing the same table."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import polars as pl

from benchmarks.harness import Row
from landpulse.outputs.writing import write_cells
from landpulse_shared.grid import Grid, cell_names
from landpulse_shared.grid.packing import pack
from landpulse_shared.results.scores import PUBLIC

__all__ = ["run"]

_GRID = Grid("EPSG:32618", 200.0, -74.0, 40.7)
_CREDIT = ["© OpenStreetMap contributors, ODbL"]
_CLASSES = ["Residential", "Commercial", "Mixed", "Industrial", "Open space"]
_PEER: dict[str, Callable[[geopandas.GeoDataFrame, Path], object]] = {
    "geojson": lambda frame, path: frame.to_file(path, use_arrow=True),
    "gpkg": lambda frame, path: frame.to_file(path, use_arrow=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
}
_TITLES = {"geojson": "GeoJSON", "gpkg": "GeoPackage", "parquet": "GeoParquet", "csv": "CSV"}


def _cells(count: int) -> pl.DataFrame:
    """A block of cells with five functions' scores. They are random, so they barely compress."""
    random = np.random.default_rng(0)
    columns, rows = np.divmod(np.arange(count), 500)
    cells = pack(columns + 2700, rows + 22_300)
    return pl.DataFrame(
        {
            "cell": cells,
            "cell_id": cell_names(cells),
            "places": random.geometric(0.2, count),
            "checkins": random.geometric(0.01, count),
            "land_use": pl.Series(_CLASSES).gather(random.integers(len(_CLASSES), size=count)),
            "land_use_confidence": random.random(count).round(4),
        }
        | {f"function_{i}_{s}": random.random(count).round(4) for i in range(5) for s in PUBLIC}
    )


def _with_geopandas(cells: pl.DataFrame, path: Path) -> None:
    squares = _GRID.squares(cells["cell"].to_numpy())
    frame = geopandas.GeoDataFrame(cells.drop("cell").to_pandas(), geometry=squares, crs=_GRID.crs)
    _PEER[path.suffix[1:]](frame.to_crs(4326), path)


def _seconds(write: Callable[[pl.DataFrame, Path], None], cells: pl.DataFrame, path: Path) -> float:
    """CPU time, so that neither side gains from more cores or a faster disk."""
    write(cells.head(10), path)
    path.unlink()
    start = time.process_time()
    write(cells, path)
    spent = time.process_time() - start
    path.unlink()
    return spent


def _with_landpulse(cells: pl.DataFrame, path: Path) -> None:
    write_cells(path, cells, _GRID, _CREDIT)


def run(data: Path) -> list[Row]:
    cells, rows = _cells(200_000), []
    with tempfile.TemporaryDirectory() as folder:
        for extension in (*_PEER, "png", "html"):
            timed = partial(_seconds, cells=cells, path=Path(folder, f"cells.{extension}"))
            what = f"Write {len(cells):,} cells as {_TITLES.get(extension, extension.upper())}"
            ours = timed(_with_landpulse)
            if extension in _PEER:
                rows.append(Row(what, ours, timed(_with_geopandas), "GeoPandas", "s", 2))
            else:
                rows.append(Row(what, ours))
    return rows
