"""A second source adds to a map: one shop counts once, and nothing hides or replaces another."""

import json

import numpy as np
import polars as pl
import pytest

from landpulse.maps.simulation import helsinki
from landpulse_ingest.loading.hashes import place_keys
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import Conflict
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.facts import UndoFacts
from landpulse_shared.store.journals import RecordFinder
from landpulse_shared.store.rules import MIX_SOURCES
from tests.integration.pipeline.bench import checkin, place
from tests.town import write_csv


def names(count, seed=1):
    letters = np.random.default_rng(seed).choice(list("abcdefghiklmnoprstuv"), (count, 9))
    return ["".join(word).title() for word in letters]


def table(count, ids="{}", lon=10.0, seed=1, **more):
    """Named cafes, 70 m apart on a line."""
    named = enumerate(names(count, seed), 1)
    return [place(ids.format(n), lon + n / 1000, name=name, **more) for n, name in named]


def foursquare(path, cafes):
    rows = [
        {
            "fsq_place_id": f"{n:024x}",
            "name": cafe["name"],
            "latitude": cafe["lat"] + 0.0001,
            "longitude": cafe["lon"],
            "fsq_category_labels": "Dining and Drinking > Cafe, Coffee, and Tea House > Café",
        }
        for n, cafe in enumerate(cafes)
    ]
    return write_csv(path, rows)


def overture(path, cafes):
    features = [
        {
            "type": "Feature",
            "id": f"08f{n:029x}",
            "geometry": {"type": "Point", "coordinates": [cafe["lon"], cafe["lat"]]},
            "properties": {"names": {"primary": cafe["name"]}, "categories": {"primary": "cafe"}},
        }
        for n, cafe in enumerate(cafes)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_a_few_places_from_a_provider_or_a_table_hide_none_of_osms(new_map, tmp_path):
    (bench := new_map()).load(helsinki())
    alone = bench.total("places")
    rows = [one | {"lat": 60.165} for one in table(24, lon=24.93)]
    bench.load(foursquare(tmp_path / "fsq.csv", rows))
    assert bench.total("places") == alone + 24
    own = [place(n, 24.94, 60.171, names=name) for n, name in enumerate(names(5, seed=2))]
    bench.load(write_csv(tmp_path / "own.csv", own))
    assert bench.total("places") == alone + 29


@pytest.mark.parametrize("partitions", [1, 3])
def test_cafes_from_two_providers_count_once_in_either_order(new_map, tmp_path, partitions):
    files = foursquare(tmp_path / "f.csv", table(58)), overture(tmp_path / "o.geojson", table(58))
    maps = []
    for order in (files, files[::-1]):
        bench = new_map(partitions=partitions)
        for file in order:
            bench.load(file)
        assert bench.total("places") == bench.facet("trees")["places"].sum() == 58
        maps.append(bench.places())
    assert maps[0].equals(maps[1])
    bench.intake.set_rule(MIX_SOURCES, True)
    assert len(bench.places()) == 116


def test_a_merged_place_has_the_best_of_each_record_until_one_moves_or_closes(new_map):
    bench, bakery = new_map(partitions=3), {"name": "Fellner & Sons"}
    vague = place("a", category="Shop > Groceries", visitors=500, **bakery)
    exact = place("b", 10.0003, category="Shop > Groceries > Bakery", brand="Fellner", **bakery)
    bench.send("places", [vague], source="foursquare")
    bench.send("places", [exact], source="osm")
    bench.send("checkins", [checkin("a", "ann"), checkin("b", "bob"), checkin("b", "cy")])
    (merged,) = bench.places().to_dicts()
    assert (merged["category"], merged["brand"]) == (exact["category"], "Fellner")
    assert merged["visitor_step"] == 8
    assert bench.checkins_by_cell() == {bench.cell_of(10.0003, 50): 3}

    bench.send("places", [vague | {"lon": 10.05}], source="foursquare")
    assert len(bench.places()) == 2
    assert bench.checkins_by_cell() == {bench.cell_of(10.0003, 50): 2, bench.cell_of(10.05, 50): 1}
    bench.send("places", [vague], source="foursquare")
    assert len(bench.places()) == 1
    bench.send("places", [{"id": "b", "closed": True}])
    assert bench.places()["category"].to_list() == [vague["category"]]


@pytest.fixture
def tables(tmp_path):
    """Two unrelated tables that number from 1, and the second's check-ins."""
    cafes = write_csv(tmp_path / "cafes.csv", table(3))
    shops = write_csv(tmp_path / "shops.csv", table(3, lon=10.1, seed=2, category="Shop"))
    return cafes, shops, write_csv(tmp_path / "visits.csv", [checkin(1)])


def test_an_unrelated_table_with_the_same_ids_is_refused_until_it_has_a_source(new_map, tables):
    (bench := new_map()).load(tables[0])
    before = bench.places()
    with pytest.raises(Conflict, match="--source"):
        bench.load(tables[2], tables[1])
    assert bench.places().equals(before)
    assert bench.total("checkins") == 0
    bench.load(*tables[1:], source="shops")
    assert bench.total("places") == 6
    assert bench.checkins_by_cell()[bench.cell_of(10.101, 50)] == 1
    bench.load(tables[1], replacing=True)
    assert bench.total("places") == 3  # the cafes are now the same shops


def test_check_ins_never_attach_to_the_other_table_of_one_command(new_map, tables):
    with pytest.raises(Conflict, match="--source"):
        (bench := new_map()).load(*tables)
    assert bench.total("places") == 0
    bench.load(*tables, file_sources=dict.fromkeys(tables[1:], "shops"))
    assert bench.checkins_by_cell()[bench.cell_of(10.101, 50)] == 1


def test_later_files_and_posts_still_update_places_by_id(new_map, tables, tmp_path):
    (bench := new_map()).load(tables[0])
    first, second, _ = table(3)
    bench.load(write_csv(tmp_path / "new.csv", [first | {"lon": 10.2}, second | {"name": "Neu"}]))
    bench.send("places", [{"id": 3, "closed": True}])
    assert set(bench.places().select("name", "cell").rows()) == {
        (first["name"], bench.cell_of(10.2, 50)),
        ("Neu", bench.cell_of(10.002, 50)),
    }


def test_a_snapshot_goes_by_no_file_name_reaches_its_edge_and_spares_others(new_map, tmp_path):
    bench, then = new_map(), table(10)
    bench.load(write_csv(tmp_path / "places-2024.csv", then))
    bench.load(write_csv(tmp_path / "other.csv", table(4, "s{}", seed=2, category="Shop")))
    now = write_csv(tmp_path / "places-2025.csv", then[1:4] + then[5:-1])
    closures = bench.load(now, snapshot=True).closures
    assert (closures.closed, closures.spared, bench.total("places")) == (3, 4, 11)
    assert bench.load(now, snapshot=True).closures.closed == 0


def test_a_snapshot_spares_another_table_that_came_in_the_same_command(new_map, tmp_path):
    bench, cafes, shops = new_map(), table(10), table(8, "s{}", seed=2, category="Shop")
    bench.load(write_csv(tmp_path / "cafes.csv", cafes), write_csv(tmp_path / "shops.csv", shops))
    closures = bench.load(write_csv(tmp_path / "a.csv", cafes[:-1]), snapshot=True).closures
    assert (closures.closed, closures.spared, bench.total("places")) == (1, 8, 17)
    bench.load(write_csv(tmp_path / "b.csv", shops[2:]), snapshot=True)
    assert bench.total("places") == 15
    bench.intake.undo(2)
    assert bench.settle().total("places") == 16


def test_a_snapshot_of_one_town_leaves_the_next_town_open(new_map, tmp_path):
    bench, here, there = new_map(), table(30), table(30, "t{}", lon=10.2, seed=2)
    bench.load(write_csv(tmp_path / "both.csv", here + there), source="stores")
    bench.load(
        write_csv(tmp_path / "one.csv", here[:9] + here[10:]), source="stores", snapshot=True
    )
    assert bench.total("places") == 59
    everywhere = ReadOptions(bbox=(9, 49, 11, 51))
    bench.load(
        write_csv(tmp_path / "2.csv", here), source="stores", snapshot=True, options=everywhere
    )
    assert bench.total("places") == 30


def test_a_snapshot_replaces_its_sources_streets_and_undo_brings_them_back(new_map, tmp_path):
    def streets(name, *lons):
        lines = [f"LINESTRING ({lon} 50, {lon} 50.01)" for lon in lons]
        pl.DataFrame({"highway": "residential", "geometry": lines}).write_csv(tmp_path / name)
        return tmp_path / name

    (bench := new_map()).load(streets("2024.csv", 10, 10.01, 10.02, 10.03))
    bench.load(streets("paths.csv", 10.015), source="paths")
    bench.load(streets("2025.csv", 10, 10.02), snapshot=True)
    assert len(bench.city_reader.streets()) == 3
    bench.intake.loads.undo("last")
    assert len(bench.city_reader.streets()) == 5


def test_the_search_for_known_ids_reads_only_the_entries_that_have_them(new_map):
    bench = new_map()
    for name in "abc":
        bench.send("places", [place(f"{name}{n}") for n in range(200)])
        bench.settle()

    def found(finder, id):
        return [len(entry) for entry in finder.more(place_keys(pl.Series([id])).to_numpy())]

    finder = RecordFinder(bench.store, 0)
    assert [found(finder, id) for id in ("new", "b7", "b8")] == [[], [200], []]
    bench.send("places", [place("d")], load=5)
    bench.settle().bus.publish_document(DocumentKind.UNDO, "5", about=UndoFacts(0, []))
    bench.settle()  # which has rewritten the journal under the finder
    assert found(finder, "c7") == [600]
    bench.store.redis.delete(bench.store.keys.journal_index(0))  # as format 1 has none
    assert found(RecordFinder(bench.store, 0), "new") == [600]
