"""Check-ins posted to `landpulse up`: one a request from many clients, and many a request."""

import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response

from benchmarks.cities import PLACES, big_city
from benchmarks.harness import Row, timed
from benchmarks.ingestion import UNIT, applied, embedded_city, fresh
from benchmarks.serving import REPORT, wrk
from landpulse.wiring.serving import listen, serving
from tests.running import Running

_SECONDS = 4
_IN_BATCHES = 1_000_000
# Each is new, and a few places draw most of them, as in the city's file.
_SCRIPT = """
local sent = 0
request = function()
  sent = sent + 1
  local body = string.format(
    '{"place_id":"v%%d","user_id":"%s-%%d","time":"2025-03-03T12:00:00Z"}',
    math.random() ^ 3 * %d, sent)
  return wrk.format("POST", "/v1/checkins", {["Content-Type"] = "application/json"}, body)
end
"""


def run(data: Path) -> Iterator[Row]:
    city = big_city(data)
    parts = fresh(city, _IN_BATCHES).iter_slices(10_000)
    bodies = [part.write_ndjson().encode() for part in parts]
    with embedded_city(city) as live:

        def in_batches() -> None:
            for body in bodies:
                live.http.post("/v1/checkins", content=body).raise_for_status()
            applied(live.status, _IN_BATCHES)

        yield Row(
            "`POST /v1/checkins`, 10,000 a request", _IN_BATCHES / timed(in_batches), unit=UNIT
        )
        yield from one_a_request(live)


def one_a_request(live: Running) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for clients, target in ((64, 0.7), (1, None)):
            script = Path(folder) / "posts.lua"
            script.write_text(_SCRIPT % (time.time(), PLACES) + REPORT)
            live.settled()
            baselines = []
            for app in (
                _bare(),
                _bare(telemetry=dict.fromkeys(("tracing", "metrics", "logs"), False)),
            ):
                with listen("127.0.0.1", 0) as listener, serving(app, listener) as url:
                    baselines.append(wrk(url, script, clients, _SECONDS)[0])
            rate, worst = wrk(live.url, script, clients, _SECONDS)
            what = f"One a request, {clients} at once (99th percentile {worst:.0f} ms)"
            yield Row(
                what, rate, baselines[0], "a bare FastAPI route that stores nothing", UNIT, target
            )
            yield Row(what, rate, baselines[1], "the same with its telemetry off, as ours is", UNIT)


def _bare(**options: Any) -> FastAPI:
    app = FastAPI(**options)
    app.state.stopping = threading.Event()  # `serving` sets it

    @app.post("/v1/checkins")
    async def post(request: Request) -> Response:
        await request.body()
        return Response(b"{}", media_type="application/json")

    return app
