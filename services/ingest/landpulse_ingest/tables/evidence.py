"""A header only suggests what a column is. The first rows must bear it out."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.records.geometry import parsed
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.times import parse_times
from landpulse_ingest.records.values import flags, pairs, quantities, texts
from landpulse_ingest.tables.closures import CLOSING, is_closed
from landpulse_ingest.tables.columns import FIELDS, WHAT, WHERE, Names, find_column, listed, says
from landpulse_ingest.tables.profiles import PROFILES, USUAL, Profile
from landpulse_ingest.tables.table import PROBLEM, SAMPLE_ROWS, Table
from landpulse_shared.errors import InputError

__all__ = ["Evidence"]

_CODE = r"^\W*([0-9a-fA-F]{24}\b|[\d.]+$)"
_FEW = 100  # values, of those that are costly to test


def _is_time(values: pl.Series) -> pl.Series:
    values = texts(values)
    found = parse_times(values, lambda: "dmy")["time"]
    if found.has_nulls():
        found = found.fill_null(parse_times(values, lambda: "mdy")["time"])
    return found.is_not_null()


def _is_date(values: pl.Series) -> pl.Series:
    """Unlike a time, it may be a placeholder in the far past or future."""
    return texts(values).str.contains(r"\d{4}|\d\d?[-/.]\d\d?[-/.]\d\d")


def _is_status(values: pl.Series) -> pl.Series:
    return pl.Series([is_closed(value) is not None for value in texts(values, markers=False)])


def _is_category(values: pl.Series) -> pl.Series:
    return ~texts(values).str.contains(rf"{_CODE}|^(Feature|Point|node|way|relation)$")


_TESTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(("lon", "lat"), lambda values: quantities(texts(values)).is_not_null()),
    **dict.fromkeys(("lat_lon", "lon_lat"), lambda values: pairs(values)[0].is_not_null()),
    **dict.fromkeys(("time", "date"), _is_time),
    **dict.fromkeys(("date_closed", "expires"), _is_date),
    **dict.fromkeys(("category", "subcategory", "subsubcategory"), _is_category),
    "geometry": lambda values: pl.Series(~shapely.is_missing(parsed(values))),
    "category_id": lambda values: ~texts(values).str.contains(" > "),
    "closed": lambda values: flags(values).is_not_null(),
    "open": lambda values: flags(values).is_not_null() | _is_status(values),
    "status": _is_status,
}
# Without a better column these keep their usual one, so that its bad values are reported.
_NEEDED = ("lon", "lat", "geometry", "category", "time", "date", "closed", "status")


class Evidence:
    """A table's names and first rows, its profile, and the column for each field."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.names = table, Names(table.columns)
        self.chosen = _chosen(table, options)
        self._columns: dict[str, pl.Series] = {}
        self.rows = 0
        named = [*map(self.names.usual, FIELDS), *map(self.names.similar, USUAL.headers)]
        self.fetch([*filter(None, self.chosen.values()), *(c for found in named for c in found)])
        self.profile = next(filter(self._fits, PROFILES), Profile())
        guessed = {field: self.best(field) for field in FIELDS if field not in self.chosen}
        guessed["geometry"] = table.geometry or guessed.get("geometry")
        taken = set(self.chosen.values())
        fields = {field: name for field, name in guessed.items() if name not in taken} | self.chosen
        self.fields = {field: name for field, name in fields.items() if name}

    def settle(self, field: str, *columns: str | None) -> None:
        """Gives a field the first of these columns that there is."""
        if column := next(filter(None, columns), None):
            self.fields[field] = column

    def fetch(self, columns: Iterable[str]) -> None:
        """Reads several columns' first rows at one go."""
        if wanted := set(columns) - self._columns.keys():
            first = next((self.table.head or self.table.chunks)(wanted), None)
            rows = None if first is None else first[:SAMPLE_ROWS].filter(pl.col(PROBLEM).is_null())
            self.rows = 0 if rows is None else len(rows)
            for name in wanted:
                column = pl.Series(name, dtype=pl.String) if rows is None else rows[name]
                plain = column.dtype.is_numeric() or column.dtype == pl.Binary
                self._columns[name] = column if plain else texts(column).alias(name)

    def values(self, column: str) -> pl.Series:
        self.fetch([column])
        return self._columns[column].drop_nulls()

    def distinct(self, *fields: str) -> int:
        """How many combinations of these fields there are, where the first has a value."""
        columns = list(dict.fromkeys(self.fields[f] for f in fields if f in self.fields))
        self.fetch(columns)
        return pl.DataFrame([self._columns[c] for c in columns]).drop_nulls(columns[0]).n_unique()

    def mostly(self, column: str, pattern: str) -> bool:
        values = texts(self.values(column))
        return 2 * values.str.contains(pattern).sum() > len(values)

    def bears_out(self, field: str, column: str) -> bool:
        values, test = self.values(column).head(_FEW), _TESTS.get(field)
        return bool(len(values)) and (test is None or 2 * test(values).sum() > len(values))

    def has_any(self, field: str, column: str) -> bool:
        return _TESTS[field](self.values(column).head(_FEW)).any()

    def shares_ids(self) -> bool:
        """Whether rows of one id differ too often in where and what they are to be one place."""
        ids = self.distinct("id")
        where, what = self.distinct("id", *WHERE), self.distinct("id", "name", *WHAT)
        shared = min(where, what) > 1.25 * ids or max(where, what) >= 3 * ids > 0
        return shared and self.fields.keys().isdisjoint(CLOSING[:2])

    def are_districts(self) -> bool:
        """Whether the polygons are many, and most of them larger than buildings are."""
        shapes = parsed(self.values(self.fields["geometry"]).head(200))
        degrees = np.nanmax(abs(shapely.bounds(shapes))) <= 360
        # In square degrees, or in square metres or feet: each is half a hectare or more.
        return len(shapes) >= 20 and np.nanmedian(shapely.area(shapes)) > (1e-6 if degrees else 5e4)

    def dimension(self) -> int:
        """0 for points, 1 for lines and 2 for polygons: whichever most of the first shapes are."""
        if "geometry" not in self.fields:
            return 0
        found = shapely.get_dimensions(parsed(self.values(self.fields["geometry"]).head(200)))
        if len(found) and found.max() < 0 and self.fields.keys().isdisjoint(WHAT):
            raise InputError(
                f"{self.fields['geometry']} holds no valid WKT, WKB or GeoJSON, whose coordinates "
                "must be numbers; correct it, or ignore it with --column geometry="
            )
        return int(np.bincount(found[found >= 0], minlength=1).argmax())

    def candidates(self, field: str) -> list[str]:
        """The profile's columns, then those with a usual name."""
        own = self.profile.columns.get(field)
        return [] if own == "" else self.names.find(*(own or "").split(), *FIELDS[field])

    def best(self, field: str, similar: bool | None = None) -> str | None:
        """The first candidate that its values bear out; failing that, one with no values yet."""
        usual = self.candidates(field)
        if similar is None:
            similar = field in ("geometry", "category", "status")
        loose = (
            self.names.similar(field) if similar and self.profile.columns.get(field) != "" else []
        )
        ranked = [*usual, *loose]
        if field == "category" and field not in self.profile.columns:
            ranked.sort(key=lambda column: says(column, "vague"))
        elif field == "name" and field not in self.profile.columns:
            # A trade name is the better one only where most rows have it.
            ranked.sort(key=lambda column: 2 * len(self.values(column)) < self.rows)
        if ranked == usual[:1] and field in _NEEDED and field != "closed":
            return next(iter(usual), None)
        found = next((column for column in ranked if self.bears_out(field, column)), None)
        found = found or next((c for c in usual if self.values(c).is_empty()), None)
        spare = [c for c in usual if field != "closed" or not self.bears_out("date_closed", c)]
        return found or (spare[0] if spare and field in _NEEDED else None)

    def _fits(self, profile: Profile) -> bool:
        find = self.names.find
        return (
            any(all(map(find, sign.split())) for sign in profile.signs)
            and re.search(profile.layer, (self.table.layer or "").lower()) is not None
            and all(self.mostly(find(name)[0], shape) for name, shape in profile.values.items())
        )


def _chosen(table: Table, options: ReadOptions) -> dict[str, str]:
    """The columns that the user named and this table has; "" for those to be ignored."""
    chosen = {}
    for field, name in options.columns.items():
        if field not in FIELDS:
            raise InputError(f"--column {field}={name}: the fields are {listed(FIELDS, 50)}")
        with suppress(InputError):
            chosen[field] = name and find_column(name, table.columns)
    return chosen
