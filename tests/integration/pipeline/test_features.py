"""The features in Redis are a function of the set of events."""

import random
from collections import Counter, defaultdict
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import polars as pl
import pytest
import shapely

from landpulse_ingest.loading.hashes import place_keys
from landpulse_shared.activity import steps
from landpulse_shared.messages import Change, decode, from_arrow
from landpulse_shared.sources import Snapshot, source_key
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.rules import WINDOW
from tests.integration.pipeline.bench import checkin, place

CATEGORIES = [
    "Food and Drink > Cafe",
    "Shop > Groceries",
    "Shop",
    "Shop > Hobbies > Books > Comics",
]
MARCH = int(datetime(2025, 3, 20, tzinfo=UTC).timestamp())  # summer time starts on the 30th


def stream(rng):
    """Places that open, move, change and close; check-ins that imply places, or find none."""

    def where():
        lon, lat = round(10 + rng.random() / 30, 6), round(50 + rng.random() / 50, 6)
        return {"lon": lon, "lat": lat, "category": rng.choice(CATEGORIES)}

    times = iter(rng.sample(range(MARCH, MARCH + 20 * 86_400), 400))
    events = []
    for _ in range(60):
        state = {"closed": True} if rng.random() < 0.2 else where()
        events.append(("places", {"id": f"p{rng.randrange(25)}", "time": next(times), **state}))
    for _ in range(300):
        said = where() if rng.random() < 0.05 else {}
        record = checkin(f"p{rng.randrange(35)}", f"u{rng.randrange(12)}", next(times), **said)
        events.append(("checkins", record))
    return events


def recount(bench, events, horizon):
    checkins = [r for kind, r in events if kind == "checkins" and r["time"] >= horizon]
    standing = {r["place_id"]: r for r in sorted(checkins, key=lambda r: r["time"]) if "lon" in r}
    records = sorted((r for kind, r in events if kind == "places"), key=lambda r: r["time"])
    standing |= {r["id"]: r for r in records}
    cells = {id: bench.cell_of(r["lon"], r["lat"]) for id, r in standing.items() if "lon" in r}
    hours, visitors = Counter(), defaultdict(set)
    for record in checkins:
        if (id := record["place_id"]) in cells:
            clock = datetime.fromtimestamp(record["time"], ZoneInfo("Europe/Berlin"))
            hours[cells[id], clock.weekday() * 24 + clock.hour] += 1
            visitors[id].add(record["user_id"])
    return {
        "trees": Counter((cell, standing[id]["category"]) for id, cell in cells.items()),
        "hours": hours,
        "counts": sorted(
            (cell, places, sum(n for (at, _), n in hours.items() if at == cell))
            for cell, places in Counter(cells.values()).items()
        ),
        "visitors": sorted((cell, int(steps(len(visitors[id])))) for id, cell in cells.items()),
        "totals": (len(cells), len(checkins), sum(r["place_id"] not in standing for r in checkins)),
    }


def stored(bench):
    trees = Counter()
    for cell, category, count in bench.facet("trees").iter_rows():
        trees[cell, category] += count
    return {
        "trees": trees,
        "hours": bench.hours(),
        "counts": bench.counts().rows(),
        "visitors": sorted(bench.facet("places").select("cell", "visitor_step").rows()),
        "totals": tuple(map(bench.total, ("places", "checkins", "unplaced"))),
    }


@pytest.mark.parametrize("seed", range(12))
def test_order_batching_repeats_and_restarts_change_nothing(new_map, seed):
    rng = random.Random(seed)
    bench, events = new_map(partitions=rng.choice([1, 3])), stream(rng)
    window = 9 * 86_400 if seed % 3 == 0 else None
    bench.intake.set_rule(WINDOW, window)
    sent = events + rng.sample(events, 100)
    rng.shuffle(sent)
    while sent:
        size = rng.choice([1, 10, 80])
        batch, sent = sent[:size], sent[size:]
        for kind in ("places", "checkins"):
            if records := [record for k, record in batch if k == kind]:
                assert bench.send(kind, records).rejected == 0
        if rng.random() < 0.6:
            messages = bench.bus.unread("features")
            bench.features.deliver(messages * rng.choice([1, 2]))
        if rng.random() < 0.4:
            bench.features.work(bench.partitions)
        if rng.random() < 0.25:
            bench.features = bench.worker("features")
    newest = max(record["time"] for kind, record in events if kind == "checkins")
    horizon = (newest - window) // 4320 * 4320 if window else 0
    assert stored(bench.settle()) == recount(bench, events, horizon)


def marks(bench):
    """What features has published since the last call, by cell."""
    messages, found = bench.bus.unread("classifier"), defaultdict(int)
    for message in messages:
        bench.store.offsets.advance("classifier", {(message.topic, 0): message.offset})
        if payload := decode(message.body)[1]:
            for cell, change in from_arrow(payload).iter_rows():
                found[cell] |= change
    return found


def test_a_tie_goes_the_same_way_in_either_order(new_map):
    versions = [place("a", category=name, time=MARCH) for name in CATEGORIES]
    results = []
    for order in (versions, versions[::-1]):
        bench = new_map()
        for version in order:
            bench.send("places", [version])
        results.append(stored(bench.settle()))
    assert results[0] == results[1]
    assert results[0]["totals"][0] == 1


def test_a_move_marks_its_old_cell_even_if_the_worker_dies_before_publishing(new_map):
    bench = new_map()
    bench.send("places", [place("a"), place("far", lon=10.2)])
    marks(bench.settle())
    bench.send("places", [place("a", lon=10.05)])
    move = bench.bus.unread("features")
    bench.features.deliver(move)
    bench.features = bench.worker("features")
    bench.features.deliver(move)
    found = marks(bench.settle())
    assert found[bench.cell_of(10, 50)] == found[bench.cell_of(10.05, 50)] == Change.ALL
    assert bench.cell_of(10.2, 50) not in found


def test_most_check_ins_mark_only_counts(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    bench.send("checkins", [checkin("a", f"u{n}") for n in range(10)])
    marks(bench.settle())
    bench.send("checkins", [checkin("a", "one more")])
    assert marks(bench.settle()) == {bench.cell_of(10, 50): Change.COUNTS | Change.HOURS}


def test_a_stale_worker_overwrites_nothing(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    stale = bench.settle().features
    bench.send("checkins", [checkin("a", "ann")])
    old = bench.bus.unread("features")
    bench.send("checkins", [checkin("a", "bob")])
    bench.features = bench.worker("features")
    bench.settle()
    with stale.patiently():
        stale.deliver(old)
    stale.deliver(old)
    bench.features = stale
    assert bench.settle().checkins_by_cell() == {bench.cell_of(10, 50): 2}


def test_the_window_drops_old_journal_entries_and_ignores_the_future(new_map):
    bench = new_map()
    bench.intake.set_rule(WINDOW, 86_400)
    bench.send("places", [place("a")])
    for day in range(10):
        bench.send("checkins", [checkin("a", time=MARCH + day * 2 * 86_400)])
        bench.settle()
    receipt = bench.send("checkins", [checkin("a", time="2099-01-01T00:00:00Z")])
    assert "future" in receipt.errors[0].reason
    assert bench.settle().total("checkins") == 1
    assert bench.store.redis.hlen(bench.store.keys.journal("checkins", 0)) == 1


def test_a_snapshot_closes_only_its_own_source_within_its_extent(new_map):
    bench = new_map()
    ours = [place("kept"), place("left", lon=10.001), place("outside", lon=10.5)]
    bench.send("places", ours, source="stores", stamp=1000)
    bench.send("places", [place("theirs")], source="cafes", stamp=1000)
    bench.send("places", [place("newer")], source="stores", stamp=3000)
    listed = np.array(place_keys(pl.Series(["kept"])), "<u8").tobytes()
    area = shapely.box(9.9, 49.9, 10.1, 50.1).wkb
    snapshot = Snapshot(source_key("stores"), 2000, area, listed)
    bench.bus.publish_document(DocumentKind.SNAPSHOT, "one", msgspec.msgpack.encode(snapshot))
    expected = place_keys(pl.Series(["kept", "outside", "theirs", "newer"]))
    assert set(bench.settle().facet("places")["key"]) == set(expected)


def test_a_restart_after_moves_across_tiles_forgets_no_place(new_map):
    bench = new_map()
    for number in range(150):  # enough journal entries to be read back in several pages
        bench.send("places", [place(f"p{number}", lon=10 + number % 2 / 20)])
        bench.features.deliver(bench.bus.unread("features"))
    for number in range(0, 40, 2):
        bench.send("places", [place(f"p{number}", lon=10.05)])
        bench.features.deliver(bench.bus.unread("features"))
    bench.settle().features = bench.worker("features")
    for id in ("p148", "p149"):
        bench.send("checkins", [checkin(id)])
        bench.settle()
    assert bench.counts().select("places", "checkins").sum().row(0) == (150, 2)


def test_a_worker_that_is_ahead_of_a_restored_redis_applies_its_events_again(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    redis, everything = bench.settle().store.redis, bench.store.keys.everything
    bench.send("checkins", [checkin("a")])
    backup = {key: redis.dump(key) for key in redis.keys(everything)}
    bench.settle()
    redis.delete(*redis.keys(everything))
    for key, value in backup.items():
        redis.restore(key, 0, value)
    assert bench.settle().total("checkins") == 1
