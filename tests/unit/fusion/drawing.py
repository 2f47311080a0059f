"""Regions of a made-up city, with given evidence wherever the pattern scores."""

from dataclasses import replace

import polars as pl

from landpulse_fusion.gazetteer import Gazetteer
from landpulse_fusion.regions.finding import find_regions
from landpulse_fusion.regions.naming import Namer
from landpulse_patterns.language.library import read_pattern
from landpulse_patterns.scoring.scorer import Scorer
from tests.unit.patterns.scenes import cells_around, city_of, place

F = "shopping_plaza"


def shops(x, count=6, step=15):
    return [place("Shoe Store", x + i * step, 0) for i in range(count)]


def namer_of(city):
    return Namer(city, Gazetteer(city.streets, city.localities))


def regions(
    places, previous=(), pattern=0.8, topic=0.8, function=F, streets=(), layers=(), **options
):
    city = replace(city_of(places, streets), **dict(layers))
    cells = Scorer([read_pattern(function)], None).score(city, cells_around(city, 2000))
    pattern = pattern * (pl.col(f"{function}_pattern") > 0)
    given = {"pattern": pattern, "fused_pattern": pattern, "topic": topic, "fused_topic": topic}
    cells = cells.with_columns(**{f"{function}_{name}": value for name, value in given.items()})
    return find_regions(function, cells.reverse(), namer_of(city), previous, **options)
