"""Scoring cells: each function's pattern score V_P, topic score V_T and amount."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from landpulse_patterns.language.pattern import Pattern, Rule, Source
from landpulse_patterns.rules import amounts
from landpulse_patterns.rules.contents import NearbyShapes, WindowContents
from landpulse_patterns.rules.evaluation import HOLDS, Evaluation, layers_of
from landpulse_patterns.rules.explanation import explain_pattern, rounded
from landpulse_patterns.topics.inference import mixtures
from landpulse_patterns.topics.model import Reader, TopicModel
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_patterns.windows.nearby import Nearby, covering
from landpulse_patterns.windows.selection import Matcher, Selection
from landpulse_patterns.windows.wholes import CONTEXT, wholes_of
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.results.scores import Score

__all__ = ["Scorer"]

_SIGHT = 300.0  # metres from a place within which a cell is scored, until there are topic windows
_AREA_AT_ONCE = 1.2e9  # square metres of pattern windows, which bounds the memory of a call


class Scorer:
    """Scores cells from what lies within `reach` metres of their centres, and from nothing else.

    Given the `cell_size`, or a topic model that knows it, no window is smaller than its cell.
    """

    def __init__(
        self, patterns: Sequence[Pattern], topics: TopicModel | None, cell_size: float | None = None
    ) -> None:
        self.patterns, self.topics = list(patterns), topics
        size = cell_size or (topics.cell_size if topics else 0.0)
        self._radii = {pattern: covering(pattern.radius, size) for pattern in patterns}
        self._amount_radius = covering(amounts.RADIUS, size)
        self._least = max(self._amount_radius, topics.radius if topics else _SIGHT)
        self.reach = max(max([self._amount_radius, *self._radii.values()]) + CONTEXT, self._least)
        self._matcher = Matcher([kind for pattern in patterns for kind in pattern.kinds])
        self._reader = Reader(topics, patterns) if topics else None
        self._layers: dict[Source, float] = {}
        for pattern in sorted(patterns, key=self._radii.__getitem__):
            for rule in pattern.rules:
                self._layers.update(dict.fromkeys(layers_of(rule), self._radii[pattern]))

    def score(self, city: City, cells: Cells) -> pl.DataFrame:
        """A row for each of `cells` that has a place in sight of any function, sorted by `cell`.

        Each function F has `F_pattern`, `F_topic` and `F_amount`, null where unknown. Where its
        pattern scores, `F_holds` lists the functions that hold. `F_members` has the cell's own
        places that regions are made of. `topics` is the cell's topic mixture.
        """
        cells = np.sort(np.asarray(cells, dtype=np.int64))
        cells = cells[np.diff(cells, prepend=-1) > 0]
        step = int(_AREA_AT_ONCE / np.pi / max([300, *self._radii.values()]) ** 2)
        batches = np.split(cells, range(step, len(cells), step))
        return pl.concat([self._score(city, batch) for batch in batches])

    def explain(self, city: City, cell: int) -> dict[str, dict[str, Any]]:
        """For each function, the cell's scores and the reasons for them. It names no place."""
        cells = np.array([cell], dtype=np.int64)
        places = Nearby(city, cells, self.reach)
        selection = Selection.of_places(places, self._matcher)
        masses = self._masses(places, cells)
        weights = self._reader.weights_at(places, *city.grid.centres(cells)) if self._reader else {}
        categories = [{"category": c, "weight": rounded(w)} for c, w in islice(weights.items(), 8)]
        explained, whole = {}, ~wholes_of(places).parts
        for evaluation, _ in self._evaluations(city, places, selection, whole, cells, screen=False):
            name = evaluation.pattern.name
            topic = {"score": rounded(self._topic(name, masses)[0]), "categories": categories}
            explained[name] = {**explain_pattern(evaluation), "topic": topic}
            if not places.any_within(*city.grid.centres(cells), self._sight(evaluation.pattern))[0]:
                explained[name]["score"] = None
        return explained

    def _score(self, city: City, cells: Cells) -> pl.DataFrame:
        places = Nearby(city, cells, self.reach)
        sights = {self._least, *map(self._sight, self.patterns)}
        seen = {sight: places.any_within(*city.grid.centres(cells), sight) for sight in sights}
        cells = cells[kept := seen[max(sights)]]
        selection, wholes = Selection.of_places(places, self._matcher), wholes_of(places)
        masses, (x, y) = self._masses(places, cells), city.grid.centres(cells)
        columns = {"cell": pa.array(cells)}
        evaluations = self._evaluations(city, places, selection, ~wholes.parts, cells, screen=True)
        for evaluation, possible in evaluations:
            pattern, name = evaluation.pattern, evaluation.pattern.name
            known = np.where(seen[self._sight(pattern)][kept], 1.0, np.nan)
            scores = known * evaluation.scores(evaluation.run(possible))
            members = amounts.members_of(pattern, places, selection, wholes)
            amount = amounts.amounts_around(members, places, x, y, self._amount_radius)
            columns[Score.PATTERN.of(name)] = _column(scores)
            columns[Score.TOPIC.of(name)] = _column(self._topic(name, masses))
            columns[Score.AMOUNT.of(name)] = _column(known * amount)
            columns[Score.HOLDS.of(name)] = _holding(evaluation, scores > 0)
            columns[Score.MEMBERS.of(name)] = amounts.member_lists(members, places, cells)
        shares = mixtures(masses, self.topics.alpha) if self.topics else masses
        columns["topics"] = pa.LargeListArray.from_arrays(
            np.arange(len(cells) + 1) * shares.shape[1],
            shares.round(4).ravel(),
            mask=pa.array(np.isnan(shares[:, 0])),
        )
        return pl.DataFrame(pa.table(columns))

    def _sight(self, pattern: Pattern) -> float:
        """How near a place must be for a function to be scored, whatever others there are."""
        return max(self._radii[pattern], self._least)

    def _masses(self, places: Nearby, cells: Cells) -> Floats:
        """Each topic's weight around each cell: NaN with no model, or no place in the window."""
        if not self._reader:
            return np.full((len(cells), 1), np.nan)
        return self._reader.masses(places, *places.grid.centres(cells))

    def _evaluations(
        self,
        city: City,
        places: Nearby,
        selection: Selection,
        whole: Mask,
        cells: Cells,
        screen: bool,
    ) -> Iterator[tuple[Evaluation, Indices]]:
        """Each pattern's evaluation, ready to run on the windows that come with it.

        Rules see only the `whole` places. Counting them rules out most windows, so shapes are
        fetched only for the rest.
        """
        (x, y), everywhere = city.grid.centres(cells), np.arange(len(cells))
        shortlisted, shaped = np.zeros(len(cells), dtype=bool), np.zeros(len(selection), dtype=bool)
        plans = []
        for pattern, radius in self._radii.items():
            windows = places.windows(x, y, radius, whole & _operands(selection, pattern.rules))
            counting = Evaluation(pattern, WindowContents(windows, [selection]))
            possible = counting.possible(everywhere) if screen else everywhere
            measured = [rule for rule in pattern.rules if rule.measure not in ("count", "ratio")]
            seen = windows.members[np.repeat(_mask(possible, len(cells)), np.diff(windows.starts))]
            shaped |= _mask(seen, len(selection)) & _operands(selection, measured)
            shortlisted[possible] = True
            plans.append((pattern, windows, possible))
        around = NearbyShapes(
            city, (places, selection, shaped), cells[shortlisted], self._layers, self._matcher
        )
        for pattern, windows, possible in plans:
            contents = around.contents(windows, np.flatnonzero(shortlisted), self._radii[pattern])
            yield Evaluation(pattern, contents), possible

    def _topic(self, function: str, masses: Floats) -> Floats:
        return self._reader.scores(function, masses) if self._reader else masses[:, 0]


def _mask(chosen: Indices, size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[chosen] = True
    return mask


def _operands(selection: Selection, rules: Sequence[Rule]) -> Mask:
    """The places that any of `rules` is about."""
    masks = map(selection.__getitem__, {operand for rule in rules for operand in rule.operands})
    return reduce(np.logical_or, masks, np.zeros(len(selection), dtype=bool))


def _column(scores: Floats) -> pa.Array:
    return pa.array(scores.round(4), from_pandas=True)


def _holding(evaluation: Evaluation, wanted: Mask) -> pa.Array:
    rows = np.flatnonzero(wanted)
    row, held = (
        np.array([states[rows] for states in evaluation.states.values()]).T == HOLDS
    ).nonzero()
    names = pa.array([function.name for function in evaluation.states], pa.large_string())
    return amounts.lists_of(names.take(held), np.bincount(rows[row], minlength=len(wanted)))
