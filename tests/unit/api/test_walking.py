"""Catchments on drawn streets, and against SciPy's shortest paths on random ones."""

import numpy as np
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay
from shapely import LineString, Point

from landpulse_api.summaries.catchments import catchments
from landpulse_api.summaries.network import Network
from landpulse_api.summaries.walks import walk_metres
from landpulse_shared.city import STREETS
from landpulse_shared.errors import InputError, TooLarge, TooLittleData
from tests.towns import layer_of

NEAR_BANK = LineString([(-2000, 0), (0, 0), (500, 0), (2000, 0)])
FAR_BANK = LineString([(-2000, 60), (0, 60), (500, 60), (2000, 60)])
BRIDGE = LineString([(500, 0), (500, 60)])


def network(*lines, buildings=(), **columns):
    return Network(layer_of(STREETS, lines, **columns), np.array(buildings, object))


def walk(streets, metres, site=None):
    (found,) = catchments(streets, np.array([site or Point(0, 0)]), metres)
    return found and found.shape


def reaches(shape, *points):
    return shapely.contains_xy(shape, *np.transpose(points)).tolist()


def test_a_river_is_crossed_only_by_its_bridge():
    shape = walk(network(NEAR_BANK, FAR_BANK, BRIDGE), 800)
    assert reaches(shape, (0, 60), (240, 60), (280, 60), (720, 60)) == [False, False, True, True]
    assert reaches(shape, (-790, 0), (-810, 0), (0, -90), (0, -115)) == [True, False, True, False]


def test_a_bridge_that_is_closed_to_pedestrians_is_not_crossed():
    for columns in {"passable": [True, True, False]}, {"walkable": [True, True, False]}:
        shape = walk(network(NEAR_BANK, FAR_BANK, BRIDGE, **columns), 800)
        assert reaches(shape, (500, 0), (500, 60)) == [True, False]


def test_streets_that_cross_with_no_shared_point_do_not_join():
    flyover = LineString([(250, -2000), (250, 2000)])
    assert reaches(walk(network(NEAR_BANK, flyover), 800), (250, 300)) == [False]


def test_a_street_that_ends_against_another_joins_it():
    side = LineString([(250, 0.3), (250, 2000)])
    assert reaches(walk(network(NEAR_BANK, side), 800), (250, 535), (250, 565)) == [True, False]


def test_a_walk_starts_midway_along_a_street_and_counts_the_way_to_it():
    shape = walk(network(NEAR_BANK), 200, Point(-1000, 50))
    assert reaches(shape, (-1140, 0), (-1160, 0), (-860, 0)) == [True, False, True]
    assert walk(network(NEAR_BANK), 800, Point(-1000, 300)) is None


def test_a_path_that_joins_nothing_traps_no_site():
    corridor = LineString([(0, 40), (60, 40)])
    assert reaches(walk(network(NEAR_BANK, corridor), 800, Point(30, 45)), (700, 0)) == [True]


def test_a_mall_is_walked_through_and_left_on_any_side():
    behind = LineString([(-2000, 400), (2000, 400)])
    streets = network(NEAR_BANK, behind, buildings=[shapely.box(-200, 20, 200, 380)])
    assert reaches(walk(streets, 800), (0, 180), (400, 180), (0, 400)) == [True, False, False]
    inside = walk(streets, 800, Point(0, 170))
    assert all(reaches(inside, (0, 170), (0, 300), (500, 0), (500, 400)))


def test_a_site_in_a_field_is_in_its_own_catchment():
    assert all(reaches(walk(network(NEAR_BANK), 800, Point(0, 200)), (0, 200), (0, 250), (500, 0)))


def test_a_polygon_is_left_at_any_side_and_a_square_is_walked_around():
    square = shapely.box(2000, 0, 2100, 100)
    shape = walk(network(NEAR_BANK, square), 400, shapely.box(1000, -500, 1800, -5))
    inside = (620, 0), (2090, 0), (2000, 90), (1400, -400)
    assert all(reaches(shape, *inside)) and reaches(shape, (580, 0)) == [False]


@pytest.mark.parametrize("seed", range(3))
def test_a_catchment_holds_the_junctions_that_plain_shortest_paths_reach(seed):
    rng = np.random.default_rng(seed)
    points = (rng.uniform(0, 3000, (900, 2)) + np.array([400_000, 5_000_000])).round(2)
    pairs = np.unique(np.sort(Delaunay(points).simplices[:, :2]), axis=0)
    lengths = np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T)
    starts = pairs[:5, 0]
    metres = dijkstra(coo_array((lengths, pairs.T), (900, 900)), False, starts)
    found = catchments(
        network(*shapely.linestrings(points[pairs])), shapely.points(points[starts]), 800
    )
    for catchment, row in zip(found, metres, strict=True):
        inside = shapely.contains_xy(catchment.shape, *points.T)
        assert catchment.shape.is_valid
        assert inside[row < 770].mean() > 0.97 and inside[np.isfinite(row) & (row > 830)].sum() <= 2


def test_what_cannot_be_walked_is_refused():
    for lines in [], [NEAR_BANK]:
        with pytest.raises(TooLittleData, match="no streets"):
            network(*lines, passable=[False] * len(lines))
    with pytest.raises(TooLarge, match="outline"):
        walk(network(NEAR_BANK), 800, shapely.box(0, 0, 9000, 9000))
    with pytest.raises(TooLarge, match="in parts"):
        catchments(network(NEAR_BANK), np.array([Point(0, 0)] * 2000), 4800)
    for wrong in "10", "10m", "61min", "soon", "-5min":
        with pytest.raises(InputError, match="1min to 60min"):
            walk_metres(wrong)
