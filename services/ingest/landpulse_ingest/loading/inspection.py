"""What Landpulse understands in some files: a load like any other, into a map that keeps counts."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, cast

import numpy as np
import polars as pl
import shapely
import tzfpy

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.loading.events import EventConverter, Origin
from landpulse_ingest.loading.intake import LoadTarget, Outcome, outcome_of
from landpulse_ingest.loading.loader import FEW_STRAYS, Loader, NotOneCity
from landpulse_ingest.loading.reports import Distinct, Report, kept_rows
from landpulse_ingest.records.batch import SCHEMAS, Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.state.identities import id_prefix
from landpulse_ingest.tables.requirements import Unrecognised
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Grid
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["inspect_sources"]

_EXAMPLES = 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def inspect_sources(
    sources: Iterable[Source],
    options: ReadOptions,
    taxonomy: Taxonomy | None = None,
    timezone: str | None = None,
) -> dict[str, Any]:
    """The report that `landpulse inspect --json` prints."""
    files = list(sources)

    def summary(bounded: bool) -> dict[str, Any]:
        run = _DryRun(Taxonomy.own() if taxonomy is None else taxonomy, timezone, bounded)
        return run.summary(list(Loader(cast(LoadTarget, run), options).load(files)))

    try:
        found = summary(bounded=True)
    except NotOneCity as refusal:
        found = summary(bounded=False)
        found["notes"].append(f"A new map refuses this: {refusal}")
    except Unrecognised:
        trees = {file: tree for file in files if (tree := _as_taxonomy(file))}
        if not trees:
            raise
        found = inspect_sources([f for f in files if f not in trees], options, taxonomy, timezone)
        found["notes"] += [f"{file} is a taxonomy; give it with --taxonomy." for file in trees]
        kind = ", ".join(filter(None, (found["kind"], "taxonomy")))
        return found | {"kind": kind, "taxonomy_nodes": sum(map(len, trees.values()))}
    far = sum(count for why, count in found["rejected_reasons"].items() if " km from " in why)
    if far > FEW_STRAYS:
        found = summary(bounded=False) | {"accounts": found["accounts"]}
        found["notes"].append(
            f"This covers more than a city. The totals are of all of it, and a map rejects {far:,} "
            "rows as too far from its centre; choose a city with --bbox or --boundary."
        )
    return found


@dataclass
class _DryRun:
    """A load's target that converts each batch as a new map would, and publishes nothing."""

    taxonomy: Taxonomy
    timezone: str | None
    bounded: bool  # to one city
    grid: Grid | None = None
    distinct: Distinct = field(default_factory=Distinct)
    corners: list[np.ndarray] = field(default_factory=list)
    times: list[Any] = field(default_factory=list)
    unknown: set[str] = field(default_factory=set)
    local: bool = False
    as_of: int | None = None

    def _unheeded(self, *_: object) -> None:
        """What a load tells a map besides its records."""

    undo = first_stamp = wait_for_room = set_rule = _unheeded

    def record_load(self, *_: object) -> int:
        return 0

    def id_prefix(self, source: str) -> str:
        return id_prefix(source)

    def has_grid(self) -> bool:
        return self.grid is not None or not self.bounded

    def accept(self, batch: Batch, origin: Origin) -> Outcome:
        boxes = _boxes(batch.rows)
        points = boxes[:, :2]
        if len(points) and not self.corners:
            grid = Grid.around_points(*points.T)
            self.grid = grid if self.bounded else None
            self.timezone = self.timezone or tzfpy.get_tz(grid.lon, grid.lat) or "UTC"
        self.as_of = batch.as_of or self.as_of
        # Local times wait for a map's zone, which a file inspected alone may not give.
        converter = EventConverter(self.grid, self.timezone or "UTC", self.taxonomy, secret="")
        if "geometry" in batch.rows:
            outcome = outcome_of(batch, converter.distant(batch, points))
        else:
            events = converter.events(batch, origin)
            outcome = outcome_of(batch, events.verdict)
            self._places(events.places, origin)
            self._span(events.checkins["time"].cast(pl.Int64) * 1_000_000)
            self.unknown.update(events.verdict.unknown_counts())
            self.local |= batch.rows["local"].any()
        rows = kept_rows(batch, outcome)
        if batch.kind != "places":
            paths = [pl.col("land_use").cast(pl.Categorical)] * (batch.kind == "labels")
            self.distinct.add(batch.kind, rows, *paths)
        if len(boxes := _boxes(rows) if outcome.left_out else boxes):
            self.corners += [boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]
        return outcome

    def _places(self, events: pl.DataFrame, origin: Origin) -> None:
        self._span(events.filter("recorded", pl.col("time") != origin.stamp)["time"])
        # Any place record outranks the place that a check-in implies.
        ranked = events.with_columns(id="key", time=pl.col("time") - 2**60 * ~pl.col("recorded"))
        self.distinct.add("places", ranked, pl.col("category").cast(pl.Categorical))

    def _span(self, times: pl.Series) -> None:
        self.times += [times.min(), times.max()] if len(times) else []

    def _column(self, kind: Any, name: str) -> pl.Series:
        rows = self.distinct.standing(kind)
        return pl.Series(dtype=pl.String) if rows is None else rows[name].cast(pl.String)

    def summary(self, reports: list[Report]) -> dict[str, Any]:
        paths = self._column("places", "category")
        nested = paths.str.contains(SEPARATOR, literal=True).any()
        notes = [f"{one.name}: {doubt}" for one in reports for doubt in one.doubts()]
        if self.unknown and not nested:
            notes.append(
                "The categories are flat names that the tree lacks. That works, but --taxonomy "
                "FILE would tell the models which are related, and they would learn more."
            )
        if self.local:
            notes.append(
                f"Times with no zone are local time, here taken as {self.timezone or 'UTC'}."
            )
        accepted = sum((one.accepted for one in reports), Counter[str]())
        reasons = sum((one.reasons for one in reports), Counter[str]())
        kinds = [kind for kind in SCHEMAS if accepted[kind] and kind != "localities"]
        extent = (*np.min(self.corners, 0), *np.max(self.corners, 0)) if self.corners else ()
        return {
            "kind": ", ".join(kinds) or None,
            **dict.fromkeys(SCHEMAS, 0) | self.distinct.counts(),
            "closed": sum(one.closed for one in reports),
            "rejected": reasons.total(),
            "rows": accepted.total(),
            "first_time": _iso(min(self.times, default=None)),
            "last_time": _iso(max(self.times, default=None)),
            "as_of": _iso(self.as_of),
            "extent": [round(float(edge), 6) for edge in extent] or None,
            "timezone": self.timezone,
            "files": [table | {"input": one.name} for one in reports for table in one.log.tables],
            "accounts": [one.account() for one in reports],
            "taxonomy_nodes": 0,
            "categories": _frequencies(paths.str.split(SEPARATOR).list.first()),
            "unknown_categories": _frequencies(paths.filter(paths.is_in(list(self.unknown)))),
            "land_uses": _frequencies(self._column("labels", "land_use")),
            "rejected_reasons": dict(reasons.most_common(_EXAMPLES)),
            "rejected_rows": [
                {"file": one.name, "line": problem.line, "reason": problem.reason}
                for one in reports
                for problem in one.problems
            ][:_EXAMPLES],
            "notes": notes,
        }


def _boxes(rows: pl.DataFrame) -> np.ndarray:
    if "geometry" in rows:
        return shapely.bounds(shapely.from_wkb(rows["geometry"].drop_nulls().to_numpy()))
    return np.tile(rows.select("lon", "lat").drop_nulls().to_numpy(), 2)


def _as_taxonomy(source: Source) -> Taxonomy | None:
    """The file's tree if it is clearly one; nearly any text would pass as a flat list of names."""
    with suppress(InputError):
        tree = read_taxonomy(source, guess=False)
        if any(SEPARATOR in path for path in tree.paths):
            return tree
    return None


def _frequencies(names: pl.Series) -> dict[str, int]:
    counted = names.alias("name").value_counts().sort(["count", "name"], descending=[True, False])
    return dict(counted.iter_rows())


def _iso(micros: int | None) -> str | None:
    if micros is None:
        return None
    return (_EPOCH + timedelta(microseconds=micros)).isoformat().replace("+00:00", "Z")
