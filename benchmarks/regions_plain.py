"""Pattern scores the plain way: a loop over cells, an STRtree and Shapely.

It is the baseline for speed and the oracle of the tests, so it shares nothing with the scorer but
the parsed pattern, the matching of names, and which objects are parts of other places. It is
written to be quick for its kind: components are selected once for the whole city, and a formula
stops as soon as it is decided.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import shapely
from scipy.sparse.csgraph import connected_components

from landpulse_patterns.language.pattern import (
    Combination,
    Function,
    Logic,
    Named,
    Pattern,
    TypeFilter,
)
from landpulse_patterns.language.vocabulary import is_category, keys_of
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.wholes import wholes_of
from landpulse_shared.city import City
from landpulse_shared.grid import Cells

__all__ = ["plain_scores", "without_parts"]

SIZES = {"shape": shapely.get_dimensions, "area": shapely.area, "length": shapely.length}


def without_parts(city: City) -> City:
    """The city with one object for each stop and sports ground, as `plain_scores` needs it."""
    places = Nearby(city, city.places["cell"].to_numpy(), 0)
    whole = pl.Series(places.keys[~wholes_of(places).parts]).implode()
    return replace(city, places=city.places.filter(pl.col("key").is_in(whole)))


def plain_scores(pattern: Pattern, city: City, cells: Cells) -> np.ndarray:
    """The pattern's score in each cell. Of the thematic filters, it knows `walkable`."""
    places, streets = city.places, city.streets
    points = shapely.points(places["x"].to_numpy(), places["y"].to_numpy())
    footprints = shapely.from_wkb(places["footprint"].to_numpy())
    shapes = np.append(np.where(shapely.is_missing(footprints), points, footprints), streets.shapes)
    is_street = np.arange(len(shapes)) >= len(places)
    names, codes = np.unique([*places["category"], *streets.rows["kind"]], return_inverse=True)
    walkable = np.append(np.full(len(places), np.nan), streets.rows["walkable"].to_numpy())
    spots, owners = [points], [np.arange(len(points))]
    for row in np.flatnonzero(shapely.area(footprints) >= 10_000):
        west, south, east, north = np.array(footprints[row].bounds) // 50
        lattice = shapely.points(
            *(50 * np.mgrid[west : east + 1, south : north + 1]).reshape(2, -1)
        )
        near = shapely.dwithin(points[row], lattice, 3000)
        spots.append(lattice[shapely.intersects(footprints[row], lattice) & near])
        owners.append(np.full(len(spots[-1]), row))
    tree, owners = shapely.STRtree(np.concatenate(spots)), np.concatenate(owners)

    @cache
    def members(component):
        if isinstance(component, Named):
            return members(component.base)
        if isinstance(component, TypeFilter):
            terms = component.terms
            matches = is_category if component.source == "places" else lambda t, n: t & keys_of(n)
            named = np.array([terms is None or bool(matches(terms, str(n))) for n in names], bool)
            return named[codes] & (is_street == (component.source == "streets"))
        if isinstance(component, Combination):
            first, *others = map(members, component.parts)
            if component.operator == "and":
                return first & np.all(others, axis=0)
            rest = np.any(others, axis=0)
            return first | rest if component.operator == "or" else first & ~rest
        size = SIZES.get(component.attribute)
        return members(component.base) & component.test.admit(size(shapes) if size else walkable)

    scores = []
    for centre in shapely.points(*city.grid.centres(cells)):
        roads = streets.index.query(centre, "dwithin", pattern.radius)
        found = np.unique(owners[tree.query(centre, "dwithin", pattern.radius)])
        inside = np.append(found, roads + len(places))
        scores.append(Window(shapes, inside, members, has_streets=len(roads) > 0).score(pattern))
    return np.round(scores, 4)


class Window:
    """Truth is 0, ½ for unknown, or 1."""

    def __init__(self, shapes, inside, members, has_streets):
        self.shapes, self.inside, self.members = shapes, inside, members
        self.has_streets = has_streets
        self.truths = {}

    def score(self, pattern):
        for function in pattern.functions:
            self.truths[function] = self.truth(function.formula, function.core)
            if function.core and not self.truths[function]:
                return 0.0
        if known := sum(f.weight for f, truth in self.truths.items() if truth != 0.5):
            return sum(f.weight for f, truth in self.truths.items() if truth == 1) / known
        return 1.0 if all(truth == 1 for f, truth in self.truths.items() if f.core) else math.nan

    def truth(self, formula, in_core):
        if isinstance(formula, Function):
            truth = self.truths[formula]
            return math.ceil(truth) if formula.core and not in_core else truth
        if isinstance(formula, Logic):
            if formula.operator == "not":
                return 1 - self.truth(formula.parts[0], in_core)
            join, decided = (min, 0) if formula.operator == "and" else (max, 1)
            truth = 1 - decided
            for part in formula.parts:
                if (truth := join(truth, self.truth(part, in_core))) == decided:
                    break
            return truth
        if not self.has_streets and any("streets" in part.sources for part in formula.operands):
            return 0.5
        return float(formula.bounds.admit(self.measure(formula)))

    def measure(self, rule):
        found = [self.inside[self.members(part)[self.inside]] for part in rule.operands]
        a, b = found[0], found[-1]
        if rule.measure == "count":
            return len(a)
        if rule.measure == "ratio":
            return len(a) / len(b) if len(b) else math.inf if len(a) else math.nan
        if rule.measure == "contains":
            return sum(any(self.contains(i, j, rule.metres) for i in a if i != j) for j in b)
        gaps = shapely.distance(self.shapes[a][:, None], self.shapes[b])
        gaps[a[:, None] == b] = math.inf
        if rule.measure == "distance":
            return gaps.min(initial=math.inf)
        if rule.measure == "share":
            return (gaps <= rule.metres).any(axis=1).mean() if len(a) else math.nan
        return np.bincount(connected_components(gaps <= rule.metres)[1]).max() if len(a) else 0

    def contains(self, outer, inner, metres):
        corners = shapely.points(shapely.get_coordinates(self.shapes[inner]))
        return shapely.dwithin(self.shapes[outer], corners, metres).all()
