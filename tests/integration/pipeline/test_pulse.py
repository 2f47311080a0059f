"""Parts of the week and unusual activity, through the real features and fusion services."""

import random
import time

import numpy as np
import polars as pl
import pytest

from landpulse_shared.store.due import Due
from landpulse_shared.store.rules import WINDOW
from tests.crowds import DAY, FRIDAY_NIGHT, MONDAY, PLACES, crowd, steady
from tests.integration.pipeline.bench import checkin
from tests.running import eventually


def pulse(bench, fusion=None):
    """The events and the cells' weeks, once nothing is due."""
    fusion = fusion or bench.worker("fusion")
    bench.settle()
    queues = [Due(bench.store, name) for name in ("weeks", "fusion", "unusual")]
    for _ in range(3000):
        fusion.deliver(unread := bench.bus.unread("fusion"))
        fusion.work(bench.partitions)
        if not (unread or any(queue.waiting(bench.partitions) for queue in queues)):
            weeks = bench.store.weeks.read(np.sort(bench.store.weeks.cells()))
            return [one["properties"] for one in bench.store.unusual.events()], weeks.to_dicts()
        time.sleep(0.01)
    raise AssertionError("fusion never settled")


def filled(bench, checkins):
    bench.send("places", PLACES)
    bench.send("checkins", checkins)
    return bench


@pytest.fixture(scope="module")
def one_shot(new_map):
    return pulse(filled(new_map(), steady() + crowd()))


def test_a_crowd_is_reported_but_not_one_at_a_home(new_map, one_shot):
    (event,), weeks = one_shot
    assert (event["start"], event["end"]) == ("2025-03-21T21:00:00Z", "2025-03-21T23:00:00Z")
    assert (event["observed"], event["categories"]) == (12, ["Nightlife > Drinking > Bar"])
    assert len(weeks) == 19
    assert {week["rhythm"] for week in weeks} == {"office hours"}
    assert sorted(week["visitors_night"] for week in weeks)[-2:] == [0, 12]
    assert pulse(filled(new_map(), steady() + crowd() + crowd(place=4))) == one_shot


@pytest.mark.parametrize("partitions", [1, 3])
def test_order_batching_repeats_and_restarts_change_no_event(new_map, one_shot, partitions):
    bench, checkins = new_map(partitions=partitions), steady() + crowd() * 2
    random.Random(partitions).shuffle(checkins)
    bench.send("places", PLACES[:3] + PLACES[4:])
    bench.send("places", [PLACES[3] | {"lon": 10.05, "time": PLACES[3]["time"] - DAY}])
    fusion = bench.worker("fusion")
    for start in range(0, len(checkins), 1100):
        bench.send("checkins", checkins[start : start + 1100])
        pulse(bench, fusion)
    bench.send("places", [PLACES[3]])  # the crowd moves with its place
    assert pulse(bench, fusion) == one_shot
    bench.send("checkins", [checkins[0] | {"place_id": "nowhere"}])
    bench.send("places", [PLACES[0] | {"name": "Corner", "time": FRIDAY_NIGHT}])
    assert pulse(bench) == one_shot


def test_undo_and_erasure_leave_no_event_and_no_byte(new_map, tmp_path):
    bench = filled(new_map(), steady())
    before = pulse(bench, fusion := bench.worker("fusion"))
    pl.DataFrame(crowd()).write_csv(file := tmp_path / "crowd.csv")
    bench.load(file)
    assert len(pulse(bench, fusion)[0]) == 1
    bench.intake.loads.undo("last")
    assert pulse(bench, fusion) == before

    bench.send("checkins", crowd())
    assert len(pulse(bench, fusion)[0]) == 1
    bench.intake.forget([visit["user_id"] for visit in crowd()])
    assert pulse(bench, fusion) == before
    stored = b"".join(bench.store.redis.hvals(bench.store.keys.parts(0)))
    assert not any(
        (user >> 32).to_bytes(4, "little") in stored for user in bench.store.forgotten().tolist()
    )


def test_nothing_is_judged_while_features_is_behind(new_map):
    bench = filled(new_map(), steady() + crowd()).settle()
    bench.send("checkins", crowd(people=20))
    fusion = bench.worker("fusion")
    fusion.deliver(bench.bus.unread("fusion"))
    for _ in range(30):
        fusion.work(bench.partitions)
        time.sleep(0.02)
    assert bench.store.unusual.events() == []
    assert pulse(bench, fusion)[0][0]["observed"] == 20


def test_a_count_reaches_the_map_with_nothing_else_worked_out_again(new_map):
    bench = filled(new_map(partitions=3), steady())
    fusion = bench.worker("fusion")
    pulse(bench, fusion)
    cell = bench.cell_of(PLACES[0]["lon"], PLACES[0]["lat"])
    (before,), sequence = (
        bench.store.map.read(np.r_[cell]).to_dicts(),
        bench.reader.edition().sequence,
    )
    bench.send("checkins", [checkin(PLACES[0]["id"], user) for user in ("x", "y")])
    fusion.deliver(bench.settle().bus.unread("fusion") * 2)
    assert bench.store.map.read(np.r_[cell]).to_dicts() == [
        before | {"checkins": before["checkins"] + 2}
    ]
    assert bench.reader.changed_since(sequence)[1].tolist() == [cell]


def test_a_cell_whose_check_ins_age_out_loses_its_week(new_map):
    bench = filled(new_map(), [*steady(), checkin("quiet", time=MONDAY - 90 * DAY)])
    bench.send("places", [PLACES[0] | {"id": "quiet", "lat": 50.0018}])
    fusion, cell = bench.worker("fusion"), bench.cell_of(10, 50.0018)
    assert cell in [week["cell"] for week in pulse(bench, fusion)[1]]
    bench.bus.publish_rule(WINDOW, 60 * DAY)
    for _ in range(5):  # in turns, as they run
        bench.features.deliver(bench.bus.unread("features"))
        time.sleep(0.35)
        bench.features.work(bench.partitions)
        fusion.deliver(bench.bus.unread("fusion"))
        time.sleep(0.35)
        fusion.work(bench.partitions)
    assert cell not in [week["cell"] for week in pulse(bench, fusion)[1]]


def test_a_feed_that_never_pauses_does_not_starve_the_weeks(new_map, monkeypatch):
    bench = filled(new_map(), steady()).settle()
    for one in crowd():
        bench.send("checkins", [one])
    fusion = bench.worker("fusion")
    fusion.deliver(bench.bus.unread("fusion"))
    fusion.work(bench.partitions)
    assert not bench.store.weeks.cells()
    monkeypatch.setattr("landpulse_shared.workers.backlog._LONGEST", 0)
    time.sleep(1.1)  # until nothing is hurried
    fusion.work(bench.partitions)
    assert len(bench.store.weeks.cells()) == 19


def test_a_district_that_cannot_be_drawn_holds_up_no_ranking(new_map, monkeypatch):
    monkeypatch.setattr("landpulse_fusion.regions.job.draw_regions", lambda *_: 1 / 0)
    bench = filled(new_map(), steady())
    pulse(bench, fusion := bench.worker("fusion"))

    def ranked():
        fusion.work(bench.partitions)
        return bench.reader.regions_version() and bench.intake.status().dead_letters

    eventually(ranked, 20)
