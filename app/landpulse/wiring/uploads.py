"""Files that a reader of the map sends to the API, which cannot import ingest to read them."""

import polars as pl
from numpy.typing import NDArray

from landpulse_shared.errors import InputError

__all__ = ["uploaded_areas"]

_NAME = "your file"


def uploaded_areas(content: bytes) -> tuple[pl.DataFrame, NDArray]:
    """Its columns and shapes. Nothing goes to GDAL, whose formats can name the server's files."""
    from landpulse_ingest.formats.areas import read_areas
    from landpulse_ingest.formats.detection import files_in
    from landpulse_ingest.formats.sources import naming, temporary_source

    source = temporary_source(_NAME)
    source.path.write_bytes(content)
    with naming(_NAME):
        if any(form not in ("delimited", "json", "workbook") for _, form in files_in(source)):
            raise InputError(
                "only CSV, Excel and GeoJSON are read here; `landpulse summarize` reads the rest"
            )
    return read_areas(source)
