"""The map-wide job: R and the extremes of disagreement, class shares, and regions."""

import time
from functools import partial

import msgspec
import polars as pl

from landpulse_fusion.agreement import figures, moments
from landpulse_fusion.background import BackgroundJob
from landpulse_fusion.gazetteer import Gazetteer
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import Function, Overview, flat_cells, record_schema
from landpulse_fusion.regions.finding import find_regions
from landpulse_fusion.regions.grouping import LINK
from landpulse_fusion.regions.naming import Namer
from landpulse_fusion.regions.notes import note_on, too_thin
from landpulse_fusion.regions.region import Region
from landpulse_shared.bus import Bus
from landpulse_shared.grid import distinct
from landpulse_shared.messages import Topic
from landpulse_shared.results.scores import PUBLIC, Score, score_columns
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.documents import LAYERS, digest_of
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.store.rules import THRESHOLD
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.status import read_status
from landpulse_shared.workers.training import MODELS

__all__ = ["MapWideJob"]

_LULL, _LONG_LULL = 0.3, 1.5  # seconds; the dearer regions are, the longer the lull they wait for
_DRAFT, _LOOK = "draft", 0.1  # a field of the map; seconds between looks at it
_COMPARED = Score.PATTERN, Score.TOPIC, Score.PATTERN_MAX


class MapWideJob(BackgroundJob):
    """Runs in the background and at a gentle pace, so that no cell waits for the whole map."""

    def __init__(self, store: Store, bus: Bus, reader: MapReader, city_reader: CityReader) -> None:
        super().__init__(store, bus, "overview", "regions")
        self._reader, self._city_reader = reader, city_reader
        self.gazetteer = Loaded(
            store,
            [DocumentKind.STREETS, DocumentKind.LOCALITIES],
            lambda _: Gazetteer(city_reader.streets(), city_reader.localities()),
        )
        self._looked, self._scoring = 0.0, Due(store, "patterns")
        self._drawn: tuple[object, dict[str, list[Region]]] = None, {}
        # On a map that never pauses, the figures get a tenth of the time and regions a fortieth.
        self._figures, self._drawing = Pace(rest=9, least=0.3), Pace(rest=40, least=2)

    def tick(self, idle_for: float) -> None:
        """Regions cost the most, so on a busy map they wait far longer than the figures."""
        lull = idle_for > min(max(_LULL, self._drawing.took / 2), _LONG_LULL)
        # While cells wait to be scored, a lull here is only a gap between their batches.
        lull = lull and not self._scoring.waiting(range(self._store.partitions))
        if self.running() or not (lull or self._figures.ready()):
            return
        if not self.start(partial(self._run, draw=lull or self._drawing.ready())):
            self._end_drafts()

    def _run(self, claim: Claim, draw: bool) -> None:
        with self._figures.working():
            overview = self._summarise(claim)
        if draw:
            with self._drawing.working():
                self._draw(claim, overview)
        else:
            self.due.request()
        self.due.finish(claim)

    def _summarise(self, claim: Claim) -> Overview:
        store, titles, before = self._store, self._reader.titles(), self._reader.overview()
        _, records = self._reader.records(record_schema(titles))
        functions = {}
        for name, title in titles.items():
            scores = (records[score.of(name)].to_numpy() for score in _COMPARED)
            functions[name] = Function(title, figures(moments(*scores)))
        overview = Overview(
            functions,
            classes=dict(sorted(records["land_use"].drop_nulls().value_counts().iter_rows())),
            models={str(model.kind): model.digest for model in store.documents.of(*MODELS)},
            cells=len(records),
        )
        with self.due.writing(claim) as pipe:
            pipe.hset(store.keys.map, "overview", msgspec.json.encode(overview))
        if claim.retaken or functions != before.functions:
            told = {name: function.figures._asdict() for name, function in functions.items()}
            self._bus.announce(Topic.CHANGES, [(0, msgspec.json.encode({"figures": told}))])
        return overview

    def _draw(self, claim: Claim, overview: Overview) -> None:
        keys, redis = self._store.keys, self._store.redis
        # Which drafts a first load happens to get depends on timing, so they hand on no ids.
        draft = bool(not redis.exists(keys.regions) or redis.hexists(keys.map, _DRAFT))
        _, records = self._reader.records(record_schema(overview.functions))
        cells = flat_cells(records, overview)
        regions = self._regions(cells, list(overview.functions), inherit=not draft)
        places, notes = cells["places"].to_numpy(), {}
        for name, found in regions.items():
            if note := note_on(found, cells[Score.PATTERN.of(name)].to_numpy(), places):
                notes[name] = note
            regions[name] = [] if too_thin(found, places.sum()) else found
        with self.due.writing(claim) as pipe:
            encoded = {name: msgspec.json.encode(found) for name, found in regions.items()}
            pipe.delete(keys.regions)  # a function may have been removed
            pipe.hset(keys.regions, mapping=encoded)
            pipe.hset(keys.map, "regions", digest_of(b"".join(encoded.values())))
            pipe.hset(keys.map, "notes", msgspec.json.encode(notes))
            if draft:
                pipe.hset(keys.map, _DRAFT, 1)

    def _end_drafts(self) -> None:
        """Once a map with cells has settled, its regions' ids last."""
        store = self._store
        if time.monotonic() - self._looked > _LOOK:
            self._looked = time.monotonic()
            drafted = store.redis.hexists(store.keys.map, _DRAFT)
            if drafted and (status := read_status(store)).settled and status.places:
                store.redis.hdel(store.keys.map, _DRAFT)

    def _regions(
        self, cells: pl.DataFrame, functions: list[str], inherit: bool
    ) -> dict[str, list[Region]]:
        if cells.is_empty():
            return {name: [] for name in functions}
        store, threshold = self._store, self._store.documents.rules()[THRESHOLD]
        scoring = cells.filter(
            pl.any_horizontal(pl.col(Score.PATTERN.of(f)) > 0 for f in functions)
        )["cell"].to_numpy()
        scoring = store.grid.within_reach(scoring, LINK + store.grid.size / 2)
        scores = store.scores.read(scoring, score_columns(functions, Score.HOLDS, Score.MEMBERS))
        cells = cells.select("cell", *score_columns(functions, *PUBLIC)).join(
            scores, "cell", "left"
        )
        cells = cells.filter(
            pl.any_horizontal(pl.col(*map(Score.PATTERN.of, functions)).is_not_null())
        )
        records = store.features.read("visits", distinct(store.grid.tiles_of(scoring)))
        # The sources of a matched place may well count the same people.
        visits = records.group_by("key").agg(pl.col("checkins").sum(), pl.col("visitors").max())
        # A new label changes the map, but none of what regions are drawn from.
        inputs = (
            [rows.hash_rows().sum() for rows in (cells, visits)],
            store.features.versions(store.features.tiles()),
            store.documents.of(*LAYERS, DocumentKind.LABELS),
            (functions, threshold, inherit),
        )
        if inputs != self._drawn[0]:
            namer = Namer(self._city_reader.city(), self.gazetteer())
            self._drawn = (
                inputs,
                {
                    name: find_regions(
                        name, cells, namer, self._reader.regions(name), threshold, visits, inherit
                    )
                    for name in functions
                },
            )
        return dict(self._drawn[1])
