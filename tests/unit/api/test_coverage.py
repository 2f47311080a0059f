import numpy as np
import pytest
import shapely

from landpulse_api.summaries.coverage import coverages, extent_of
from landpulse_api.summaries.overlaps import overlaps
from landpulse_shared.grid import Grid, distinct

GRID = Grid("EPSG:32632", 200, 10, 50)


def coverage_of(extent, shape, dead_ends=None):
    return coverages(extent, np.array([shape]), [dead_ends], GRID.size)[0]


def cells_of(west, south, east, north):
    x, y = np.mgrid[west + 100 : east : 200, south + 100 : north : 200].reshape(2, -1)
    return distinct(GRID.cells_at(x, y))


def test_a_park_between_places_is_within_the_data_and_the_land_beyond_them_is_not():
    town, park = cells_of(0, 0, 4000, 4000), cells_of(1000, 1000, 2000, 3000)
    village = cells_of(9000, 0, 9200, 200)
    extent = extent_of(GRID, distinct(np.setdiff1d(town, park), village))
    assert extent.equals(shapely.box(0, 0, 4000, 4000) | shapely.box(9000, 0, 9200, 200))
    circles = [shapely.Point(x, 2000).buffer(400) for x in (1500, 4000, 4500)]
    assert [coverage_of(extent, circle) for circle in circles] == [1, 0.5, 0]


def test_a_walk_that_runs_off_the_streets_of_an_extract_is_not_whole():
    extent, walked = shapely.box(0, 0, 4000, 4000), shapely.box(3200, 1600, 4020, 2400)
    inland, cut = np.array([[3700.0, 2000, 700]]), np.array([[3990.0, 2000, 700]])
    assert coverage_of(extent, walked, inland) > 0.95 > 0.7 > coverage_of(extent, walked, cut)


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_are_those_of_plain_intersection(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(
        shapely.points(rng.uniform(-900, 900, (14, 2))), rng.uniform(20, 400, 14)
    )
    shape = (shapely.union_all(discs[:9]) | shapely.box(-400, 0, 200, 600)) - shapely.union_all(
        shapely.buffer(discs[9:], -15)
    )
    cells = cells_of(-1400, -1400, 1400, 1400)
    cells = cells[rng.random(len(cells)) < 0.8]
    expected = shapely.area(shapely.intersection(shape, GRID.squares(cells)))
    assert overlaps(GRID, shape, cells) == pytest.approx(expected, abs=2e-3)
