"""The map-wide job: R and the extremes of disagreement, class shares, and regions."""

import logging
import threading
from contextlib import suppress

import msgspec
import polars as pl

from landpulse_fusion.agreement import figures, moments
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import Function, Overview, flat_cells, record_schema
from landpulse_fusion.regions.finding import find_regions
from landpulse_fusion.regions.region import Region
from landpulse_shared.bus import Bus
from landpulse_shared.bus.worker import FAULTS, dead_letter
from landpulse_shared.messages import Topic
from landpulse_shared.results.scores import FUSED_RECORD, Score, score_columns
from landpulse_shared.store import TRANSIENT, Stale, Store
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.store.rules import THRESHOLD
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.training import MODELS

__all__ = ["MapWideJob"]

log = logging.getLogger(__name__)


_LULL, _LONG_LULL = 0.3, 1.5  # seconds; the dearer regions are, the longer the lull they wait for


class MapWideJob:
    """Runs in the background and at a gentle pace, so that no cell waits for the whole map."""

    def __init__(self, store: Store, bus: Bus, reader: MapReader) -> None:
        self._store, self._bus, self._reader = store, bus, reader
        self.due = Due(store, "overview")
        # On a map that never pauses, the figures get a tenth of the time and regions a fortieth.
        self._figures, self._drawing = Pace(rest=9, least=0.3), Pace(rest=40, least=2)
        self._thread: threading.Thread | None = None

    def tick(self, idle_for: float) -> None:
        """Regions cost the most, so on a busy map they wait far longer than the figures."""
        lull = idle_for > min(max(_LULL, self._drawing.took / 2), _LONG_LULL)
        if (self._thread and self._thread.is_alive()) or not (lull or self._figures.ready()):
            return
        if claim := self.due.claim(0, 1):
            job = claim, lull or self._drawing.ready()
            self._thread = threading.Thread(
                target=self._run, args=job, name="map-wide", daemon=True
            )
            self._thread.start()

    def _run(self, claim: Claim, draw: bool) -> None:
        try:
            with self._figures.working():
                overview = self._summarise(claim)
            if draw:
                with self._drawing.working():
                    self._draw(claim, overview)
            else:
                self.due.request()
            self.due.finish(claim)
        except (*TRANSIENT, Stale):
            pass  # the claim stands, or someone else has finished it
        except FAULTS as error:
            log.exception("the map could not be summarised")
            with suppress(*TRANSIENT, Stale):  # the next change tries again
                self._bus.reject(dead_letter("regions", "fusion", error, b""))
                self.due.finish(claim)

    def _summarise(self, claim: Claim) -> Overview:
        store, titles, before = self._store, self._reader.titles(), self._reader.overview()
        _, records = self._reader.records(record_schema(titles))
        functions = {}
        for name, title in titles.items():
            scores = (records[score.of(name)].to_numpy() for score in FUSED_RECORD)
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
        _, records = self._reader.records(record_schema(overview.functions))
        regions = self._regions(flat_cells(records, overview), list(overview.functions))
        with self.due.writing(claim) as pipe:
            encoded = {name: msgspec.json.encode(found) for name, found in regions.items()}
            pipe.delete(self._store.keys.regions)  # a function may have been removed
            pipe.hset(self._store.keys.regions, mapping=encoded)

    def _regions(self, cells: pl.DataFrame, functions: list[str]) -> dict[str, list[Region]]:
        if cells.is_empty():
            return {name: [] for name in functions}
        threshold = self._store.documents.rules()[THRESHOLD]
        scoring = cells.filter(
            pl.any_horizontal(pl.col(Score.PATTERN.of(f)) > 0 for f in functions)
        )
        scores = self._store.scores.read(
            scoring["cell"].to_numpy(), score_columns(functions, Score.HOLDS, Score.OUTLINE)
        )
        cells = cells.join(scores, "cell", "left")
        return {
            name: find_regions(name, cells, self._store.grid, self._reader.regions(name), threshold)
            for name in functions
        }
