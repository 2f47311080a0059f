"""Draws the regions of the districts that a worker owns, in the background."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
import numpy as np
import polars as pl
import shapely

from landpulse_fusion.background import BackgroundJob
from landpulse_fusion.gazetteer import Gazetteer
from landpulse_fusion.records import Overview, flat_cells
from landpulse_fusion.regions.districts import belongs_to, districts_near, surroundings
from landpulse_fusion.regions.finding import draw_regions
from landpulse_fusion.regions.naming import Namer
from landpulse_fusion.regions.region import Region
from landpulse_shared.bus import Bus
from landpulse_shared.bus.worker import FAULTS
from landpulse_shared.grid import Cells, Grid
from landpulse_shared.results.scores import Score, score_columns
from landpulse_shared.store import TRANSIENT, DocumentKind, Stale, Store
from landpulse_shared.store.city_reader import CityReader
from landpulse_shared.store.documents import LAYERS, digest_of
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.store.rules import THRESHOLD
from landpulse_shared.store.territory import Box
from landpulse_shared.workers.backlog import Backlog
from landpulse_shared.workers.urgency import hurried, stand_back, yielding

__all__ = ["BASIS", "DRAWN", "RegionJob", "basis_of", "drawn_regions"]

# Fields of the map: the `basis_of` that all districts were last marked for, and one that changes
# whenever a district is drawn.
BASIS, DRAWN = "basis", "drawn"
_LULL, _LONG_LULL = 0.1, 1.5  # seconds; the dearer regions are, the longer the lull they wait for
_REST, _LEAST_REST = 12, 4.0  # on a map that never pauses: in drawings, and in seconds
_FARTHEST_SCORE = 4000.0  # metres from any place's own point
_CELLS_AT_ONCE = 2000
_READ = Score.PATTERN, Score.TOPIC, Score.AMOUNT, Score.HOLDS, Score.MEMBERS


class Drawing(msgspec.Struct):
    inputs: str = ""  # a digest of all that the regions were drawn from
    regions: dict[str, list[Region]] = {}  # by function, in no order


def basis_of(store: Store, overview: Overview) -> str:
    """A digest of what bears on the regions of every district."""
    functions = {name: function.figures.r for name, function in overview.functions.items()}
    layers, rules = store.documents.of(*LAYERS, DocumentKind.LABELS), store.documents.rules()
    basis = functions, layers, rules[THRESHOLD], store.features.visited()
    return digest_of(msgspec.json.encode(basis))


def drawn_regions(store: Store, districts: Cells) -> Iterator[dict[str, list[Region]]]:
    return (_stored(store, district).regions for district in yielding(districts.tolist()))


class RegionJob(BackgroundJob):
    def __init__(
        self,
        store: Store,
        bus: Bus,
        overview: Callable[[], Overview],
        city_reader: CityReader,
        gazetteer: Callable[[], Gazetteer],
    ) -> None:
        super().__init__(store, bus, "regions")
        self._overview, self._city_reader, self._gazetteer = overview, city_reader, gazetteer
        self._before = [Due(store, queue) for queue in ("patterns", "fusion", "overview")]
        self._backlog = Backlog(store)
        self._took, self._rested = 0.0, time.monotonic()

    def mark(self, cells: Cells, pipe: Any) -> None:
        if len(cells):
            grid = self._store.grid
            self.due.mark(grid, districts_near(grid, cells), None, False, pipe)

    def tick(self, partitions: Collection[int], idle_for: float) -> None:
        waiting = [] if self.running() else self.due.waiting(partitions)
        if not waiting or self._backlog.holds_back():
            self._rested = time.monotonic()
            return
        lull = idle_for > min(max(_LULL, self._took / 2), _LONG_LULL)
        # While cells wait to be scored, a lull here is only a gap between their batches.
        every = range(self._store.partitions)
        lull = lull and not any(queue.waiting(every) for queue in self._before)
        if lull or time.monotonic() - self._rested > max(_REST * self._took, _LEAST_REST):
            self.start(self._run, waiting[0])

    def _run(self, claim: Claim) -> None:
        started, (district,) = time.monotonic(), claim.cells.tolist()
        basis = basis_of(self._store, overview := self._overview())
        try:
            drawing = self._draw(district, overview, basis)
        except (*TRANSIENT, Stale):
            raise
        except FAULTS:
            # It keeps the regions that it had, so that the others are still ranked.
            self._finish(claim, Drawing(regions=_stored(self._store, district).regions), basis)
            raise
        self._took = time.monotonic() - started if drawing else self._took
        self._finish(claim, drawing, basis)

    def _finish(self, claim: Claim, drawing: Drawing | None, basis: str) -> None:
        """One transaction, so that the ranking never takes this district for still waiting."""
        keys = self._store.keys
        marked = self._store.redis.hget(keys.map, BASIS)
        with self.due.finishing(claim) as pipe:
            if drawing:
                pipe.hset(keys.districts, int(claim.cells[0]), msgspec.msgpack.encode(drawing))
                pipe.hset(keys.map, DRAWN, secrets.token_hex(8))
            if marked != basis.encode():  # it may be gone again before the overview has seen it
                pipe.hdel(keys.map, BASIS)
            self._before[-1].request(pipe)

    def _draw(self, district: int, overview: Overview, basis: str) -> Drawing | None:
        """None if nothing that it is drawn from has changed."""
        store, grid = self._store, self._store.grid
        box = Box(*surroundings(grid, district))
        every = store.features.tiles()
        tiles, near = (
            every[box.holds(*_tile_grid(grid).centres(every), margin)]
            for margin in (0, _FARTHEST_SCORE)
        )
        versions, cells = store.features.versions(tiles), self._scores(near, box, overview)
        # The sources of a matched place may well count the same people.
        records = store.features.read("visits", tiles)
        visits = records.group_by("key").agg(pl.col("checkins").sum(), pl.col("visitors").max())
        hashes = [rows.hash_rows().sum() for rows in (cells, visits)]
        inputs = digest_of(msgspec.json.encode([basis, versions, hashes]))
        if (before := _stored(store, district)).inputs == inputs:
            return None
        reader = self._city_reader.beyond(box)
        city, threshold = reader.unbuilt(tiles), store.documents.rules()[THRESHOLD]
        held = reader is self._city_reader
        namer = Namer(city, self._gazetteer() if held else Gazetteer(city.streets, city.localities))
        if held and reader.part():  # confined meanwhile, so streets may be missing
            return self._draw(district, overview, basis)
        counted = store.features.visited()

        def draw(name: str) -> list[Region]:
            previous = before.regions.get(name, [])
            found = draw_regions(name, cells, namer, previous, threshold, visits, counted)
            middles = shapely.centroid(shapely.from_wkb(np.array([r.core for r in found], object)))
            own = belongs_to(grid, district, *shapely.get_coordinates(middles).T)
            return [found[at] for at in np.flatnonzero(own)]

        # Half of the work is Shapely's, which needs no interpreter.
        with ThreadPoolExecutor(1 if hurried() else 2, "regions") as pool:
            drawn = pool.map(draw, overview.functions)
            return Drawing(inputs, dict(zip(overview.functions, drawn, strict=True)))

    def _scores(self, tiles: Cells, box: Box, overview: Overview) -> pl.DataFrame:
        """Those of the cells in a box, with their fused values, sorted by cell."""
        grid, functions = self._store.grid, list(overview.functions)
        cells = np.sort(grid.cells_of(_tile_grid(grid).within_reach(tiles, _FARTHEST_SCORE)))
        cells = cells[box.holds(*grid.centres(cells))]
        parts = np.split(cells, range(_CELLS_AT_ONCE, len(cells), _CELLS_AT_ONCE))
        columns = score_columns(functions, *_READ)
        scores = pl.concat(self._store.scores.read(part, columns) for part in yielding(parts))
        stand_back()
        # The best pattern score nearby has no part in the fused values.
        unknown = dict.fromkeys(map(Score.PATTERN_MAX.of, functions), pl.lit(None, pl.Float64))
        fused = score_columns(functions, Score.FUSED_PATTERN, Score.FUSED_TOPIC)
        flat = flat_cells(scores.with_columns(**unknown), overview, wanted=fused)
        scored = pl.any_horizontal(pl.col(*map(Score.PATTERN.of, functions)).is_not_null())
        return scores.hstack(flat.drop("cell")).filter(scored).rechunk()


def _stored(store: Store, district: int) -> Drawing:
    stored = store.redis.hget(store.keys.districts, district)
    return msgspec.msgpack.decode(stored, type=Drawing) if stored else Drawing()


def _tile_grid(grid: Grid) -> Grid:
    return grid.resized(grid.size * grid.tile_side)
