"""Choosing among sites in a town with a river: walks, ranks, the report and H3 cells."""

import json
import re
from collections import Counter

import geopandas
import h3
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely

import landpulse as package
from tests.browser import PHONE, chromium
from tests.running import landpulse
from tests.town import HEIGHT, SOUTH, WEST, WIDTH, write_csv

LONS, LATS = np.linspace(WEST, WEST + WIDTH, 30), np.linspace(SOUTH, SOUTH + HEIGHT, 31)
RIVER = WEST + WIDTH / 2  # it runs north between two streets, and has a bridge at the far end
SITES = [
    {"Site": "Homes", "lon": LONS[5], "lat": LATS[6], "Rent": "€1,100"},
    {"Site": "<i>Bank", "lon": LONS[14], "lat": LATS[6], "Rent": "€1,200"},
    {"Site": "Abroad", "lon": WEST + 0.2, "lat": LATS[6], "Rent": "€900"},
    {"Site": "Shops", "lon": LONS[22], "lat": LATS[6], "Rent": "€2,500"},
]


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    ways = [([(lon, lat) for lat in LATS], "residential") for lon in LONS]
    for lat in LATS:
        ways += [([(lon, lat) for lon in side], "residential") for side in (LONS[:15], LONS[15:])]
    ways.append(([(LONS[14], LATS[-1]), (LONS[15], LATS[-1])], "trunk"))
    ways.append(([(LONS[14], LATS[6]), (LONS[15], LATS[6])], "motorway"))
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": line},
            "properties": {"highway": kind},
        }
        for line, kind in ways
    ]
    path = tmp_path_factory.mktemp("streets") / "streets.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.fixture(scope="module")
def city(town, streets):
    with package.build(town.places, streets) as city:
        yield city


def test_a_river_cuts_a_walk_and_a_bridge_carries_it(city, town):
    sites = geopandas.GeoDataFrame(geometry=shapely.points(LONS[14], LATS[[6, -1]]), crs=4326)
    walks = city.summarize(sites.to_crs(3857), walk="10min", categories="Shop", catchments=True)
    assert walks.crs == 3857
    cut, carried = walks.to_crs(4326).geometry
    assert cut.bounds[2] < RIVER + 0.0002 and carried.bounds[2] > RIVER + 0.008
    lon, lat = np.array(
        [(p["lon"], p["lat"]) for p in town.place_records if "Home" not in p["category"]]
    ).T
    assert walks["places"][1] == shapely.contains_xy(carried, lon, lat).sum()
    assert walks["count_shop"][0] == 0 < city.summarize(sites, radius=800)["count_shop"][0]


def test_one_command_ranks_sites_from_files_with_no_server(town, streets, tmp_path):
    sites, table = write_csv(tmp_path / "sites.csv", SITES), tmp_path / "ranked.csv"
    weights = "--weight", "Shop=3", "--weight", "rent=-1", "--walk", "10min"
    done = landpulse("summarize", sites, town.places, streets, *weights, "-o", table)
    assert "Abroad (outside the data)" in done.stderr and "1. Shops, 75: Shop" in done.stderr
    rows = pl.read_csv(table)
    assert rows.select("rank", "Site").rows() == [
        (1, "Shops"),
        (2, "Homes"),
        (3, "<i>Bank"),
        (None, "Abroad"),
    ]
    assert rows["lowers"][0].startswith("Rent 2,500 (-") and rows["count_shop"][3] is None
    assert rows.columns[:3] == ["rank", "score", "Site"] and rows.width < 25


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("sites.csv places.csv --walk 10", "1min to 60min"),
        ("sites.csv places.csv --weight Site=1", "row 1 has 'Homes' for Site"),
        ("sites.csv places.csv -o places.csv", "is an input too"),
        ("sites.csv places.csv --url http://127.0.0.1:9", "only for a running system"),
        ("sites.csv --cell-size 100", "only for a map made from FILEs"),
        ("places.csv --h3 15", "5 to 12"),
    ],
)
def test_mistakes_are_refused_before_a_map_is_made(arguments, reason, tmp_path):
    write_csv(tmp_path / "sites.csv", SITES)
    (tmp_path / "places.csv").touch()
    done = landpulse("summarize", *arguments.split(), "-o", "a.csv", cwd=tmp_path, check=False)
    assert done.returncode and reason in done.stderr


def test_a_frame_is_ranked_by_likeness_and_keeps_its_index(city):
    sites = pd.DataFrame(SITES, index=[*"abcd"])
    stores = pd.DataFrame([{"name": "Flagship", "lon": LONS[24], "lat": LATS[9]}])
    found = city.summarize(sites, 300, like=stores)
    assert (found.index[0], found.index[-1], found["most_like"]["d"]) == ("d", "c", "Flagship")
    assert (
        found["Site"].to_dict() == sites["Site"].to_dict()
        and "Shop 0 against" in found["lowers"]["a"]
    )
    every = city.summarize(sites, 300, like=stores, all_columns=True)
    assert {"points_count_shop", *city.summarize(sites, 300).columns} <= {*every.columns}


def test_the_report_is_one_page_that_fits_a_phone_and_asks_for_nothing(city, tmp_path):
    more = [
        {"Site": f"{n} long " * 20, "lon": LONS[n % 30], "lat": LATS[n // 3]} for n in range(60)
    ]
    weights = dict.fromkeys(["Shop", "Cafe", "Bakery", "places", "shopping_plaza"], 1)
    path = tmp_path / "report.html"
    city.export_summary(pd.DataFrame(SITES + more), path, walk="10min", weights=weights)
    with chromium() as browser:
        page, requests = browser.new_page(**PHONE), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()] and page.inner_text("h1") == "64 sites ranked"
        assert page.locator("article svg .ground").count() == 5 and not page.locator("i").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
        for paper in "A4", "Letter":
            assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1


def test_h3_cells_hold_the_places_that_h3_puts_in_them(city, town):
    found = city.summarize(h3=9, categories="Bakery").set_index("h3")
    assert found["places"].sum() == len(town.place_records)
    bakeries = (p for p in town.place_records if p["category"].endswith("Bakery"))
    expected = Counter(h3.latlng_to_cell(p["lat"], p["lon"], 9) for p in bakeries)
    assert found["count_bakery"][found["count_bakery"] > 0].to_dict() == expected
