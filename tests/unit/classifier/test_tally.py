import numpy as np
import pytest

from landpulse_classifier.features.point_sums import Marks


@pytest.mark.parametrize("origin", [-300.0, 4.5e6])
def test_sums_are_those_of_a_plain_loop_in_any_order(origin):
    rng = np.random.default_rng(0)
    x, y = origin + rng.integers(0, 120, (2, 3000)) * 5.0  # many lie exactly on a cell's edge
    channels, weights = rng.integers(3, size=3000), rng.integers(1, 9, 3000)
    cx, cy = origin + rng.integers(-2, 8, (2, 30)) * 100.0
    found = Marks.of(x, y, 3, (channels, weights)).tally(cx, cy, 200, [70, 330])
    dx, dy = x - cx[:, None], y - cy[:, None]
    near = [(dx >= -100) & (dx < 100) & (dy >= -100) & (dy < 100)]
    near += [np.maximum(1 - (dx**2 + dy**2) / radius**2, 0) ** 3 for radius in (70, 330)]
    expected = np.stack(near, axis=1) @ (np.eye(3)[channels] * weights[:, None])
    np.testing.assert_allclose(found, expected, atol=1e-3)
    backwards = Marks.of(x[::-1], y[::-1], 3, (channels[::-1], weights[::-1]))
    assert (backwards.tally(cx, cy, 200, [70, 330]) == found).all()


@pytest.mark.parametrize("centres", [1, 300])
def test_a_channel_includes_those_beneath_it_in_sums_and_distances(centres):
    rng = np.random.default_rng(1)
    (x, y), (cx, cy) = rng.uniform(-2000, 2000, (2, 500)), rng.uniform(-2500, 2500, (2, centres))
    parents, channels = np.array([0, 0, 1, 0, 3]), rng.choice([0, 1, 2, 3], 500)
    beneath = [[0, 1, 2, 3], [1, 2], [2], [3], []]
    marks, metres = Marks.of(x, y, 5, (channels, 1)), np.hypot(x - cx[:, None], y - cy[:, None])
    nearest = [metres[:, np.isin(channels, own)].min(axis=1, initial=400) for own in beneath]
    np.testing.assert_allclose(marks.distances(cx, cy, 400, parents).T, nearest, atol=1e-6)
    flat = marks.tally(cx, cy, 200, [900])
    summed = np.stack([flat[..., own].sum(axis=2) for own in beneath], axis=2)
    assert summed.any() and (marks.tally(cx, cy, 200, [900], parents) == summed).all()
