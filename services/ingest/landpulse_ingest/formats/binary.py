"""Parquet, workbooks, and the geographic formats that GDAL reads."""

import json
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.formats.text import encoding_of
from landpulse_ingest.records.geometry import to_wgs84
from landpulse_ingest.records.limits import BATCH_ROWS, MAX_WORKBOOK_BYTES
from landpulse_ingest.records.options import Box, ReadOptions
from landpulse_ingest.tables.columns import Names, listed
from landpulse_ingest.tables.header import HEAD_ROWS, find_header
from landpulse_ingest.tables.table import LINE, PROBLEM, SAMPLE_ROWS, Table, flattened, holds
from landpulse_shared.errors import InputError, LandpulseError, TooLarge

__all__ = ["gdal_tables", "parquet_table", "workbook_tables"]

_NATIVE = {kind.name.lower(): kind for kind in shapely.GeometryType}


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
            parts = (part for column in frame for part in flattened(column, wanted))
            frame = pl.DataFrame([part for part in parts if part.name in wanted])
        yield _numbered(frame, first)
        first += batch.num_rows


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(
        (pl.int_range(pl.len()) + first).alias(LINE), pl.lit(None, pl.String).alias(PROBLEM)
    )


def parquet_table(path: Path, options: ReadOptions) -> Table:
    with _damage("Parquet file", KeyError), pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        geo = json.loads((metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        stated = geo["columns"][geometry].get("crs", "OGC:CRS84") if geometry else None
        native = _NATIVE.get(geo["columns"][geometry].get("encoding")) if geometry else None

        def plain(batch: pa.RecordBatch) -> pa.RecordBatch:
            if native is None or (at := batch.schema.get_field_index(geometry)) < 0:
                return batch
            return batch.set_column(at, geometry, _native_wkb(batch[at], native))

        columns = _names(plain(pa.RecordBatch.from_pylist([], schema)).schema)
    crs = json.dumps(stated) if isinstance(stated, dict) else stated
    groups = range(metadata.num_row_groups)
    extents = None
    if options.area is not None and to_wgs84(crs or options.input_crs) is None:
        x, y = (options.columns.get(f) or [*Names(columns).usual(f), ""][0] for f in ("lon", "lat"))
        extents = (
            ("bbox.xmin", "bbox.ymin", "bbox.xmax", "bbox.ymax")
            if "bbox.xmin" in columns
            else (x, y, x, y)
        )

    def chunks(wanted: Collection[str] | None, rows: int = BATCH_ROWS) -> Iterator[pl.DataFrame]:
        first = 1
        with (
            _damage("Parquet file"),
            pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file,
        ):
            for number in groups:
                group = metadata.row_group(number)
                if extents is None or _overlaps(group, extents, options.area.bounds):  # type: ignore[union-attr]
                    batches = file.iter_batches(
                        rows, [number], [n for n in schema.names if holds(n, wanted)]
                    )
                    yield from _chunks(map(plain, batches), wanted, first)
                first += group.num_rows

    geometry = geometry if geometry in columns else None
    return Table(columns, chunks, crs, geometry, head=partial(chunks, rows=SAMPLE_ROWS))


def _native_wkb(column: pa.Array, kind: shapely.GeometryType) -> pa.Array:
    """GeoArrow's shapes, which are nested lists of coordinates, as WKB."""
    column = getattr(column, "storage", column)
    missing = column.is_null().to_numpy(zero_copy_only=False)
    offsets: list[np.ndarray] = []
    while pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        offsets.insert(0, np.append(0, column.value_lengths().fill_null(0)).cumsum())
        column = column.flatten()
    corners = np.column_stack(
        [part.to_numpy(zero_copy_only=False) for part in column.flatten()[:2]]
    )
    shapes = shapely.from_ragged_array(kind, corners, offsets or None) if len(missing) else []
    return pa.array(shapely.to_wkb(shapes), pa.binary(), mask=missing)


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


def gdal_tables(path: Path, form: str, options: ReadOptions) -> Iterator[Table]:
    """A table for each layer of a GeoPackage, geodatabase, shapefile, FlatGeobuf or KML file."""
    import pyogrio

    warnings.filterwarnings("ignore", ".*non conformant file extension")  # as from a pipe or URL
    errors = (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError)
    encoding = (options.encoding or _dbf_encoding(path)) if form == "shp" else None
    encoding = encoding and encoding.removesuffix("-sig")

    @contextmanager
    def opened(
        layer: str, columns: list[str] | None = None, rows: int = SAMPLE_ROWS
    ) -> Iterator[tuple[dict, pa.RecordBatchReader]]:
        with (
            _damage("geographic file", *errors),
            pyogrio.open_arrow(
                path,
                layer=layer,
                columns=columns,
                encoding=encoding,
                batch_size=rows,
                use_pyarrow=True,
            ) as found,
        ):
            yield found

    def table(layer: str) -> Table:
        with opened(layer) as (about, reader):
            columns, fields = _names(reader.schema), list(about["fields"])
        geometry = (about["geometry_name"] or "wkb_geometry") if about["geometry_type"] else None

        def chunks(
            wanted: Collection[str] | None, rows: int = BATCH_ROWS // 2
        ) -> Iterator[pl.DataFrame]:
            read = [name for name in fields if holds(name, wanted)]
            with opened(layer, read, rows) as (_, reader):
                for chunk in _chunks(map(_checked, reader), wanted, 1):
                    if geometry in chunk.columns and _has_curves(chunk[geometry]):
                        # GDAL straightens curves only when it does not give Arrow.
                        span = {"skip_features": chunk[LINE][0] - 1, "max_features": len(chunk)}
                        shapes = pyogrio.raw.read(path, layer=layer, columns=[], **span)[2]
                        chunk = chunk.with_columns(pl.Series(geometry, list(shapes), pl.Binary))
                    yield chunk

        head = partial(chunks, rows=SAMPLE_ROWS)
        return Table(columns, chunks, about["crs"], geometry, layer, encoding=encoding, head=head)

    with _damage("geographic file", *errors):
        layers = [name for name, _ in pyogrio.list_layers(path)]
    yield from map(table, _picked(layers, options.layer))


def _has_curves(wkb: pl.Series) -> bool:
    return (wkb.bin.slice(1, 2).bin.reinterpret(dtype=pl.UInt16) % 1000 > 7).any()


def _dbf_encoding(shapes: Path) -> str | None:
    """Of the text in a shapefile that has no .cpg to state it."""
    beside = {p.suffix.lower(): p for p in shapes.parent.iterdir() if p.stem == shapes.stem}
    if ".cpg" in beside or ".dbf" not in beside:
        return None
    table = Source(shapes.name, beside[".dbf"])
    return encoding_of(table, start=int.from_bytes(table.head(10)[8:], "little"))


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    """GDAL passes on whatever bytes a file has as text."""
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError(
            "some of its text is not as stated; name its encoding with --encoding"
        ) from None
    return batch
