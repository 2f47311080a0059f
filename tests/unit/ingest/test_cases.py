"""Made-up files in the shapes that real tools export, each with its right answer."""

from pathlib import Path

import numpy as np
import polars as pl
import pyproj
import pytest
import shapely

import landpulse
from landpulse_features.activity import Visits
from landpulse_ingest.loading.hashes import hashed_users
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError
from landpulse_shared.messages import CHECKIN
from landpulse_shared.taxonomy import Taxonomy
from tests.unit.ingest.samples import rows

CASES = Path(__file__).with_name("cases")
FATES = ("loaded", "merged", "closed", "skipped", "rejected")


def inspect(names, **options):
    return landpulse.inspect(*(CASES / name for name in names.split()), **options)


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("osmnx_edges.geojson", {}, {"streets": 4}),
        ("osmnx2_pois.geojson", {}, {"places": 3}),
        ("osmnx2_landuse.geojson", {}, {"land_uses": {"Residential": 1, "Rural": 1}}),
        ("quackosm_wide.parquet quackosm_wide.osm", {}, {"places": 2}),
        ("quackosm_compact.parquet", {}, {"places": 2, "streets": 1, "labels": 1}),
        ("pyrosm_ways.csv", {}, {"places": 2, "rejected": 0}),
        ("same_building.csv", {}, {"places": 4}),
        ("same_building.csv", {"columns": {"name": ""}}, {"places": 4}),
        ("ids_a.csv ids_b.csv", {}, {"places": 5}),
        ("yelp_checkin.json", {}, {"checkins": 4}),
        ("semicolon_path.csv", {}, {"places": 2}),
        ("semicolon_path.csv", {"taxonomy": "none"}, {"categories": {"餐饮服务": 2}}),
        ("colon_path.csv", {"taxonomy": "none"}, {"categories": {"Food": 2}}),
        ("zh_headers.csv", {}, {"places": 2}),
        ("kepler.csv", {}, {"places": 2}),
        ("shp_gbk_nocpg.zip", {"encoding": "gbk"}, {"places": 3}),
        ("licence_status.csv", {}, {"places": 1, "closed": 5}),
        ("zoning_height.geojson", {}, {"labels": 3, "buildings": 0}),
        ("zoning_named.geojson", {"label_column": "CATEGORY"}, {"labels": 3, "places": 0}),
        ("ov_landuse.geojson", {"label_column": "class"}, {"labels": 3, "places": 0}),
        ("zoning.kml", {}, {"labels": 1}),
        ("zoning.gdb.zip", {}, {"labels": 2}),
        ("trackintel.csv", {}, {"checkins": 2}),
        (
            "skmob.csv",
            {},
            {"extent": [24.94, 60.17, 24.941, 60.171], "last_time": "2024-10-27T00:30:00Z"},
        ),
    ],
)
def test_counts_are_right_and_add_up(names, options, expected):
    report = inspect(names, **options)
    assert {key: report[key] for key in expected} == expected
    for account in report["accounts"]:
        assert account["read"] + account["extra"] == sum(account[fate] for fate in FATES)


def test_a_graph_keeps_the_length_of_its_streets():
    lines = shapely.from_wkb(rows(CASES / "osmnx_edges.geojson", "streets")["geometry"].to_list())
    metres = sum(map(pyproj.Geod(ellps="WGS84").geometry_length, lines))
    assert metres == pytest.approx(889, abs=1)


def test_a_list_of_categories_is_not_a_category():
    found = rows(CASES / "yelp_business.json")
    paths = Taxonomy.own().resolve(found["category"], found["category_id"])["path"]
    assert paths.str.ends_with("Pizza").sum() == 3


def test_a_taxonomy_with_a_column_for_each_level():
    tree = read_taxonomy(CASES / "amap_tax.csv")
    found = rows(CASES / "semicolon_path.csv")
    resolved = tree.resolve(found["category"], found["category_id"])
    assert resolved.row(0) == ("餐饮服务 > 中餐厅 > 川菜", True, None)


@pytest.mark.parametrize(
    ("name", "places", "lon", "lat"),
    [("amap_location.csv", 2, 116.395, 39.899), ("socrata_location.csv", 4, -86.251, 41.671)],
)
def test_a_position_in_one_column(name, places, lon, lat):
    found = rows(CASES / name)
    assert found["lon"].to_list() == pytest.approx([lon] * places, abs=0.003)
    assert found["lat"].to_list() == pytest.approx([lat] * places, abs=0.003)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("gbk.csv", "gbk"), ("cp1251.csv", "cp1251"), ("shp_gbk_nocpg.zip", "gbk")],
)
def test_another_encoding_is_asked_for(name, encoding):
    with pytest.raises(InputError, match="--encoding"):
        landpulse.inspect(CASES / name)
    found = str(landpulse.inspect(CASES / name, encoding=encoding, taxonomy="none"))
    assert ("餐饮服务" if encoding == "gbk" else "Кафе") in found


def test_a_licence_that_has_ended_is_closed():
    found = rows(CASES / "naics.csv").select("category_id", "closed")
    assert found.rows() == [("722511", False), ("445110", True)]


def test_googles_places_have_their_display_name_and_primary_type():
    found = rows(CASES / "google_new.json").filter(~pl.col("closed"))
    assert found.select("name", "category").rows() == [("Oak", "cafe"), ("Elm", "restaurant")]


def test_a_second_command_may_not_overwrite_the_first():
    with landpulse.build(CASES / "ids_a.csv") as city:
        with pytest.raises(landpulse.LandpulseError, match="--source"):
            city.ingest(CASES / "ids_b.csv")
        (report,) = city.ingest(CASES / "ids_b.csv", source="cafes")
        assert city.status().places == 5
    assert report.account() == inspect("ids_b.csv")["accounts"][0]


def test_visits_with_no_user_count_but_have_no_visitors():
    with landpulse.build(CASES / "yelp_business.json", CASES / "yelp_checkin.json") as city:
        assert city.cells()["checkins"].sum() == 4
    users = hashed_users(rows(CASES / "yelp_checkin.json", "checkins")["user_id"], "key")
    visits = Visits("UTC")
    visits.of.reserve(1)
    visits.add(np.array([(1, u, t) for t, u in enumerate(users)], CHECKIN), np.zeros(4, np.int32))
    assert (visits.of["checkins"][0], visits.of["visitors"][0]) == (4, 0)
