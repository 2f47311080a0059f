"""Faults strike while a town streams in. The final map must equal the undisturbed one."""

import random
import signal
import threading
import time
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.cluster import WORKERS, Cluster
from tests.faults import MANY, SEED, strike
from tests.running import Process, Running, eventually, free_port, landpulse
from tests.servers import Cable, RedisServer, broker
from tests.town import write_csv

SESSION = 2  # seconds for which a silent worker keeps its partitions


class Feeder(threading.Thread):
    """Posts the town in small batches, as a client should: again, until each is acknowledged.

    Places first stand somewhere else, and some extra ones open and close, so that cells must
    also lose what they had. A second source repeats some, and has their check-ins. A wrong load
    and a visitor are taken back half way, while that visitor's check-ins keep coming.
    """

    def __init__(self, url, town, batches, seed, folder):
        super().__init__(daemon=True)
        self._http, self._sent = httpx.Client(base_url=url, timeout=30), []
        self.allowed, self._done = threading.Semaphore(0), 0
        rng, then = random.Random(seed), "2024-01-01T00:00:00Z"
        moved = [p | {"lon": p["lon"] + 0.02, "time": then} for p in town.place_records[::9]]
        extra = [p | {"id": f"x{p['id']}"} for p in moved]
        places = (
            town.place_records + moved + extra + [{"id": p["id"], "closed": True} for p in extra]
        )
        rng.shuffle(places)
        twins = [p for p in town.place_records[::7] if "Home" not in p["category"]]
        twins += [p | {"lat": p["lat"] + 0.02, "time": then} for p in twins]
        rng.shuffle(twins)
        twinned, visits = {p["id"] for p in twins}, town.checkin_records
        erased = [one | {"user_id": "erased"} for one in visits[::50]]
        erased += [erased[0] | p | {"place_id": f"y{p['id']}"} for p in moved]
        kinds = {
            "places": places,
            "places?source=twins": twins,
            "checkins": [one for one in visits if one["place_id"] not in twinned] + erased,
            "checkins?source=twins": [one for one in visits if one["place_id"] in twinned],
        }
        self._batches = [
            [("POST", kind, records[n::batches]) for kind, records in kinds.items()]
            for n in range(batches)
        ]
        wrong = [p | {"id": f"w{p['id']}"} for p in moved]
        repeats = kinds["checkins"][:200] + [one | {"user_id": "wrong"} for one in visits[:200]]
        files = write_csv(folder / "wrong.csv", wrong), write_csv(folder / "visits.csv", repeats)
        landpulse("ingest", *files, "--url", url)
        load = self._http.get("/v1/loads").json()[-1]["id"]
        self._batches[batches // 2].append(("DELETE", f"loads/{load}", None))
        self._batches[batches // 3].append(("POST", "forget", {"user_ids": ["erased"]}))

    def run(self):
        for requests in self._batches:
            self.allowed.acquire()
            for request in requests:
                self.send(*request)
                self._sent.append(request)
            self._done += 1

    def has_sent(self, batches):
        return self._done >= batches

    def send(self, method, path, body):
        def accepted():
            with suppress(httpx.TransportError):
                return self._http.request(method, f"/v1/{path}", json=body).is_success
            return False

        eventually(accepted, 300)

    def repeat(self):
        for request in self._sent[-5:]:
            self.send(*request)


@pytest.fixture(autouse=True)
def quick_starts(monkeypatch):
    monkeypatch.setattr(Process, "forking", True)


def kill(process):
    process.kill()
    process.start()
    if isinstance(process, Running):
        process.ready()


def pause(process, seconds):
    process.signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.signal(signal.SIGCONT)


@pytest.mark.parametrize("count", [12, MANY])
def test_kafka_mode_survives(town, town_map, tmp_path, count):
    port, options = free_port(), {"probes": True, "kafka_session_seconds": SESSION}
    with (
        broker(advertised_port=port) as direct,
        Cable(port, int(direct.rpartition(":")[2])) as cable,
        RedisServer(tmp_path) as redis,
        Cluster(f"127.0.0.1:{port}", redis.url, 1, ["--freeze-models"], **options) as cluster,
    ):
        cluster.ingest.post("/v1/places", town.place_records[:1])
        town_map.lend_models(env=cluster.env)
        cluster.add("features")
        cluster.settled()
        feeder, workers = Feeder(cluster.ingest.url, town, count, SEED, tmp_path), cluster.workers

        def kill_one(name, which):
            kill(workers[name][which])

        def join_and_leave(name):
            joined = cluster.add(name)
            if len(workers[name]) > 2:
                assert workers[name].pop(0).stop() == 0
            joined.ready()

        def pause_one(name, which):
            pause(workers[name][which], SESSION * 1.5)

        def cut():
            cable.cut = True
            time.sleep(SESSION * 2)
            cable.cut = False

        def garbage(body):
            with cluster.producer() as send:
                for topic in ("raw-places", "documents", "places", "checkins", "cells", "scores"):
                    send(topic, body)

        def each_round(rng):
            return [
                *((name, kill_one, name, rng.choice([0, -1])) for name in WORKERS),
                ("ingest", kill, cluster.ingest),
                ("api", kill, cluster.api),
                ("redis", kill, redis),
                ("features", pause_one, "features", rng.choice([0, -1])),
                (growing := rng.choice(WORKERS), join_and_leave, growing),
                ("broker", cut),
                ("broker", garbage, rng.randbytes(100)),
                ("client", feeder.repeat),
            ]

        strike(feeder, each_round, count)
        assert cluster.settled()["rejected"] >= 6 * (count // 12)
        town_map.assert_same(cluster.api)
        applied = redis.client().hkeys(f"{cluster.prefix}:offsets")
        assert sum(name.startswith(b"fusion/scores/") for name in applied) > 1  # work was shared


@pytest.mark.parametrize("count", [5, MANY])
def test_embedded_mode_survives(town, town_map, tmp_path, count):
    with Running("up", "--data-dir", tmp_path, "--freeze-models") as live:
        live.post("/v1/places", town.place_records[:1])
        town_map.lend_models("--url", live.url)
        feeder = Feeder(live.url, town, count, SEED, tmp_path)

        def kill_valkey():
            children = psutil.Process(live.process.pid).children(recursive=True)
            # The first is the server; a later one is its fork, rewriting the append-only file.
            next(child for child in children if "valkey" in child.name()).kill()
            eventually(live.status)

        def garbage():
            assert live.http.post("/v1/checkins", content=b"\xff{[").status_code >= 400

        faults = [("up", kill, live), ("up", kill_valkey), ("up", pause, live, 2), ("up", garbage)]
        strike(feeder, lambda rng: [*faults, ("client", feeder.repeat)], count)
        live.settled()
        town_map.assert_same(live)
