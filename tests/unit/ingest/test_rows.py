import json

import polars as pl
import pytest
import shapely

from landpulse_ingest.formats.areas import read_areas, read_boundary
from landpulse_ingest.formats.files import read_labels
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.selection import excluded
from landpulse_shared.errors import InputError
from tests.unit.ingest.samples import PLACES, batches, micros, rejected, rows, write


def labels(path, **options):
    return pl.concat(batch.rows for batch in read_labels(Source("x", path), ReadOptions(**options)))


def test_a_users_columns_by_name_or_number(tmp_path):
    named = write(tmp_path, "Export\nwhat,N,E\nBar,40.7,-74\n", "named")
    assert rows(named, columns={"lat": "n", "lon": "E", "category": "what"})["lat"][0] == 40.7
    bare = write(tmp_path, "Bar,40.7,-74\nPub,40.8,-74\n", "bare")
    assert rows(bare, columns={"lat": "2", "lon": "3", "category": "1"}).height == 2


def test_a_wrong_column_is_named_even_beside_a_usual_one(tmp_path):
    with pytest.raises(InputError, match="no column 'latt'; did you mean 'lat'"):
        rows(write(tmp_path, PLACES.write_csv()), columns={"lat": "latt"})


def test_a_column_meant_for_the_places_does_not_stop_the_checkins(tmp_path):
    path = write(tmp_path, "user,venue_id,time\nu,p,1700000000\n")
    assert rows(path, "checkins", columns={"lat": "Y"}).height == 1


def test_rows_with_no_id_get_one_that_a_checkin_there_shares(tmp_path):
    places = write(tmp_path, "category,lat,lon\nBar,40.7,-74\nPub,40.7,-74\n", "places")
    visits = write(tmp_path, "user;time;category;lat;lon\nu;1700000000;Bar;40,70;-74,0\n", "visits")
    # Stored maps hold these ids, so they must never change.
    assert rows(places)["id"].to_list() == ["auto:16696001659838828486", "auto:3019146578896953217"]
    assert rows(visits, "checkins")["place_id"][0] == rows(places)["id"][0]


def test_ids_stay_text_unless_pandas_made_them_floats(tmp_path):
    path = write(tmp_path, "user,place_id,time\n007,12.0,1700000000\n1.2E+11,13.0,1700000000\n")
    assert rows(path, "checkins").select("user_id", "place_id").rows() == [("007", "12")]
    assert rejected(path) == {3: "user_id was rounded by a spreadsheet"}


@pytest.mark.parametrize(
    ("lat", "lon"),
    [(40.72, -74.0), (35.68, 139.76), (-33.87, 151.21), (-23.55, -46.63), (51.5, -0.12)],
)
def test_swapped_coordinates_are_named_and_right_ones_pass(tmp_path, lat, lon):
    assert rows(write(tmp_path, f"lat,lon,category\n{lat},{lon},Bar\n"))["lat"][0] == lat
    swapped = write(tmp_path, f"lon,lat,category\n{lat},{lon},Bar\n")
    with pytest.raises(InputError, match=r"swapped.*--column lat=lon --column lon=lat"):
        rows(swapped)
    assert rows(swapped, columns={"lat": "lon", "lon": "lat"})["lat"][0] == lat


@pytest.mark.parametrize(
    "position", ["979071;190225", "979.071;190.225", "979,071;190,225", "979 071,0;190 225,0"]
)
def test_projected_coordinates_need_their_crs(tmp_path, position):
    path = write(tmp_path, f"x;y;category\n{position};Bar\n0;0;Bar\n")
    found = rows(path, input_crs="EPSG:2263")
    assert found.select("lon", "lat").rows() == [pytest.approx((-74.01867, 40.68880), abs=1e-4)]
    assert "0,0" in rejected(path, input_crs="EPSG:2263")[3]
    with pytest.raises(InputError, match="--input-crs"):
        rows(path)


def test_a_crs_meant_for_another_file_leaves_degrees_alone(tmp_path):
    assert rows(write(tmp_path, PLACES.write_csv()), input_crs="EPSG:2263")["lat"][0] == 40.7198


def test_boxes_and_boundaries_cut_but_keep_closures(tmp_path):
    path = write(tmp_path, PLACES.write_ndjson() + '{"id": "gone", "closed": true}')
    assert rows(path, bbox=(-74, 40, -73, 41))["id"].to_list() == ["007", "p3", "gone"]
    around = shapely.Point(-74.0025, 40.7198).buffer(0.001)
    assert rows(path, boundary=around)["id"].to_list() == ["p1", "gone"]


def test_categories_are_left_out_by_whole_names():
    paths = pl.DataFrame(
        {"path": ["Food > Café", "Food Truck", "Shop > Arts & Crafts > Yarn", None]}
    )
    found = paths.select(excluded(pl.col("path"), ["food", "ARTS and crafts"])).to_series()
    assert found.to_list() == [True, False, True, False]
    assert not paths.select(excluded(pl.col("path"), [])).to_series().any()


def test_fsq_os_places_as_parquet_or_as_exported_text(tmp_path):
    frame = pl.DataFrame(
        {
            "fsq_place_id": ["a", "b", "c"],
            "latitude": 40.7,
            "longitude": -74.0,
            "fsq_category_ids": [["1f", "2f"], None, ["1f"]],
            "fsq_category_labels": [["Dining > Bar", "Retail"], None, ["Dining > Bar"]],
            "date_closed": [None, None, "2020-01-01"],
        }
    )
    frame.write_parquet(tmp_path / "a.parquet")
    pl.DataFrame([{k: v and str(v) for k, v in row.items()} for row in frame.to_dicts()]).write_csv(
        tmp_path / "a.csv"
    )
    for name in ("a.parquet", "a.csv"):
        (batch,) = batches(tmp_path / name)
        assert batch.provider == "foursquare"
        assert batch.rows.select("category", "category_id", "closed").rows() == [
            ("Dining > Bar", "1f", False),
            ("Uncategorised", None, False),
            ("Dining > Bar", "1f", True),
        ]


def test_overture_status_confidence_and_both_schemas(tmp_path):
    def place(key, **rest):
        point = {"type": "Point", "coordinates": [-105.28, 40.01]}
        return {"id": key, "geometry": point, "names": {"primary": key}, "confidence": 0.9} | rest

    tree = {"primary": "cafe", "hierarchy": ["food", "cafe"]}
    records = [
        place("new", taxonomy=tree, categories={"primary": "old_cafe"}),
        place("old", taxonomy=None, categories={"primary": "pub"}),
        place("shut", taxonomy=tree, operating_status="permanently_closed"),
        place("paused", taxonomy=tree, operating_status="temporarily_closed"),
        place("doubted", taxonomy=tree, confidence=0.2),
    ]
    found = rows(write(tmp_path, "\n".join(map(json.dumps, records))), min_confidence=0.5)
    assert found.select("name", "category", "closed").rows() == [
        ("new", "food > cafe", False),
        ("old", "pub", False),
        ("shut", "food > cafe", True),
        ("paused", "food > cafe", False),
    ]


def test_a_foursquare_v2_recommendation(tmp_path):
    venue = {
        "id": "v",
        "location": {"lat": 40.7, "lng": -74},
        "categories": [{"id": "c", "name": "Bar", "pluralName": "Bars"}],
        "stats": {"usersCount": 9},
    }
    reply = {"response": {"groups": [{"items": [{"reasons": {}, "venue": venue}]}]}}
    found = rows(write(tmp_path, json.dumps(reply)))
    assert found.select("id", "category", "category_id", "visitors").rows() == [
        ("v", "Bar", "c", 9)
    ]


def test_checkins_with_no_header_or_with_the_date_apart(tmp_path):
    snap = write(tmp_path, "0\t2010-10-19T23:55:27Z\t30.2359\t-97.7951\t22847\n", "snap")
    assert rows(snap, "checkins")[:, 1:5].rows() == [
        ("22847", "0", micros("2010-10-19T23:55:27Z"), False)
    ]
    apart = write(tmp_path, "user,place,UTC date,time\nu,p,19/10/2010,23:55\n", "apart")
    assert rows(apart, "checkins")[:, 3:5].rows() == [(micros("2010-10-19T23:55Z"), False)]


def test_a_rejected_checkin_never_shows_its_user(tmp_path):
    lines = ["p,SECRET,40.7,-74", "p,x,y,SECRET,40.7,-74", ",1700000000,SECRET,,"]
    text = "\n".join(["place_id,time,user_id,lat,lon", *lines])
    (batch,) = batches(write(tmp_path, text))
    assert batch.rejected.height == 3
    assert "SECRET" not in batch.rejected.drop("user_id").write_csv()


def test_pluto_codes_and_square_feet(tmp_path):
    text = "BBL,LandUse,LotArea,XCoord,YCoord\n1,01,1000,979071,190225\n2,9,10,979171,190225\n"
    found = labels(write(tmp_path, text))
    assert found.select("land_use", "area").rows() == [
        ("Residential", 92.90304),
        ("Open Space", pytest.approx(0.9290304)),
    ]
    assert shapely.from_wkb(found["geometry"][0]).x == pytest.approx(-74.0187, abs=1e-3)


def test_a_table_is_not_taken_for_pluto_or_osm_on_one_column(tmp_path):
    with pytest.raises(InputError, match="--input-crs"):
        labels(write(tmp_path, "borough,land_use,x,y\nCamden,1,529000,184000\n"))
    shops = write(tmp_path, "shop,type,lat,lon\nJoe's,Bakery,48.1,11.5\n")
    assert rows(shops)["category"].to_list() == ["Bakery"]


def test_a_users_classes_and_a_polygon_that_crosses_itself(tmp_path):
    bow_tie = "POLYGON ((11 48, 11.1 48.1, 11.1 48, 11 48.1, 11 48))"
    values = ["R1", "Park", "PARK", "Water"]
    path = write(tmp_path, "zone;wkt\n" + "".join(f"{value};{bow_tie}\n" for value in values))
    found = labels(path, label_column="Zone", label_map={"r1": "Homes", "Water": ""})
    assert found["land_use"].to_list() == ["Homes", "Park", "Park"]
    assert shapely.from_wkb(found["geometry"][0]).area == pytest.approx(0.005)
    with pytest.raises(InputError, match="--label-column"):
        labels(path)
    with pytest.raises(InputError, match="no column 'zoning'"):
        labels(path, label_column="zoning")


def test_areas_keep_their_own_columns_and_a_boundary_can_be_picked(tmp_path):
    features = [
        {"type": "Feature", "properties": {"Name": name, "tract": "001"}, "geometry": shape}
        for name, shape in [
            ("North", shapely.box(11, 49, 12, 50).__geo_interface__),
            ("Süd", shapely.box(11, 48, 12, 49).__geo_interface__),
            ("Lost", None),
        ]
    ]
    path = write(tmp_path, json.dumps({"features": features}))
    table, shapes = read_areas(path)
    assert table.rows() == [("North", "001"), ("Süd", "001"), ("Lost", "001")]
    assert shapes[2] is None
    assert read_boundary(path).bounds == (11, 48, 12, 50)
    assert read_boundary(path, "sud") == read_boundary(path, "name=Süd") == shapes[1]
    with pytest.raises(InputError, match="North"):
        read_boundary(path, "East")
    table, shapes = read_areas(write(tmp_path, "site,lat,lon\n01,48.1,11.5\n\n", "sites"))
    assert (table.rows(), shapes[0].wkt) == ([("01", "48.1", "11.5")], "POINT (11.5 48.1)")
