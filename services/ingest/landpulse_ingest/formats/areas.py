"""A user's own polygons and sites: a boundary to cut by, or areas to summarise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs
import shapely

from landpulse_ingest.formats.detection import files_in, tables
from landpulse_ingest.formats.sources import Input, naming, sources
from landpulse_ingest.records.geometry import Shapes, is_area, points
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.columns import WHERE, find_column, listed
from landpulse_ingest.tables.evidence import Evidence
from landpulse_ingest.tables.positions import Locator, located
from landpulse_ingest.tables.requirements import require_position
from landpulse_ingest.tables.table import LINE, PROBLEM
from landpulse_shared.categories import fold
from landpulse_shared.errors import InputError

__all__ = ["read_areas", "read_boundary"]


def read_areas(
    name: Input, options: ReadOptions | None = None, blanks: bool = False
) -> tuple[pl.DataFrame, Shapes]:
    """A file's own columns, untouched, and each row's shape in WGS 84, or None if it has none.

    Empty rows are left out, unless `blanks`.
    """
    options = replace(options or ReadOptions(), bbox=None, boundary=None)
    parts = list(_parts(name, options, blanks))
    if not any(len(shapes) for _, shapes in parts):
        raise InputError(f"{name}: the file has no rows")
    frames = [frame for frame, _ in parts]
    return pl.concat(frames, how="diagonal_relaxed"), np.concatenate(
        [shapes for _, shapes in parts]
    )


def _parts(
    name: Input, options: ReadOptions, blanks: bool
) -> Iterator[tuple[pl.DataFrame, Shapes]]:
    for source in sources([name]):
        with naming(source.name):
            for table in (
                t for file, form in files_in(source) for t in tables(file, form, options)
            ):
                layout = located(Evidence(table, options), options)
                require_position(layout.fields, table, options)
                locator = Locator(layout, options)
                where = {f: n for f, n in layout.fields.items() if f in WHERE}
                for chunk, found in zip(
                    table.chunks(None), table.chunks(set(where.values())), strict=True
                ):
                    position, shapes = locator.locate({f: found[n] for f, n in where.items()})
                    shapes = points(**position) if shapes is None else shapes
                    lon, lat = position["lon"], position["lat"]
                    placed = (lon.abs() <= 180) & (lat.abs() <= 90) & ((lon != 0) | (lat != 0))
                    shapes[~(placed & chunk[PROBLEM].is_null()).fill_null(False).to_numpy()] = None
                    own = chunk.drop(LINE, PROBLEM)
                    written = cs.string().str.contains(r"\S"), (~cs.string()).is_not_null()
                    filled = own.select(pl.any_horizontal(*written).fill_null(False)).to_series()
                    filled |= blanks
                    own = own.drop(table.geometry or [])
                    if not own.width:
                        own = chunk.select(row=LINE)
                    yield own.filter(filled), shapes[filled.to_numpy()]


def read_boundary(
    name: Input, where: str | None = None, crs: str | None = None
) -> shapely.Geometry:
    """The union of a file's polygons. `where` picks some: `Manhattan` or `BoroName=Manhattan`."""
    rows, shapes = read_areas(name, ReadOptions(input_crs=crs))
    chosen = is_area(shapes)
    if not chosen.any():
        raise InputError(f"{name}: a boundary needs polygons, and the file has none")
    if where is not None:
        column, _, value = where.rpartition("=")
        with naming(str(name)):
            searched = [find_column(column, rows.columns)] if column else rows.columns
        cells = [texts(rows[name]) for name in searched if not rows[name].dtype.is_nested()]
        matches = [[fold(cell or "") == fold(value) for cell in values] for values in cells]
        chosen &= np.any(matches, axis=0)
        if not chosen.any():
            words = [values for values in cells if column or rows[values.name].dtype == pl.String]
            choices = sorted({cell for values in words for cell in values.drop_nulls()})
            raise InputError(f"{name}: no polygon has {where!r}; there are {listed(choices)}")
    return shapely.union_all(shapes[chosen])
