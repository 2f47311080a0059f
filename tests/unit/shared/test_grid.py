import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from landpulse_shared.errors import InputError
from landpulse_shared.grid import Grid, cell_names, parse_cell
from landpulse_shared.grid.packing import pack

GRID = Grid.around_points([10], [50])
CELLS = st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), max_size=6).map(
    lambda pairs: np.array([pack(*pair) for pair in pairs], dtype=np.int64)
)


@given(CELLS, st.sampled_from([0, 99, 100, 150, 500, 730]))
def test_reach_is_the_distance_from_a_centre_to_a_square(cells, metres):
    field = pack(*np.mgrid[-15:16, -15:16]).ravel()
    centres = shapely.points(*GRID.centres(field))
    near = shapely.distance(centres[:, None], GRID.squares(cells)) <= metres
    assert GRID.within_reach(cells, metres).tolist() == field[near.any(axis=1)].tolist()


@given(CELLS)
def test_names_and_tiles_lead_back_to_their_cells(cells):
    assert [parse_cell(name) for name in cell_names(cells)] == cells.tolist()
    assert np.isin(cells, GRID.cells_of(GRID.tiles_of(cells))).all()


def test_a_stray_point_does_not_choose_the_zone():
    assert Grid.around_points([151.2, 151.1, 0], [-33.9, -33.8, 0]).crs == "EPSG:32756"


def test_cells_are_metric_in_a_crs_of_feet():
    grid = Grid.around_points([-74], [40.7], crs="EPSG:2263")
    (_, south), (_, north) = grid.project(-74, 40.7), grid.project(-74, 40.71)
    assert north - south == pytest.approx(1110, abs=2)


@pytest.mark.parametrize("given", [{"crs": "EPSG:4326"}, {"crs": "nowhere"}, {"size": 0}])
def test_an_unusable_grid_is_refused(given):
    with pytest.raises(InputError):
        Grid.around_points([10], [50], **given)
