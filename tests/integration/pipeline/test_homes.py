"""Visits to a home count nowhere, and nothing tells one person's routine."""

import json

import numpy as np
import polars as pl
import pytest

from tests.integration.pipeline.bench import checkin, place

MONDAY = 1_741_600_800  # 11:00 in the city
WEEK = 7 * 86_400
HOMES = [
    {"category": "Home (private)"},
    {"category": "Private House"},
    {"category": "Dwelling"},
    {"category": "4bf58dd8d48988d103941735"},  # Foursquare's id for one
]


def traces(bench):
    """All that the other services and the routes can read."""
    bench.settle()
    facets = [
        rows.rows() for rows in (bench.facet("places"), bench.counts(), bench.facet("visits"))
    ]
    hours = bench.store.features.hours(np.array([cell := bench.cell_of(10, 50)])).get(cell)
    return facets, hours, bench.total("checkins"), len(bench.bus.unread("fusion"))


@pytest.mark.parametrize("home", HOMES, ids=lambda home: home["category"])
def test_visits_to_a_home_change_nothing(new_map, home):
    bench = new_map()
    bench.send("places", [place("h", name="The Smiths", visitors=40, **home)])
    before = traces(bench)
    bench.send("checkins", [checkin("h", f"u{n}", MONDAY) for n in range(9)])
    assert traces(bench) == before
    assert bench.places().select("name", "visitor_step").rows() == [(None, 0)]


def test_a_furniture_shop_is_no_home_and_a_correction_works_both_ways(new_map):
    bench = new_map()
    bench.send("checkins", [checkin("h", f"u{n}", MONDAY) for n in range(9)])
    for category, count in (("Shopping > Home > Furniture", 9), ("Dwelling", 0), ("Cafe", 9)):
        bench.send("places", [place("h", category=category)])
        _, hours, total, _ = traces(bench)
        assert sum(hours or ()) == total == sum(bench.checkins_by_cell().values()) == count


def test_foursquares_flag_makes_a_home(new_map, tmp_path):
    venue = {"fsq_place_id": "a" * 24, "name": "The Smiths", "latitude": 50, "longitude": 10}
    venue |= {"fsq_category_labels": ["Dining and Drinking > Bar"]}
    flagged = venue | {"unresolved_flags": ["privatevenue"]}
    rows = [flagged, venue | {"fsq_place_id": "b" * 24, "name": "Bar", "unresolved_flags": []}]
    pl.DataFrame(rows).write_parquet(tmp_path / "places.parquet")
    (bench := new_map()).load(tmp_path / "places.parquet")
    bench.send("checkins", [checkin(letter * 24) for letter in "ab"])
    assert set(bench.places()["name"]) == {None, "Bar"}
    assert bench.total("checkins") == 1


def test_a_home_that_check_ins_imply_does_not_move_with_each(new_map):
    def come_home(day):
        where = {"lon": 10 + day * 1e-5, "lat": 50, "category": "Home (private)"}
        bench.send("checkins", [checkin("h", time=MONDAY + day * 86_400, **where)])
        return traces(bench)

    bench = new_map()
    assert come_home(0) == come_home(1) == come_home(2)


@pytest.mark.parametrize("partitions", [1, 3])
def test_guests_do_not_unlock_one_persons_hours(new_map, partitions):
    bench = new_map(partitions=partitions)
    bench.send("places", [place(f"p{n}") for n in range(8)])
    mornings = [checkin(f"p{n}", "ann", MONDAY - n * WEEK - 3 * 3600) for n in range(8)]
    noons = [checkin(f"p{n}", "ann", MONDAY - n * WEEK + 3600) for n in range(8)]
    guests = [checkin(f"p{n}", f"u{n}", MONDAY + h * 3600) for n in range(4) for h in (0, 1)]
    bench.send("checkins", mornings + noons + guests)
    assert traces(bench)[1] == [4 * (hour == 11) for hour in range(168)]
    bench.intake.forget(["ann"])
    assert traces(bench)[1] is None


@pytest.mark.parametrize(
    "fault", [{"lat": 99.4321}, {"lat": "50.4321?"}, {"lat": 20.4321}, {"time": "2999-01-01"}]
)
def test_a_rejected_home_leaves_only_its_id_and_category(new_map, fault):
    bench = new_map()
    bench.send("places", [place("cafe")])
    home = place("h", 10.4321, 50.4321, "Private House", name="Smith", address="4321 Elm St")
    assert bench.send("places", [home | fault]).rejected == 1
    visit = checkin("h", lon=10.4321, lat=50.4321, category="Private House")
    assert bench.send("checkins", [visit | fault]).rejected == 1
    for letter in bench.store.letters.newest():
        assert set(json.loads(letter.record).values()) == {"h", "Private House"}
        assert letter.reason and "4321" not in letter.reason
