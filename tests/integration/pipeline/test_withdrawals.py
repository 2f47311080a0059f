"""Undo and erasure are events too: the map is as if what they name had never been sent."""

import base64
import random

import numpy as np
import polars as pl
import pytest

from landpulse_ingest.loading.hashes import hashed_users
from landpulse_ingest.state.placement import MapSettings
from landpulse_shared.bus.worker import dead_letter
from landpulse_shared.errors import Conflict, NotFound
from landpulse_shared.messages import decode, from_arrow
from landpulse_shared.store.facts import LoadFacts
from tests.integration.pipeline.bench import checkin, place
from tests.integration.pipeline.test_features import MARCH, stored
from tests.integration.pipeline.test_sources import names, table
from tests.town import write_csv

SOURCES, LOADS = ("own", "osm", "foursquare"), range(5)


def stream(rng):
    """Three sources' records of the same shops, which move and close, with their check-ins."""
    shops = [(name, 10 + rng.random() / 20, 50 + rng.random() / 30) for name in names(12)]
    events = []
    for time in rng.sample(range(MARCH, MARCH + 86_400), 330):
        shop, source = rng.randrange(len(shops) + 3), rng.choice(SOURCES)
        name, lon, lat = shops[shop % len(shops)]
        where = {"lon": lon + rng.choice([0, 0.0002, 0.0004, 0.03]), "lat": lat}
        where["category"] = rng.choice(["Shop > Groceries", "Shop > Groceries > Bakery"])
        if rng.random() < 0.35 and shop < len(shops):
            state = {"closed": True} if rng.random() < 0.1 else where | {"name": name}
            event = "places", {"id": f"{source}{shop}", "time": time, **state}
        else:
            said = where if rng.random() < 0.3 else {}
            event = "checkins", checkin(f"{source}{shop}", f"u{rng.randrange(8)}", time, **said)
        events += [(load, source, *event) for load in rng.sample(LOADS, rng.choice([1, 1, 2]))]
    return events


def send(bench, events):
    for load, source, kind in sorted({event[:3] for event in events}):
        records = [record for *origin, record in events if origin == [load, source, kind]]
        if load not in bench.store.documents.undone():
            assert bench.send(kind, records, source=source, load=load).rejected == 0


def started(new_map, partitions):
    bench = new_map(partitions=partitions)
    for load in LOADS[1:]:
        assert bench.intake.record_load(0, LoadFacts(0, [])) == load
    bench.intake.placement.set_around(np.array([[10.0, 50.0]]), load=0)
    return bench


@pytest.mark.parametrize("seed", range(6))
def test_matches_undo_and_erasure_depend_on_no_order_batching_repeat_or_restart(new_map, seed):
    rng = random.Random(seed)
    events, undone, erased = stream(rng), rng.sample(LOADS[1:], 2), ["u1", "u2"]
    clean = started(new_map, 1)
    send(clean, [e for e in events if e[0] not in undone and e[3].get("user_id") not in erased])

    bench = started(new_map, rng.choice([1, 3]))
    sent = events + rng.sample(events, 60)
    rng.shuffle(sent)
    steps = [lambda part=sent[n::7]: send(bench, part) for n in range(7)]
    steps += [lambda load=load: bench.intake.undo(load) for load in undone]
    steps += [lambda user=user: bench.intake.forget([user]) for user in erased]
    for step in rng.sample(steps, len(steps)):
        step()
        if rng.random() < 0.7:
            bench.features.deliver(bench.bus.unread("features") * rng.choice([1, 2]))
        for _ in range(rng.choice([0, 1, 3])):
            bench.features.work(bench.partitions)
        if rng.random() < 0.3:
            bench.features = bench.worker("features")
    assert bench.places().equals(clean.places())
    assert stored(bench) == stored(clean)
    assert (clean.facet("places")["host"] > 0).sum() >= 2


def test_an_undone_file_leaves_nothing_and_can_be_sent_again(new_map, tmp_path):
    bench, cafes = new_map(), table(5)
    bench.load(write_csv(tmp_path / "a.csv", cafes), write_csv(tmp_path / "b.csv", [checkin(1)]))
    before = stored(bench)
    rows = [cafes[0] | {"lon": 10.1}, cafes[1] | {"id": "new"}, cafes[2] | {"lon": 99}]
    wrong = write_csv(tmp_path / "wrong.csv", rows)
    visits = write_csv(tmp_path / "visits.csv", [checkin(1), checkin(2)])
    bench.load(wrong, visits)
    after = stored(bench)
    assert bench.intake.status().rejected == 1
    assert bench.intake.loads.undo("last").accepted == {"places": 2, "checkins": 2}
    assert stored(bench.settle()) == before != after
    assert bench.intake.status().rejected == 0
    bench.send("places", [cafes[0]])  # later than the first sending, earlier than the second
    bench.load(wrong, visits)
    assert stored(bench) == after
    assert [entry.undone for entry in bench.intake.loads.entries()] == [False, True, False]
    with pytest.raises(NotFound):
        bench.intake.loads.undo("7")


def test_old_loads_are_sealed_and_their_repeats_dropped(new_map):
    bench = new_map()
    for _ in range(80):
        load = bench.intake.record_load(0, LoadFacts(0, []))
        bench.send("checkins", [checkin("a", lon=10, lat=50, category="Shop")], load=load)
        bench.features.deliver(bench.bus.unread("features"))
    assert bench.settle().store.redis.hlen(bench.store.keys.journal("checkins", 0)) == 61
    with pytest.raises(Conflict, match="latest 50"):
        bench.intake.undo(30)


@pytest.mark.parametrize("mend", ["undo", "close"])
def test_a_wrong_first_post_does_not_fix_the_grid_for_ever(new_map, mend):
    bench = new_map()
    bench.intake.require(MapSettings(cell_size=100))
    bench.send("places", [place("swapped", 50, 10)])
    bench.settle()
    assert bench.send("places", [place("a")]).rejected == 1
    if mend == "undo":
        bench.intake.loads.undo("last")
        bench.settle().intake.require(MapSettings())
        assert bench.settle().intake.status().grid is None
    else:
        bench.send("places", [{"id": "swapped", "closed": True}])
    bench.settle().send("places", [place("a")])
    assert bench.places()["cell"].to_list() == [bench.cell_of(10, 50)]
    grid = bench.store.grid
    assert (grid.crs, grid.size, bench.store.timezone()) == ("EPSG:32632", 100, "Europe/Berlin")


def test_an_erased_visitor_leaves_counts_implied_places_and_letters_for_good(new_map):
    bench, at_home = new_map(), {"lon": 10.1, "lat": 50, "category": "Home (private)"}
    visits = [checkin("a", "ann"), checkin("a", "bob"), checkin("flat", "ann", **at_home)]
    visits += [checkin("a", user, time="?") for user in ("ann", "bob")]
    bench.send("places", [place("a")])
    bench.settle().send("checkins", visits)
    (batch,) = (m for m in bench.bus.unread("features") if b'"kind":"checkins"' in m.body)
    bench.bus.reject(dead_letter("checkins", batch.source, ValueError(), batch.body))
    assert bench.settle().total("places") == 2

    bench.intake.forget(["ann"])
    for _ in range(2):
        status = bench.settle().intake.status()
        assert (status.places, status.checkins, status.dead_letters) == (1, 1, 2)
        bench.send("checkins", visits)
        bench.features.deliver([batch])
    (whole,) = (one for one in bench.store.letters.newest() if one.source == batch.source)
    kept = from_arrow(decode(base64.b64decode(whole.record))[1])
    assert kept["user"].equals(hashed_users(pl.Series(["bob"]), "key"))


def test_a_numeric_id_is_erased_as_pandas_writes_it(new_map, tmp_path):
    visits = [checkin(1, user) for user in (12.0, 13.0, 120.0)]
    files = write_csv(tmp_path / "a.csv", table(1)), write_csv(tmp_path / "b.csv", visits)
    (bench := new_map()).load(*files)
    bench.intake.forget(["12.0", "13"])
    assert bench.settle().total("checkins") == 1


@pytest.mark.parametrize("order", ["321", "123", "231"])
def test_a_dead_letter_stays_while_any_load_that_brought_it_does(new_map, tmp_path, order):
    bench, file = new_map(), write_csv(tmp_path / "a.csv", [place("a"), place("b", lat=99)])
    for _ in order:
        bench.load(file)
    for load, left in zip(order, (1, 1, 0), strict=True):
        bench.intake.loads.undo(load)
        status = bench.settle().intake.status()
        assert (status.dead_letters, status.rejected) == (left, left)
