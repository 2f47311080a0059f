import json

import msgspec
import polars as pl
import pytest

from landpulse_ingest.loading.hashes import hashed_users, place_keys
from landpulse_ingest.loading.resending import resend
from landpulse_ingest.state.placement import MapSettings
from landpulse_shared.errors import Busy, Conflict
from landpulse_shared.store import Store
from landpulse_shared.taxonomy import Taxonomy
from tests.integration.pipeline.bench import checkin, place


def everything_in(store):
    return b"".join(store.redis.dump(key) for key in store.redis.keys(store.keys.everything))


def test_hashes_never_change():
    """Stored maps depend on them."""
    assert hashed_users(pl.Series(["ann"]), "key")[0] == 0x977096F5BC7F42E3
    assert place_keys(pl.Series([""]))[0] == 0x2D06800538D394C2


def test_no_user_id_or_home_name_is_stored(new_map):
    bench = new_map()
    bench.store.redis.config_set("rdbcompression", "no")
    home = place("h", category="Residence > Home (private)", name="Ann's flat")
    bench.send("places", [home, home | {"lon": 100}, place("c", name="Corner Cafe")])
    bench.send("checkins", [checkin("h", "ann@example.org"), checkin("h", "ann@example.org", "?")])
    kept = everything_in(bench.settle().store)
    assert b"Corner Cafe" in kept
    assert b"ann@example.org" not in kept
    assert b"Ann's flat" not in kept
    assert bench.total("places") == 2


def test_bad_records_are_counted_once_and_good_ones_load(new_map):
    bench = new_map()
    bench.intake.require(
        MapSettings(taxonomy=Taxonomy.of(["Food > Bar", "Night > Bar", "Food > Cafe"]))
    )
    records = [place("a"), place("b"), place("far", lon=30), place("c", category="bar"), {"id": 1}]
    for _ in range(2):
        receipt = bench.send("places", records)
    assert (receipt.accepted, [error.line for error in receipt.errors]) == (2, [3, 4, 5])
    assert "500 km" in receipt.errors[0].reason
    assert "ambiguous" in receipt.errors[1].reason
    assert bench.intake.status().rejected == 3


def test_a_dead_letter_can_be_sent_again_as_the_same_visitor(new_map):
    bench = new_map()
    early = checkin("a", time="2025-03-03 13:00:00")  # no zone, before the map has one
    assert bench.send("checkins", [early, checkin("a", time="never")]).rejected == 2
    bench.send("places", [place("a")])
    bench.send("checkins", [checkin("a", time="2025-03-03T12:00:00Z")])
    counts = resend(bench.store.letters.newest(), bench.store, bench.bus, bench.intake)
    assert (counts.accepted, counts.rejected) == (1, 1)
    (left,) = bench.store.letters.newest()
    assert json.loads(left.record)["place_id"] == "a"
    assert bench.settle().total("checkins") == 1


def test_a_place_with_an_unreadable_value_is_not_let_in_by_sending_it_again(new_map):
    bench = new_map()
    bench.send("places", [place("a", time="next week"), place("b", closed="perhaps")])
    before = sorted(bench.store.letters.newest(), key=lambda letter: letter.line)
    assert resend(before, bench.store, bench.bus, bench.intake).accepted == 0
    assert sorted(bench.store.letters.newest(), key=lambda letter: letter.line) == before
    assert json.loads(before[0].record)["time"] == "next week"


@pytest.mark.parametrize(
    "wishes",
    [
        MapSettings(cell_size=100),
        MapSettings(crs="EPSG:3035"),
        MapSettings(timezone="Asia/Tokyo"),
        MapSettings(taxonomy=Taxonomy.of(["Food"])),
    ],
)
def test_a_map_is_not_opened_with_other_settings(new_map, wishes):
    bench = new_map()
    bench.send("places", [place("a")])
    bench.intake.require(MapSettings(cell_size=200, crs="EPSG:32632", timezone="Europe/Berlin"))
    with pytest.raises(Conflict, match="this map"):
        bench.intake.require(wishes)


def test_another_key_or_format_is_refused(new_map):
    bench = new_map()
    with pytest.raises(Conflict, match="LANDPULSE_SECRET"):
        Store(msgspec.structs.replace(bench.settings, secret="another")).check()
    bench.store.redis.set(bench.store.keys.identity, b'{"format": 99}')
    with pytest.raises(Conflict, match="format 99"):
        bench.store.check()


def test_writers_wait_while_consumers_are_behind(new_map):
    bench = new_map(max_backlog=8)
    with pytest.raises(Busy):
        for number in range(20):
            bench.intake.check_room()
            bench.send("places", [place(f"p{number}")])
    bench.settle().intake.check_room()


def categories_of(bench):
    return bench.settle().city_reader.city().places["category"].sort().to_list()


def test_a_new_map_translates_whatever_comes_first(new_map):
    bench = new_map()
    bench.send("places", [place("a", category="Bakery"), place("b", category="Food > Bakery")])
    assert categories_of(bench) == ["Shop > Groceries > Bakery"] * 2


def test_a_map_with_no_tree_keeps_its_paths_and_knows_homes(new_map):
    bench = new_map()
    bench.store.documents.fix("taxonomy", b'{"paths":[],"ids":[]}')
    home = place("b", category="4bf58dd8d48988d103941735", name="Ann's flat")
    bench.send("places", [place("a", category="Food > Bakery"), home])
    assert categories_of(bench) == [home["category"], "Food > Bakery"]
    assert b"Ann's flat" not in everything_in(bench.store)


def test_an_earlier_edition_of_the_own_tree_is_kept_when_it_is_asked_for(new_map):
    bench = new_map()
    earlier = Taxonomy.of([], {"shop=mall": "Shop > Shopping Centre > Mall"})
    bench.store.documents.fix("taxonomy", earlier.to_json())
    bench.intake.require(MapSettings(taxonomy=Taxonomy.own()))
    bench.send("places", [place("a", category="Bakery")])
    assert categories_of(bench) == ["Bakery"]
