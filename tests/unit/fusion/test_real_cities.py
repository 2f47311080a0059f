"""What someone who knows the city would expect."""

from functools import cache

import numpy as np
import polars as pl
import pytest
import shapely

from benchmarks.regions import find, judge
from landpulse.maps.simulation import helsinki
from landpulse.studies.city import read_city
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.parser import parse_pattern
from landpulse_patterns.topics.training import train_topics


@cache
def studied(file):
    city = read_city(file).city
    model = train_topics(city, builtin_patterns())
    return city, model, find(city, model)


@pytest.fixture
def tempe(data):
    return studied(data / "osm/tempe.osm.pbf")


@pytest.fixture
def vancouver(data):
    return studied(data / "osm/vancouver.osm.pbf")


def test_the_score_ranks_cells_better_than_a_count_of_shops(tempe, vancouver):
    results = [judge(city, model) for city, model, _ in (tempe, vancouver)]
    assert np.mean([result["gain"] for result in results]) >= 0.05
    for result in results:
        found = result["landpulse"]
        assert found["touched"] >= 0.9 * result["known"] > 0
        assert found["malls"] == result["named_malls"]
        assert found["on_retail"] >= result["dbscan"]["on_retail"] + 0.05


def test_tempes_malls_lead_under_their_own_names(tempe):
    best = tempe[2]["shopping_plaza"].regions[:3]
    assert {r.name for r in best} == {
        "Chandler Fashion Center",
        "Arizona Mills",
        "Tempe Marketplace",
    }
    assert all(len(region.anchors) == 5 for region in best)


def test_tempes_back_yard_pools_are_no_sport(tempe):
    pools = tempe[0].places.filter(pl.col("category").str.ends_with("Pool"))["category"]
    assert pools.str.starts_with("Recreation").sum() < 20 < 1734 < len(pools)


def test_a_campus_scores_in_all_of_its_cells(tempe):
    city, model, _ = tempe
    campus = parse_pattern('pattern: campus\ncore function f: count(type("university")) >= 1')
    found = find(city, model, [campus])["campus"]
    own = city.places.filter(name="Arizona State University").drop_nulls("footprint")
    grounds = shapely.union_all(shapely.from_wkb(own["footprint"].to_numpy()))
    cells = found.cells.filter(
        shapely.contains_xy(grounds, *city.grid.centres(found.cells["cell"].to_numpy()))
    )
    assert len(cells) > 50
    assert cells["pattern"].min() > 0 < cells["score"].min()
    assert found.regions[0].name == "Arizona State University"


def test_a_supermarket_is_no_transit_hub(tempe):
    city, _, found = tempe
    shops = city.places.filter(pl.col("category").str.ends_with("Supermarket"))
    cells = found["transit_hub"].cells.join(shops, "cell", "semi")
    assert cells["topic"].median() < 0.5
    assert cells["score"].median() < 0.05


def test_stanley_park_is_one_region_and_vancouvers_best(vancouver):
    best, *others = vancouver[2]["recreation_area"].regions
    core = shapely.from_wkb(best.core)
    assert (best.name, core.area > 3e6) == ("Stanley Park", True)
    assert not core.contains(shapely.centroid(shapely.from_wkb([r.core for r in others]))).any()


def test_vancouver_has_too_few_offices_mapped_to_rank(vancouver):
    assert vancouver[2]["office_district"].regions == []


def test_central_park_is_manhattans_best_and_far_above_wall_street(data):
    city, _, found = studied(data / "nyc/venues.csv.gz")
    cells, _, regions = found["recreation_area"]
    lawn, meadow, wall_street = (
        city.grid.project(lon, lat)
        for lat, lon in ((40.7812, -73.9665), (40.7719, -73.9750), (40.7064, -74.0094))
    )
    assert shapely.dwithin(
        shapely.from_wkb(regions[0].core), shapely.points([lawn, meadow]), 50
    ).all()
    park, street = (
        cells.filter(cell=city.grid.cell_at(*p))["score"][0] for p in (lawn, wall_street)
    )
    assert park > 3 * street


def test_central_helsinki_divides_into_named_streets_and_malls():
    found = studied(helsinki())[2]
    plazas = found["shopping_plaza"].regions
    assert max(region.places for region in plazas) < 0.3 * sum(region.places for region in plazas)
    assert {"Forum", "Kauppakeskus Citycenter"} <= {region.name for region in plazas[:10]}
    best = [region for each in found.values() for region in each.regions[:10]]
    assert np.mean([r.named_after in ("place", "area", "street") for r in best]) >= 0.9
