from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from landpulse_classifier.evaluation.trials import at_size
from landpulse_classifier.features.surroundings import Group
from landpulse_classifier.models.explanation import explain
from landpulse_classifier.models.land_use import LandUseModel
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.models.training import train
from landpulse_classifier.names import has_xgboost
from landpulse_shared.city import BUILDINGS, LABELS, STREETS, City
from landpulse_shared.errors import Conflict, InputError, TooLarge, TooLittleData
from landpulse_shared.grid import cell_names
from landpulse_shared.grid.packing import pack
from landpulse_shared.model_files import pack_model, unpack_model
from tests.needs import need
from tests.towns import COLUMN, GRID, ROW, TYPICAL, layer_of, places_at, town

PLACES, LABELLED = town()
CELLS = LABELLED["cell"].to_numpy()
MIDDLE = int(pack(COLUMN + 7, ROW + 7))


def filled_with(categories, cell=MIDDLE, places=PLACES):
    (x,), (y,) = GRID.centres(np.array([cell]))
    new = places_at([x] * len(categories), [y] * len(categories), categories)
    return pl.concat([places.filter(pl.col("cell") != cell), new])


@pytest.fixture(scope="module")
def city():
    """With streets, buildings and some large footprints."""
    points = shapely.points(PLACES["x"], PLACES["y"])
    sizes = np.random.default_rng(0).choice([8, 40, 700], len(points), p=[0.7, 0.29, 0.01])
    outlines = shapely.buffer(points, sizes, quad_segs=2)
    lines = shapely.shortest_line(points[:300], points[5:305])
    return City(
        GRID,
        PLACES.with_columns(footprint=pl.Series(shapely.to_wkb(outlines).tolist())),
        layer_of(STREETS, lines, kind=["primary", "footway", None] * 100, walkable=[True] * 300),
        layer_of(BUILDINGS, outlines[sizes < 50][:400], kind=["yes"] * 400, levels=[None] * 400),
    )


@pytest.fixture(scope="module")
def model(city):
    return train(city, LABELLED)


@pytest.mark.parametrize(
    "name", ["context", "local", "logreg", "xgboost", "linear", "rbf", "stkb", "ptk", "stk+poly"]
)
def test_a_saved_model_labels_another_town(name):
    need(name != "xgboost" or has_xgboost(), "XGBoost is not installed")
    trained = train(City(GRID, PLACES), LABELLED, name)
    loaded = LandUseModel.from_bytes(trained.to_bytes())
    places, truth = town(seed=1)
    found = loaded.predict(City(GRID, places), CELLS)
    assert_frame_equal(found, trained.predict(City(GRID, places), CELLS), check_exact=True)
    assert (found["land_use"] == truth["land_use"]).mean() > 0.8
    assert loaded.quality["accuracy"] > 0.75
    chances = found["probabilities"].struct.unnest()
    np.testing.assert_allclose(chances.sum_horizontal(), 1, atol=2e-4)
    assert (chances.max_horizontal() == found["land_use_confidence"]).all()


def test_training_ignores_the_order_of_rows(city, model):
    shuffled = replace(city, places=city.places.sample(fraction=1, shuffle=True, seed=1))
    assert train(shuffled, LABELLED.reverse()).to_bytes() == model.to_bytes()


def test_a_cell_alone_with_what_is_in_reach_gets_the_same_result(city, model):
    together = model.predict(city, GRID.within_reach(CELLS, 400))
    for row in together.sample(25, seed=0).iter_slices(1):
        cell = row["cell"].to_numpy()
        (x,), (y,) = GRID.centres(cell)
        near = city.places.filter(np.hypot(PLACES["x"] - x, PLACES["y"] - y) <= model.reach)
        area = shapely.buffer(shapely.points([x], [y]), model.reach)
        local = City(GRID, near.reverse(), city.streets.near(area), city.buildings.near(area))
        assert_frame_equal(model.predict(local, cell), row, check_exact=True)


def test_only_cells_with_a_place_or_a_building_or_a_place_close_by_are_labelled(model):
    cell = int(pack(0, 0))
    around = GRID.within_reach(np.array([cell]), 2000)
    lone = City(GRID, places_at([190], [100], ["Food > Cafe"]))
    assert model.predict(lone, around)["cell"].to_list() == [cell, pack(1, 0)]
    hut = layer_of(BUILDINGS, [shapely.box(50, 50, 60, 60)], kind=["yes"], levels=[None])
    built = City(GRID, PLACES.clear(), buildings=hut)
    assert model.predict(built, around)["cell"].to_list() == [cell]
    assert model.predict(City(GRID, PLACES.clear()), around).is_empty()
    assert model.predict(lone, around[:0]).schema == model.predict(lone, around).schema


def test_a_map_without_the_streets_it_learnt_from_is_not_read_as_empty_land():
    lines = shapely.boundary(
        shapely.buffer(shapely.points(PLACES["x"], PLACES["y"]), 20, quad_segs=1)
    )
    everywhere = layer_of(STREETS, lines, kind=["path"] * len(lines), walkable=[True] * len(lines))
    model = train(city := City(GRID, PLACES, everywhere), LABELLED)
    streets = model.describer.columns_of("streets")
    with_streets, without = (model.describe(one, CELLS) for one in (city, City(GRID, PLACES)))
    assert with_streets.vectors[:, streets].any(axis=1).all()
    assert not without.vectors[:, streets].any()
    assert (without.familiar <= 0.8).all()


def test_a_model_tells_places_of_another_taxonomy(model):
    assert model.knows(PLACES["category"]) == 1
    assert model.knows(pl.Series(["Spaceport > Launch pad", PLACES["category"][0]])) == 0.5


def test_a_cell_unlike_any_in_training_gets_a_low_confidence(city, model):
    def confidence(categories):
        changed = replace(city, places=filled_with(categories, places=city.places))
        return model.predict(changed, np.array([MIDDLE]))["land_use_confidence"].item()

    assert confidence(TYPICAL["works"] * 2) > 0.8
    assert confidence(["Spaceport > Launch pad"] * 6) < 0.45
    assert confidence(TYPICAL["works"] * 3000) < 0.5


@pytest.mark.parametrize("name", ["context", "ptk+rbf"])
def test_an_explanation_names_what_is_typical_of_the_label(name):
    city = City(
        GRID, filled_with(["Work > Factory", "Work > Depot", "Work > Depot", "Food > Cafe"])
    )
    why = explain(train(City(GRID, PLACES), LABELLED, name), city, MIDDLE)
    assert why["categories"][0]["category"].startswith("Work")
    assert why["categories"][0]["where"] == "cell"
    assert "Food > Cafe" not in [reason["category"] for reason in why["categories"]]
    assert why["fragments"][0]["fragment"].startswith("Work")
    assert why["similar"][0]["land_use"] == "works"
    assert cell_names(np.array([MIDDLE]))[0] not in [cell["cell_id"] for cell in why["similar"]]


def test_an_empty_cell_has_nothing_to_explain(city, model):
    assert not any(explain(model, city, int(pack(0, 0))).values())


def test_the_review_list_finds_a_cell_that_has_changed():
    stale = pl.when(cell=MIDDLE).then(pl.lit("homes")).otherwise("land_use")
    city = City(GRID, filled_with(TYPICAL["works"] * 2))
    review = train(city, LABELLED.with_columns(land_use=stale)).review
    assert (MIDDLE, "homes", "works") in review.drop("confidence").head(3).rows()
    assert review["confidence"].is_sorted(descending=True)


def test_an_axis_with_no_variance_is_zero_in_any_batch():
    random = np.random.default_rng(0)
    values = random.random((200, 3)) @ random.random((3, 120))
    group = Group.fit("places mix", values)
    assert np.count_nonzero(group(values).any(axis=0)) == 3
    alone = np.vstack([group(row[None]) for row in values])
    assert np.array_equal(np.float32(alone), np.float32(group(values)))  # as vectors are kept


def test_the_review_list_leaves_a_mapped_lake_alone():
    lake = layer_of(LABELS, GRID.squares(np.r_[MIDDLE]), land_use=["Water"], ground=["Water"])
    city, cells = City(GRID, PLACES, ground=lake), np.r_[MIDDLE, MIDDLE + 1]
    sure = np.array([[0.9, 0.1]] * 2)
    doubts = Doubts.of(city, cells, np.r_[1, 1], ["Residential", "Water"], sure)
    assert doubts.cells.tolist() == [MIDDLE + 1]


@pytest.mark.parametrize("telling", [True, False])
def test_check_ins_are_used_only_where_they_help(telling):
    rng = np.random.default_rng(0)
    uses = PLACES.join(LABELLED, "cell", maintain_order="left")["land_use"].rank("dense") - 1
    peaks = uses.to_numpy() if telling else rng.integers(3, size=len(uses))
    places = PLACES.with_columns(
        category=pl.lit("Venue") if telling else "category",
        visitor_step=pl.lit(3, pl.UInt8),
        rhythm=pl.Series(np.eye(5, dtype="u1")[peaks] * 4),
    )
    model = train(City(GRID, places), LABELLED)
    assert model.uses_activity == telling
    assert model.quality["accuracy"] > 0.8
    cells, quiet = np.array([MIDDLE]), places.with_columns(PLACES["visitor_step", "rhythm"])
    results = [model.predict(City(GRID, rows), cells) for rows in (places, quiet)]
    assert results[0].equals(results[1]) != telling


@pytest.mark.parametrize("name", ["context", "majority", "logreg", "stkb+poly"])
@pytest.mark.parametrize("uses", [["a"] * 11 + ["b"], ["a", "b"] * 5 + ["c", "d"]])
def test_a_dozen_cells_and_classes_of_one_are_enough(name, uses):
    labelled = LABELLED.head(12).with_columns(land_use=pl.Series(uses))
    found = train(City(GRID, PLACES), labelled, name).predict(City(GRID, PLACES), CELLS)
    assert found["land_use_confidence"].is_between(0.25, 0.99).all()
    assert found.height == len(CELLS)


@pytest.mark.parametrize(
    ("labelled", "name", "error", "message"),
    [
        (LABELLED.clear(), "context", TooLittleData, "only 0 cells"),
        (LABELLED.with_columns(pl.col("cell") + 500), "context", TooLittleData, "labels cover"),
        (LABELLED.with_columns(pl.col("cell") + 500), "ptk", TooLittleData, "labels cover"),
        (LABELLED.filter(land_use="homes"), "context", TooLittleData, "two classes"),
        (LABELLED.with_columns(land_use=pl.col("cell").cast(str)), "rbf", TooLarge, "196 classes"),
        (LABELLED, "stk+ptk", InputError, "not a model"),
    ],
)
def test_what_cannot_be_trained_says_why(labelled, name, error, message):
    with pytest.raises(error, match=message):
        train(City(GRID, PLACES), labelled, name)


def test_a_model_refuses_another_cell_size(city, model):
    with pytest.raises(Conflict, match="200 m"):
        model.predict(at_size(city, 100), CELLS)


@pytest.mark.parametrize(
    "array", ["scorer.trees.leaves", "scorer.machine.trees.offsets", "describer.local.rarity"]
)
def test_a_damaged_model_is_refused_when_it_is_loaded(model, array):
    facts, arrays = unpack_model("land-use", model.to_bytes())
    arrays[f"model.{array}"] = arrays[f"model.{array}"][:-1]
    with pytest.raises(InputError, match="damaged"):
        LandUseModel.from_bytes(pack_model("land-use", facts, arrays))
