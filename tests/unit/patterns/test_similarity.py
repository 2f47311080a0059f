import numpy as np
import pytest

from landpulse_patterns.topics.similarity import apart, most_like, zones
from landpulse_shared.errors import InputError
from landpulse_shared.grid.packing import pack
from tests.unit.patterns.scenes import GRID

COLUMNS, ROWS = np.divmod(np.arange(36), 3)
CELLS = pack(COLUMNS, ROWS)
# Three bands of five, four and three columns, of which the outer two are alike.
BANDS = np.digitize(COLUMNS, [5, 9])
MIXTURES = np.array([[0.9, 0.1], [0.1, 0.9], [0.9, 0.1]])[BANDS]


def test_the_most_alike_come_first_without_the_area_itself():
    mixtures = [[1, 0], [0, 1], [0.5, 0.5], [1, 0]]
    rows, similarity = most_like(np.arange(4) * 1000.0, np.zeros(4), mixtures, 0, 500, 5)
    assert (rows.tolist(), similarity.tolist()) == ([3, 2, 1], [1, 0.4588, 0])


def test_similar_areas_overlap_neither_the_given_one_nor_each_other():
    x, share = np.arange(20) * 200.0, np.linspace(0, 1, 20)
    mixtures = np.column_stack([share, 1 - share])
    assert most_like(x, 0 * x, mixtures, 0, 500, 9)[0].tolist() == [5, 10, 15]
    assert most_like(x, 0 * x, mixtures, 0, 500, 2)[0].tolist() == [5, 10]
    assert most_like(x, 0 * x, mixtures, 0, 5000, 2)[0].tolist() == []


def test_windows_are_kept_apart_as_by_a_plain_search():
    x, y = np.random.default_rng(0).uniform(-3000, 3000, (2, 500))
    kept = []
    for i in range(500):
        if (np.hypot(x[kept] - x[i], y[kept] - y[i]) >= 600).all():
            kept.append(i)
    assert list(apart(x, y, 300)) == kept


def test_kmeans_joins_alike_areas_wherever_they_lie():
    assert zones(GRID, CELLS, MIXTURES, 2, "kmeans").tolist() == (BANDS == 1).tolist()


def test_delaunay_zones_are_each_in_one_piece():
    assert zones(GRID, CELLS, MIXTURES, 3, "delaunay").tolist() == BANDS.tolist()
    two = zones(GRID, CELLS, MIXTURES, 2, "delaunay")
    assert two[0] != two[-1]


@pytest.mark.parametrize("method", ["kmeans", "delaunay"])
def test_zones_do_not_depend_on_order_and_cope_with_few_areas_in_a_line(method):
    order = np.random.default_rng(0).permutation(len(CELLS))
    shuffled = zones(GRID, CELLS[order], MIXTURES[order], 2, method)
    assert shuffled.tolist() == zones(GRID, CELLS, MIXTURES, 2, method)[order].tolist()
    for line in (slice(9, 18, 3), slice(0, 27, 3)):
        assert zones(GRID, CELLS[line], MIXTURES[line], 2, method).tolist() == BANDS[line].tolist()
    with pytest.raises(InputError, match="1 to 36 zones"):
        zones(GRID, CELLS, MIXTURES, 37, method)
