import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landpulse_fusion.agreement import Figures, figures, fuse, moments, objection, window_maximum
from landpulse_shared.grid.packing import pack
from tests.unit.patterns.scenes import GRID

scores = st.sampled_from([0.0, 0.5, 1.0]) | st.integers(0, 10_000).map(lambda n: n / 10_000)


def as_printed(own, other, r):
    """The four cases of sections 3.2 and 3.3."""
    if other == 0:
        return own * (1 - r)
    if other > own:
        return own + abs(own - other) * r
    return own - abs(own - other) * r if other < own else own


@given(scores, scores, st.floats(0, 1))
def test_both_fusions_are_the_papers_case_by_case(pattern, topic, r):
    fused = fuse(pattern, topic, pattern, Figures(r, 1, -1))[2:]
    assert fused == pytest.approx((as_printed(pattern, topic, r), as_printed(topic, pattern, r)))


@given(scores, scores, st.none() | st.floats(-1, 0))
def test_a_negative_or_undefined_r_leaves_both_scores_alone(pattern, topic, r):
    assert fuse(pattern, topic, pattern, Figures(r, 1, -1))[2:] == (pattern, topic)


@given(st.lists(st.tuples(*[st.integers(0, 100)] * 2), min_size=1))
def test_mutual_evaluation_is_the_papers_case_by_case(hundredths):
    topic, best = np.array(hundredths).T / 100
    agreement, disagreement, _, _ = fuse(best, topic, best, figures(moments(best, topic, best)))
    gaps = topic - best
    expected = [gap and abs(gap) / (gaps.max() if gap > 0 else gaps.min()) for gap in gaps]
    assert agreement == pytest.approx(topic * best)
    assert disagreement == pytest.approx(expected)


@given(scores, scores, scores, st.floats(-1, 1), scores, scores)
def test_floats_and_arrays_agree_and_stay_in_range_with_stale_figures(p, t, best, r, most, least):
    stale = Figures(r, most, -least)
    plain = fuse(p, t, best, stale)
    assert all(type(value) is float for value in plain)
    assert plain == tuple(v[0] for v in fuse(*np.array([[p], [t], [best]]), stale))
    assert -1 <= plain[1] <= 1
    assert all(0 <= plain[i] <= 1 for i in (0, 2, 3))


def test_what_is_unknown_stays_unknown():
    assert all(map(math.isnan, fuse(0.5, math.nan, 0.5, Figures())))


def test_figures_are_pearsons_r_however_the_cells_are_split():
    random = np.random.default_rng(0)
    pattern = random.random(500).round(4)
    topic = (1 - pattern / 2 - random.random(500) / 2).round(4)
    topic[::7] = np.nan
    known = ~np.isnan(topic)
    parts = np.array_split(random.permutation(500), 9)
    found = figures([moments(pattern[p], topic[p], pattern[p]) for p in parts])
    gaps = (topic - pattern)[known]
    r = np.corrcoef(pattern[known], topic[known])[0, 1]
    assert found == (round(r, 2), round(gaps.max(), 2), round(gaps.min(), 2))
    assert found.r < 0


@pytest.mark.parametrize("pattern", [[], [0.3], [0.3, 0.3, 0.3]])
def test_r_is_undefined_where_a_score_never_varies(pattern):
    assert figures(moments(pattern, np.linspace(0, 1, len(pattern)), pattern)).r is None
    assert figures([]) == Figures()


@pytest.mark.parametrize("radius", [0, 200, 500, 1000])
def test_the_window_maximum_is_that_of_a_plain_search(radius):
    random = np.random.default_rng(0)
    cells = random.permutation(pack(*np.divmod(np.arange(900), 30)))
    scored, values = cells[:40], np.where(random.random(40) < 0.2, np.nan, random.random(40))
    (x, y), (sx, sy) = GRID.centres(cells), GRID.centres(scored)
    near = np.hypot(x[:, None] - sx, y[:, None] - sy) <= radius
    expected = np.fmax.reduce(np.where(near, values, np.nan), axis=1)
    np.testing.assert_array_equal(window_maximum(GRID, cells, scored, values, radius), expected)


def test_a_disagreement_says_which_side_objects_and_why():
    failing = {"title": "Walking", "core": True, "state": "fails", "unmet": ["2 Shop"]}
    failing["evidence"] = ["Walkable: unknown", "2 Shop"]
    said = {"functions": [failing], "topic": {"categories": [{"category": "Bar", "weight": 1}]}}
    by_pattern, by_topic = objection(0, 0.9, 0.9, said, 0.5), objection(0.9, 0, -0.9, said, 0.5)
    assert (by_pattern["side"], by_topic["side"]) == ("pattern", "topic")
    assert by_pattern["why"].endswith("Walking, a core function, fails here: 2 Shop.")
    assert "Bar" in by_topic["why"]
    assert objection(0.5, 0.9, 0.4, said, 0.5) is objection(0.5, None, None, said, 0.5) is None
