"""Cells, regions and tables as files. The extension chooses the format."""

from landpulse.outputs.destinations import EXTENSIONS, PICTURES, check_output, format_of
from landpulse.outputs.writing import write_cells, write_regions, write_table

__all__ = [
    "EXTENSIONS",
    "PICTURES",
    "check_output",
    "format_of",
    "write_cells",
    "write_regions",
    "write_table",
]
