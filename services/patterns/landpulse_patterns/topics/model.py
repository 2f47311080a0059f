"""A trained topic model, and how a function finds its topics in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.pattern import Pattern
from landpulse_patterns.topics.documents import Weighting, documents
from landpulse_patterns.topics.inference import masses
from landpulse_patterns.windows.geometry import Mask
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.selection import seeds_among
from landpulse_shared.categories import plain, split_path
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Floats
from landpulse_shared.model_files import pack_model, unpack_model

__all__ = ["MAX_RADIUS", "MAX_TOPICS", "MIN_RADIUS", "Reader", "TopicModel"]

MAX_TOPICS = 200
MIN_RADIUS, MAX_RADIUS = 25, 10_000
_ARRAYS = ("words", "likelihoods", "alpha", "sample")
# A function has a topic only if its seeds are this much commoner in one than in the whole city.
LEAST_LIFT = 1.5
# A window counts as holding this much weight of no topic, so that a lone shop is no shopping area.
EMPTY_WEIGHT = 10.0
SCALE_QUANTILE = 0.2


@dataclass(frozen=True, eq=False)
class TopicModel:
    """LDA over categories.

    `words` is P(category | topic) and `likelihoods` is exp E[ln P], each with a row per category.
    `sample` is the weight of each topic in each training document, from which any function gets
    its scale. `perplexities` is what each number of topics that was tried scored on held-out areas.
    """

    radius: float
    cell_size: float
    weighting: Weighting
    categories: list[str]
    words: Floats
    likelihoods: Floats
    alpha: Floats
    sample: Floats
    functions: list[str | None] = field(default_factory=list)
    perplexities: list[tuple[int, float]] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        facts = {k: getattr(self, k) for k in self.__dataclass_fields__ if k not in _ARRAYS}
        return pack_model("topics", facts, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        facts, arrays = unpack_model("topics", data)
        try:
            facts.update(arrays)
            model = cls(**facts)
            sound = model._is_sound()
        except (TypeError, ValueError, AttributeError):
            sound = False
        if not sound:
            raise InputError("this topic model is damaged")
        return model

    def _is_sound(self) -> bool:
        """Compiled code trusts the arrays' shapes and types, so a file's are checked first."""
        arrays, topics = [getattr(self, name) for name in _ARRAYS], len(self.functions)
        by_word = len(self.categories), topics
        return (
            [a.shape for a in arrays] == [by_word, by_word, (topics,), (len(self.sample), topics)]
            and all(a.dtype == float and np.isfinite(a).all() and a.min() >= 0 for a in arrays)
            and self.alpha.min() > 0
            and self.sample.sum() > 0
            and topics <= MAX_TOPICS
            and all(isinstance(category, str) for category in self.categories)
            and MIN_RADIUS <= self.radius <= MAX_RADIUS
            and 0 <= self.cell_size <= MAX_RADIUS
        )

    def describe(self, limit: int = 15) -> list[dict[str, Any]]:
        """Each topic with the function it stands for, if any, and its likeliest categories."""
        return [
            {
                "topic": topic,
                "function": self.functions[topic],
                "categories": [
                    {"category": self.categories[i], "probability": round(float(column[i]), 4)}
                    for i in np.argsort(-column, kind="stable")[:limit]
                ],
            }
            for topic, column in enumerate(self.words.T)
        ]

    def affinities(self, pattern: Pattern) -> Floats:
        """How far each topic stands for a function: 1 for the richest in its seeds, down to 0.

        Topic numbers change with every training, and so does the way in which a function is split
        between topics. Seeds do not.
        """
        seeded = self.words[seeds_among(pattern, self.categories)].sum(axis=0)
        usual = seeded @ self.sample.sum(axis=0) / self.sample.sum()
        # Where seeds are most of the city, no topic can be much richer in them.
        if not usual or seeded.max() < min(LEAST_LIFT * usual, 0.5):
            return np.zeros_like(seeded)
        return np.where(seeded >= usual / 2, seeded / seeded.max(), 0.0)

    def labelled(self, patterns: Sequence[Pattern]) -> Self:
        """With, for each topic, the function that it stands for most, if by more than half."""
        patterns = sorted(patterns, key=lambda pattern: pattern.name)
        names = [None, *(pattern.name for pattern in patterns)]
        affinities = np.stack([np.full_like(self.alpha, 0.5), *map(self.affinities, patterns)])
        return replace(self, functions=[names[best] for best in affinities.argmax(axis=0)])

    def scale(self, affinities: Floats) -> float:
        """The probability that scores 1: windows with 80% of the function's weight reach it."""
        shares, weights = _probabilities(self.sample, affinities), self.sample @ affinities
        return float(np.quantile(shares, SCALE_QUANTILE, weights=weights, method="inverted_cdf"))

    @cached_property
    def namesakes(self) -> dict[str, list[int]]:
        """The categories that have each plain name at some level of their path."""
        found = defaultdict(list)
        for i, category in enumerate(self.categories):
            for name in {plain(level) for level in split_path(category)}:
                found[name].append(i)
        return dict(found)


class Reader:
    """A model together with the functions that are read from it."""

    def __init__(self, model: TopicModel, patterns: Sequence[Pattern] = ()) -> None:
        self.model = model
        self._known = {category: i for i, category in enumerate(model.categories)}
        self._seeds: dict[Pattern, Mask] = {
            pattern: seeds_among(pattern, model.categories) for pattern in builtin_patterns()
        }
        self._row = lru_cache(maxsize=1 << 15)(self._likelihood)
        self.weights: dict[str, Floats] = {}
        for pattern in patterns:
            if (affinities := model.affinities(pattern)).any():
                self.weights[pattern.name] = affinities / model.scale(affinities)

    def likelihoods(self, categories: Sequence[str]) -> Floats:
        rows = np.frombuffer(bytearray().join(map(self._row, categories)))
        return rows.reshape(len(categories), len(self.model.alpha))

    def masses(self, places: Nearby, x: Floats, y: Floats) -> Floats:
        """Each topic's weight in the window at each centre, or NaN where that holds no place."""
        read = documents(places, x, y, self.model.radius, self.model.weighting)
        found = masses(read, self.likelihoods(places.categories), self.model.alpha)
        found[np.diff(read.starts) == 0] = np.nan
        return found

    def weights_at(self, places: Nearby, x: Floats, y: Floats) -> dict[str, float]:
        """Each category's share of the one window at `x`, `y`, largest first."""
        _, words, weights = documents(places, x, y, self.model.radius, self.model.weighting)
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return {places.categories[words[i]]: weights[i] / weights.sum() for i in order}

    def scores(self, function: str, masses: Floats) -> Floats:
        """V_T, or NaN if no topic stands for the function."""
        return np.minimum(_probabilities(masses, self.weights.get(function, np.nan)), 1.0)

    def _likelihood(self, category: str) -> bytes:
        return self.model.likelihoods[self._stand_ins(category)].sum(axis=0).tobytes()

    def _stand_ins(self, category: str) -> Any:
        """A category that training never met counts as any of its closest known relatives.

        Those share the name of its deepest known level, or else a built-in function that it seeds.
        With no relatives it says nothing about the mixture.
        """
        if category in self._known:
            return [self._known[category]]
        for level in reversed(split_path(category)):
            if relatives := self.model.namesakes.get(plain(level)):
                return relatives
        related = np.zeros(len(self._known), dtype=bool)
        for pattern, seeds in self._seeds.items():
            related |= seeds & seeds_among(pattern, [category])
        return related


def _probabilities(masses: Floats, weights: Floats | float) -> Floats:
    # Not a matrix product, whose rounding may depend on how many rows there are.
    return (masses * weights).sum(axis=1) / (masses.sum(axis=1) + EMPTY_WEIGHT)
