"""The real wiring with no threads, so that a test decides who runs when."""

import json
import time
from collections import Counter

import numpy as np

from landpulse.wiring.system import System
from landpulse_ingest.formats.json_bodies import parse_records
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.loader import Loader
from landpulse_shared import hours
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.settings import Settings
from landpulse_shared.store import Store


def place(id, lon=10.0, lat=50.0, category="Food > Cafe", **more):
    return {"id": id, "lon": lon, "lat": lat, "category": category, **more}


def checkin(place_id, user="ann", time="2025-03-03T12:00:00Z", **more):
    return {"place_id": place_id, "user_id": user, "time": time, **more}


class Bench(System):
    def __init__(self, url, prefix, partitions=1, **given):
        settings = Settings(redis=url, prefix=prefix, secret="key", **given)
        store = Store(settings)
        store.create(partitions)
        super().__init__(settings, store, StreamBus(store))
        self.partitions = range(partitions)
        self.features = self.worker("features")

    def send(self, kind, records, **origin):
        batch = parse_records(kind, json.dumps(records).encode())
        origin = Origin(**{"name": "test", "stamp": time.time_ns() // 1000} | origin)
        return self.intake.accept(batch, origin)

    def settle(self):
        """Run features until it has nothing left to do."""
        for _ in range(1000):
            self.features.deliver(self.bus.unread("features"))
            self.features.work(self.partitions)
            if self.store.features_settled() and not self.intake.status().erasing:
                return self
            time.sleep(0.01)
        raise AssertionError("features never settled")

    def load(self, *files, **options):
        """One load, applied. Gives its loader."""
        loader = Loader(self.intake, **options)
        try:
            list(loader.load(map(str, files)))
        finally:
            self.settle()
        return loader

    def places(self):
        return self.settle().city_reader.city().places

    def facet(self, name):
        return self.store.features.read(name, self.store.features.tiles())

    def total(self, field):
        return sum(getattr(tally, field) for tally in self.store.features.tallies().values())

    def cell_of(self, lon, lat):
        x, y = self.store.grid.project(lon, lat)
        return int(self.store.grid.cells_at(round(x, 2), round(y, 2)))

    def hours(self):
        """Check-ins by cell and hour, before any hour is withheld."""
        found = Counter()
        for partition in self.partitions:
            for cell, part in self.store.redis.hgetall(self.store.keys.hours(partition)).items():
                rows = np.frombuffer(part, hours._ROW)[["hour", "total"]].tolist()
                found.update({(int(cell), hour): total for hour, total in rows})
        return found

    def checkins_by_cell(self):
        return dict(self.counts().select("cell", "checkins").iter_rows())

    def counts(self):
        return self.store.features.counts(self.store.grid.cells_of(self.store.features.tiles()))
