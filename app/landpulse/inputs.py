"""A caller's inputs and reading options, as ingest takes them."""

import codecs
import itertools
import os
import sys
from typing import Any, get_args

import polars as pl

from landpulse.options import Data, ReadingOptions, several
from landpulse_ingest.formats.areas import read_boundary
from landpulse_ingest.formats.sources import Input, temporary_source
from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.china import SHIFTED
from landpulse_ingest.records.geometry import to_wgs84
from landpulse_ingest.records.options import DateOrder, ReadOptions
from landpulse_ingest.tables.columns import plain
from landpulse_shared.errors import InputError

__all__ = ["as_input", "is_file", "read_options"]

_numbers = itertools.count(1)


def is_file(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def as_input(data: Data) -> Input:
    """A data frame becomes a private Parquet file, and so is read exactly as files are."""
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    source = temporary_source(f"data frame {next(_numbers)}")
    if isinstance(data, pl.DataFrame):
        data.write_parquet(source.path, compression="uncompressed")
    elif "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        _storable(data).to_parquet(source.path, index=False, compression=None)
    else:
        raise TypeError(f"give a path, a GeoDataFrame or a DataFrame, not a {type(data).__name__}")
    return source


def _storable(frame: Any) -> Any:
    """A named index becomes columns, and a column of mixed types or of shapes becomes text."""
    import pyarrow as pa

    from landpulse_ingest.tables.table import distinct_names

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame.copy(deep=False)
    frame.columns = distinct_names(map(str, frame.columns))
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            pa.array(frame[name], from_pandas=True)
        except (pa.ArrowException, OverflowError):
            frame[name] = frame[name].map(str, na_action="ignore")
    return frame


def read_options(options: ReadingOptions) -> ReadOptions:
    """Refuses what can be refused before any input is read."""
    crs = options.get("input_crs")
    crs = next((name for name in SHIFTED if plain(name) == plain(crs or "")), crs)
    to_wgs84(crs)
    if set(options.get("status_map", {}).values()) - {"open", "closed"}:
        raise InputError("write --status-map VALUE=open or --status-map VALUE=closed")
    if "boundary_where" in options and "boundary" not in options:
        raise InputError("--boundary-where needs --boundary")
    if "bbox" in options:
        west, south, east, north = options["bbox"]
        if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
            raise InputError("the order of --bbox is west,south,east,north, in degrees")
    if not 0 <= options.get("min_confidence", 0) <= 1:
        raise InputError("--min-confidence must be 0 to 1")
    for name, choices in ("kind", get_args(RecordKind)), ("date_order", get_args(DateOrder)):
        if options.get(name, choices[0]) not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}")
    boundary = None
    if "boundary" in options:
        boundary = read_boundary(as_input(options["boundary"]), options.get("boundary_where"), crs)
    return ReadOptions(
        columns=options.get("columns", {}),
        input_crs=crs,
        bbox=(west, south, east, north) if "bbox" in options else None,
        boundary=boundary,
        exclude=several(options.get("exclude", ())),
        min_confidence=options.get("min_confidence", 0.0),
        date_order=options.get("date_order"),
        label_column=options.get("label_column"),
        label_map=options.get("label_map", {}),
        status_map=options.get("status_map", {}),
        kind=options.get("kind"),
        kinds=frozenset(options["kinds"]) if "kinds" in options else None,
        layer=options.get("layer"),
        encoding=_encoding(options["encoding"]) if "encoding" in options else None,
    )


def _encoding(given: str) -> str:
    try:
        "".encode(name := codecs.lookup(given).name)
    except LookupError:
        raise InputError(f"{given!r} is not a known encoding") from None
    return "utf-8-sig" if name == "utf-8" else name
