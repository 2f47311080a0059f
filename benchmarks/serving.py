"""The read API over HTTP: point lookups beside a bare route, a map of 200,000 cells, and search."""

import math
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
import msgspec
import numpy as np
import polars as pl
import redis.asyncio
from fastapi import FastAPI, Response

from benchmarks.harness import Row, timed
from benchmarks.load import Load, embedded_store
from landpulse.wiring.embedded import embedded
from landpulse.wiring.serving import listen, serving
from landpulse.wiring.system import System
from landpulse_api.names.places import PlaceNames
from landpulse_api.names.words import words_of
from landpulse_fusion.history import record_changes
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Cells
from landpulse_shared.grid.packing import pack, unpack
from landpulse_shared.store import Store
from tests.running import Running, eventually

_SIDE = 448  # cells; 200,704 in all
_SCRIPT = """
request = function()
  local lat, lon = %r + %r * math.random(), %r + %r * math.random()
  return wrk.format(nil, string.format("/v1/cells/at?lat=%%.6f&lon=%%.6f", lat, lon))
end
"""
REPORT = """
done = function(summary, latency)
  io.write("rate ", summary.requests / summary.duration * 1e6)
  io.write(" p99 ", latency:percentile(99) / 1e3)
end
"""


def run(data: Path) -> list[Row]:
    if not shutil.which("wrk"):
        raise InputError("the serving benchmark needs wrk")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Running("up", data / "osm/tempe.osm.pbf", "--data-dir", folder) as live:
            rows = list(lookups(live, folder))
        with embedded(folder) as system:
            named = system.city_reader.city().places.drop_nulls("name")
            rows += large_map(system)
    return rows + [row for size in (20_000, 200_000) for row in search(named, size)]


def lookups(live: Running, data_dir: Path) -> Iterator[Row]:
    """Random points all over Tempe, against `landpulse up`."""
    west, south, east, north = live.settled()["bounds"]
    script = data_dir / "points.lua"
    script.write_text(_SCRIPT % (south, north - south, west, east - west) + REPORT)
    one = live.http.get("/v1/cells/at", params={"lon": west, "lat": south}).content
    with embedded(None) as other, listen("127.0.0.1", 0) as listener:
        other.store.redis.set("cell", one)
        with serving(_bare(str(other.settings.redis)), listener) as bare:
            for clients in (32, 1):
                # In turns, so that both meet the same weather. The first turn warms them up.
                turns = [
                    [wrk(u, script, clients, 1)[0] for u in (live.url, bare)] for _ in range(4)
                ]
                ours, theirs = np.median(turns[1:], axis=0).tolist()
                what = f"`GET /v1/cells/at`, idle, {clients} at a time"
                yield Row(
                    what, ours, theirs, "a bare FastAPI route with one GET", "requests/s", 0.7
                )
    lon, lat = np.random.default_rng(0).uniform((west, south), (east, north), (2000, 2)).T
    places = pl.DataFrame({"id": [f"b{n}" for n in range(len(lon))], "lon": lon, "lat": lat})
    places = places.with_columns(category=pl.lit("Cafe"))
    live.post("/v1/places", places.to_dicts())
    live.settled()
    with Load(live.url, embedded_store(str(data_dir)), places, 10_000):
        rate, slowest = wrk(live.url, script, 8, 6)
    under = "`GET /v1/cells/at`, 8 at a time, under 10,000 check-ins and 10 places a second"
    yield Row(under, rate, unit="requests/s")
    yield Row("The same, 99th percentile", slowest, unit="ms")


def large_map(system: System) -> Iterator[Row]:
    """Tempe's own results, repeated. Each request follows a change, so none is cached."""
    store, grid = system.store, system.store.grid
    own = np.sort(store.map.cells())
    records = [msgspec.json.decode(record or b"") for record in store.map.records(own)]
    across, up = np.mgrid[:_SIDE, :_SIDE].reshape(2, -1) - _SIDE // 2
    column, row = unpack(int(grid.cells_at(*grid.project(grid.lon, grid.lat))))
    cells, random = pack(column + across, row + up), np.random.default_rng(0)

    def rewrite(chosen: Cells) -> None:
        picks = zip(chosen.tolist(), random.integers(len(records), size=len(chosen)), strict=True)
        _write(store, {cell: msgspec.json.encode(records[n] | {"cell": cell}) for cell, n in picks})

    def median(request: Callable[[], httpx.Response]) -> float:
        seconds = []
        for _ in range(5):
            rewrite(np.unique(random.choice(cells, 30)))
            seconds.append(timed(lambda: request().raise_for_status()))
        return 1000 * statistics.median(seconds)

    for part in np.array_split(cells, 50):
        rewrite(part)
    x, y = (grid.lon + 180) / 360, 0.5 - math.asinh(math.tan(math.radians(grid.lat))) / math.tau
    tile = {z: f"/v1/tiles/{z}/{int(x * 2**z)}/{int(y * 2**z)}.mvt" for z in (6, 10, 13)}
    fields, box = (
        "?fields=land_use,land_use_confidence",
        ",".join(str(v + step) for step in (-0.1, 0.1) for v in (grid.lon, grid.lat)),
    )
    paths = {
        "a tile of land use at zoom 6, which merges them all": tile[6] + fields,
        "a tile of land use at zoom 10": tile[10] + fields,
        "a tile of land use at zoom 13": tile[13] + fields,
        "a tile with every column at zoom 10": tile[10],
        "the first 1,000 in a 20 km box": f"/v1/cells?bbox={box}",
        "the best 100 by a fused score": "/v1/cells?sort=-shopping_plaza_fused_topic&limit=100",
    }
    with (
        listen("127.0.0.1", 0) as listener,
        serving(system.app(read=True, write=False), listener) as url,
        httpx.Client(base_url=url, timeout=120) as http,
    ):
        size = f"{len(cells):,} cells"
        yield Row(f"{size}: the first request after a start", timed(lambda: http.get(tile[13])))
        for what, path in paths.items():
            yield Row(f"{size}: {what}", median(lambda path=path: http.get(path)), unit="ms")
        spread = random.normal((grid.lon, grid.lat), 0.05, (10_000, 2)).tolist()
        points = [{"lon": lon, "lat": lat} for lon, lat in spread]
        sites = {
            "features": [{"geometry": {"type": "Point", "coordinates": p}} for p in spread[:1000]]
        }
        for what, path, body in (
            ("10,000 points in one request", "/v1/cells/at", points),
            ("1,000 sites of 500 m summarised", "/v1/summarize", sites),
        ):
            taken = median(lambda path=path, body=body: http.post(path, json=body))
            yield Row(f"{size}: {what}", taken, unit="ms")


def search(named: pl.DataFrame, size: int) -> Iterator[Row]:
    """Tempe's names, repeated at 200 to the km², and looked up as they would be typed."""
    random = np.random.default_rng(0)
    lon, lat = random.random((2, size)) * math.sqrt(size / 200) / 100 + [[-112], [33]]
    places = named.select("name", "category").sample(size, with_replacement=True, seed=0)
    places = places.with_columns(id=pl.int_range(size).cast(pl.String), lon=lon, lat=lat)
    typed = [name[: random.integers(2, 14)] for name in named["name"].sample(100, seed=1)]
    queries = [words for text in typed if (words := words_of(text))]
    with (
        embedded(None) as system,
        listen("127.0.0.1", 0) as listener,
        serving(system.app(read=True, write=True), listener) as url,
        httpx.Client(base_url=url, timeout=120) as http,
    ):
        with system.running(["features"]):
            http.post("/v1/places", content=places.write_ndjson()).raise_for_status()
            eventually(lambda: _features_written(http.get("/v1/status").json(), size))

        def request(text: str) -> float:
            return timed(lambda: http.get("/v1/search", params={"q": text}).raise_for_status())

        first, later = request("a"), statistics.median(map(request, typed))
        (index, _), _ = PlaceNames(system.store).indexes()
    # The scan is given its text in memory, and already split and folded.
    whole = index.rows.select(pl.concat_str("name", "also", separator=" ")).to_series()
    texts = whole.replace({text: " " + " ".join(words_of(text)) for text in whole.unique()})

    def scan(words: list[str]) -> Cells:
        holds = (pl.first().str.contains(f" {word}", literal=True) for word in words)
        return texts.to_frame().select(pl.all_horizontal(holds).arg_true()).to_series().to_numpy()

    assert all(np.array_equal(index.find(words)[0], scan(words)) for words in queries)
    ours, theirs = (
        1000 * statistics.median(timed(lambda f=find, w=words: f(w)) for words in queries)
        for find in (index.find, scan)
    )
    what = f"Search of {size:,} named places"
    yield Row(f"{what}: finding all matches", ours, theirs, "a Polars scan", "ms", 2)
    yield Row(f"{what}: a whole request", 1000 * later, unit="ms")
    yield Row(f"{what}: the first request, which makes the index", first)


def _features_written(status: dict[str, Any], places: int) -> bool:
    return status["places"] == places and not status["waiting"]["features"]


def _bare(url: str) -> FastAPI:
    app, client = FastAPI(), redis.asyncio.from_url(url)
    app.state.stopping = threading.Event()  # `serving` sets it

    @app.get("/v1/cells/at")
    async def cell() -> Response:
        return Response(await client.get("cell"), media_type="application/json")

    return app


def wrk(url: str, script: Path, clients: int, seconds: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    options = "-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=30s", "-s", str(script)
    said = subprocess.run(["wrk", *options, url], capture_output=True, text=True, check=True).stdout
    figures = re.search(r"rate (\S+) p99 (\S+)", said)
    assert figures and "Non-2xx" not in said and "Socket errors" not in said, said
    return float(figures[1]), float(figures[2])


def _write(store: Store, records: dict[int, bytes | None]) -> None:
    """As fusion does."""
    history = record_changes(store, records, live=False)
    with store.redis.pipeline() as pipe:
        store.map.write(pipe, records)
        history(pipe)
        pipe.execute()
