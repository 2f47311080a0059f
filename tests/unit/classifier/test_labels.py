import numpy as np
import pytest
import shapely
from shapely import Point, Polygon, box

from landpulse_classifier.features.ground import cover_by
from landpulse_classifier.features.labels import label_cells
from landpulse_shared.city import LABELS, Layer
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid.packing import pack
from tests.towns import GRID, layer_of


def labelled(*rows):
    shapes, uses, areas = zip(*((*row, None)[:3] for row in rows), strict=True)
    return label_cells(layer_of(LABELS, shapes, land_use=uses, area=areas), GRID)


def uses(*rows):
    return dict(labelled(*rows).select("cell", "land_use").iter_rows())


def test_one_large_lot_outweighs_many_small_ones():
    small = [(Point(10 + n, 10), "homes", 100.0) for n in range(3)]
    found = labelled(*small, (Point(50, 50), "park", 900.0))
    assert found.rows() == [
        (
            pack(0, 0),
            "park",
            [{"land_use": "park", "share": 0.75}, {"land_use": "homes", "share": 0.25}],
            1,
        )
    ]


def test_points_without_areas_count_equally_and_a_tie_goes_to_the_first_name():
    points = [(1, "b"), (2, "b"), (3, "a"), (201, "b"), (202, "a")]
    assert uses(*((Point(x, 1), use) for x, use in points)) == {pack(0, 0): "b", pack(1, 0): "a"}


def test_polygons_count_by_overlay_and_must_cover_a_quarter_of_the_cell():
    found = uses((box(0, 0, 280, 200), "homes"), (box(280, 0, 440, 200), "shops"))
    assert found == {pack(0, 0): "homes", pack(1, 0): "shops"}


def test_ground_under_two_polygons_counts_once():
    assert uses(*[(box(0, 0, 40, 200), "homes")] * 2) == {}
    twice = [(box(0, 0, 80, 200), "homes")] * 2
    assert uses(*twice, (box(80, 0, 200, 200), "shops")) == {pack(0, 0): "shops"}


def test_a_hole_is_not_labelled_and_a_crossed_outline_is_repaired():
    assert len(uses((box(0, 0, 600, 600) - box(200, 200, 400, 400), "homes"))) == 8
    bow = Polygon([(0, 0), (200, 200), (200, 0), (0, 200)])
    assert uses((bow, "homes")) == {pack(0, 0): "homes"}


def test_no_labels_give_no_cells():
    assert label_cells(Layer.empty(LABELS), GRID).is_empty()


def test_a_polygon_the_size_of_a_continent_is_refused():
    with pytest.raises(TooLarge, match="--boundary"):
        labelled((box(0, 0, 3e6, 3e6), "land"))


def mapped(*rows):
    shapes, uses = zip(*rows, strict=True)
    return layer_of(LABELS, shapes, land_use=uses, ground=uses)


def test_of_osms_areas_the_smallest_over_a_point_decides():
    areas = mapped((box(220, 20, 380, 180), "Water"), (box(0, 0, 640, 200), "Park"))
    found = label_cells(areas, GRID)
    assert found["land_use"].to_list() == ["Park", "Water", "Park"]
    assert [part["share"] for part in found["shares"][1]] == pytest.approx([0.64, 0.36])


@pytest.mark.parametrize("seed", range(5))
def test_sampled_cover_agrees_with_an_exact_overlay(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(
        shapely.points(rng.uniform(-600, 600, (12, 2))), rng.uniform(60, 300, 12)
    )
    shape = shapely.union_all(discs[:8]) - shapely.union_all(discs[8:])
    cells = rng.permutation(GRID.within_reach(np.array([pack(0, 0)]), 900))[:50]
    found = cover_by(mapped((shape, "Park")), "ground", ["Park"], GRID, cells)[:, 0]
    exact = shapely.area(shapely.intersection(GRID.squares(cells), shape)) / GRID.size**2
    assert exact.max() > 0.5
    np.testing.assert_allclose(found, exact, atol=0.06)


def test_a_large_lot_takes_the_ground_that_other_lots_leave_free():
    park = box(400, 200, 800, 2200)
    spots = (Point(x, y) for x in range(25, 1200, 50) for y in range(25, 2400, 50))
    homes = [(spot, "homes", 1500.0) for spot in spots if not park.contains(spot)]
    found = uses(*homes, (park.centroid, "park", park.area))
    parks = {cell for cell, use in found.items() if use == "park"}
    assert parks == {pack(column, row) for column in (2, 3) for row in range(1, 11)}
