"""`import landpulse`, as a notebook uses it."""

import asyncio
import gc
import html
import multiprocessing
import subprocess
import sys
import threading
import time

import geopandas
import pandas as pd
import polars as pl
import psutil
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

import landpulse
from landpulse.cli.main import main
from tests.running import environment, eventually

SHOPS = {"lon": 10.03, "lat": 50.007}


@pytest.fixture(autouse=True)
def no_deployment(monkeypatch):
    for name in ("URL", "KAFKA", "TOKEN"):
        monkeypatch.delenv(f"LANDPULSE_{name}", raising=False)


@pytest.fixture(scope="module")
def built(town):
    """From frames of three kinds, one of them in another CRS and with its ids as the index."""
    places = pd.read_csv(town.places)
    points = geopandas.points_from_xy(places.pop("lon"), places.pop("lat"), crs=4326)
    places = geopandas.GeoDataFrame(places, geometry=points).to_crs(3857).set_index("id")
    labels = geopandas.read_file(town.labels)
    with landpulse.build(places, pl.read_csv(town.checkins), labels=labels, port=0) as city:
        yield city


@pytest.fixture(params=["built", "connected"])
def city(request, built):
    if request.param == "built":
        yield built
    else:
        with landpulse.connect(built.url) as connected:
            yield connected


def servers():
    return [one for one in psutil.Process().children(recursive=True) if "valkey" in one.name()]


def test_frames_give_the_map_that_the_command_gives_of_files(city, town_map):
    cells = city.cells()
    expected = town_map.cells.to_pandas()
    shapes = shapely.from_wkb(expected.pop("geometry"))
    expected = geopandas.GeoDataFrame(expected, geometry=shapes, crs=4326)
    assert_geodataframe_equal(cells.sort_values("cell_id", ignore_index=True), expected)


def test_lists_are_frames_of_the_maps_own_cells(city):
    cell = city.cell_at(**SHOPS)
    assert cell["land_use"] == "Retail"
    why = city.explain(cell["cell_id"])
    assert max(why["probabilities"], key=why["probabilities"].get) == "Retail"
    cells = city.cells(counts=True).set_index("cell_id")
    assert cells.filter(regex="^count_").sum(axis=1).equals(cells["places"])
    for found in city.similar(cell["cell_id"], 3), city.zones(4), city.disagreements(threshold=0.1):
        assert len(found) and found.geom_equals(cells.geometry[found["cell_id"]], align=False).all()
    assert set(city.zones(4)["zone"]) == {0, 1, 2, 3}
    assert {"official", "predicted"} < set(city.review().columns)
    assert "shopping_plaza" in {topic["function"] for topic in city.topics()}
    best = city.regions("shopping_plaza").iloc[0]
    assert best["rank"] == 1 and best.geometry.centroid.x > 10.021


def test_summaries_keep_the_callers_rows_index_and_crs(city):
    shapes = [shapely.Point(SHOPS["lon"], SHOPS["lat"]), None, shapely.Point(10.01, 50.02)]
    sites = geopandas.GeoDataFrame({"places": [7, None, 9]}, ["b", "b", "a"], geometry=shapes)
    sites = sites.set_crs(4326).to_crs(32632)
    found = city.summarize(sites, radius=200, categories="Bakery")
    assert_geodataframe_equal(found[sites.columns], sites)
    assert found["land_use"].fillna("").tolist() == ["Retail", "", "Open Space"]
    assert found["count_bakery"].iloc[0] > 0 == found["count_bakery"].iloc[2]
    plain = city.summarize(pd.DataFrame([SHOPS]), radius=200)
    assert plain["places"][0] == found["landpulse_places"].iloc[0]


def test_refusals_are_landpulses_own_errors(city):
    with pytest.raises(landpulse.NotFound, match="no such function"):
        city.regions("zoo")
    with pytest.raises(landpulse.InputError, match="no lat column"):
        city.ingest(pd.DataFrame({"category": ["Cafe"]}))
    with pytest.raises(landpulse.Conflict, match="cell size"):
        city.ingest(cell_size=50)
    with pytest.raises(TypeError, match="'label' is not an option"):
        city.ingest(label="zoning.gpkg")
    with pytest.raises(TypeError, match="not a list"):
        city.ingest([SHOPS])


def test_a_notebook_shows_the_map_in_a_frame_of_its_own(city):
    shown = city._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2
    assert "<title>Land use" in html.unescape(shown)
    assert "<title>Places: shop" in city.show("count_shop").page


def test_a_map_is_fed_trained_saved_and_opened_again(town, tmp_path):
    mixed = pd.DataFrame(
        {"id": [1, "two"], "lon": [10.01, 10.02], "lat": [50.01, None], "category": "Food > Cafe"}
    )
    with landpulse.build(town.places, data_dir=tmp_path / "map") as city:
        assert "Retail" in set(city.cells()["land_use"])
        (report,) = city.ingest(mixed)
        assert (report.accepted["places"], report.rejected) == (1, 1)
        assert [letter["reason"] for letter in city.dead_letters()] == ["no lat"]
        assert city.resend().rejected == 1
        assert city.train(town.labels, "logreg").models["land_use"].about["name"] == "logreg"
        with pytest.raises(landpulse.InputError, match="is an input too"):
            city.save_model(town.places)
        city.save_model(tmp_path / "model")
        before = city.cells()
    with pytest.raises(landpulse.Conflict, match="closed"):
        city.cells()
    with landpulse.build(data_dir=tmp_path / "map") as city:
        assert_geodataframe_equal(city.cells(), before)
    with landpulse.build(town.places, mixed) as city:
        city.load_model(tmp_path / "model")
        city.wait()
        now, then = (cells.query("places > 0") for cells in (city.cells(), before))
        assert now["land_use"].tolist() == then["land_use"].tolist()


def test_a_feed_runs_until_it_is_stopped(town, tmp_path):
    stop = threading.Event()
    with landpulse.build() as city:
        options = {"checkpoint": tmp_path / "feed.json", "stop": stop}
        thread = threading.Thread(target=city.feed, args=[town.places], kwargs=options)
        thread.start()
        eventually(lambda: city.status().places == len(town.place_records))
        stop.set()
        thread.join(30)
        assert not thread.is_alive()


def test_closing_dropping_or_failing_leaves_no_server_even_in_a_running_loop():
    before, interval = servers(), sys.getswitchinterval()
    cafe = pd.DataFrame([{**SHOPS, "category": "Cafe"}])

    async def in_a_notebook():
        with landpulse.build(cafe) as city:
            assert city.cell_at(**SHOPS)["places"] == 1 and len(servers()) == len(before) + 1
            fork = multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])
            fork.start()  # it holds every pipe open
        fork.kill()
        fork.join()

    asyncio.run(in_a_notebook())
    assert servers() == before
    assert landpulse.build(cafe).cells()["places"].sum() == 1
    gc.collect()
    with pytest.raises(landpulse.InputError):
        landpulse.build("no such file")
    assert servers() == before and sys.getswitchinterval() == interval


def test_a_program_that_never_closes_its_map_ends_cleanly(town):
    program = (
        "import sys, landpulse, psutil\n"
        "city = landpulse.build(sys.argv[1], labels=sys.argv[2], model='majority', port=0)\n"
        "city.cells()\n"
        "print(*(one.pid for one in psutil.Process().children(recursive=True)))"
    )
    command = [sys.executable, "-c", program, town.places, town.labels]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() and not any(map(psutil.pid_exists, map(int, done.stdout.split())))


def test_a_token_guards_the_port_but_not_the_process_that_holds_the_map(monkeypatch):
    monkeypatch.setenv("LANDPULSE_READ_TOKEN", "secret")
    with landpulse.build(port=0) as city:
        assert city.cells().empty and city.regions().empty
        with pytest.raises(landpulse.LandpulseError, match="read token"):
            landpulse.connect(city.url).cells()
        assert landpulse.connect(city.url, "secret").status().places == 0


def test_studies_take_frames(town, tmp_path):
    places, labels = pd.read_csv(town.places), geopandas.read_file(town.labels)
    assert landpulse.inspect(places)["places"] == len(places)
    found = landpulse.evaluate(places, labels=labels, models=["majority", "logreg"])
    accuracy = {name: figures["accuracy"] for name, figures in found.figures["models"].items()}
    assert accuracy["logreg"] > 0.8 > 0.4 > accuracy["majority"] and "logreg" in repr(found)
    assert found.review().crs == 4326
    shops = places["category"].str.endswith("Supermarket").sum()
    assert shops < max(landpulse.check_pattern("shopping_plaza", places).components.values())
    study = landpulse.study_topics(places, topics=4, radius=200)
    assert study.similar(**SHOPS, limit=2)["lon"].gt(10.021).all()
    assert study.zones(4)["zone"].nunique() == 4


def test_every_option_of_a_command_is_a_keyword_in_python():
    from landpulse.options import MapOptions

    options = {option.name for option in main.get_command(None, "up").params}
    assert options - {"files", "data_dir", "port", "host"} == MapOptions.__annotations__.keys() - {
        "kinds"
    }
