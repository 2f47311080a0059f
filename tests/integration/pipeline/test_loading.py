"""Files into a map, in one command or several."""

import pytest

from landpulse_ingest.feeds.deliveries import rejection
from landpulse_ingest.loading.loader import Loader
from landpulse_ingest.loading.resending import resend
from landpulse_ingest.state.placement import MapSettings
from landpulse_shared.errors import InputError
from tests.integration.pipeline.bench import checkin, place
from tests.town import write_csv


def load(bench, *files, **options):
    bench.load(*files, **options)
    return bench.total("places")


def test_a_file_sent_again_does_not_reopen_what_has_closed_since(new_map, tmp_path):
    bench, file = new_map(), write_csv(tmp_path / "a.csv", [place("a"), place("b")])
    load(bench, file)
    bench.send("places", [{"id": "a", "closed": True}])
    assert load(bench, file) == 1


def test_check_ins_on_the_wall_clock_may_come_before_their_places(new_map, tmp_path):
    visits = write_csv(tmp_path / "a.csv", [checkin("a", time="2025-03-03 09:30")])
    load(bench := new_map(), visits, write_csv(tmp_path / "b.csv", [place("a")]))
    assert [hour for _, hour in bench.hours()] == [9]


def test_tables_that_each_number_from_one_lose_no_place(new_map, tmp_path):
    cafes = write_csv(tmp_path / "cafes.csv", [place(1), place(2)])
    shops = write_csv(tmp_path / "shops.csv", [place(n, 10.1, category="Shop") for n in (1, 2)])
    moved = write_csv(tmp_path / "moved.csv", [place(1, 10.1), place(2, 10.1)])
    assert load(new_map(), cafes, shops) == 4
    assert load(new_map(), cafes, moved) == 2
    load(bench := new_map(), cafes)
    assert load(bench, shops, id_prefix="shop-") == 4


def test_a_newer_snapshot_closes_what_left_and_reopens_what_came_back(new_map, tmp_path):
    bench, then = new_map(), "2024-01-01"
    edges = write_csv(tmp_path / "1.csv", [place("w", 9.9, 49.9), place("e", 10.1, 50.1)])
    for ids, expected in (("ab", 4), ("a", 3), ("ba", 4)):
        middle = write_csv(tmp_path / "2.csv", [place(id, time=then) for id in ids])
        assert load(bench, edges, middle, source="ours", snapshot=True) == expected


def test_an_empty_map_remembers_each_grid_option(new_map):
    bench = new_map()
    bench.intake.require(MapSettings(cell_size=100))
    del bench.intake
    bench.intake.require(MapSettings(crs="EPSG:3035"))
    bench.send("places", [place("a")])
    assert (bench.store.grid.size, bench.store.grid.crs) == (100, "EPSG:3035")


def test_a_country_is_refused_before_it_fixes_the_grid_but_strays_are_not(new_map, tmp_path):
    bench, spread = new_map(), [place(n, n / 10) for n in range(1, 400)]
    with pytest.raises(InputError, match="--bbox"):
        load(bench, write_csv(tmp_path / "country.csv", spread))
    assert not bench.intake.has_grid()
    town = [place(f"t{n}") for n in range(20)] + spread[-10:]
    assert load(bench, write_csv(tmp_path / "town.csv", town)) == 20


def test_each_unreadable_delivery_is_a_letter_that_resending_leaves_alone(new_map):
    bench, reasons = new_map(), {"a.csv: the file is empty", "b.csv: the file is empty"}
    Loader(bench.intake).feed("drop", map(rejection, reasons))
    letters = bench.store.letters
    assert resend(letters.newest(), bench.store, bench.bus, bench.intake).skipped == 2
    assert {letter.reason for letter in letters.newest()} == reasons
