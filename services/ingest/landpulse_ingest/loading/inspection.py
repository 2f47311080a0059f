"""What Landpulse understands in some files, without loading them into a map."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pyproj
import shapely
import tzfpy

from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.osm.tree import osm_taxonomy
from landpulse_ingest.records.batch import SCHEMAS, Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.selection import excluded
from landpulse_ingest.tables.positions import REACH_KM, strays
from landpulse_ingest.tables.recognition import Layout
from landpulse_ingest.tables.requirements import Unrecognised
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.errors import InputError
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["inspect_sources"]

_EXAMPLES = 20
_KIND = pl.Enum(list(SCHEMAS))
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def inspect_sources(
    sources: Iterable[Source],
    options: ReadOptions,
    taxonomy: Taxonomy | None = None,
    timezone: str | None = None,
) -> dict[str, Any]:
    """The report that `landpulse inspect --json` prints."""
    tally = _Tally(options, taxonomy)
    for source in sources:
        tally.take(source)
    return tally.report(timezone)


@dataclass
class _Tally:
    options: ReadOptions
    taxonomy: Taxonomy | None
    tables: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rows: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)
    visits: list[np.ndarray] = field(default_factory=list)  # a hash of each check-in
    things: list[pl.DataFrame] = field(default_factory=list)  # all else, with implied places
    times: list[tuple[int, bool]] = field(default_factory=list)
    as_of: int | None = None
    nodes: int = 0

    def take(self, source: Source) -> None:
        def hear(form: str, found: Layout | Unrecognised | None) -> None:
            if isinstance(found, Unrecognised):
                self.notes.append(f"{source.name}: a table was passed over: {found}")
                return
            crs = found and found.crs and _crs_name(found.crs)
            columns = found.fields if found else {}
            self.tables.append(
                {"file": source.name, "format": form, "columns": columns, "crs": crs}
            )

        notes = len(self.notes)
        try:
            for batch in read(source, self.options, hear):
                self._count(source.name, batch)
        except Unrecognised:
            if not (tree := _as_taxonomy(source)):
                raise
            self.nodes += len(tree)
            self.notes[notes:] = [f"{source.name} is a taxonomy; give it with --taxonomy."]
            hear("taxonomy", None)

    def _count(self, name: str, batch: Batch) -> None:
        kind, rows, rejected = batch.kind, batch.rows, batch.rejected.select("line", "reason")
        self.as_of = batch.as_of or self.as_of
        self.rows[kind] += rows.height
        if "category" in rows.columns:
            tree = self.taxonomy or (
                osm_taxonomy() if batch.provider == "osm" else Taxonomy.empty()
            )
            rows = rows.hstack(tree.resolve(rows["category"], rows["category_id"]))
            refused = pl.col("problem").is_not_null()
            rejected = pl.concat(
                [rejected, rows.filter(refused).select("line", reason="problem")]
            ).sort("line")
            rows = rows.filter(~refused & ~excluded(pl.col("path"), self.options.exclude))
            for local, part in rows.drop_nulls("time").group_by("local"):
                self.times += [(part["time"].min(), *local), (part["time"].max(), *local)]  # type: ignore[list-item]
        else:
            x0, y0, x1, y1 = shapely.bounds(shapely.from_wkb(rows["geometry"].to_numpy())).T
            label = pl.col("land_use") if kind == "labels" else pl.lit(None, pl.String)
            lon, lat = (
                pl.Series((x0 + x1) / 2, nan_to_null=True),
                pl.Series((y0 + y1) / 2, nan_to_null=True),
            )
            rows = rows.with_columns(
                lon=lon, lat=lat, path=label, known=True, line=pl.lit(None, pl.Int64)
            )
        if kind == "checkins":
            self.visits.append(rows.select("place_id", "user_id", "time").hash_rows().to_numpy())
            implied = rows.drop_nulls(["lon", "path"]).unique("place_id", keep="first")
            # Any place record outranks the place that a check-in implies.
            kind, rows = (
                "places",
                implied.with_columns(id="place_id", closed=False, time=pl.lit(-1, pl.Int64)),
            )
        # Hashes and categoricals, because a slice of text keeps its whole batch in memory.
        own = (
            pl.col("id").hash(),
            pl.col("path").cast(pl.Categorical),
            pl.lit(kind, _KIND).alias("kind"),
        )
        stamp = pl.col("time").fill_null(batch.as_of or 2**62)
        self.things.append(rows.select(*own, stamp, "line", "lon", "lat", "known", "closed"))
        if sum(map(len, self.things)) > 2 * len(self.things[0]):
            self.things = [self._latest()]
        general = (
            rejected["reason"]
            .str.replace(r" '.*' ", " ")
            .str.replace(r"^lon \S+ lat \S+", "the position")
        )
        self.reasons.update(dict(general.value_counts().iter_rows()))
        self.examples += [
            {"file": name} | row for row in rejected.head(_EXAMPLES - len(self.examples)).to_dicts()
        ]

    def _latest(self) -> pl.DataFrame:
        ordered = pl.concat(self.things).sort("time", "closed", maintain_order=True)
        return ordered.unique(["kind", "id"], keep="last", maintain_order=True)

    def report(self, timezone: str | None) -> dict[str, Any]:
        if not self.things:
            self._count("", Batch("places", pl.DataFrame(schema=SCHEMAS["places"])))
        everything = self._latest().cast({"path": pl.String})
        things = everything.filter(~pl.col("closed"))
        places = things.filter(kind="places")
        counts = dict.fromkeys(SCHEMAS, 0) | dict(things["kind"].value_counts().iter_rows())
        visits = np.concatenate([np.empty(0, np.uint64), *self.visits])
        visits.sort()
        counts["checkins"] = len(visits) - int((visits[1:] == visits[:-1]).sum())
        extent = None
        if things.height:
            lon, lat = things["lon"].to_numpy(), things["lat"].to_numpy()
            extent = [
                round(float(edge), 6) for edge in (lon.min(), lat.min(), lon.max(), lat.max())
            ]
            timezone = timezone or tzfpy.get_tz(np.median(lon), np.median(lat))
            self._note_strays(things["line"], lon, lat)
        self._note_categories(places)
        times = [_moment(time, timezone if local else None) for time, local in self.times]
        if any(local for _, local in self.times):
            self.notes.append(
                f"Times with no zone are local time, here taken as {timezone or 'UTC'}."
            )
        kinds = [kind for kind in SCHEMAS if self.rows[kind]] + ["taxonomy"] * bool(self.nodes)
        top = places["path"].str.split(SEPARATOR).list.first()
        return {
            "kind": ", ".join(kinds) or None,
            **counts,
            "closed": everything.height - things.height,
            "rejected": self.reasons.total(),
            "rows": self.rows.total(),
            "first_time": _iso(min(times, default=None)),
            "last_time": _iso(max(times, default=None)),
            "as_of": _iso(_moment(self.as_of, None) if self.as_of else None),
            "extent": extent,
            "timezone": timezone,
            "files": self.tables,
            "taxonomy_nodes": self.nodes,
            "categories": _frequencies(top),
            "unknown_categories": _frequencies(self._unknown(places)),
            "land_uses": _frequencies(things.filter(kind="labels")["path"]),
            "rejected_reasons": dict(self.reasons.most_common(_EXAMPLES)),
            "rejected_rows": self.examples,
            "notes": self.notes,
        }

    def _note_strays(self, lines: pl.Series, lon: np.ndarray, lat: np.ndarray) -> None:
        far = strays(lon, lat)
        if far.any():
            shown = ", ".join(map(str, lines.filter(far).drop_nulls().sort().head(5)))
            where = f" (line {shown}{', ...' * int(far.sum() > 5)})" if shown else ""
            self.notes.append(
                f"More than {REACH_KM} km from the middle of the data: {far.sum():,} of "
                f"{len(far):,} positions{where}. A map rejects those; choose a city with --bbox "
                "or --boundary."
            )

    def _unknown(self, places: pl.DataFrame) -> pl.Series:
        """With no taxonomy, the places' own paths are the tree; with none of those, no tree."""
        unknown = (self.taxonomy or Taxonomy.empty()).unknown(places)
        has_tree = self.taxonomy or places["path"].str.contains(SEPARATOR, literal=True).any()
        return unknown if has_tree else unknown.clear()

    def _note_categories(self, places: pl.DataFrame) -> None:
        if places.height and not self.taxonomy and not places["path"].str.contains(SEPARATOR).any():
            self.notes.append(
                "The categories are flat names. That works, but --taxonomy FILE would tell the "
                "models that a bakery and a cafe are both food, which they learn more from."
            )


def _as_taxonomy(source: Source) -> Taxonomy | None:
    """The file's tree if it is clearly one; nearly any text would pass as a flat list of names."""
    with suppress(InputError):
        tree = read_taxonomy(source, guess=False)
        if any(SEPARATOR in path for path in tree.paths):
            return tree
    return None


def _crs_name(crs: str) -> str:
    found = pyproj.CRS(crs)
    return ":".join(found.to_authority() or [found.name])


def _frequencies(names: pl.Series) -> dict[str, int]:
    counted = names.alias("name").value_counts().sort(["count", "name"], descending=[True, False])
    return dict(counted.iter_rows())


def _moment(micros: int, zone: str | None) -> datetime:
    moment = _EPOCH + timedelta(microseconds=micros)
    return moment.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) if zone else moment


def _iso(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None
