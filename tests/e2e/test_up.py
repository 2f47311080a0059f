"""`landpulse up`, `map` and `demo`, as a user runs them."""

import json
import stat

import psutil
import pytest

from tests.running import Running, eventually, landpulse
from tests.town import DISTRICTS, write_csv

SCORES = ("pattern", "topic", "agreement", "disagreement", "fused_pattern", "fused_topic")
PLAZA = [f"shopping_plaza_{score}" for score in SCORES]


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(running, processes))


def test_map_gives_every_cell_with_a_place_a_label_and_scores(town_map):
    cells = town_map.cells.filter(town_map.cells["places"] > 0)
    assert cells["places"].sum() == 1200
    assert cells.select("land_use", *PLAZA).null_count().sum_horizontal().item() == 0
    assert set(cells["land_use"]) == {use for use, _ in DISTRICTS.values()}
    assert "cross-validated" in town_map.said


def test_a_live_map_follows_places_survives_kill_9_and_leaves_no_process(town, town_map, tmp_path):
    lon, lat = 10.1, 50.05  # far from the town
    shops = [
        {"id": f"new{n}", "lon": lon + n * 1e-6, "lat": lat, "category": category}
        for n, category in enumerate(DISTRICTS[1, 0][1])
    ]
    with Running("up", *town.inputs, "--data-dir", tmp_path) as live:
        live.settled()
        town_map.assert_same(live)
        assert live.post("/v1/places", shops)["accepted"] == len(shops)
        first = psutil.Process(live.process.pid).children(recursive=True)
        live.kill()
        before = live.start().listening().settled()
        cell = live.cell_at(lon, lat)
        assert cell["places"] == len(shops)
        assert None not in [cell[name] for name in ("land_use", *PLAZA)]

        live.post("/v1/places", [{"id": shop["id"], "closed": True} for shop in shops])
        assert live.settled()["models"] == before["models"]
        assert {live.cell_at(lon, lat)[name] for name in ("land_use", *PLAZA)} == {None}
        town_map.assert_same(live)

        second = psutil.Process(live.process.pid).children(recursive=True)
        assert not [c for child in second for c in child.net_connections("inet")]
        assert stat.S_IMODE((tmp_path / "valkey").stat().st_mode) == 0o700
        rival = landpulse("up", "--data-dir", tmp_path, "--port", 0, check=False)
        assert "another Landpulse" in rival.stderr
        assert live.stop() == 0
    assert first
    assert not alive(first + second)
    other = landpulse("up", "--data-dir", tmp_path, "--cell-size", 100, "--port", 0, check=False)
    assert "cell size is 200 m" in other.stderr


def test_an_empty_map_has_land_use_at_once_and_learns_from_places_and_labels(town, tmp_path):
    with Running("up", "--data-dir", tmp_path) as live:
        assert live.settled()["places"] == 0
        live.post("/v1/places", town.place_records[:5])
        assert live.settled()["models"]["topics"]["version"] is None
        assert live.cell_at(*(town.place_records[0][axis] for axis in ("lon", "lat")))["land_use"]
        landpulse("ingest", town.checkins, town.places, "--url", live.url)
        status = live.settled()
        assert (status["places"], status["unplaced"]) == (1200, 0)
        assert status["models"]["topics"]["version"]
        assert status["models"]["land_use"]["about"]["name"] == "bundled"
        said = landpulse("train", "--labels", town.labels, "--url", live.url).stdout
        assert "accuracy" in said
        live.settled()
        assert live.cell_at(10.032, 50.006)["land_use"] == "Retail"


def test_bad_input_is_named_and_good_rows_still_load(town, tmp_path):
    out = tmp_path / "cells.geojson"
    assert "nowhere.csv" in landpulse("map", "nowhere.csv", "-o", out, check=False).stderr
    wrong = write_csv(tmp_path / "wrong.csv", [{"id": 1, "lon": 10, "up": 50, "category": "Cafe"}])
    assert "lat" in landpulse("map", wrong, "-o", out, check=False).stderr
    assert not out.exists()

    rows = [*town.place_records[:3], town.place_records[3] | {"lat": "north"}]
    said = landpulse("map", write_csv(tmp_path / "some.csv", rows), "-o", out).stderr
    assert "3 places, 1 rejected" in said
    assert "line 5" in said
    assert "bundled" in said
    assert sum(f["properties"]["places"] for f in json.loads(out.read_text())["features"]) == 3


def test_the_demo_is_live_and_says_what_is_simulated():
    with Running("demo") as live:
        eventually(lambda: "Ready" in live.output(), 240, live.output)
        status = live.status()
        assert status["simulated"]
        assert "simulated" in live.output()
        assert all(model["version"] for model in status["models"].values())
        eventually(lambda: live.status()["checkins"] > status["checkins"])


@pytest.mark.parametrize(
    "inputs, checkins",
    [
        ("osm/tempe.osm.pbf", 0),
        (
            "nyc/venues.csv.gz nyc/checkins.txt.gz --taxonomy taxonomies/foursquare_2016.csv "
            "--labels nyc/mappluto_16v2_manhattan.csv.gz",
            130_803,  # of 145,383; the rest are at homes
        ),
    ],
    ids=["tempe", "new-york"],
)
def test_real_cities_are_mapped(data, tmp_path, inputs, checkins):
    landpulse("map", *inputs.split(), "-o", tmp_path / "cells.geojson", cwd=data)
    cells = [
        f["properties"] for f in json.loads((tmp_path / "cells.geojson").read_text())["features"]
    ]
    assert sum(cell["checkins"] for cell in cells) == checkins
    occupied = [cell for cell in cells if cell["places"]]
    assert len(occupied) > 1000
    assert all(cell["land_use"] and None not in map(cell.get, PLAZA) for cell in occupied)
