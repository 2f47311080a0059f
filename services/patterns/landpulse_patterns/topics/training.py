"""Training the topic model of section 2.2.1: LDA over windows, weighted by visitors."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from landpulse_patterns.language.pattern import Pattern
from landpulse_patterns.topics.documents import Documents, Weighting, documents
from landpulse_patterns.topics.inference import masses, mixtures
from landpulse_patterns.topics.model import MAX_RADIUS, MAX_TOPICS, MIN_RADIUS, Reader, TopicModel
from landpulse_patterns.windows.geometry import Mask
from landpulse_patterns.windows.nearby import Nearby, covering
from landpulse_patterns.windows.selection import seeds_among
from landpulse_shared.city import City
from landpulse_shared.errors import InputError, TooLittleData
from landpulse_shared.grid import Floats
from landpulse_shared.progress import Progress, silent

__all__ = [
    "MIN_PLACES",
    "Corpus",
    "TopicModel",
    "fit_topics",
    "mixtures_at",
    "train_topics",
]

# gensim imports requests, which silences this itself. But that happens in the trainer's thread,
# where another thread's `catch_warnings` can put the old filters back.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")

MIN_PLACES = 100
CANDIDATES = (7, 13, 22)  # numbers of topics to try, beside the seeded ones
_MOST_DOCUMENTS, _FEW_DOCUMENTS, _MOST_WORDS = 3000, 100, 3000
_TRIAL_DOCUMENTS, _TRIAL_PASSES, _PASSES = 1000, 15, 40


class Corpus(NamedTuple):
    """Documents whose words index `categories`, for `fit_topics`.

    `halves` are the same documents with their places dealt into two, and `held_out` marks those
    on which the number of topics is judged.
    """

    categories: list[str]
    documents: Documents
    halves: tuple[Documents, Documents]
    held_out: Mask


def train_topics(
    city: City,
    patterns: Sequence[Pattern],
    progress: Progress = silent,
    *,
    radius: float = 500.0,
    centres: tuple[Floats, Floats] | None = None,
    topics: int | None = None,
    weighting: Weighting = "default",
    seed: int = 0,
) -> TopicModel:
    """A model of the windows around a sample of the city's cells, or around `centres` (x, y).

    The seeds of `patterns` are its prior. Without `topics`, their number is chosen by measurement.
    """
    if len(city.places) < MIN_PLACES:
        raise TooLittleData(f"topics need {MIN_PLACES} places, and there are {len(city.places)}")
    if not MIN_RADIUS <= radius <= MAX_RADIUS:
        raise InputError(f"a topic window's radius must be {MIN_RADIUS} to {MAX_RADIUS:,} m")
    grid, random = city.grid, np.random.default_rng(seed)
    if centres is None:
        radius = covering(radius, grid.size)
        cells = city.places["cell"].unique().sort().to_numpy()
        centres = grid.centres(
            grid.within_reach(cells, radius / 2) if len(cells) < _FEW_DOCUMENTS else cells
        )
    chosen = np.sort(random.permutation(len(centres[0]))[:_MOST_DOCUMENTS])
    x, y = (np.asarray(values, dtype=float)[chosen] for values in centres)
    progress(f"Reading {len(x):,} windows for the topic model")
    places = Nearby(city, grid.cells_at(x, y), radius + grid.size)
    # Keys are hashes, but a user's own need not be: mix them before dealing places by one bit.
    first = (places.keys * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(63) == 0
    whole, *halves = (documents(places, x, y, radius, weighting, m) for m in (None, first, ~first))
    # Neighbouring windows share places, so whole blocks of them are held out.
    held_out = (x // (3 * radius) + 2 * (y // (3 * radius))) % 4 == 0
    corpus = Corpus(places.categories, whole, (halves[0], halves[1]), held_out)
    model = fit_topics(corpus, patterns, progress, topics=topics, seed=seed)
    return replace(model, radius=float(radius), cell_size=grid.size, weighting=weighting)


def fit_topics(
    corpus: Corpus,
    patterns: Sequence[Pattern] = (),
    progress: Progress = silent,
    *,
    topics: int | None = None,
    candidates: Sequence[int] = CANDIDATES,
    seed: int = 0,
) -> TopicModel:
    """A model of any documents, which need no grid."""
    from landpulse_patterns.topics.lda import fit, perplexity  # gensim takes a second to import

    if topics is not None and not 2 <= topics <= MAX_TOPICS:
        raise InputError(f"the number of topics must be 2 to {MAX_TOPICS}")
    totals = np.bincount(corpus.documents.words, corpus.documents.weights, len(corpus.categories))
    kept = np.sort(np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _MOST_WORDS)])
    if not len(kept):
        raise TooLittleData(
            "topics need places that carry weight inside the windows; "
            "with the printed weighting, only places with two visitors or more do"
        )
    whole, seen, unseen = (d.restricted_to(kept) for d in (corpus.documents, *corpus.halves))
    categories = [corpus.categories[i] for i in kept]
    ordered = sorted(patterns, key=lambda pattern: pattern.name)
    seeds = [mask for pattern in ordered if (mask := seeds_among(pattern, categories)).any()]
    candidates = [min(count + len(seeds), MAX_TOPICS) for count in candidates]
    filled = whole.lengths() > 0
    tried: list[tuple[int, float]] = []
    tests = np.flatnonzero(corpus.held_out & (unseen.lengths() > 0))
    trials = np.random.default_rng(seed).permutation(np.flatnonzero(filled & ~corpus.held_out))
    if topics is None and len(tests) and len(trials):
        for count in candidates:
            progress(f"Trying {count} topics")
            sample = whole.take(trials[:_TRIAL_DOCUMENTS])
            trial = fit(sample, len(kept), count, seeds, _TRIAL_PASSES, seed)
            tried.append((count, round(perplexity(trial, seen.take(tests), unseen.take(tests)), 2)))
        best = min(score for _, score in tried)
        topics = min(count for count, score in tried if score <= 1.01 * best)
    topics = topics or candidates[0]
    progress(f"Training {topics} topics")
    whole = whole.take(np.flatnonzero(filled))
    words, likelihoods, alpha = fit(whole, len(kept), topics, seeds, _PASSES, seed)
    weights = masses(whole, likelihoods, alpha)
    model = TopicModel(500.0, 0.0, "default", categories, words, likelihoods, alpha, weights)
    return replace(model.labelled(patterns), perplexities=tried)


def mixtures_at(model: TopicModel, city: City, x: ArrayLike, y: ArrayLike) -> Floats:
    """The topic mixture around each of some points, or NaN where no place is within the window."""
    x, y = np.array(x, dtype=float), np.array(y, dtype=float)
    places = Nearby(city, city.grid.cells_at(x, y), model.radius + city.grid.size)
    return mixtures(Reader(model).masses(places, x, y), model.alpha)
