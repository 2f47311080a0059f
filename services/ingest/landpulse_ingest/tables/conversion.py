"""Turns chunks of a table, with its own column names and spellings, into batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.osm.objects import osm_batches
from landpulse_ingest.osm.tag_tables import table_objects
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.geometry import Shapes, as_wkb, is_area, only, points
from landpulse_ingest.records.ids import identified
from landpulse_ingest.records.land_use import classes
from landpulse_ingest.records.options import DateOrder, ReadOptions
from landpulse_ingest.records.streets import is_walkable
from landpulse_ingest.records.times import parse_times, with_dates
from landpulse_ingest.records.validation import NULL_ISLAND, validated
from landpulse_ingest.records.values import (
    flags,
    identifiers,
    numbers,
    quantities,
    street_address,
    texts,
    unwrapped,
)
from landpulse_ingest.tables.columns import plain
from landpulse_ingest.tables.positions import Locator
from landpulse_ingest.tables.recognition import Layout
from landpulse_ingest.tables.table import LINE, PROBLEM
from landpulse_shared.categories import UNCATEGORISED
from landpulse_shared.taxonomy import fold

__all__ = ["Converter"]

_SQUARE_FOOT = 0.09290304
_CLOSED = r"(?i)^((permanently.?|(very)?likely)?closed(.?permanently)?|inactive|vacant|disused)$"
_NO_TIME = "is not a time between 1970 and 2100; write it like 2024-05-01T18:30:00Z"
_Columns = dict[str, pl.Series]


@dataclass
class Converter:
    """Converts the chunks of one table, in order."""

    layout: Layout
    options: ReadOptions
    date_order: Callable[[], DateOrder | None]
    _spellings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._locator = Locator(self.layout, self.options)

    def batches(self, chunk: pl.DataFrame) -> Iterator[Batch]:
        given = self._given(chunk)
        if given["line"].is_empty():
            return
        if not self.layout.tagged:
            yield self.batch(given)
            return
        fields, shapes = self._located(given)
        if "time" in given:
            fields["time"] = parse_times(given["time"], self.date_order)["time"]
        shapes = points(fields["lon"], fields["lat"]) if shapes is None else shapes
        objects = table_objects(given, fields, shapes, osm_ids=self.layout.provider == "osm")
        for batch in osm_batches(objects, self.options):
            if self.layout.provider is None and batch.kind == "places":
                batch = replace(batch, rows=batch.rows.with_columns(yields=False))
            yield replace(batch, provider=self.layout.provider)

    def _given(self, chunk: pl.DataFrame) -> _Columns:
        """The chunk under our field names and trimmed, without blank rows and repeated headers."""
        given = {"line": chunk[LINE], "problem": chunk[PROBLEM]}
        headers = []
        for ours, theirs in self.layout.fields.items():
            column = chunk[theirs]
            textual = column.dtype in (pl.String, pl.Null, pl.Categorical, pl.Enum)
            if textual or (column.dtype == pl.Binary and ours != "geometry"):
                column = texts(column, markers=ours != "name")
                headers.append(pl.col(ours) == theirs)
            given[ours] = column
        repeated = (
            pl.all_horizontal(headers).fill_null(False) if len(headers) > 1 else pl.lit(False)
        )
        filled = pl.any_horizontal(pl.exclude("line").is_not_null())
        return pl.DataFrame(given).filter(filled & ~repeated).to_dict()

    def batch(self, given: _Columns) -> Batch:
        """Trimmed columns under our field names, with `line` and `problem`, as a batch."""
        kind = self.layout.kind
        fields, shapes = self._located(given)
        for name in ("id", "place_id", "user_id", "category", "category_id", "name", "brand"):
            if name in given:
                fields[name] = given[name] if given[name].dtype == pl.String else texts(given[name])
        if not self.layout.posted:
            nested = ("name", "brand") if self.layout.provider == "overture" else ()
            for name in fields.keys() & {"category", "category_id", *nested}:
                fields[name] = unwrapped(fields[name])
            for name in fields.keys() & {"id", "place_id", "user_id", "category_id"}:
                fields[name] = identifiers(fields[name])
        if "time" in given:
            self._times(given, fields)
        if kind != "checkins":
            fields["closed"] = _closed(given, fields)
        if kind == "places":
            self._place(given, fields, shapes)
        elif kind != "checkins":
            self._shape(
                given, fields, points(fields["lon"], fields["lat"]) if shapes is None else shapes
            )
        frame = pl.DataFrame(fields)
        if not self.layout.posted:
            frame = identified(kind, frame)
        if "confidence" in given and self.options.min_confidence:
            doubtful = numbers(given["confidence"]) < self.options.min_confidence
            frame = frame.filter(~doubtful.fill_null(False))
        return validated(kind, frame, self.layout.provider)

    def _located(self, given: _Columns) -> tuple[_Columns, Shapes | None]:
        position, shapes = self._locator.locate(given)
        fields = {"line": given["line"], "problem": given["problem"]} | position
        for name in sorted(position.keys() & given.keys()):
            _unreadable(name, given, fields, "is not a number")
        return fields, shapes

    def _times(self, given: _Columns, fields: _Columns) -> None:
        if "date" in given:
            given["time"] = with_dates(given["date"], given["time"])
        fields |= parse_times(given["time"], self.date_order).to_dict()
        names = plain(self.layout.fields["time"] + self.layout.fields.get("date", ""))
        if "utc" in names or "gmt" in names:
            del fields["local"]
        _unreadable("time", given, fields, _NO_TIME)

    def _place(self, given: _Columns, fields: _Columns, shapes: Shapes | None) -> None:
        if shapes is not None:
            fields["footprint"] = as_wkb(only(is_area(shapes), shapes))
        if "visitors" in given:
            visitors = quantities(given["visitors"], fractions_below=0)
            fields["visitors"] = visitors.cast(pl.UInt32, strict=False)
        if "address" in given:
            parts = (texts(given[name]) for name in ("house_number", "address") if name in given)
            fields["address"] = pl.select(street_address(*map(pl.lit, parts))).to_series()
        if not self.options.needs_category and "category" not in fields:
            fields["category"] = pl.repeat(None, len(given["line"]), dtype=pl.String, eager=True)
        if (self.layout.provider or not self.options.needs_category) and "category" in fields:
            # Providers list real places that they have not classified; those still count.
            others = (
                texts(given[name]) for name in ("former_category", "category_id") if name in given
            )
            known = pl.coalesce(fields["category"], *others, pl.lit(UNCATEGORISED))
            fields["category"] = pl.select(known).to_series()

    def _shape(self, given: _Columns, fields: _Columns, shapes: Shapes) -> None:
        kind, lon, lat = self.layout.kind, fields["lon"], fields["lat"]
        dimension = shapely.get_dimensions(shapes)
        usable = np.isin(dimension, {"labels": (0, 2), "streets": (1, 2), "buildings": (2,)}[kind])
        usable &= (abs(shapely.bounds(shapes)) <= (180, 90, 180, 90)).all(axis=1)
        _note(fields, (lon == 0) & (lat == 0), pl.lit(NULL_ISLAND))
        fields["geometry"] = as_wkb(only(usable, shapes))
        blank = pl.repeat(None, len(shapes), dtype=pl.String, eager=True)
        if kind == "streets":
            fields["kind"] = texts(given.get("street", blank)).fill_null("road")
            usual = pl.select(is_walkable(pl.lit(fields["kind"]), ())).to_series()
            fields["walkable"] = flags(given.get("walkable", blank)).fill_null(usual)
        elif kind == "buildings":
            fields["kind"] = texts(given.get("building", blank)).fill_null("yes")
            fields["levels"] = numbers(given.get("levels", blank))
        else:
            given["land_use"] = texts(given["land_use"])
            fields["land_use"] = self._classes(given["land_use"])
            if self.layout.scheme == "osm":
                own = classes(given["land_use"], "osm", {})
                fields["ground"] = own.fill_null(fields["land_use"])
            _unreadable("land_use", given, fields, "has no class; give it one with --label-map")
            area = quantities(given.get("area", blank))
            if (
                self.layout.scheme == "pluto"
                and plain(self.layout.fields.get("area", "")) == "lotarea"
            ):
                area *= _SQUARE_FOOT
            fields["area"] = area.set(
                pl.Series(dimension > 0) | (area < 0) | area.is_infinite(), None
            )

    def _classes(self, values: pl.Series) -> pl.Series:
        """`Retail` and `retail` are one class, spelled as the file first spells it."""
        found = classes(values, self.layout.scheme, self.options.label_map)
        names = found.drop_nulls().unique(maintain_order=True)
        spelled = [self._spellings.setdefault(fold(name), name) for name in names]
        return found.replace(names, pl.Series(spelled, dtype=pl.String))


def _closed(given: _Columns, fields: _Columns) -> pl.Series:
    closed = pl.Series(np.zeros(len(given["line"]), dtype=bool))
    if "closed" in given:
        fields["closed"] = flags(given["closed"])
        _unreadable("closed", given, fields, "is not true or false")
        closed |= fields["closed"].fill_null(False)
    if "open" in given:
        closed |= ~flags(given["open"]).fill_null(True)
    if "status" in given:
        closed |= texts(given["status"]).str.contains(_CLOSED).fill_null(False)
    if "date_closed" in given:
        closed |= given["date_closed"].is_not_null()
    return closed


def _unreadable(name: str, given: _Columns, fields: _Columns, complaint: str) -> None:
    """Notes the rows whose value was lost in conversion."""
    if fields[name].null_count() > given[name].null_count():
        value = texts(given[name], markers=False).str.head(40).fill_null("NaN")
        # In a check-in whose columns have slipped, the value could be the user's id.
        private = "user_id" in given
        shown = pl.lit(f"{name} ") if private else pl.format(f"{name} '{{}}' ", pl.lit(value))
        lost = fields[name].is_null() & given[name].is_not_null()
        _note(fields, lost, shown + complaint)
        # Left out of its dead letter, the value would let the record pass when it is sent again.
        kept = pl.when(lost).then(pl.lit("(unreadable)" if private else value))
        fields[f"unread_{name}"] = pl.select(kept).to_series()


def _note(fields: _Columns, rows: pl.Series, problem: pl.Expr) -> None:
    first = pl.coalesce(fields["problem"], pl.when(rows).then(problem))
    fields["problem"] = pl.select(first).to_series()
