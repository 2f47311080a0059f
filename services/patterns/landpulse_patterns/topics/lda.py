"""Fitting LDA with gensim, and choosing the number of topics by held-out perplexity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gensim.models import LdaModel

from landpulse_patterns.topics.documents import Documents
from landpulse_patterns.topics.inference import infer, masses, mixtures
from landpulse_patterns.windows.geometry import Mask
from landpulse_shared.grid import Floats

__all__ = ["Fit", "fit", "perplexity"]

_MOST_ALPHA, _ETA = 30.0, 0.05  # α is 1 a topic, up to this in all
_SEED_STRENGTH = 3.0  # the seeds' prior weight in their topic, over their weight in the city


class Fit(NamedTuple):
    """P(word | topic) and exp E[ln P], each with a row per word, and the prior on mixtures."""

    words: Floats
    likelihoods: Floats
    alpha: Floats


class _Lda(LdaModel):
    """gensim's model with the compiled E-step. Its corpus is a list of rows of `documents`."""

    documents: Documents

    def inference(
        self, chunk: Sequence[int], collect_sstats: bool = False
    ) -> tuple[Floats, Floats]:
        likelihoods = np.ascontiguousarray(self.expElogbeta.T)
        counts = np.zeros_like(likelihoods)
        gamma = infer(self.documents.take(np.asarray(chunk)), likelihoods, self.alpha, counts)
        return gamma, counts.T


def fit(
    documents: Documents,
    vocabulary: int,
    topics: int,
    seeds: Sequence[Mask],
    passes: int,
    seed: int,
) -> Fit:
    """Batch variational Bayes. Each of `seeds` is the prior of one of the first topics."""
    totals = np.bincount(documents.words, documents.weights, minlength=vocabulary)
    eta = np.full((topics, vocabulary), _ETA)
    for topic, mask in enumerate(seeds[: topics - 1]):
        # A rare function gets a whole topic's worth, or other categories would take its topic over.
        weight = max(totals[mask].sum(), totals.sum() / topics)
        eta[topic, mask] += _SEED_STRENGTH * weight * totals[mask] / totals[mask].sum()
    model = _Lda(
        num_topics=topics,
        id2word=dict(enumerate(map(str, range(vocabulary)))),
        alpha=np.full(topics, min(1.0, _MOST_ALPHA / topics)),
        eta=eta,
        random_state=seed,
        dtype=np.float64,
    )
    model.documents = documents
    # Each topic starts as the whole city, leaning towards some documents. gensim's own start is
    # noise, which takes several times the passes to shake off.
    count = len(documents.starts) - 1
    random = np.random.default_rng(seed)
    for topic in range(topics):
        some = documents.take(random.integers(count, size=3))
        leaning = np.bincount(some.words, some.weights, minlength=vocabulary) / some.weights.sum()
        model.state.sstats[topic] = (totals + leaning * totals.sum()) / (2 * topics)
    model.sync_state()
    # With no decay, every pass replaces the last one's counts instead of blending with them.
    model.update(range(count), count, decay=0.0, passes=passes, update_every=0, eval_every=0)
    words, likelihoods = map(np.ascontiguousarray, (model.get_topics().T, model.expElogbeta.T))
    return Fit(words, likelihoods, model.alpha)


def perplexity(model: Fit, seen: Documents, unseen: Documents) -> float:
    """Document completion: how well some of each window's places foretell its other places."""
    shares = mixtures(masses(seen, model.likelihoods, model.alpha), model.alpha)
    shares = shares.repeat(np.diff(unseen.starts), axis=0)
    chances = np.einsum("ij,ij->i", shares, model.words[unseen.words])
    return float(np.exp(-np.average(np.log(chances), weights=unseen.weights)))
