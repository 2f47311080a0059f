"""A header only suggests what a column is. The first rows must bear it out."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import chain

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.records.geometry import parsed
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.times import parse_times
from landpulse_ingest.records.values import flags, pairs, quantities, texts
from landpulse_ingest.tables.closures import CLOSING, is_closed
from landpulse_ingest.tables.columns import (
    FIELDS,
    LEVELS,
    WHAT,
    WHERE,
    Names,
    find_column,
    is_known,
    listed,
    says,
)
from landpulse_ingest.tables.profiles import PROFILES, USUAL, Profile
from landpulse_ingest.tables.table import PROBLEM, SAMPLE_ROWS, Table
from landpulse_shared.errors import InputError

__all__ = ["Evidence"]

_FEW = 100  # values, of those that are costly to test


def _is_time(values: pl.Series) -> pl.Series:
    values = texts(values)
    found = parse_times(values, lambda: "dmy")["time"]
    if found.has_nulls():
        found = found.fill_null(parse_times(values, lambda: "mdy")["time"])
    return found.is_not_null()


def _like(values: pl.Series, meaning: str) -> pl.Series:
    return texts(values).str.contains(USUAL.values[meaning])


def _is_pair(values: pl.Series) -> pl.Series:
    return pairs(values)[0].is_not_null() & _like(values, "degrees")


def _is_status(values: pl.Series) -> pl.Series:
    return pl.Series([is_closed(value) is not None for value in texts(values, markers=False)])


_TESTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(("lon", "lat"), lambda values: quantities(texts(values)).is_not_null()),
    **dict.fromkeys(("lat_lon", "lon_lat"), _is_pair),
    **dict.fromkeys(("time", "date"), _is_time),
    **dict.fromkeys(("date_closed", "expires"), lambda values: _like(values, "date")),
    **dict.fromkeys(LEVELS, lambda values: ~_like(values, "no_category")),
    "geometry": lambda values: pl.Series(~shapely.is_missing(parsed(values))),
    "category_id": lambda values: ~texts(values).str.contains(" > "),
    "closed": lambda values: flags(values).is_not_null(),
    "open": lambda values: flags(values).is_not_null() | _is_status(values),
    "status": _is_status,
}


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
        self.fields = {field: column for field, column in self.chosen.items() if column}
        taken, unchosen = set(self.fields.values()), [f for f in FIELDS if f not in self.chosen]
        for field in sorted(unchosen, key=USUAL.secondary.__contains__):
            used = self.fields.values() if field in USUAL.secondary else ()
            guess = (field == "geometry" and table.geometry) or self.best(field, without=used)
            self.settle(field, None if guess in taken else guess)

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

    def are(self, column: str, test: Callable[[str], bool]) -> bool:
        values = texts(self.values(column)).drop_nulls()
        return 2 * sum(map(test, values)) > len(values)

    def bears_out(self, field: str, column: str) -> bool:
        values, test = self.values(column).head(_FEW), _TESTS.get(field)
        needed = 0 if field in USUAL.sparse else len(values) / 2
        return bool(len(values)) and (test is None or int(test(values).sum()) > needed)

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

    def best(self, field: str, loose: bool = False, without: Collection[str] = ()) -> str | None:
        """The first candidate that its values bear out; failing that, one with no values yet."""
        usual = [column for column in self.candidates(field) if column not in without]
        loose = (loose or field in USUAL.loose) and self.profile.columns.get(field) != ""
        ranked = list(dict.fromkeys(usual + (self.names.similar(field) if loose else [])))
        if field == "category" and field not in self.profile.columns:
            ranked.sort(key=lambda column: says(column, "vague"))
        elif field == "name" and field not in self.profile.columns:
            # A trade name is the better one only where most rows have it.
            ranked.sort(key=lambda column: 2 * len(self.values(column)) < self.rows)
        reported = usual if field in USUAL.reported else []
        if field == "closed":
            reported = [column for column in usual if not self.bears_out("date_closed", column)]
        elif field == "date_closed":
            reported = [c for c in usual if is_known(c) and c not in self.candidates("closed")]
        if len(ranked) == 1 and reported:
            return reported[0]
        borne = (column for column in ranked if self.bears_out(field, column))
        blank = (column for column in usual if self.values(column).is_empty())
        return next(chain(borne, blank, reported), None)

    def further(self) -> dict[str, str]:
        """The other columns of fields that may have several, as `status 2` and so on."""
        return {
            f"{field} {number}": column
            for field in USUAL.repeatable
            for number, column in enumerate(self.candidates(field), 1)
            if field not in self.chosen
            and column not in self.fields.values()
            and self.bears_out(field, column)
        }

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
