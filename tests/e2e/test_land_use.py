"""Default maps of real cities, where a resident would look first."""

import logging

import geopandas as gpd
import mapbox_vector_tile
import pytest
import shapely

import landpulse
from landpulse.studies.city import read_city


def covered(cells, city, kind, named=""):
    """The cells that are three quarters under areas of one kind."""
    rows = city.ground.rows
    chosen = (rows["ground"] == kind) & rows["name"].fill_null("").str.contains(named)
    area = shapely.union_all(city.ground.shapes[chosen.to_numpy()])
    squares = cells.to_crs(city.grid.crs)
    return cells[squares.intersection(area).area >= 0.75 * squares.area]


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("landpulse.notes"), "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, "landpulse.notes")
    return caplog


@pytest.fixture(scope="module")
def tempe(data, tmp_path_factory):
    model = tmp_path_factory.mktemp("tempe") / "tempe.model"
    with landpulse.build(data / "osm/tempe.osm.pbf") as city:
        city.save_model(model)
        tile = city._client.request("GET", "/v1/ground/13/1548/3287.mvt").content
        return city.cells(shares=True), model, tile


def test_tempes_parks_are_parks_and_its_lake_is_water(data, tempe):
    (cells, _, tile), city = tempe, read_city(data / "osm/tempe.osm.pbf").city
    parks, lake = covered(cells, city, "Park"), covered(cells, city, "Water", "Tempe Town Lake")
    assert len(parks) > 80 and (parks["land_use"] == "Park").mean() >= 0.95
    assert len(lake) >= 5 and set(lake["land_use"]) == {"Water"}
    assert (lake["share_water"] > 0.7).all()
    drawn = mapbox_vector_tile.decode(tile)["ground"]["features"]
    assert {"Water", "Park"} <= {feature["properties"]["kind"] for feature in drawn}


def test_vancouver_has_its_campus_and_its_homes_and_a_borrowed_model_says_so(data, tempe, said):
    file = data / "osm/vancouver.osm.pbf"
    with landpulse.build(file, model=tempe[1]) as built:
        cells, city = built.cells(), read_city(file).city
    assert "not measured on this map. On the map near 33." in said.text
    campus = covered(cells, city, "Institutional", "University of British Columbia")
    assert len(campus) > 20 and (campus["land_use"] == "Institutional").mean() > 0.75
    homes = covered(cells, city, "Residential")
    assert len(homes) > 500 and homes["land_use"].notna().all()
    assert (homes["land_use_given"] == "Residential").mean() > 0.95


def test_central_park_is_open_space_with_pluto(data):
    corners = [(-73.9812, 40.7685), (-73.9582, 40.8001), (-73.9497, 40.7967), (-73.9731, 40.7649)]
    park, nyc = gpd.GeoDataFrame(geometry=[shapely.Polygon(corners)], crs=4326), data / "nyc"
    labels = nyc / "mappluto_16v2_manhattan.csv.gz"
    with landpulse.build(
        nyc / "venues.csv.gz", labels=labels, bbox=(-74.0, 40.75, -73.93, 40.81)
    ) as city:
        cells, summary = city.cells(shares=True), city.summarize(park).iloc[0]
    inside = cells[cells.within(park.geometry[0])]
    assert len(inside) > 45 and (inside["land_use"] == "Open Space").mean() >= 0.95
    # The summary adds up the cells' shares, so a class that wins in none of them still has some.
    squares, outline = cells.dropna(subset="land_use").to_crs(32618), park.to_crs(32618).geometry[0]
    overlap = squares.intersection(outline).area
    for column in ("share_open_space", "share_other"):
        expected = (squares[column] * overlap).sum() / overlap.sum()
        assert summary[column] == pytest.approx(expected, abs=0.002) and expected > 0.002


@pytest.mark.parametrize(
    "name", ["formats/overture_places_2026.parquet", "us-metros/sd_fsqvenues200.txt.gz"]
)
def test_a_providers_places_alone_give_a_land_use(data, name, said):
    with landpulse.build(data / name) as city:
        cells = city.cells()
    placed = cells[cells["places"] > 0]
    assert placed["land_use"].notna().all() and placed["land_use_given"].isna().all()
    assert {"Residential", "Retail"} <= set(placed["land_use"])
    assert "other cities, from places alone" in said.text


def test_a_city_that_maps_its_parks_and_not_its_housing_is_not_all_park(data):
    with landpulse.build(data / "cities/geneva.osm.pbf") as city:
        cells = city.cells().query("places >= 10 and land_use_given.isna()")
    assert (cells["land_use"] == "Park").mean() < 0.1
    assert (cells["land_use"] == "Residential").mean() > 0.4
