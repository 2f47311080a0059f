"""The map-wide job: R and the extremes of disagreement, class shares, and regions."""

import logging
import threading

import msgspec
import polars as pl

from landpulse.bus import Bus
from landpulse.messages import Topic
from landpulse.pace import Pace
from landpulse.store import TRANSIENT, Stale, Store
from landpulse.store.due import Claim, Due
from landpulse.training import MODELS
from landpulse.worker import FAULTS
from landpulse_fusion.agreement import figures, moments
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import Function, Overview, flat_cells, record_schema
from landpulse_fusion.regions import Region, find_regions

__all__ = ["Summary"]

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.5


class Summary:
    """Runs in the background and at a gentle pace, so that no cell waits for the whole map."""

    def __init__(self, store: Store, bus: Bus, reader: MapReader) -> None:
        self._store, self._bus, self._reader = store, bus, reader
        self.due = Due(store, "overview")
        self._pace = Pace(rest=9, least=0.3)
        self._thread: threading.Thread | None = None

    def tick(self, quiet: bool) -> None:
        if (self._thread and self._thread.is_alive()) or not (quiet or self._pace.ready()):
            return
        if claim := self.due.claim(0, 1):
            self._thread = threading.Thread(target=self._run, args=[claim], daemon=True)
            self._thread.start()

    def _run(self, claim: Claim) -> None:
        try:
            with self._pace.working():
                self._summarise(claim)
        except (*TRANSIENT, Stale):
            pass  # the claim stands, or someone else has finished it
        except FAULTS:
            log.exception("the map could not be summarised")

    def _summarise(self, claim: Claim) -> None:
        store, titles, before = self._store, self._reader.titles(), self._reader.overview()
        _, records = self._reader.records(record_schema(titles))
        functions = {}
        for name, title in titles.items():
            scores = (
                records[f"{name}_{s}"].to_numpy() for s in ("pattern", "topic", "pattern_max")
            )
            functions[name] = Function(title, figures(moments(*scores)))
        overview = Overview(
            functions,
            classes=dict(sorted(records["land_use"].drop_nulls().value_counts().iter_rows())),
            models={str(model.kind): model.digest for model in store.documents.of(*MODELS)},
            cells=len(records),
        )
        regions = self._regions(flat_cells(records, overview), list(titles))
        with self.due.writing(claim) as pipe:
            pipe.hset(store.keys.map, "overview", msgspec.json.encode(overview))
            encoded = {name: msgspec.json.encode(found) for name, found in regions.items()}
            pipe.hset(store.keys.regions, mapping=encoded)
        if claim.retaken or functions != before.functions:
            told = {name: function.figures._asdict() for name, function in functions.items()}
            self._bus.announce(Topic.CHANGES, [(0, msgspec.json.encode({"figures": told}))])
        self.due.finish(claim)

    def _regions(self, cells: pl.DataFrame, functions: list[str]) -> dict[str, list[Region]]:
        if cells.is_empty():
            return {name: [] for name in functions}
        threshold = self._store.documents.rules().get("threshold", DEFAULT_THRESHOLD)
        scoring = cells.filter(pl.any_horizontal(pl.col(f"{f}_pattern") > 0 for f in functions))
        wanted = {f"{f}_{part}" for f in functions for part in ("holds", "outline")}
        scores = self._store.scores.read(scoring["cell"].to_numpy())
        cells = cells.join(scores.select("cell", *wanted & set(scores.columns)), "cell", "left")
        return {
            name: find_regions(name, cells, self._store.grid, self._reader.regions(name), threshold)
            for name in functions
        }
