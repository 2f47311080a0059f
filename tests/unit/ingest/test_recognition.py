"""What a table is taken for: its kind, its columns, and which of its rows are one thing."""

import json
import struct

import geopandas as gpd
import polars as pl
import pyogrio
import pytest
import shapely

import landpulse
from landpulse_ingest.records.china import SHIFTED
from landpulse_shared.errors import InputError
from tests.unit.ingest.samples import batches, micros, rejected, rows, write

BLOCK = shapely.box(24.95, 60.17, 24.952, 60.171)


def table(folder, **columns):
    """Rows a little apart in Helsinki, unless they have a position of their own."""
    frame = pl.DataFrame(columns)
    if columns.keys().isdisjoint(("lat", "geometry", "where")):
        frame = frame.with_columns(lat=60.17 + pl.int_range(pl.len()) / 1e3, lon=24.94)
    return write(folder, frame.drop("where", strict=False).write_csv(), "table.csv")


def kind(path, **options):
    (batch,) = batches(path, **options)
    return batch.kind


@pytest.mark.parametrize(
    ("column", "open_values", "closed_values"),
    [
        ("is_open", ["open", "1", "yes", None], ["closed", "0", "false"]),
        ("LICENSE STATUS", ["AAI", "Active", "CLOSED_TEMPORARILY"], ["AAC", "Not active", "注销"]),
        ("date_closed", ["9999-12-31", "1900-01-01", "0000-00-00", "2099-01-01"], ["2020-05-01"]),
        ("Business End Date", ["12/31/9999", None], ["06/30/2019", "01/02/1965", "2019"]),
        ("status", ["Not closed", "Действует"], ["Not Issued", "In-Active", "Не действует"]),
        ("status", ["Temporary Permit"], ["Temporary Permit Expired"]),
        ("date_closed", ["-", "-", "NaT"], ["2020-05-01"]),
        ("license_end_date", ["2099-01-01"], ["2020-05-01"]),
        ("Out of Business", ["No"], ["Yes"]),
        ("closed", ["Sunday", None], ["Permanently closed"]),
        ("closed", [None], ["2020-05-01", "2021-06-01"]),
        ("unresolved_flags", [None, "[]", "['inappropriate']"], ["['privatevenue', 'closed']"]),
    ],
)
def test_open_or_closed(tmp_path, column, open_values, closed_values):
    path = table(tmp_path, category="Bar", **{column: open_values + closed_values})
    expected = [False] * len(open_values) + [True] * len(closed_values)
    assert rows(path)["closed"].to_list() == expected


def test_a_status_that_is_not_understood_is_reported_and_can_be_explained(tmp_path):
    path = table(tmp_path, category="Bar", status=["Issued", "X9", "X9"])
    (note,) = landpulse.inspect(path)["notes"]
    assert "2 × X9" in note and "--status-map" in note
    told = landpulse.inspect(path, status_map={"x9": "closed"})
    assert (told["places"], told["closed"], told["notes"]) == (1, 2, [])


@pytest.mark.parametrize(
    "columns",
    [
        {"status": ["Open", "Closed", "Open"], "license_status": ["Active", "Active", "Revoked"]},
        {"business_end_date": [None, "2019", None], "location_end_date": [None, None, "2019"]},
        {"status": ["Active", None, "Revoked"], "expiration_date": "2012-01-01"},
    ],
)
def test_any_of_several_columns_closes_a_place(tmp_path, columns):
    path = table(tmp_path, category="Bar", **columns)
    assert rows(path)["closed"].to_list() == [False, True, True]


def test_a_status_in_codes_is_reported_whatever_its_header(tmp_path):
    path = table(tmp_path, category="Bar", LIC_STATUS=["A", "I"])
    assert "1 × I" in landpulse.inspect(path)["notes"][0]
    assert rows(path, status_map={"I": "closed"})["closed"].to_list() == [False, True]


def test_headers_that_a_shapefile_makes_alike_keep_their_own_fields(tmp_path):
    columns = {
        "business_name": ["Oak", "Elm"],
        "business_type": "Bar",
        "business_start_date": "2010-01-01",
        "business_status": ["OPERATIONAL", "CLOSED_PERMANENTLY"],
    }
    frame = gpd.GeoDataFrame(columns, geometry=[BLOCK.centroid] * 2, crs=4326)
    with pytest.warns(Warning):
        frame.to_file(tmp_path / "a.shp")
    found = rows(tmp_path / "a.shp")
    assert found.select("name", "category", "closed").rows() == [
        ("Oak", "Bar", False),
        ("Elm", "Bar", True),
    ]
    assert found["id"].str.starts_with("auto:").all()


def test_foursquares_flags_and_a_shapefiles_short_headers(tmp_path):
    frame = gpd.GeoDataFrame(
        {
            "fsq_place_id": list("abcd"),
            "date_created": "2012-01-01",
            "date_closed": [None, "2020-01-01", None, None],
            "fsq_category_ids": "['4bf58dd8d48988d116941735']",
            "fsq_category_labels": "['Dining and Drinking > Bar']",
            "unresolved_flags": [None, None, "['privatevenue']", "['duplicate']"],
        },
        geometry=[BLOCK.centroid] * 4,
        crs=4326,
    )
    with pytest.warns(Warning):
        frame.to_file(tmp_path / "a.shp")
    frame.to_parquet(tmp_path / "a.parquet")
    for name in ("a.shp", "a.parquet"):
        assert rows(tmp_path / name).select("id", "category", "closed").rows() == [
            ("a", "Dining and Drinking > Bar", False),
            ("b", "Dining and Drinking > Bar", True),
            ("c", "Home (private)", False),
        ]


def test_rows_with_no_id_are_one_place_only_if_they_do_not_differ(tmp_path):
    def ids(suites):
        found = table(tmp_path, category="Lawyer", suite=suites, lat=41.88, lon=-87.63)
        return rows(found)["id"].to_list()

    first, second, third = ids(["1", "2", "1"])
    assert first == third != second
    assert set(ids(["2b", "1b"])) == {first, second}, "an updated file must update"


def test_an_id_that_different_places_share_is_not_one(tmp_path):
    path = table(tmp_path, Id=0, name=["Oak", "Elm", "Ash"], category="Bar")
    assert rows(path)["id"].n_unique() == 3
    assert rows(path, columns={"id": "Id"})["id"].n_unique() == 1
    tenants = table(tmp_path, location_id=7, id=[1, 2], name=["Oak", "Elm"], category="Bar")
    assert rows(tenants)["id"].to_list() == ["1", "2"]
    zones = table(tmp_path, geometry=BLOCK.wkt, zoning=["R1", "H", "R1"])
    assert rows(zones, "labels")["id"].n_unique() == 2


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"top_category": ["Food", "Bar"], "sub_category": ["Cafe", "Bar"]},
            ["Food > Cafe", "Bar"],
        ),
        ({"category_l1": ["Food"], "category_l2": "Cafe"}, ["Food > Cafe"]),
        ({"category": ["Cafe;Bar", "Bar;Cafe"]}, ["Cafe | Bar", "Bar | Cafe"]),
        ({"category": ["Food: Cafe", "Food"]}, ["Food > Cafe", "Food"]),
        ({"types": ["['food', 'cafe']", "['bar']"]}, ["food | cafe", "bar"]),
        ({"category": [7, 8], "category_name": ["Cafe", "Bar"]}, ["Cafe", "Bar"]),
        ({"type": "Feature", "Licence Type": ["Cafe", "Bar"]}, ["Cafe", "Bar"]),
    ],
)
def test_categories(tmp_path, columns, expected):
    assert rows(table(tmp_path, **columns))["category"].to_list() == expected


def test_safegraph(tmp_path):
    path = table(
        tmp_path,
        placekey=["222-222@abc-def-ghi", "223-222@abc-def-ghi"],
        location_name=["Oak", "Elm"],
        top_category="Restaurants and Other Eating Places",
        sub_category=["Full-Service Restaurants", None],
        naics_code=[722511, 7225],
        closed_on=[None, "2021-03"],
        polygon_wkt=[BLOCK.wkt, None],
    )
    found = rows(path)
    assert found.select("name", "category_id", "closed").rows() == [
        ("Oak", "722511", False),
        ("Elm", "7225", True),
    ]
    assert found["category"][0].endswith("Places > Full-Service Restaurants")
    assert found["footprint"].is_null().to_list() == [False, True]


def test_chinas_shifted_degrees_come_back_to_wgs84(tmp_path):
    true = pytest.approx((116.404, 39.915), abs=1e-6)
    amap, baidu = (116.41024449916938, 39.91640428150164), (116.41662724378733, 39.922699552216216)
    reply = {"pois": [{"id": "B0", "type": "餐饮服务;中餐厅", "typecode": "050100", "address": []}]}
    reply["pois"][0]["location"] = "{},{}".format(*amap)
    found = {"uid": "a1" * 12, "name": "甲店", "detail_info": {"tag": "美食;中餐厅"}}
    found["location"] = {"lng": baidu[0], "lat": baidu[1]}
    tencent = {"title": "甲店", "category": "美食:中餐厅", "ad_info": {"adcode": 110101}}
    tencent["location"] = {"lng": amap[0], "lat": amap[1]}
    for content, options in [
        (json.dumps(reply), {}),
        (json.dumps({"data": [tencent]}), {}),
        (json.dumps({"status": 0, "results": [found]}), {}),
        ("type,gcj02_lng,gcj02_lat\nBar,{},{}\n".format(*amap), {}),
        ("type,lng,lat,wgs84_lng,wgs84_lat\nBar,{},{},116.404,39.915\n".format(*amap), {}),
        ("type,lng,lat\nBar,{},{}\n".format(*baidu), {"input_crs": "BD-09"}),
    ]:
        assert rows(write(tmp_path, content), **options).select("lon", "lat").row(0) == true
    for crs in SHIFTED:
        assert rows(table(tmp_path, category=["Bar"]), input_crs=crs)["lon"][0] == 24.94


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"ZONING": "R1", "name": "North", "category": "Low density"}, "labels"),
        ({"class_2018": "Water", "code_2018": 50000, "identifier": "x"}, "labels"),
        ({"CATEGORY": "Commercial", "MAX_HEIGHT": 30}, "labels"),
        ({"building": "yes", "zoning": "R1"}, "buildings"),
        ({"type": "residential", "height": 12}, "buildings"),
        ({"name": "Oak", "category": "Mall"}, "places"),
        ({"name": "Oak", "category": "School", "zone": "R1"}, "places"),
        ({"name": "North", "category": "Low Density"}, "labels"),
        ({"ZONE": "R1", "ZONE_DESC": "Single Family"}, "labels"),
    ],
)
def test_what_polygons_are(tmp_path, columns, expected):
    assert kind(table(tmp_path, geometry=[BLOCK.wkt], **columns)) == expected


def test_polygons_that_could_be_zones_or_buildings_are_refused_until_told(tmp_path):
    path = table(tmp_path, geometry=[BLOCK.wkt], zone="R1", height=12)
    with pytest.raises(InputError, match="--label-column"):
        batches(path)
    assert (kind(path, label_column="zone"), kind(path, kind="buildings")) == (
        "labels",
        "buildings",
    )


@pytest.mark.parametrize("hint", [{"zone": "R1"}, {"max_height": 12}])
def test_named_zones_are_not_places(tmp_path, hint):
    with pytest.raises(InputError, match="--label-column"):
        batches(table(tmp_path, geometry=[BLOCK.wkt], name="North", category="R-1", **hint))


TIMES = ["2024-05-01T10:00:00Z", "2024-05-02T10:00:00Z"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"uid": ["a", "b"], "name": ["Oak", "Elm"], "date": TIMES}, "places"),
        ({"uid": ["a", "b"], "crawl_date": TIMES}, "places"),
        ({"id": [1, 2], "user": "editor", "updated_at": TIMES}, "places"),
        ({"uid": "a", "name": ["Oak", "Elm"], "time": TIMES}, "checkins"),
        ({"venue_id": ["a", "b"], "checkin_time": TIMES}, "checkins"),
        ({"store_id": "a", "sale_time": TIMES, "lat": 60.17, "lon": 24.94}, "checkins"),
        ({"name": "Oak", "timestamp": TIMES, "lat": 60.17, "lon": 24.94}, "checkins"),
        ({"name": ["Oak", "Elm"], "timestamp": TIMES}, "places"),
        ({"placekey": "a@1", "top_category": "Bar", "caid": "u", "time": TIMES}, "checkins"),
        ({"venue_id": "a", "timestamp": TIMES, "lat": 60.17, "lon": 24.94}, "checkins"),
    ],
)
def test_visits_and_places(tmp_path, columns, expected):
    assert kind(table(tmp_path, category="Bar", **columns)) == expected


def test_of_several_times_one_that_parses_is_taken(tmp_path):
    visits = table(tmp_path, user="u", time=["morning", "noon"], posted_at=TIMES)
    assert rows(visits, "checkins")["time"].to_list() == list(map(micros, TIMES))
    places = table(tmp_path, category="Bar", time=["9am-5pm", "all day"])
    assert (len(rows(places)), rejected(places)) == (2, {})


@pytest.mark.parametrize(
    "columns", [{"date": "2024-05-01", "hour": 18}, {"签到时间": "2024年5月1日 18:00"}]
)
def test_more_ways_to_write_a_time(tmp_path, columns):
    visits = table(tmp_path, user=["u"], **columns)
    assert rows(visits, "checkins")["time"].to_list() == [micros("2024-05-01T18:00Z")]


def test_a_file_with_no_good_row_is_refused_once(tmp_path):
    with pytest.raises(InputError, match=r"3 would be rejected.*line 2: time is not a time"):
        landpulse.inspect(table(tmp_path, user="u", time=["soon"] * 3))


def test_a_position_that_is_ambiguous_names_the_options_that_settle_it(tmp_path):
    pair = table(tmp_path, where=0, category="Bar", location=["30.05,31.24"])
    with pytest.raises(InputError, match=r"lat_lon=location.*lon_lat=location"):
        rows(pair)
    assert rows(pair, columns={"lat_lon": "location"})["lat"][0] == 30.05
    text = "category,start_lat,start_lng,end_lat,end_lng\nBar,40.7,-74,40.8,-73.9\n"
    with pytest.raises(InputError, match="--column lon=start_lng --column lat=start_lat"):
        rows(write(tmp_path, text))
    assert (
        rows(write(tmp_path, text), columns={"lon": "end_lng", "lat": "end_lat"})["lat"][0] == 40.8
    )


@pytest.mark.parametrize("cell", ["41.88° N, 87.63° W", "1 Oak St\n(41.88, -87.63)"])
def test_a_position_in_one_cell_that_most_rows_lack(tmp_path, cell):
    path = table(tmp_path, where=0, name="Oak", category="Bar", location=[cell, "Elm St", "Ash St"])
    assert rows(path).select("lon", "lat").rows() == [(-87.63, 41.88)]


def test_a_geometry_fills_in_for_blank_coordinates(tmp_path):
    shapes = ["POINT (1 1)", "POINT (24.95 60.18)"]
    path = table(tmp_path, category="Bar", lat=[60.17, None], lon=[24.94, None], the_geom=shapes)
    assert rows(path)["lat"].to_list() == [60.17, 60.18]


@pytest.mark.parametrize("shape", [BLOCK.centroid, BLOCK, shapely.MultiPolygon([BLOCK])])
def test_geoparquets_native_shapes(tmp_path, shape):
    frame = gpd.GeoDataFrame({"land_use": ["Park"] * 3}, geometry=[shape, None, shape], crs=4326)
    frame.to_parquet(tmp_path / "a.parquet", geometry_encoding="geoarrow")
    found = shapely.from_wkb(rows(tmp_path / "a.parquet", "labels")["geometry"].to_list())
    assert (list(found), list(rejected(tmp_path / "a.parquet"))) == ([shape, shape], [2])


def test_many_large_polygons_with_a_height_are_not_buildings(tmp_path):
    def polygons(size):
        box = shapely.box(24.9, 60.1, 24.9 + size, 60.1 + size).wkt
        return table(tmp_path, geometry=[box] * 20, district="R1", height=12)

    assert kind(polygons(2e-4)) == "buildings"
    with pytest.raises(InputError, match="--label-column"):
        batches(polygons(5e-3))


def test_visits_with_no_user_are_one_only_if_they_do_not_differ(tmp_path):
    path = write(tmp_path, "venue_id,date,ticket\n" + "".join(f"a,2024-05-01,{n}\n" for n in "121"))
    report = landpulse.inspect(path)
    assert report["checkins"] == 2 and "no visitors" in report["notes"][0]


def test_a_geodatabase_is_a_folder_and_may_hold_curves(tmp_path):
    ring = struct.pack("<BII6d", 1, 8, 3, 24.95, 60.17, 24.96, 60.17, 24.95, 60.17)
    disc = pl.DataFrame({"zoning": ["R1"], "shape": [struct.pack("<BII", 1, 10, 1) + ring]})
    shapes = {"geometry_name": "shape", "geometry_type": "MultiPolygon", "crs": "EPSG:4326"}
    arrow = disc.to_arrow(compat_level=pl.CompatLevel.oldest())
    pyogrio.write_arrow(arrow, tmp_path / "city.gdb", driver="OpenFileGDB", **shapes)
    assert landpulse.inspect(tmp_path)["labels"] == 1
    (found,) = shapely.from_wkb(rows(tmp_path / "city.gdb", "labels")["geometry"].to_list())
    assert found.area == pytest.approx(3.1416 * 0.005**2, rel=0.01)
