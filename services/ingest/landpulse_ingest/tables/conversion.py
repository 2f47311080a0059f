"""Turns chunks of a table, with its own column names and spellings, into batches."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.osm.objects import osm_batches
from landpulse_ingest.osm.tag_tables import table_objects
from landpulse_ingest.records.batch import ANONYMOUS, Batch
from landpulse_ingest.records.geometry import Shapes, as_wkb, is_area, only, points
from landpulse_ingest.records.ids import Variants, identified
from landpulse_ingest.records.land_use import classes
from landpulse_ingest.records.options import DateOrder, ReadOptions
from landpulse_ingest.records.streets import is_passable, is_walkable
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
from landpulse_ingest.tables.categories import categories
from landpulse_ingest.tables.closures import closed_rows, flagged
from landpulse_ingest.tables.columns import plain
from landpulse_ingest.tables.layout import Layout
from landpulse_ingest.tables.positions import Locator
from landpulse_ingest.tables.table import LINE, PROBLEM
from landpulse_shared.categories import UNCATEGORISED
from landpulse_shared.taxonomy import fold

__all__ = ["Converter"]

_SHAPEFILE_TEXT = 254  # bytes
_HOME = "Home (private)"
_NO_TIME = "is not a time between 1970 and 2100; write it like 2024-05-01T18:30:00Z"
_Columns = dict[str, pl.Series]


@dataclass
class Converter:
    """Converts the chunks of one table, in order."""

    layout: Layout
    options: ReadOptions
    date_order: Callable[[], DateOrder | None]
    _spellings: dict[str, str] = field(default_factory=dict)
    _variants: dict[str, Variants] = field(default_factory=lambda: defaultdict(Variants))

    def __post_init__(self) -> None:
        self._locator = Locator(self.layout, self.options)

    def batches(self, chunk: pl.DataFrame) -> Iterator[Batch]:
        """Counts the chunk's rows in the log, with those that give no record or several."""
        given, log = self._given(chunk), self.options.log
        log.rows += len(given["line"])
        if given["line"].is_empty():
            return
        if self.layout.tagged:
            yield from self._objects(given)
        else:
            yield self.batch(self._wanted(pl.DataFrame(given)).to_dict())

    def _wanted(self, rows: pl.DataFrame) -> pl.DataFrame:
        options, unwanted = self.options, {}
        if "confidence" in rows and options.min_confidence:
            unwanted["below --min-confidence"] = (
                numbers(rows["confidence"]) < options.min_confidence
            )
        if "flags" in rows:
            unwanted["flagged as a duplicate"] = flagged(rows["flags"], "repeated")
        if "land_use" in rows:
            values, scheme = texts(rows["land_use"]), self.layout.scheme
            classless = classes(values, scheme, options.label_map).is_null() & values.is_not_null()
            unwanted["land use with no class"] = classless & (scheme != "pluto")
        gone = pl.repeat(False, len(rows), eager=True)
        for reason, chosen in unwanted.items():
            options.log.skip(reason, int((chosen & ~gone).sum()))
            gone |= chosen.fill_null(False)
        rows = rows.filter(~gone) if unwanted else rows
        if (mark := self.layout.profile.time_separator) and self.layout.kind == "checkins":
            times = pl.col("time").cast(pl.String).str.split(mark)
            visits = rows.with_columns(times).explode("time")
            options.log.extra += len(visits) - len(rows)
            return visits.with_columns(pl.col("time").str.strip_chars())
        return rows

    def _objects(self, given: _Columns) -> Iterator[Batch]:
        layout = self.layout
        fields, shapes = self._located(given)
        if "time" in given:
            fields["time"] = parse_times(given["time"], self.date_order)["time"]
        shapes = points(fields["lon"], fields["lat"]) if shapes is None else shapes
        if "tags" in given and texts(given["tags"]).str.len_bytes().max() == _SHAPEFILE_TEXT:
            self.options.log.doubt(
                f"{layout.fields['tags']} is cut short, as a shapefile does, so some tags are "
                "lost. Save it as a GeoPackage, or give the OSM file itself."
            )
        objects = table_objects(
            given, fields, shapes, layout.provider == "osm", layout.profile.element
        )
        if "others" in given:
            objects = replace(objects, rows=self._apart(objects.rows, given["others"]))
        self.options.log.skip("a relation that is not an area", len(shapes) - len(objects.rows))
        for batch in osm_batches(objects, self.options):
            rows = batch.rows
            if batch.kind != "places":
                # A graph cuts a way into edges, and has each of them in both directions.
                drawn = shapely.from_wkb(rows["geometry"].to_numpy())
                sizes = np.column_stack([shapely.bounds(drawn), shapely.length(drawn)]).round(8)
                pieces = pl.DataFrame(sizes).hash_rows()
                rows = rows.with_columns(id=self._variants[batch.kind].apart(rows["id"], pieces))
            yield replace(batch, rows=rows, provider=layout.provider)

    def _apart(self, rows: pl.DataFrame, others: pl.Series) -> pl.DataFrame:
        """Rows that were given one id for want of their own, but which differ, get one each."""
        made = rows["id"].str.starts_with("auto:").fill_null(False)
        ids = self._variants["places"].apart(rows["id"], others * made.cast(pl.UInt64))
        if kept := int((ids != rows["id"]).sum()):
            self.options.log.doubt(
                "With no id, rows of one position, category and name that differ otherwise are "
                "kept apart ({}). If they are one place, give --column id=NAME.",
                [("such a row", kept)],
            )
        return rows.with_columns(id=ids)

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
        if others := self.layout.others:
            given["others"] = chunk[list(others)].hash_rows()
        filled = pl.any_horizontal(pl.exclude("line", "others").is_not_null())
        return pl.DataFrame(given).filter(filled & ~repeated).to_dict()

    def batch(self, given: _Columns) -> Batch:
        """Trimmed columns under our field names, with `line` and `problem`, as a batch."""
        kind = self.layout.kind
        fields, shapes = self._located(given)
        for name in ("id", "place_id", "user_id", "category", "category_id", "name", "brand"):
            if name in given:
                fields[name] = given[name] if given[name].dtype == pl.String else texts(given[name])
        if not self.layout.posted:
            nested = ("name", "brand") if self.layout.profile.nested_names else ()
            # A category is unwrapped here only for the ids that are made from it.
            unnamed = all(
                key not in fields or fields[key].has_nulls() for key in ("id", "place_id")
            )
            for name in fields.keys() & {*["category"] * unnamed, "category_id", *nested}:
                fields[name] = unwrapped(fields[name])
            for name in fields.keys() & {"id", "place_id", "user_id", "category_id"}:
                fields[name] = identifiers(fields[name])
        if "time" in given:
            self._times(given, fields)
        if kind != "checkins":
            if "closed" in given:
                fields["closed"] = flags(given["closed"])
                _unreadable("closed", given, fields, "is not true or false")
            fields["closed"] = closed_rows(given, self.layout.fields, self.options)
        if kind == "places":
            self._place(given, fields, shapes)
        elif kind != "checkins":
            self._shape(
                given, fields, points(fields["lon"], fields["lat"]) if shapes is None else shapes
            )
        frame = pl.DataFrame(fields)
        if not self.layout.posted:
            frame = self._categorised(identified(kind, frame), given)
        if kind == "checkins" and "user_id" not in self.layout.fields and not self.layout.posted:
            visits = frame.select(pl.struct(pl.col("^(place_id|time)$")).hash()).to_series()
            ranks = self._variants[kind].ranks(visits, given.get("others", visits))
            frame = frame.with_columns(user_id=ANONYMOUS + ranks.cast(pl.String))
        elif "others" in given and "id" in frame:
            frame = self._apart(frame, given["others"])
        elif "geometry" in frame:
            uses = frame.select(pl.col("^(kind|land_use|levels)$")).hash_rows()
            frame = frame.with_columns(id=self._variants[kind].apart(frame["id"], uses))
        return validated(kind, frame, self.layout.provider)

    def _categorised(self, frame: pl.DataFrame, given: _Columns) -> pl.DataFrame:
        """Comes after ids are made, which stored maps have from the category as it is written."""
        layout = self.layout
        if "category" in given:
            frame = frame.with_columns(category=categories(given, layout))
        if "category_id" in frame:
            frame = frame.with_columns(pl.col("category_id").str.replace(r"\s*\|.*", ""))
        if layout.kind == "places" and (layout.provider or not self.options.needs_category):
            # Providers list real places that they have not classified; those still count.
            said = pl.coalesce(pl.col("^category(_id)?$"), pl.lit(UNCATEGORISED))
            frame = frame.with_columns(category=said)
        if "flags" in given and "category" in frame:
            home = pl.lit(flagged(given["flags"], "home"))
            frame = frame.with_columns(
                pl.when(~home).then(pl.col("^category_id$")),
                category=pl.when(home).then(pl.lit(_HOME)).otherwise("category"),
            )
        return frame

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
            fields["name"] = texts(given.get("name", blank), markers=False)
            said, highway = flags(given.get("walkable", blank)), pl.lit(fields["kind"])
            for name, usual in ("walkable", is_walkable), ("passable", is_passable):
                fields[name] = said.fill_null(pl.select(usual(highway, ())).to_series())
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
            area *= self.layout.area_unit
            fields["area"] = area.set(
                pl.Series(dimension > 0) | (area < 0) | area.is_infinite(), None
            )

    def _classes(self, values: pl.Series) -> pl.Series:
        """`Retail` and `retail` are one class, spelled as the file first spells it."""
        found = classes(values, self.layout.scheme, self.options.label_map)
        names = found.drop_nulls().unique(maintain_order=True)
        spelled = [self._spellings.setdefault(fold(name), name) for name in names]
        return found.replace(names, pl.Series(spelled, dtype=pl.String))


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
