"""What a pattern finds in a whole city, which shows its author any part that finds nothing."""

from typing import NamedTuple

import numpy as np

from landpulse.city import City
from landpulse_patterns.pattern import Named, Pattern
from landpulse_patterns.scoring import Scorer
from landpulse_patterns.selection import Matcher, Selection
from landpulse_patterns.windows import Nearby

__all__ = ["Census", "census"]


class Census(NamedTuple):
    """The members of each component, the seed places, and the cells where each function holds.

    A function is counted only in cells that score, of which there are `scoring`.
    """

    components: dict[Named, int]
    seeds: int
    functions: dict[str, int]
    scoring: int


def census(pattern: Pattern, city: City) -> Census:
    occupied, matcher = city.places["cell"].unique().to_numpy(), Matcher(pattern.kinds)
    selections = [
        places := Selection.of_places(Nearby(city, occupied, 0), matcher),
        Selection.of_layer("streets", city.streets, np.arange(len(city.streets)), matcher),
        Selection.of_layer("buildings", city.buildings, np.arange(len(city.buildings)), matcher),
    ]
    scorer = Scorer([pattern], None, city.grid.size)
    scores = scorer.score(city, city.grid.within_reach(occupied, scorer.reach))
    held = dict(scores[f"{pattern.name}_holds"].explode().value_counts().iter_rows())
    return Census(
        {c: sum(int(selection[c].sum()) for selection in selections) for c in pattern.components},
        int(places[pattern.seeds].sum()) if pattern.seeds else 0,
        {function.name: held.get(function.name, 0) for function in pattern.functions},
        int((scores[f"{pattern.name}_pattern"] > 0).sum()),
    )
