from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from landpulse_classifier.bundled.files import FOLDER, bundled_model
from landpulse_classifier.evaluation.trials import at_size
from landpulse_classifier.learners.network import fit_network
from landpulse_classifier.models.explanation import explain
from landpulse_classifier.models.land_use import LandUseModel
from landpulse_classifier.models.training import train
from landpulse_shared.city import BUILDINGS, STREETS, City
from landpulse_shared.grid import Grid
from landpulse_shared.land_uses import CLASSES
from tests.towns import GRID, layer_of, places_at

DISTRICTS = {
    "Residential": ["Residence", "Residence", "Recreation > Public Space > Playground"],
    "Retail": ["Shop > Fashion > Clothes", "Shop > Fashion > Shoes", "Shop > Shopping Centre"],
    "Industrial": ["Industry > Plant", "Industry > Workshop"],
    "Institutional": ["Education > Higher Education > University"],
}
WEST, SOUTH, APART = 400_000, 4_400_000, 3000


def districts(renamed=None):
    rng, (x, y, paths) = np.random.default_rng(0), ([], [], [])
    for number, typical in enumerate(DISTRICTS.values()):
        x += list(WEST + number * APART + rng.uniform(0, 1000, 150))
        y += list(SOUTH + rng.uniform(0, 1000, 150))
        paths += [(renamed or {}).get(path, path) for path in map(str, rng.choice(typical, 150))]
    return City(GRID, places_at(x, y, paths))


def middles(grid=GRID):
    return grid.cells_at(WEST + 500 + APART * np.arange(len(DISTRICTS)), [SOUTH + 500] * 4)


CITY = districts()


@pytest.fixture(scope="module")
def model():
    return train(CITY, own_classes=False)


@pytest.mark.parametrize("size", [100, 200, 500, 1000])
def test_places_alone_get_their_land_use_at_any_cell_size(size):
    city = at_size(CITY, size)
    found = train(city, own_classes=False).predict(city, middles(city.grid))
    assert found["land_use"].to_list() == list(DISTRICTS)
    np.testing.assert_allclose(found["shares"].struct.unnest().sum_horizontal(), 1, atol=1e-3)


def test_the_first_place_gets_a_land_use_and_empty_land_gets_none():
    city = City(GRID, CITY.places.head(1))
    cells = GRID.within_reach(city.places["cell"].to_numpy(), 1000)
    found = train(city, own_classes=False).predict(city, cells)
    assert city.places["cell"][0] in found["cell"] and len(found) <= 4


def test_a_providers_own_paths_and_new_branches_count_as_their_place_in_the_tree(model):
    renamed = {
        "Shop > Fashion > Clothes": "Shop & Service > Clothing Store",
        "Industry > Plant": "Industry > Plant > Launch Pad",
    }
    cells = CITY.occupied_cells()
    assert_frame_equal(model.predict(districts(renamed), cells), model.predict(CITY, cells))


def test_places_that_it_cannot_read_get_a_low_confidence(model):
    city = City(GRID, CITY.places.with_columns(category=pl.lit("Zqx > 17")))
    assert model.predict(city, middles())["land_use_confidence"].max() < 0.25


def test_a_layer_counts_only_where_it_is_loaded(model):
    x, y = (values.ravel() for values in np.mgrid[0:1000:40, 0:1000:40] + [[[WEST]], [[SOUTH]]])
    houses, count = shapely.box(x, y, x + 12, y + 10), len(x)
    roads = shapely.linestrings(np.stack([[x, y - 5], [x + 40, y - 5]]).transpose(2, 0, 1))
    built = replace(
        CITY,
        streets=layer_of(STREETS, roads, kind=["residential"] * count, walkable=[True] * count),
        buildings=layer_of(BUILDINGS, houses, kind=["house"] * count),
    )
    with_layers, without = (model.predict(city, middles()) for city in (built, CITY))
    assert with_layers["land_use"][0] == "Residential"
    assert not with_layers[:1].equals(without[:1])
    assert_frame_equal(with_layers[1:], without[1:], check_exact=True)


def test_a_cell_depends_only_on_what_is_in_reach_and_survives_saving(model):
    loaded, cells = LandUseModel.from_bytes(model.to_bytes()), CITY.occupied_cells()
    for row in model.predict(CITY, cells).sample(8, seed=0).iter_slices(1):
        (x,), (y,) = GRID.centres(row["cell"].to_numpy())
        near = CITY.places.filter(
            np.hypot(CITY.places["x"] - x, CITY.places["y"] - y) <= model.reach
        )
        assert_frame_equal(
            loaded.predict(City(GRID, near.reverse()), row["cell"]), row, check_exact=True
        )


def test_it_explains_itself_by_categories_and_branches_of_the_geo_tree(model):
    why = explain(model, CITY, int(middles()[2]))
    assert why["categories"][0]["category"].startswith("Industry")
    assert why["fragments"][0]["fragment"].startswith("Industry (")


def test_a_city_that_it_learnt_from_gets_only_the_member_that_left_it_out():
    grid = Grid.around_points([-111.93], [33.41])
    x, y = grid.project(np.array([-111.94, -111.92]), np.array([33.40, 33.42]))
    (member,) = bundled_model().suited_to(City(grid, places_at(x, y, ["Shop"] * 2))).members
    assert "tempe" in member.unseen
    assert len(bundled_model().suited_to(CITY).members) > 1


def test_a_few_labels_keep_the_classes_that_they_lack():
    cells = CITY.occupied_cells()
    uses = np.array(list(DISTRICTS))[((GRID.centres(cells)[0] - WEST) // APART).astype(int)]
    few = pl.DataFrame({"cell": cells, "land_use": uses}).filter(np.isin(uses, list(DISTRICTS)[:2]))
    model = train(CITY, few.gather_every(3), own_classes=False)
    assert (model.name, model.classes) == ("context", list(CLASSES))
    assert model.predict(CITY, middles())["land_use"].to_list() == list(DISTRICTS)
    assert train(CITY, few.head(3), own_classes=False).name == "bundled"


def test_it_ships_as_a_few_megabytes_with_its_credit():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 6e6
    assert "OpenStreetMap contributors" in (FOLDER / "README.md").read_text()


def test_a_network_learns_what_no_line_divides():
    rng = np.random.default_rng(0)

    def draw():
        points = rng.normal(size=(128, 2)).astype("f4")
        return points, np.eye(2, dtype="f4")[(points.prod(axis=1) > 0).astype(int)]

    network, (points, truth) = fit_network(draw, rng, steps=300), draw()
    assert (network(points).argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.9
