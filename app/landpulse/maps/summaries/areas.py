"""A user's own rows and shapes, and what their columns say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import shapely

from landpulse.inputs import as_input, is_file, read_options
from landpulse.options import Data, ReadingOptions
from landpulse_api.queries.limits import MAX_RADIUS
from landpulse_api.summaries.ranking import name_column
from landpulse_ingest.formats.areas import read_areas
from landpulse_ingest.records.geometry import Shapes
from landpulse_ingest.records.values import quantities, texts
from landpulse_shared.errors import InputError
from landpulse_shared.results.columns import column_word

__all__ = ["Areas"]


@dataclass(frozen=True)
class Areas:
    rows: pl.DataFrame
    shapes: Shapes  # in WGS 84

    @classmethod
    def read(cls, data: Data, options: ReadingOptions) -> Self:
        return cls(*read_areas(as_input(data), read_options(options), not is_file(data)))

    def names(self) -> list[str]:
        column = name_column(c.name for c in self.rows if not c.dtype.is_nested())
        names = texts(self.rows[column], markers=False) if column else [None] * len(self.rows)
        return [name or f"Site {number}" for number, name in enumerate(names, 1)]

    def radii(self) -> list[float | None]:
        """Those that points and lines have in a column."""
        rows = self.rows
        if not (names := [n for n in rows.columns if column_word(n) in ("radius", "radius_m")]):
            return [None] * len(rows)
        text = rows[names[0]].cast(pl.String).str.replace_all(r"\s", "").replace("", None)
        sites = np.isin(shapely.get_dimensions(self.shapes), (0, 1))
        text = text.scatter(np.flatnonzero(~sites), None)
        # 1,500 and 1.500 may each be either of two numbers, and are refused; 250,5 cannot.
        plain = text.str.replace(r",(\d\d?)$", ".$1").str.replace(r"^\d\d?\.\d{3}$", "unclear")
        radii = plain.cast(pl.Float64, strict=False)
        if (wrong := text.is_not_null() & ~radii.is_between(0, MAX_RADIUS).fill_null(False)).any():
            row = wrong.arg_true()[0]
            raise InputError(
                f"row {row + 1} has {text[row]!r} for {names[0]}; write plain metres up to "
                f"{MAX_RADIUS}, or give --radius"
            )
        return radii.to_list()

    def numbers(self, weighted: Iterable[str]) -> dict[str, list[float | None]]:
        """The columns that have a weight."""
        wanted = set(map(column_word, weighted))
        return {c.name: _numbers(c) for c in self.rows if column_word(c.name) in wanted}


def _numbers(column: pl.Series) -> list[float | None]:
    if column.dtype.is_nested():
        raise InputError(f"{column.name} has a weight, so it must hold numbers")
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        given = values = column.cast(pl.Float64).fill_nan(None)
    else:  # a spreadsheet saves money and shares with their signs
        given = texts(column)
        values = quantities(given.str.replace_all(r"\p{Sc}|%", ""))
    if (wrong := given.is_not_null() & ~values.is_finite().fill_null(False)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"row {row + 1} has {given[row]!r} for {column.name}, which has a weight; "
            "write a plain number, or leave it empty"
        )
    return values.to_list()
