"""What a pattern finds in a whole city, which shows its author any part that finds nothing."""

from typing import NamedTuple

import numpy as np

from landpulse_patterns.language.pattern import Named, Pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.selection import Matcher, Selection
from landpulse_shared.city import City
from landpulse_shared.results.scores import Score

__all__ = ["Matches", "count_matches"]


class Matches(NamedTuple):
    """The members of each component, the seed places, and the cells where each function holds.

    A function is counted only in cells that score, of which there are `scoring`.
    """

    components: dict[Named, int]
    seeds: int
    functions: dict[str, int]
    scoring: int


def count_matches(pattern: Pattern, city: City) -> Matches:
    occupied, matcher = city.places["cell"].unique().to_numpy(), Matcher(pattern.kinds)
    selections = [
        places := Selection.of_places(Nearby(city, occupied, 0), matcher),
        Selection.of_layer("streets", city.streets, np.arange(len(city.streets)), matcher),
        Selection.of_layer("buildings", city.buildings, np.arange(len(city.buildings)), matcher),
    ]
    scorer = Scorer([pattern], None, city.grid.size)
    scores = scorer.score(city, city.grid.within_reach(occupied, scorer.reach))
    held = dict(scores[Score.HOLDS.of(pattern.name)].explode().value_counts().iter_rows())
    return Matches(
        {c: sum(int(selection[c].sum()) for selection in selections) for c in pattern.components},
        int(places[pattern.seeds].sum()) if pattern.seeds else 0,
        {function.name: held.get(function.name, 0) for function in pattern.functions},
        int((scores[Score.PATTERN.of(pattern.name)] > 0).sum()),
    )
