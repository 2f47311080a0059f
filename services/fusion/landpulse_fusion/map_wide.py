"""The map-wide job: R and the extremes of disagreement, class shares, and the regions' ranks."""

import time

import msgspec
import numpy as np
import polars as pl

from landpulse_fusion.agreement import figures, moments
from landpulse_fusion.background import BackgroundJob
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import Function, Overview, record_schema
from landpulse_fusion.regions.districts import districts_near
from landpulse_fusion.regions.job import BASIS, DRAWN, basis_of, drawn_regions
from landpulse_fusion.regions.notes import note_on, too_thin
from landpulse_fusion.regions.ranking import ranked
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells
from landpulse_shared.messages import Topic
from landpulse_shared.results.scores import Score
from landpulse_shared.store import Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.status import read_status
from landpulse_shared.workers.training import MODELS

__all__ = ["MapWideJob"]

_LULL, _LOOK = 0.1, 0.1  # seconds: without work, and between looks at a draft
# Fields of the map: whether its regions are a draft, and what their ranks were made from.
_DRAFT, _RANKED = "draft", "ranked"
_COMPARED = Score.PATTERN, Score.TOPIC, Score.PATTERN_MAX


class MapWideJob(BackgroundJob):
    """Runs in the background and at a gentle pace, so that no cell waits for the whole map."""

    def __init__(self, store: Store, bus: Bus, reader: MapReader) -> None:
        super().__init__(store, bus, "overview")
        self._reader, self._districts, self._looked = reader, Due(store, "regions"), 0.0
        # On a map that never pauses, each gets a twentieth of the time.
        self._figures, self._ranking = Pace(rest=19, least=0.3), Pace(rest=19)

    def tick(self, idle_for: float) -> None:
        rested = idle_for > max(_LULL, min(self._figures.took, 1)) or self._figures.ready()
        if rested and not self.running() and not self.start(self._run):
            self._end_drafts()

    def _run(self, claim: Claim) -> None:
        with self._figures.working():
            titles = self._reader.titles()
            _, records = self._reader.records(record_schema(titles))
            overview = self._summarise(claim, titles, records)
        self._follow_districts(claim, overview, records)
        self.due.finish(claim)

    def _summarise(self, claim: Claim, titles: dict[str, str], records: pl.DataFrame) -> Overview:
        store, before, functions = self._store, self._reader.overview(), {}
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

    def _follow_districts(self, claim: Claim, overview: Overview, records: pl.DataFrame) -> None:
        """Have them drawn if need be, and rank their regions. Each that is done asks again."""
        store, keys = self._store, self._store.keys
        # Asked first: whatever is drawn after this is followed by another request.
        waiting = bool(self._districts.waiting(range(store.partitions)))
        marked, drawn, done = store.redis.hmget(keys.map, BASIS, DRAWN, _RANKED)
        basis = basis_of(store, overview).encode()
        made_from = basis + (drawn or b"")
        if marked == basis and (done == made_from or (waiting and not self._ranking.ready())):
            return
        cells = records["cell"].to_numpy()
        districts = districts_near(store.grid, cells) if len(cells) else cells
        known = np.array(store.redis.hkeys(keys.districts), np.int64)
        due = districts if marked != basis else np.setdiff1d(districts, known)
        if len(due) and (marked != basis or not waiting):
            self._districts.mark(store.grid, due, None, urgent=False)
        with self.due.writing(claim) as pipe:
            pipe.hset(keys.map, BASIS, basis)
            if not waiting and (emptied := np.setdiff1d(known, districts).tolist()):
                pipe.hdel(keys.districts, *emptied)
        if not len(due):
            with self._ranking.working():
                self._rank(claim, overview, records, districts, made_from)

    def _rank(
        self,
        claim: Claim,
        overview: Overview,
        records: pl.DataFrame,
        districts: Cells,
        made_from: bytes,
    ) -> None:
        keys, redis = self._store.keys, self._store.redis
        # Which drafts a first load happens to get depends on timing, so they hand on no ids.
        draft = bool(not redis.exists(keys.regions) or redis.hexists(keys.map, _DRAFT))
        drawn, places = list(drawn_regions(self._store, districts)), records["places"].to_numpy()
        encoded, notes = {}, {}
        for name in overview.functions:
            regions = [region for district in drawn for region in district.get(name, ())]
            regions = ranked(regions, () if draft else self._reader.regions(name))
            if note := note_on(regions, records[Score.PATTERN.of(name)].to_numpy(), places):
                notes[name] = note
            encoded[name] = msgspec.json.encode([] if too_thin(regions, places.sum()) else regions)
        with self.due.writing(claim) as pipe:
            pipe.delete(keys.regions)  # a function may have been removed
            pipe.hset(keys.regions, mapping=encoded)
            pipe.hset(keys.map, "regions", digest_of(b"".join(encoded.values())))
            pipe.hset(keys.map, "notes", msgspec.json.encode(notes))
            pipe.hset(keys.map, _RANKED, made_from)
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
