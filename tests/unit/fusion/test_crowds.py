"""A failed geocoder puts a whole file in one spot."""

import tracemalloc

import numpy as np
import pytest
import shapely

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.rules import crowds, evaluation
from landpulse_patterns.scoring.scorer import Scorer
from tests.unit.fusion.drawing import regions
from tests.unit.patterns.scenes import CELL, city_of, place

KINDS = ["Shoe Store", "Bar", "Office", "Bus Stop", "Metro Station", "Park", "Cafe", "Tennis Court"]


def crowd(count, metres, footprint=None):
    spots = np.random.default_rng(0).uniform(0, metres, (count, 2))
    return [
        place(KINDS[i % 8], x, y, footprint, name=f"Place {i}") for i, (x, y) in enumerate(spots)
    ]


@pytest.mark.parametrize(
    ("count", "metres", "footprint"), [(50_000, 10, None), (8000, 0, shapely.box(-9, -9, 9, 9))]
)
def test_a_crowd_in_one_spot_is_one_region_in_little_memory(count, metres, footprint):
    places = crowd(count, metres, footprint)
    regions(places[:80])  # compiles
    tracemalloc.start()
    (region,) = regions(places)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert region.places == count * 3 // 8  # its shops, bars and cafés
    assert peak < 150e6


def test_rules_try_few_pairs_in_a_crowd_and_give_the_same_answers(monkeypatch):
    city, scorer = city_of(crowd(4000, 10)), Scorer(builtin_patterns(), None)
    exact, sizes = scorer.explain(city, CELL), []

    def thinned(*given):
        sizes.append((found := crowds.thinned(*given))[0].sum())
        return found

    monkeypatch.setattr(crowds, "CROWD", 300)
    monkeypatch.setattr(evaluation, "CROWD", 300)
    monkeypatch.setattr(evaluation, "thinned", thinned)
    assert scorer.explain(city, CELL) == exact
    assert 0 < max(sizes) <= 300
