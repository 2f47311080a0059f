import itertools

import numba
import numpy as np
import pytest
import shapely

from landpulse_patterns.windows.geometry import distance, lay_out


def test_distances_are_shapelys_for_every_kind_of_shape():
    random = np.random.default_rng(0)

    def line():
        return shapely.LineString(random.uniform(0, 40, (3, 2)) + random.uniform(0, 60, 2))

    def disc():
        return shapely.Point(random.uniform(0, 100, 2)).buffer(random.uniform(1, 40), 2)

    def ring():
        return (outer := disc()).difference(outer.buffer(-5))

    makers = [
        lambda: shapely.Point(random.uniform(0, 100, 2)),
        line,
        disc,
        ring,
        lambda: disc().exterior,
        lambda: shapely.union(ring(), disc()),
        lambda: shapely.MultiLineString([line(), line()]),
        lambda: shapely.MultiPoint(random.uniform(0, 100, (2, 2))),
    ]
    shapes = np.array([make() for make in makers * 12])
    laid = lay_out(len(shapes), np.empty(0), np.empty(0), np.arange(len(shapes)), shapes)
    measured = numba.njit(lambda laid, a, b: distance(laid, a, b))
    for a, b in itertools.combinations(range(len(shapes)), 2):
        assert measured(laid, a, b) == pytest.approx(shapes[a].distance(shapes[b]), abs=1e-9)
