"""Batches as the map needs them: on its grid and clock, in its taxonomy, with users hashed."""

import time
from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_ingest.loading.hashes import digests, hashed_users, place_keys
from landpulse_ingest.records.batch import REJECTED, SCHEMAS, Batch
from landpulse_ingest.records.selection import excluded
from landpulse_shared.categories import UNCATEGORISED
from landpulse_shared.grid import MAX_DISTANCE, Floats, Grid
from landpulse_shared.messages import CHECKIN_EVENTS, PLACE_EVENTS, PLACE_RECORDS, conformed
from landpulse_shared.sources import OWN, among, source_key
from landpulse_shared.store.journals import implied_by
from landpulse_shared.taxonomy import Taxonomy
from landpulse_shared.tree import with_property

__all__ = ["REQUEST", "EventConverter", "Events", "Origin", "Verdict"]

FUTURE_SECONDS = 300  # allowed for clocks that run ahead
MAX_FOOTPRINT_BYTES = 20_000
REQUEST = "request"  # a column that says, in a batch of several requests, whose each row is
_WHERE = ["lon", "lat", "category", "category_id"]
_CONTENT = [name for name in PLACE_RECORDS if name not in ("key", "time", "digest", "load")]


class Origin(msgspec.Struct, frozen=True):
    """Where a batch came from."""

    name: str
    stamp: int  # the time of places that have none, in microseconds
    source: str = OWN  # whose records these are
    exclude: tuple[str, ...] = ()
    label_part: int | None = None  # set for the parts of a `--labels` file
    hashed: bool = False  # these are dead letters sent again, whose user ids are our own hashes
    load: int = 0  # the number of the load that they are part of
    guarded: bool = False  # they may not replace places with plainly different ones


@dataclass(frozen=True)
class Verdict:
    """What the map made of a batch's rows."""

    rejected: pl.DataFrame
    left_out: list[int]  # the positions of the rows that were rejected or excluded
    unknown: pl.DataFrame = field(default_factory=pl.DataFrame)  # places of an unknown `path`

    def unknown_counts(self) -> dict[str, int]:
        return dict(self.unknown["path"].value_counts().iter_rows()) if len(self.unknown) else {}


@dataclass(frozen=True)
class Events:
    places: pl.DataFrame
    checkins: pl.DataFrame
    verdict: Verdict


@dataclass(frozen=True)
class EventConverter:
    """The map's fixed settings. A map that has seen no position yet has no grid."""

    grid: Grid | None
    timezone: str | None
    taxonomy: Taxonomy
    secret: str
    forgotten: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))

    def events(self, batch: Batch, origin: Origin) -> Events:
        rows = self._timed(batch.rows).with_row_index("row")
        convert = self._places if batch.kind == "places" else self._checkins
        rows, places, checkins = convert(rows, origin)
        rejected, left_out = batch.rejected, []
        if rows["problem"].count():
            bad = rows.drop_nulls("problem")
            rejected, left_out = pl.concat([rejected, _as_rejected(bad)]), bad["row"].to_list()
        if places.is_empty():
            return Events(_NO_PLACES, checkins, Verdict(rejected, left_out))
        if origin.exclude:
            unwanted = excluded(pl.col("path"), origin.exclude)
            left_out += places.filter(unwanted)["row"].to_list() if "row" in places else []
            places = places.filter(~unwanted)
        verdict = Verdict(rejected, left_out, self._unknown(places))
        return Events(self._place_events(places, origin), checkins, verdict)

    def distant(self, batch: Batch, points: Floats) -> Verdict:
        """Rejects the shapes whose `points` lie too far away."""
        drawn = batch.rows.with_row_index().drop_nulls("geometry")
        near = self.grid.covers(*self.grid.project(*points.T)) if self.grid else True
        far = drawn.filter(~pl.col("closed") & ~pl.Series(np.broadcast_to(near, len(drawn))))
        reason = pl.lit(f"more than {MAX_DISTANCE / 1000:.0f} km from the map's centre")
        letters = far.with_columns(reason=reason).select("reason", record="id")
        return Verdict(pl.concat([batch.rejected, letters], how="diagonal"), far["index"].to_list())

    def shapes(self, batch: Batch) -> tuple[pl.DataFrame, Verdict]:
        """Streets, buildings or labels in grid metres, and what `distant` says of them."""
        assert self.grid
        shapes = shapely.from_wkb(batch.rows["geometry"].to_numpy())
        verdict = self.distant(batch, shapely.bounds(shapes[~shapely.is_missing(shapes)])[:, :2])
        shapes = self.grid.project_shapes(shapes)
        rows = batch.rows.with_columns(
            key=place_keys(batch.rows["id"]),
            geometry=pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary),
            bounds=pl.Series(shapely.bounds(shapes).round()),  # so that a reader can pass it over
        )
        return rows.drop("id").filter(~pl.int_range(pl.len()).is_in(verdict.left_out)), verdict

    def _places(self, rows: pl.DataFrame, origin: Origin) -> tuple[pl.DataFrame, ...]:
        rows = self._located(rows).with_columns(
            # A closure stands whatever else it says.
            problem=pl.coalesce("problem", pl.when(~pl.col("closed")).then("misplaced"))
        )
        places = _good(rows).with_columns(pl.col("time").fill_null(origin.stamp), recorded=True)
        return rows, places, _NO_CHECKINS

    def _checkins(self, rows: pl.DataFrame, origin: Origin) -> tuple[pl.DataFrame, ...]:
        users = rows["user_id"]
        users = users.cast(pl.UInt64) if origin.hashed else hashed_users(users, self.secret)
        seconds = (rows["time"] // 1_000_000).cast(pl.UInt32, strict=False)
        rows = rows.hstack([users.alias("user"), seconds.alias("second")])
        if len(self.forgotten):
            rows = rows.filter(~among(users.fill_null(0).to_numpy(), self.forgotten))
        rows, places = self._implied(rows) if rows["lon"].count() else (rows, _NO_PLACES)
        good = _good(rows)
        checkins = {
            "key": place_keys(good["place_id"]),
            "user": good["user"],
            "time": good["second"],
        }
        return rows, places, pl.DataFrame(checkins)

    def _implied(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The check-ins, the misplaced with a `problem`, and the places that they imply."""
        alike = [name for name in ("place_id", *_WHERE, REQUEST) if name in rows]
        implied = self._located(implied_by(_good(rows).drop_nulls("lon"), *alike))
        if implied["misplaced"].count():
            wrong = implied.drop_nulls("misplaced").select(*_WHERE, "misplaced").unique()
            rows = rows.join(wrong, _WHERE, "left", nulls_equal=True, maintain_order="left")
            rows = rows.with_columns(problem=pl.coalesce("problem", "misplaced"))
        stated = pl.coalesce("category", "category_id").is_not_null()
        implied = self._homes_centred(implied.filter(pl.col("misplaced").is_null() & stated))
        blank = (pl.lit(None, SCHEMAS["places"][n]).alias(n) for n in _ONLY_RECORDS)
        places = implied.rename({"place_id": "id"})
        return rows, places.with_columns(*blank, closed=False, recorded=False)

    def _unknown(self, places: pl.DataFrame) -> pl.DataFrame:
        if places["known"].all():
            return pl.DataFrame()
        places = places.select(pl.col(f"^(path|known|{REQUEST})$").filter(~pl.col("closed")))
        paths = self.taxonomy.unknown(places).unique().implode()
        return places.filter(~pl.col("known"), pl.col("path").is_in(paths))

    def _homes_centred(self, implied: pl.DataFrame) -> pl.DataFrame:
        """A home that moved with each reading of a phone's position would tell of each visit."""
        if not (self.grid and implied["home"].any()):
            return implied
        homes = implied["home"].arg_true()
        x, y = (implied[axis].gather(homes).to_numpy() for axis in "xy")
        x, y = self.grid.centres(self.grid.cells_at(x, y))
        return implied.with_columns(
            implied["x"].clone().scatter(homes, x), implied["y"].clone().scatter(homes, y)
        )

    def _timed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Wall-clock times become UTC, and impossible times get a `problem`."""
        times, latest = rows["time"], int((time.time() + FUTURE_SECONDS) * 1e6)
        if not rows["local"].any() and 0 <= (times.min() or 0) <= (times.max() or 0) <= latest:  # type: ignore[operator]
            return rows.hstack([_NO_PROBLEM.clear(len(rows))])
        when, problem = pl.col("time"), pl.lit(None, pl.String)
        if rows["local"].any() and self.timezone:
            # A time that summer time skipped is read on the clock of an hour before.
            utc = pl.coalesce(self._utc(when), self._utc(when - 3600_000_000) + 3600_000_000)
            rows = rows.with_columns(time=pl.when("local").then(utc).otherwise(when), local=False)
        elif rows["local"].any():
            why = "the time has no zone, and nor has the map yet: send places first, or a zone"
            problem = pl.when("local").then(pl.lit(why))
        future = pl.when(when > latest).then(pl.lit("the time is in the future"))
        ancient = pl.when(when < 0).then(pl.lit("the time is before 1970"))
        return rows.with_columns(problem=pl.coalesce(problem, future, ancient))

    def _utc(self, wall_clock: pl.Expr) -> pl.Expr:
        zoned = wall_clock.cast(pl.Datetime("us")).dt.replace_time_zone(
            self.timezone, ambiguous="earliest", non_existent="null"
        )
        return zoned.dt.epoch("us")

    def _located(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds `x`, `y`, a category `path`, if it is `known` or a `home`, and why `misplaced`."""
        x = y = np.full(len(rows), np.nan)
        far = np.zeros(len(rows), bool)
        if self.grid:
            x, y = self.grid.project(rows["lon"].to_numpy(), rows["lat"].to_numpy())
            far = ~self.grid.covers(x, y)
        found = self.taxonomy.resolve(rows["category"], rows["category_id"])
        centre = f"{self.grid.lat:.3f}, {self.grid.lon:.3f}" if self.grid else ""
        why = f"more than {MAX_DISTANCE / 1000:.0f} km from the map's centre (lat, lon {centre})"
        return rows.with_columns(
            x=x,
            y=y,
            path=found["path"].fill_null(UNCATEGORISED),
            home=with_property(pl.lit(found["path"]), "home"),
            known=found["known"] | found["path"].is_null(),
            misplaced=pl.when(pl.Series(far)).then(pl.lit(why)).otherwise(found["problem"]),
        )

    def _place_events(self, places: pl.DataFrame, origin: Origin) -> pl.DataFrame:
        if places.is_empty():
            return _NO_PLACES
        is_open, public = ~pl.col("closed"), ~pl.col("home")
        events = places.with_columns(
            # Centimetres, so that a position is the same on every machine.
            pl.when(is_open).then(pl.col("x", "y").round(2)).otherwise(0.0),
            # Blanked first, because a null only hides the text beneath it.
            pl.when(is_open & public)
            .then(pl.col("name", "brand", "address"))
            .otherwise(pl.lit(""))
            .replace("", None),
            pl.col("visitors").fill_null(0),
            key=place_keys(places["id"]),
            category=pl.when(is_open).then("path"),
            footprint=self._footprints(places["footprint"]),
            source=pl.lit(source_key(origin.source), pl.UInt32),
            load=pl.lit(origin.load, pl.Int64),
            file=pl.lit(source_key(origin.name) if origin.load else None, pl.UInt32),
        )
        centimetres = (pl.col("x", "y") * 100).round().cast(pl.Int64, strict=False)
        digest = digests(events.select(_CONTENT).with_columns(centimetres))
        return conformed(events.with_columns(digest=digest), PLACE_EVENTS)

    def _footprints(self, footprints: pl.Series) -> pl.Series:
        if not self.grid or not footprints.count():
            return footprints
        shapes = self.grid.project_shapes(shapely.from_wkb(footprints.to_numpy()))
        intricate = shapely.get_num_coordinates(shapes) * 16 > MAX_FOOTPRINT_BYTES
        shapes[intricate] = shapely.simplify(shapes[intricate], 10)
        intricate = shapely.get_num_coordinates(shapes) * 16 > MAX_FOOTPRINT_BYTES
        shapes[intricate] = shapely.oriented_envelope(shapes[intricate])
        return pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)


_ONLY_RECORDS = ("name", "brand", "address", "visitors", "footprint")
_NO_PLACES, _NO_CHECKINS = pl.DataFrame(schema=PLACE_EVENTS), pl.DataFrame(schema=CHECKIN_EVENTS)
_NO_PROBLEM = pl.Series("problem", dtype=pl.String)


def _good(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("problem").is_null()) if rows["problem"].count() else rows


def _as_rejected(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows with a `problem`, as records that the POST routes would take."""
    fields = ("id", "place_id", *_WHERE, "name", "brand", "address", "closed", "visitors")
    clock = pl.col("time").cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    zone = pl.when("local").then(pl.lit("")).otherwise(pl.lit("Z"))
    record = pl.struct(*(name for name in fields if name in rows), time=clock + zone)
    user = pl.col("user_id") if "user_id" in rows else pl.lit(None, pl.String)
    return rows.select(
        "line", reason="problem", record=record.struct.json_encode(), user_id=user
    ).cast(REJECTED)
