from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely

from landpulse_classifier.features.ground import hidden
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.models.explanation import explain
from landpulse_classifier.models.training import train
from landpulse_shared.city import LABELS, City
from landpulse_shared.grid.packing import pack
from tests.towns import COLUMN, GRID, ROW, layer_of, town

PLACES, LABELLED = town()
INSIDE, OUTSIDE = pack(COLUMN + 3, ROW + 3), pack(COLUMN + 40, ROW)


def part_of(cell, share=1.0):
    left, bottom, right, top = GRID.squares(np.array([cell]))[0].bounds
    return shapely.box(left, bottom, left + share * (right - left), top)


def mapped(*areas):
    shapes, kinds = zip(*areas, strict=True)
    return City(GRID, PLACES, ground=layer_of(LABELS, shapes, land_use=kinds, ground=kinds))


def result(model, city, cell, *given):
    rows = model.predict(city, np.array([cell]), *given).to_dicts()
    return rows[0] if rows else None


@pytest.fixture(scope="module")
def bundled():
    return train(City(GRID, PLACES), own_classes=False)


@pytest.fixture(scope="module")
def own():
    return train(
        City(GRID, PLACES), LABELLED.with_columns(pl.col("land_use").replace("homes", "Open Space"))
    )


@pytest.mark.parametrize("cell", [INSIDE, OUTSIDE])
@pytest.mark.parametrize("kind", ["Park", "Institutional", "Water", "Rural", "Transportation"])
def test_ground_gives_its_class_with_or_without_a_place(bundled, cell, kind):
    city = mapped((part_of(cell, 0.8), kind))
    found = result(bundled, city, cell)
    assert found["land_use"] == kind and found["shares"][kind] >= 0.8
    assert explain(bundled, city, cell)["other"][0]["evidence"] == "mapped ground"


def test_a_little_ground_takes_its_share_and_raises_the_mix(bundled):
    cities = mapped((part_of(INSIDE), "Water")), mapped((part_of(INSIDE, 0.2), "Water"))
    whole, shore = (result(bundled, city, INSIDE) for city in cities)
    assert shore["shares"]["Water"] == pytest.approx(0.2, abs=0.01)
    assert whole["land_use_mix"] == 0 < shore["land_use_mix"]


def test_a_wood_in_a_park_is_park_but_a_lake_in_it_is_water(bundled):
    park = part_of(OUTSIDE).buffer(500), "Park"
    for kind, expected in ("Rural", "Park"), ("Water", "Water"):
        assert (
            result(bundled, mapped(park, (part_of(OUTSIDE), kind)), OUTSIDE)["land_use"] == expected
        )


def test_a_users_classes_stay_and_ground_that_none_fits_is_null(own):
    assert result(own, mapped((part_of(INSIDE), "Park")), INSIDE)["land_use"] == "Open Space"
    assert result(own, mapped((part_of(INSIDE), "Water")), INSIDE) is None


def test_labels_show_which_class_holds_a_kind_of_ground_unless_it_is_just_the_commonest():
    works, homes = (LABELLED.filter(land_use=use)["cell"][:8] for use in ("works", "homes"))
    city = mapped(
        *((part_of(c), "Transportation") for c in works), *((part_of(c), "Water") for c in homes)
    )
    labelled = LABELLED.with_columns(pl.col("land_use").replace("shops", "homes"))
    found = train(city, labelled, "logreg").ground
    assert (found["Transportation"], found["Water"]) == ("works", None)


def test_the_given_label_has_a_column_and_stands_in_where_there_is_no_evidence(own):
    shapes = [part_of(INSIDE), part_of(OUTSIDE), part_of(OUTSIDE + 1, 0.3)]
    given = label_cells(layer_of(LABELS, shapes, land_use=["shops"] * 3), GRID)
    city = City(GRID, PLACES)
    inside, outside, edge = (result(own, city, c, given) for c in (INSIDE, OUTSIDE, OUTSIDE + 1))
    assert inside == result(own, city, INSIDE) | {"land_use_given": "shops"}
    assert (outside["land_use"], outside["land_use_given"]) == ("shops", "shops")
    assert edge["land_use"] == "shops" and edge["land_use_confidence"] < 0.6


def test_a_model_never_sees_the_outline_of_a_mapped_area(bundled):
    park, car_park = part_of(INSIDE).buffer(90), part_of(INSIDE, 0.3)
    outlines = pl.Series([park.simplify(2).wkb, car_park.wkb, *[None] * (len(PLACES) - 2)])
    city = replace(mapped((park, "Park")), places=PLACES.with_columns(footprint=outlines))
    assert hidden(city).places["footprint"].drop_nulls().to_list() == [car_park.wkb]
    bare, cells = City(GRID, hidden(city).places), LABELLED["cell"].to_numpy()
    assert (bundled.describe(city, cells).vectors == bundled.describe(bare, cells).vectors).all()
