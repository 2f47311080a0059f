"""Repeatable topic inference: the variational step of LDA (Blei, Ng and Jordan, 2003), compiled.

It is gensim's update with gensim's stopping rule. It starts from an even mixture where gensim
starts from a random one, so the same document always gets the same answer.
"""

import math

import numpy as np

from landpulse_patterns.topics.documents import Documents
from landpulse_shared.compiled import inlined, kernel, subroutine
from landpulse_shared.grid import Floats

__all__ = ["infer", "masses", "mixtures"]

_ITERATIONS, _SETTLED = 50, 0.001


def masses(documents: Documents, likelihoods: Floats, alpha: Floats) -> Floats:
    """How much of each document's weight each topic takes. `likelihoods` is words by topics."""
    return infer(documents, likelihoods, alpha, np.empty((0, 0))) - alpha


def mixtures(masses: Floats, alpha: Floats) -> Floats:
    """Each document's expected share of each topic."""
    return (masses + alpha) / (masses + alpha).sum(axis=1, keepdims=True)


def infer(documents: Documents, likelihoods: Floats, alpha: Floats, counts: Floats) -> Floats:
    """Each document's γ. Adds each word's expected count by topic to `counts`, if it has rows."""
    topics, longest = len(alpha), np.diff(documents.starts).max(initial=0)
    gammas = np.ones((len(documents.starts) - 1, topics))
    # The block is held both ways round, so that each product is a loop that vectorises.
    shapes = (longest, topics), (topics, longest), longest, topics, topics
    _infer(gammas, documents, likelihoods, alpha, counts, tuple(map(np.empty, shapes)))
    return gammas


@kernel
def _infer(gammas, documents, likelihoods, alpha, counts, scratch):  # type: ignore[no-untyped-def]
    (starts, words, weights), (by_word, by_topic, ratios, theta, sums) = documents, scratch
    topics = len(alpha)
    for d in range(len(gammas)):
        gamma = gammas[d]
        first, size = starts[d], starts[d + 1] - starts[d]
        for w in range(size):
            for k in range(topics):
                by_word[w, k] = by_topic[k, w] = likelihoods[words[first + w], k]
        change = math.inf
        for iteration in range(_ITERATIONS + 1):
            for k in range(topics):
                theta[k] = _exp_digamma(gamma[k])
            _multiply(ratios[:size], theta, by_topic, 1e-100)
            for w in range(size):
                ratios[w] = weights[first + w] / ratios[w]
            if change < _SETTLED * topics or iteration == _ITERATIONS:
                break
            _multiply(sums, ratios[:size], by_word, 0.0)
            change = 0.0
            for k in range(topics):
                updated = alpha[k] + theta[k] * sums[k]
                change += abs(updated - gamma[k])
                gamma[k] = updated
        for w in range(size if len(counts) else 0):
            for k in range(topics):
                counts[words[first + w], k] += theta[k] * ratios[w] * by_word[w, k]


@subroutine
def _multiply(product: Floats, vector: Floats, matrix: Floats, start: float) -> None:
    """`start + vector @ matrix`. The rows are short, so four go in each pass."""
    whole = len(vector) // 4 * 4
    for j in range(len(product)):
        product[j] = start
    for i in range(0, whole, 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(len(product)):
            half = product[j] + a * matrix[i, j] + b * matrix[i + 1, j]
            product[j] = half + c * matrix[i + 2, j] + d * matrix[i + 3, j]
    for i in range(whole, len(vector)):
        a = vector[i]
        for j in range(len(product)):
            product[j] += a * matrix[i, j]


@inlined
def _exp_digamma(x: float) -> float:
    """exp(ψ(x)) to six digits: three steps of ψ(x) = ψ(x + 1) − 1/x, then a series in x − ½."""
    steps = (3 * x * x + 6 * x + 2) / (x * (x + 1) * (x + 2))
    y = x + 2.5
    inverse = 1 / (y * y)
    series = 1 + inverse * (1 / 24 + inverse * (-37 / 5760 + inverse * (10313 / 2903040)))
    return y * series * math.exp(-steps)
