"""Files that a reader of the map sends to the API, which cannot import ingest to read them."""

import polars as pl
from numpy.typing import NDArray

from landpulse_shared.errors import InputError

__all__ = ["uploaded_areas"]

_NAME = "your file"
_PLAIN = "delimited", "json"


def uploaded_areas(content: bytes) -> tuple[pl.DataFrame, NDArray]:
    """Its columns and shapes.

    Nothing goes to GDAL, whose formats can name the server's own files, and no archive is
    unpacked, since a small one can hold any number of rows.
    """
    from landpulse_ingest.formats.areas import read_areas
    from landpulse_ingest.formats.detection import files_in
    from landpulse_ingest.formats.sources import naming, temporary_source

    source = temporary_source(_NAME)
    source.path.write_bytes(content)
    with naming(_NAME):
        found = [(file is source, form) for file, form in files_in(source)]
        if source.packed or not all(
            (own and form in _PLAIN) or form == "workbook" for own, form in found
        ):
            raise InputError(
                "only CSV, Excel and GeoJSON are read here; `landpulse summarize` reads the rest"
            )
    return read_areas(source)
