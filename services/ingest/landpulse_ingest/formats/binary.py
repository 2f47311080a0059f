"""Parquet, workbooks, and the geographic formats that GDAL reads."""

import json
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from landpulse_ingest.records.geometry import to_wgs84
from landpulse_ingest.records.limits import BATCH_ROWS, MAX_WORKBOOK_BYTES
from landpulse_ingest.records.options import Box, ReadOptions
from landpulse_ingest.tables.columns import listed, match_columns
from landpulse_ingest.tables.header import HEAD_ROWS, find_header
from landpulse_ingest.tables.table import LINE, PROBLEM, Table, flattened
from landpulse_shared.errors import InputError, LandpulseError, TooLarge

__all__ = ["gdal_tables", "parquet_table", "workbook_tables"]


@contextmanager
def _damage(form: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except LandpulseError:
        raise
    except (*errors, pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError) as error:
        raise InputError(
            f"the {form} is truncated or damaged ({str(error).strip()[:200]})"
        ) from None


def _frame(batch: pa.RecordBatch | pa.Table) -> pl.DataFrame:
    """Without extension types, such as GeoArrow's, whose storage is all we need."""
    fields = [field.remove_metadata() for field in batch.schema]
    return pl.DataFrame(type(batch).from_arrays(batch.columns, schema=pa.schema(fields)))


def _names(schema: pa.Schema) -> list[str]:
    return [part.name for column in _frame(schema.empty_table()) for part in flattened(column)]


def _chunks(
    batches: Iterable[pa.RecordBatch], wanted: Collection[str] | None, first: int
) -> Iterator[pl.DataFrame]:
    for batch in batches:
        frame = _frame(batch)
        if wanted is not None:
            frame = pl.DataFrame(
                [part for column in frame for part in flattened(column) if part.name in wanted]
            )
        yield _numbered(frame, first)
        first += batch.num_rows


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(
        (pl.int_range(pl.len()) + first).alias(LINE), pl.lit(None, pl.String).alias(PROBLEM)
    )


def _stored(wanted: Collection[str] | None, names: Iterable[str]) -> list[str]:
    """The top-level columns that hold the wanted fields."""
    return [
        name
        for name in names
        if wanted is None or any(f"{path}.".startswith(f"{name}.") for path in wanted)
    ]


def parquet_table(path: Path, options: ReadOptions) -> Table:
    with _damage("Parquet file", KeyError), pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        columns = _names(schema)
        geo = json.loads((metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        stated = geo["columns"][geometry].get("crs", "OGC:CRS84") if geometry else None
    crs = json.dumps(stated) if isinstance(stated, dict) else stated
    groups = range(metadata.num_row_groups)
    extents = None
    if options.area is not None and to_wgs84(crs or options.input_crs) is None:
        found = match_columns(columns) | dict(options.columns)
        x, y = found.get("lon", ""), found.get("lat", "")
        extents = (
            ("bbox.xmin", "bbox.ymin", "bbox.xmax", "bbox.ymax")
            if "bbox.xmin" in columns
            else (x, y, x, y)
        )

    def chunks(wanted: Collection[str] | None) -> Iterator[pl.DataFrame]:
        first = 1
        with (
            _damage("Parquet file"),
            pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file,
        ):
            for number in groups:
                group = metadata.row_group(number)
                if extents is None or _overlaps(group, extents, options.area.bounds):  # type: ignore[union-attr]
                    batches = file.iter_batches(BATCH_ROWS, [number], _stored(wanted, schema.names))
                    yield from _chunks(batches, wanted, first)
                first += group.num_rows

    return Table(columns, chunks, crs, geometry if geometry in columns else None)


def _overlaps(group: pq.RowGroupMetaData, extents: tuple[str, ...], box: Box) -> bool:
    """Whether a row group's statistics leave room for a row in `box`."""
    columns = (group.column(i) for i in range(group.num_columns))
    known = {column.path_in_schema: column.statistics for column in columns}
    figures = [known.get(name) for name in extents]
    if not all(found and found.has_min_max and isinstance(found.min, float) for found in figures):
        return True
    west, south, east, north = figures
    return west.min <= box[2] and south.min <= box[3] and east.max >= box[0] and north.max >= box[1]  # type: ignore[union-attr]


def _picked(names: list[str], layer: str | None) -> list[str]:
    if layer is None or len(names) == 1:
        return names
    if layer not in names:
        raise InputError(f"no layer or sheet {layer!r}; there are {listed(names)}")
    return [layer]


def workbook_tables(
    path: Path, options: ReadOptions, named: Collection[str], raw: bool
) -> Iterator[Table]:
    """A table for each sheet; if `raw`, with any header left among the rows."""
    import fastexcel

    with _damage("workbook", fastexcel.FastExcelError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise TooLarge(
                        f"it unpacks to over {MAX_WORKBOOK_BYTES >> 20} MB; save it as CSV"
                    )
        book = fastexcel.read_excel(path.read_bytes())
        for name in _picked(book.sheet_names, options.layer):
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            head = [[cell or "" for cell in row] for row in sheet.head(HEAD_ROWS).iter_rows()]
            columns, skip = (sheet.columns, 0) if raw else find_header(head, named)
            if columns:
                cells = sheet.select(pl.nth(i).alias(column) for i, column in enumerate(columns))
                yield Table(columns, partial(_slices, _numbered(cells, 1)[skip:]), layer=name)


def _slices(rows: pl.DataFrame, wanted: Collection[str] | None) -> Iterator[pl.DataFrame]:
    return rows.iter_slices(BATCH_ROWS)


def gdal_tables(path: Path, options: ReadOptions) -> Iterator[Table]:
    """A table for each layer of a GeoPackage, shapefile or FlatGeobuf."""
    import pyogrio

    warnings.filterwarnings("ignore", ".*non conformant file extension")  # as from a pipe or URL
    errors = (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError)

    @contextmanager
    def opened(
        layer: str, columns: list[str] | None = None
    ) -> Iterator[tuple[dict, pa.RecordBatchReader]]:
        with (
            _damage("geographic file", *errors),
            pyogrio.open_arrow(
                path, layer=layer, columns=columns, batch_size=BATCH_ROWS // 2, use_pyarrow=True
            ) as found,
        ):
            yield found

    def table(layer: str) -> Table:
        with opened(layer) as (about, reader):
            columns, fields = _names(reader.schema), list(about["fields"])
        geometry = (about["geometry_name"] or "wkb_geometry") if about["geometry_type"] else None

        def chunks(wanted: Collection[str] | None) -> Iterator[pl.DataFrame]:
            with opened(layer, _stored(wanted, fields)) as (_, reader):
                yield from _chunks(reader, wanted, 1)

        return Table(columns, chunks, about["crs"], geometry, layer)

    with _damage("geographic file", *errors):
        layers = [name for name, _ in pyogrio.list_layers(path)]
    yield from map(table, _picked(layers, options.layer))
