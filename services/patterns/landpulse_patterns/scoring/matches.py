"""What a pattern finds in a whole city, which shows its author any part that finds nothing."""

from typing import NamedTuple

import numpy as np

from landpulse_patterns.language.pattern import Named, Pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.windows.extent import FARTHEST
from landpulse_patterns.windows.geometry import Mask
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.selection import Matcher, Selection
from landpulse_shared.city import City
from landpulse_shared.results.scores import Score

__all__ = ["Matches", "count_matches"]


class Matches(NamedTuple):
    """The members of each component, the seed places, and the cells where each function holds.

    A function is counted only in cells that score, of which there are `scoring`. `occupied` says
    of each cell that holds a place whether it scores.
    """

    components: dict[Named, int]
    seeds: int
    functions: dict[str, int]
    scoring: int
    occupied: Mask


def count_matches(pattern: Pattern, city: City) -> Matches:
    occupied, matcher = city.places["cell"].unique().to_numpy(), Matcher(pattern.kinds)
    places = Nearby(city, occupied, FARTHEST)
    selections = [
        chosen := Selection.of_places(places, matcher),
        Selection.of_layer("streets", city.streets, np.arange(len(city.streets)), matcher),
        Selection.of_layer("buildings", city.buildings, np.arange(len(city.buildings)), matcher),
    ]
    scorer = Scorer([pattern], None, city.grid.size)
    scores = scorer.score(city, city.grid.within_reach(places.spot_cells, scorer.reach))
    held = dict(scores[Score.HOLDS.of(pattern.name)].explode().value_counts().iter_rows())
    scoring = scores["cell"].filter(scores[Score.PATTERN.of(pattern.name)] > 0).to_numpy()
    return Matches(
        {c: sum(int(selection[c].sum()) for selection in selections) for c in pattern.components},
        int(chosen[pattern.seeds].sum()) if pattern.seeds else 0,
        {function.name: held.get(function.name, 0) for function in pattern.functions},
        len(scoring),
        np.isin(occupied, scoring),
    )
