"""What changed: between two files, and on a running map since a date."""

import geopandas
import pytest
import shapely

import landpulse as lp
from tests.running import landpulse
from tests.town import build_town, write_csv

PLAZA = shapely.box(10.030, 50.004, 10.036, 50.008)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return build_town(tmp_path_factory.mktemp("town"), checkins=1)


@pytest.fixture(scope="module")
def closing(town):
    inside = (p for p in town.place_records if shapely.intersects_xy(PLAZA, p["lon"], p["lat"]))
    return [place for place in inside if place["category"].startswith("Shop")]


def assert_only_the_plaza(cells, closing):
    assert (cells.closed.sum(), cells.opened.sum()) == (len(closing), 0)
    assert (cells.places_before - cells.places_after).sum() == len(closing)
    assert closing[0]["name"] in " ".join(cells.closed_places.dropna())
    assert cells.within(PLAZA.buffer(0.012)).all()
    assert (cells[cells.closed > 0].cause == "city").all()
    assert (cells.shopping_plaza_score_before - cells.shopping_plaza_score_after).max() > 0.1


def test_closed_shops_show_where_they_were_and_nowhere_else(town, closing, tmp_path):
    later = write_csv(tmp_path / "later.csv", [p for p in town.place_records if p not in closing])
    files = "-o", tmp_path / "cells.gpkg", "--regions", tmp_path / "regions.geojson"
    assert "changed in the city" in landpulse("diff", town.places, later, *files).stderr
    assert_only_the_plaza(geopandas.read_file(tmp_path / "cells.gpkg"), closing)
    regions = geopandas.read_file(tmp_path / "regions.geojson")
    assert "shopping_plaza" in set(regions.function)
    assert regions.intersects(PLAZA.buffer(0.012)).all()
    assert "an input too" in landpulse("diff", town.places, later, "-o", later, check=False).stderr
    assert "OLD and NEW" in landpulse("diff", later, *files, check=False).stderr


def test_a_file_against_itself_gives_nothing(town, tmp_path):
    same = lp.diff(town.places, town.places)
    assert same.cells().empty and same.regions().empty
    same.export(tmp_path / "cells.gpkg", tmp_path / "regions.csv")
    assert "land_use_before" in geopandas.read_file(tmp_path / "cells.gpkg")


def test_a_running_map_tells_closures_since_a_date_and_never_a_new_model(town, closing, tmp_path):
    later = write_csv(tmp_path / "later.csv", [p for p in town.place_records if p not in closing])
    with lp.build(town.places, as_of="2025-01-01", source="survey", port=0) as city:
        city.train(town.labels, "logreg")
        assert city.diff("2020-01-01").cells().empty
        city.ingest(later, as_of="2025-06-01", source="survey", snapshot=True)
        landpulse("diff", "--since", "2025-03-01", "--url", city.url, "-o", tmp_path / "cells.gpkg")
        assert_only_the_plaza(geopandas.read_file(tmp_path / "cells.gpkg"), closing)
        assert city.diff("2025-07-01").cells().empty
        city.undo()
        assert city.diff("2025-03-01").cells().empty
        with pytest.raises(lp.InputError):
            city.diff("last spring")
