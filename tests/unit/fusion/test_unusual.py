"""The detector on a made-up city, with a steady week that each test disturbs."""

import itertools
import time

import numpy as np
import polars as pl
import pytest

from landpulse.maps.simulation import Simulation
from landpulse_fusion.unusual.counts import DAWN, VISITS
from landpulse_fusion.unusual.detector import Detector
from landpulse_shared.clock import local_hours, start_of
from landpulse_shared.grid import Grid

GRID = Grid("EPSG:32632", 200, 10, 50)
FIRST, LAST = 2900, 2905  # weeks
DAY = 24


def cell(x, y):
    return GRID.cells_at(500_100 + 200 * np.asarray(x), 5_500_100 + 200 * np.asarray(y))


def visits(cells, hours, visitors, category="Cafe"):
    """`hours` count from the start of the last week."""
    week, hour = np.divmod(np.asarray(hours) + LAST * 168, 168)
    rows = {"cell": cells, "hour": hour, "visitor": visitors, "category": category, "week": week}
    return pl.DataFrame(rows).cast(dict(VISITS))


@pytest.fixture(scope="module")
def usual():
    """30 by 30 cells, busy by day."""
    random, size = np.random.default_rng(0), 40_000
    days, hours = random.integers(-35, 7, size), random.normal(10, 3.5, size).clip(0, 23)
    where = cell(*random.integers(30, size=(2, size)))
    return visits(where, days * DAY + hours.astype(int), random.integers(3000, size=size))


def crowd(hour, people=12, x=5, y=5, hours=3):
    return visits(cell(x, y), hour + np.arange(people) % hours, 10**6 + np.arange(people), "Gig")


class History:
    def __init__(self):
        self.rows, self.sizes, self._new, self.read = None, set(), set(), []

    def add(self, *parts):
        self.rows = pl.concat([*parts] if self.rows is None else [self.rows, *parts])
        self._new |= {week for part in parts for week in part["week"].unique()}
        self.sizes |= self._new
        return self

    def changed_weeks(self):
        new, self._new = self._new, set()
        return new

    def weeks(self, numbers):
        self.read = numbers
        return ((week, self.rows.filter(week=week).drop("week")) for week in numbers)


def events(*parts):
    return Detector(History().add(*parts), GRID, "UTC").events()


def moment(hour):
    return start_of(LAST * 168 + DAWN + hour, "UTC")


def during(start, end):
    return ((pl.col("week") - LAST) * 168 + pl.col("hour")).is_between(start, end, "left")


def in_the_south_west(rows):
    x, y = (GRID.steps(rows["cell"].to_numpy()) - GRID.steps(cell([0], [0]))).T
    return pl.Series((x < 12) & (y < 12))


def test_a_steady_city_has_no_events(usual):
    assert events(usual) == []


def test_a_crowd_is_one_event_in_its_cell_and_hours(usual):
    (event,) = events(usual, crowd(64))
    assert (event.direction, event.start, event.end) == ("up", moment(64), moment(67))
    assert (event.observed, event.categories) == (12, ["Gig"])
    assert 0 < event.expected < 0.5
    assert event.to_feature(GRID)["properties"]["area_m2"] == 200**2


def test_crowds_apart_in_place_or_time_stay_apart(usual):
    found = events(usual, crowd(64), crowd(64, x=9), crowd(64 + DAY))
    assert [event.end - event.start for event in found] == [3 * 3600] * 3


def test_a_crowd_that_comes_every_week_is_usual(usual):
    found = events(usual, *(crowd(64 - 168 * back, 30) for back in range(6)))
    assert found == []


def test_the_end_of_a_festival_is_no_drop(usual):
    found = events(usual, crowd(50 - 168, 600, hours=48))
    assert [event.direction for event in found] == ["up"]


def test_busy_users_are_no_crowd(usual):
    hours = np.arange(400) // 4
    assert events(usual, visits(cell(5, 5), hours, 10**6 + np.arange(400) % 4)) == []
    assert (
        events(usual, visits(cell(*np.divmod(np.arange(400), 20)), np.full(400, 60), 10**6)) == []
    )


@pytest.mark.parametrize(("start", "end"), [(24, 96), (-48, 48)], ids=["midweek", "over Sunday"])
def test_a_district_that_empties_is_one_drop(usual, start, end):
    (event,) = events(usual.filter(~(during(start, end) & in_the_south_west(usual))))
    assert (event.direction, event.categories) == ("down", ["Cafe"])
    assert abs(event.start - moment(start)) <= 12 * 3600 >= abs(event.end - moment(end))
    assert event.observed < event.expected / 4
    assert 60 < event.outline().area < 260


@pytest.mark.parametrize("kept", [0, 0.1])
def test_a_stalled_or_thin_feed_is_no_event(usual, kept):
    lucky = pl.Series(np.random.default_rng(1).random(len(usual)) < kept)
    assert events(usual.filter(~during(-200, 100) | lucky)) == []


def test_a_fuller_feed_is_no_event(usual):
    now = usual.filter(during(0, 168))
    shuffled = (
        now.with_columns(pl.col("cell").shuffle(n), pl.col("visitor") + 3000 * n) for n in (1, 2, 3)
    )
    assert events(usual, *shuffled) == []


@pytest.mark.parametrize("hour", [56, 56 - 168])
def test_a_huge_crowd_empties_neither_the_rest_nor_the_next_week(usual, hour):
    assert [event.direction for event in events(usual, crowd(hour, 5000))] == ["up"]


def test_late_checkins_withdraw_a_drop_and_any_order_gives_the_same_events(usual):
    late = pl.lit(in_the_south_west(usual)) & during(24, 96)
    history = History().add(usual.filter(~late), crowd(-400))
    detector = Detector(history, GRID, "UTC")
    assert [event.direction for event in detector.events()] == ["up", "down"]
    history.add(usual.filter(late))
    assert detector.events() == events(usual, crowd(-400))
    assert history.read == [LAST]

    everything, history = pl.concat([usual, crowd(-400), crowd(64)]), History()
    detector = Detector(history, GRID, "UTC")
    for part in everything.sample(fraction=1, shuffle=True, seed=0).iter_slices(15_000):
        history.add(part)
        found = detector.events()
    assert found == events(everything)
    assert len(found) == 2


def test_the_demo_has_crowds_in_its_past_and_in_its_feed():
    simulation, clock = Simulation(), itertools.count(int(time.time()), 2)
    live = itertools.islice(simulation.batches(clock.__next__), 60)
    rows = pl.concat(batch.rows for batch in (simulation._history(), *live))
    rows = rows.select("place_id", "user_id", "time").join(
        simulation._places.select("lon", "lat", place_id="id"), "place_id"
    )
    grid = Grid.around_points(rows["lon"], rows["lat"], 75)
    cells = grid.cells_at(*grid.project(rows["lon"].to_numpy(), rows["lat"].to_numpy()))
    hours = local_hours(rows["time"].to_numpy() // 10**6, "Europe/Helsinki") - DAWN - LAST * 168
    history = History().add(visits(cells, hours, rows["user_id"].cast(int)))
    found = Detector(history, grid, "Europe/Helsinki").events()
    assert 5 <= len(found) <= 10
    assert any(event.observed >= 100 and event.end > time.time() for event in found)
