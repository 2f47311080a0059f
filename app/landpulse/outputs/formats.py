"""Rows and their geometry as GeoJSON, GeoPackage, GeoParquet, CSV or a workbook."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import polars.selectors as cs

from landpulse.outputs.geometry import Geometry, Shapes
from landpulse_shared.errors import TooLarge
from landpulse_shared.results.columns import distinct

__all__ = ["WRITERS", "Table", "flat"]

_VALUES_AT_ONCE = 200_000
_GEOPACKAGE_COLUMNS = 1998  # SQLite's limit, less the key and the geometry
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
# Where the list separator is not a comma, a field may also begin in the middle of ours.
_FORMULA = r'(^|[;\t\r\n])([ "]*[=+@-])'
_HARMLESS = r"^[+-]?[0-9.]+(_-?[0-9]+)?$"  # a number or a cell id, which must still join


@dataclass(frozen=True)
class Table:
    name: str
    rows: pl.DataFrame
    geometry: Geometry | None
    attribution: list[str]

    @property
    def credit(self) -> str:
        return "; ".join(self.attribution)

    def batches(self) -> Iterator["Table"]:
        """At least one, so that an empty table still has its header."""
        size = max(_VALUES_AT_ONCE // (self.rows.width + 10), 1)
        for start in range(0, max(len(self.rows), 1), size):
            span = slice(start, start + size)
            yield replace(
                self, rows=self.rows[span], geometry=self.geometry and self.geometry[span]
            )


def write_geojson(path: Path, table: Table) -> None:
    head = {"type": "FeatureCollection", "name": table.name, "attribution": table.attribution}
    with path.open("wb") as out:
        out.write(json.dumps(head, ensure_ascii=False)[:-1].encode() + b', "features": [')
        for number, batch in enumerate(table.batches() if len(table.rows) else ()):
            values = batch.rows.to_struct().struct.json_encode()
            shapes = (
                batch.geometry.geojson().fill_null("null") if batch.geometry else pl.lit("null")
            )
            opening = pl.lit('{"type":"Feature","properties":')
            line = pl.concat_str(opening, values, pl.lit(',"geometry":'), shapes, pl.lit("}"))
            text = pl.select(line.str.join(",\n").cast(pl.Binary)).item()
            out.writelines([b",\n" if number else b"\n", text])
        out.write(b"\n]}\n")


def write_geoparquet(path: Path, table: Table) -> None:
    rows, metadata = table.rows, {"attribution": table.credit}
    if geometry := table.geometry:
        rows = rows.with_columns(geometry=geometry.wkb())
        # With no `crs`, the standard means longitude and latitude on WGS 84.
        column: dict[str, object] = {"encoding": "WKB", "geometry_types": geometry.types()}
        if bounds := geometry.bounds():
            column["bbox"] = bounds
        metadata["geo"] = json.dumps(
            {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        )
    try:
        rows.write_parquet(path, metadata=metadata)
    except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
        raise OSError(str(error)) from error


def write_geopackage(path: Path, table: Table) -> None:
    import pyogrio

    if table.rows.width > _GEOPACKAGE_COLUMNS:
        raise TooLarge(f"a GeoPackage holds at most {_GEOPACKAGE_COLUMNS:,} columns; use .parquet")
    rows = flat(table.rows)
    key, shape = distinct(["fid", "geom"], taken=rows.columns)
    options, spatial = {"FID": key, "DESCRIPTION": table.credit}, {}
    if geometry := table.geometry:
        if isinstance(geometry, Shapes):
            geometry = geometry.uniform()
        rows, types = rows.with_columns(geometry.wkb().alias(shape)), geometry.types()
        kind = types[0] if len(types) == 1 else "Unknown"
        options["GEOMETRY_NAME"] = shape
        spatial = {"geometry_name": shape, "geometry_type": kind, "crs": "EPSG:4326"}
    try:
        pyogrio.write_arrow(
            rows.to_arrow(compat_level=pl.CompatLevel.oldest()),
            path,
            layer=table.name,
            driver="GPKG",
            layer_metadata={"attribution": table.credit, "generator": "Landpulse"},
            dataset_options={"VERSION": "1.2"},  # older QGIS warns of later versions
            layer_options=options,
            **spatial,
        )
        written = pyogrio.read_info(path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from error
    # GDAL adds the index and the metadata as it closes the file, and is silent if it cannot.
    indexed = written["capabilities"]["fast_spatial_filter"] or not spatial
    if not (indexed and written["layer_metadata"] and written["features"] == len(rows)):
        raise OSError("the GeoPackage could not be finished; the disk may be full")


def write_csv(path: Path, table: Table) -> None:
    with path.open("wb") as out:
        for number, batch in enumerate(table.batches()):
            rows = _with_centres(batch)
            credit = pl.repeat(table.credit or None, len(rows), dtype=pl.String, eager=True)
            columns = [_inert(c) if c.dtype == pl.String else c for c in (*rows, credit)]
            names = [*_inert(pl.Series(rows.columns)), "attribution"]
            named = dict(zip(distinct(names, taken=["WKT"]), columns, strict=True))
            if batch.geometry:
                named["WKT"] = batch.geometry.wkt()
            # Without the byte order mark, Excel misreads accents.
            pl.DataFrame(named).write_csv(out, include_header=not number, include_bom=not number)


def write_workbook(path: Path, table: Table) -> None:
    import xlsxwriter

    rows = _with_centres(table).with_columns(
        cs.datetime(time_zone="*").dt.to_string("iso:strict"),
        cs.float().replace([float("inf"), float("-inf")], None),
    )
    if len(rows) > _SHEET_ROWS or rows.width > _SHEET_COLUMNS:
        raise TooLarge(
            f"a sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; use .csv"
        )
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, options) as book:
        sheet, credits = book.add_worksheet(table.name), book.add_worksheet("attribution")
        for each in sheet, credits:  # text is never taken for a formula or a link
            each.add_write_handler(str, type(each).write_string)
        sheet.freeze_panes(1, 0)
        for number, name in enumerate(rows.columns):
            sheet.set_column(number, number, max(len(name) + 2, 12))
        sheet.write_row(0, 0, rows.columns, book.add_format({"bold": True}))
        for number, row in enumerate(rows.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        credits.write_column(0, 0, table.attribution)
    path.write_bytes(content.getvalue())


WRITERS: dict[str, Callable[[Path, Table], None]] = {
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
    ".parquet": write_geoparquet,
    ".csv": write_csv,
    ".xlsx": write_workbook,
}


def flat(rows: pl.DataFrame) -> pl.DataFrame:
    """Lists of names joined by commas, and anything else nested as JSON."""
    rows = rows.with_columns(cs.list(cs.string()).list.join(", "))
    return rows.with_columns(
        pl.Series(
            column.name,
            [v if v is None else json.dumps(v, default=str) for v in column.to_list()],
            pl.String,
        )
        for column in rows.select(cs.nested())
    )


def _with_centres(table: Table) -> pl.DataFrame:
    rows = flat(table.rows)
    if not table.geometry:
        return rows
    names, centres = distinct(["lon", "lat"], rows.columns), table.geometry.centres().round(7).T
    return rows.hstack(
        [pl.Series(n, v, nan_to_null=True) for n, v in zip(names, centres, strict=True)]
    )


def _inert(text: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run, behind an apostrophe."""
    return text.zip_with(text.str.contains(_HARMLESS), text.str.replace_all(_FORMULA, "$1'$2"))
