"""Turns a chunk of a table, with its own column names and spellings, into batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars_hash
import shapely

from landpulse.categories import UNCATEGORISED
from landpulse_ingest.batch import Batch
from landpulse_ingest.cells import flags, numbers, texts, unwrapped
from landpulse_ingest.columns import plain
from landpulse_ingest.formats.table import LINE, PROBLEM
from landpulse_ingest.geometry import Shapes, as_wkb, inner_points, is_area
from landpulse_ingest.land_use import classes
from landpulse_ingest.layout import Layout
from landpulse_ingest.options import DateOrder, ReadOptions
from landpulse_ingest.osm_objects import TAGS, OsmObjects, osm_batches
from landpulse_ingest.positions import check_degrees, coordinates, shapes_of
from landpulse_ingest.streets import is_walkable
from landpulse_ingest.times import parse_times
from landpulse_ingest.validation import validated

__all__ = ["Converter"]

_SQUARE_FOOT = 0.09290304
_CLOSED = r"(?i)^(closed|permanently.?closed|closed.?permanently|verylikelyclosed|inactive|vacant|disused)$"
_Fields = dict[str, pl.Series]


@dataclass
class Converter:
    """Converts the chunks of one table, in order."""

    layout: Layout
    options: ReadOptions
    date_order: Callable[[], DateOrder | None]
    whole_file: bool = True  # else separate records, of which none says anything about another
    _checked: bool = False

    def batches(self, chunk: pl.DataFrame) -> Iterator[Batch]:
        given = self.given(chunk)
        if not given["line"].is_empty():
            yield from self._tagged(given) if self.layout.tagged else [self.batch(given)]

    def given(self, chunk: pl.DataFrame) -> _Fields:
        """The chunk under our field names and trimmed, without blank rows and repeated headers."""
        given = {"line": chunk[LINE], "problem": chunk[PROBLEM]}
        for field, name in self.layout.fields.items():
            column = chunk[name]
            if column.dtype in (pl.String, pl.Null, pl.Categorical, pl.Enum):
                column = texts(column, markers=self.whole_file and field != "name")
            given[field] = column
        if not self.whole_file:
            return given
        frame = pl.DataFrame(given)
        cells = pl.exclude("line")
        headers = [
            pl.col(f).cast(pl.String) == n
            for f, n in self.layout.fields.items()
            if given[f].dtype == pl.String
        ]
        repeated = (
            pl.all_horizontal(headers).fill_null(False) if len(headers) > 1 else pl.lit(False)
        )
        return frame.filter(pl.any_horizontal(cells.is_not_null()) & ~repeated).to_dict()

    def batch(self, given: _Fields) -> Batch:
        kind, provider = self.layout.kind, self.layout.provider
        fields = {"line": given["line"], "problem": given["problem"]}
        shapes = self.locate(given, fields)
        for name in ("id", "place_id", "user_id", "category", "category_id", "name", "brand"):
            if name in given:
                column = given[name] if given[name].dtype == pl.String else texts(given[name])
                nested = self.whole_file and name.startswith("category")
                nested |= (
                    name in ("name", "brand")
                    and plain(self.layout.fields["category"]) in ("categories", "taxonomy")
                    if "category" in given
                    else False
                )
                fields[name] = unwrapped(column) if nested else column
        if "time" in given:
            self._times(given, fields)
        if kind != "checkins":
            fields["closed"] = self._closed(given, fields)
        if kind == "places":
            self._place(given, fields, shapes)
        elif kind != "checkins":
            self._shape(given, fields, shapes)
        frame = self._identified(pl.DataFrame(fields))
        if "confidence" in given and self.options.min_confidence:
            doubtful = numbers(given["confidence"]) < self.options.min_confidence
            frame = frame.filter(~doubtful.fill_null(False))
        return validated(kind, frame, provider)

    def locate(self, given: _Fields, fields: _Fields) -> Shapes | None:
        """Sets `lon` and `lat`, and gives the shapes if the table has any."""
        shapes, crs, names = None, self.layout.crs, self.layout.fields
        swap = "Exchange them in the file"
        if "lon" in given and "lat" in given:
            fields["lon"], fields["lat"] = coordinates(given["lon"], given["lat"], crs)
            swap = f"Give --column lat={names['lon']} --column lon={names['lat']}"
            _unreadable("lon", given, fields, "is not a number")
            _unreadable("lat", given, fields, "is not a number")
        elif "geometry" in given:
            shapes = shapes_of(given["geometry"], crs)
            fields["lon"], fields["lat"] = inner_points(shapes)
        elif "lat_lon" in given:
            pair = (
                given["lat_lon"]
                .cast(pl.String)
                .str.extract_groups(r"(-?\d+\.?\d*)[,; ]+(-?\d+\.?\d*)")
            )
            fields["lon"], fields["lat"] = coordinates(pair.struct[1], pair.struct[0], crs)
        if self.whole_file and not self._checked and "lon" in fields:
            vouched = self.options.input_crs or "lat" in self.options.columns
            check_degrees(fields["lon"], fields["lat"], None if vouched else swap)
            self._checked = True
        return shapes

    def _times(self, given: _Fields, fields: _Fields) -> None:
        if "date" in given:
            given["time"] = with_dates(given["date"], given["time"])
        fields |= parse_times(given["time"], self.date_order).to_dict()
        if "utc" in plain(self.layout.fields["time"]) or "gmt" in plain(self.layout.fields["time"]):
            del fields["local"]
        _unreadable(
            "time",
            given,
            fields,
            "is not a time between 1970 and 2100; write it like 2024-05-01T18:30:00Z",
        )

    def _closed(self, given: _Fields, fields: _Fields) -> pl.Series:
        closed = pl.repeat(False, len(given["line"]), eager=True)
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

    def _place(self, given: _Fields, fields: _Fields, shapes: Shapes | None) -> None:
        if shapes is not None:
            fields["footprint"] = as_wkb(np.where(is_area(shapes), shapes, None))
        if "visitors" in given:
            fields["visitors"] = numbers(given["visitors"], large=True).cast(
                pl.UInt32, strict=False
            )
        if self.layout.provider and "category" in fields:
            # Providers list real places that they have not classified; those still count.
            fields["category"] = (
                fields["category"]
                .fill_null(fields.get("category_id", UNCATEGORISED))
                .fill_null(UNCATEGORISED)
            )

    def _shape(self, given: _Fields, fields: _Fields, shapes: Shapes | None) -> None:
        kind = self.layout.kind
        lon, lat = fields["lon"], fields["lat"]
        if shapes is None:
            shapes = shapely.points(lon.to_numpy(), lat.to_numpy())
        least = {"labels": 0, "streets": 1, "buildings": 2}[kind]
        dimension = shapely.get_dimensions(shapes)
        usable = (dimension >= least) & ((dimension != 1) | (kind == "streets"))
        usable &= ((lon.abs() <= 180) & (lat.abs() <= 90)).fill_null(False).to_numpy()
        _note(
            fields,
            (lon == 0) & (lat == 0),
            pl.lit("the position is 0,0, which stands for a missing one"),
        )
        fields["geometry"] = as_wkb(np.where(usable, shapes, None))
        blank = pl.repeat(None, len(shapes), dtype=pl.String, eager=True)
        if kind == "streets":
            fields["kind"] = texts(given.get("street", blank)).fill_null("road")
            usual = pl.select(is_walkable(pl.lit(fields["kind"]), ())).to_series()
            fields["walkable"] = flags(given.get("walkable", blank)).fill_null(usual)
        elif kind == "buildings":
            fields["kind"] = texts(given.get("building", blank)).fill_null("yes")
            fields["levels"] = numbers(given.get("levels", blank))
        else:
            values = given["land_use"] = texts(given["land_use"])
            fields["land_use"] = classes(values, self.layout.scheme, self.options.label_map)
            _unreadable(
                "land_use", given, fields, "belongs to no class; give it one with --label-map"
            )
            unit = (
                _SQUARE_FOOT
                if plain(self.layout.fields.get("area", "")) == "lotarea"
                and self.layout.scheme == "pluto"
                else 1
            )
            area = numbers(given.get("area", blank), large=True) * unit
            fields["area"] = area.set(
                pl.Series(dimension > 0) | (area < 0) | area.is_infinite(), None
            )

    def _identified(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A row with no id gets one from its content, so that sending it again changes nothing."""
        kind = self.layout.kind
        key = "place_id" if kind == "checkins" else "id"
        own = pl.col(key) if key in frame.columns else pl.lit(None, pl.String)
        if kind not in ("places", "checkins"):
            # Two files of shapes both number their rows from 1, and a lot may come in parts.
            content = [own, pl.col("geometry").bin.encode("base64")]
            return frame.with_columns(id=content_id(content))
        if (
            not self.whole_file
            or "lon" not in frame.columns
            or (key in frame.columns and not frame[key].has_nulls())
        ):
            return frame
        content = [
            pl.col("lon", "lat").round(6),
            *(name for name in ("category", "name") if name in frame.columns),
        ]
        return frame.with_columns(
            own.fill_null(pl.when(pl.col("lon").is_not_null()).then(content_id(content))).alias(key)
        )

    def _tagged(self, given: _Fields) -> Iterator[Batch]:
        fields = {"line": given["line"], "problem": given["problem"]}
        shapes = self.locate(given, fields)
        if shapes is None:
            shapes = shapely.points(fields["lon"].to_numpy(), fields["lat"].to_numpy())
            shapes[(fields["lon"] + fields["lat"]).is_null().to_numpy()] = None
        blank = pl.repeat(None, len(shapes), dtype=pl.String, eager=True)
        tags = {
            tag: texts(given.get(tag, blank), markers=False)
            for tag in (*TAGS, "id", "way_id", "type")
        }
        frame = pl.DataFrame(tags | fields | {"flat": shapely.get_dimensions(shapes) <= 0})
        initial = pl.coalesce(
            pl.col("id", "type")
            .str.to_lowercase()
            .str.extract(r"^(n|w|r)(?:ode|ay|elation)?(?:/?\d+)?$")
        )
        kinds = {"n": "node", "w": "way", "r": "relation"}
        guess = pl.when("flat").then(pl.lit("node")).otherwise(pl.lit("way"))
        rows = frame.with_columns(
            type=initial.replace(kinds).fill_null(guess),
            number=pl.coalesce(
                pl.col("id").str.replace(r"^[a-z]+/?(\d+)$", "$1"),
                "way_id",
                content_id([pl.col("lon", "lat", *TAGS)]),
            ),
            time=parse_times(given.get("time", blank), self.date_order)["time"],
            deleted=False,
            new=True,
        )
        yield from osm_batches(OsmObjects(rows, shapes, ~shapely.is_missing(shapes)), self.options)


def content_id(parts: list) -> pl.Expr:
    joined = polars_hash.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return pl.lit("auto:") + joined.nchash.xxh3_64().cast(pl.String)


def with_dates(dates: pl.Series, times: pl.Series) -> pl.Series:
    """Times of day joined to the dates in another column; full times stay as they are."""
    day = dates.cast(pl.String).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock = times.cast(pl.String).str.replace(r"^1899-12-3\d ", "")
    return (day + " " + clock).zip_with(
        clock.str.contains(r"^\d\d?(:|\s*[AaPp])").fill_null(False), clock
    )


def _unreadable(name: str, given: _Fields, fields: _Fields, complaint: str) -> None:
    if fields[name].null_count() > given[name].null_count():
        value = given[name].cast(pl.String).str.head(40)
        # In a check-in whose columns have slipped, the value could be the user's id.
        shown = (
            pl.lit(f"{name} ")
            if "user_id" in given
            else pl.format(f"{name} '{{}}' ", pl.lit(value))
        )
        _note(fields, fields[name].is_null() & value.is_not_null(), shown + complaint)


def _note(fields: _Fields, rows: pl.Series, problem: pl.Expr) -> None:
    fields["problem"] = pl.select(
        pl.coalesce(fields["problem"], pl.when(rows).then(problem))
    ).to_series()
