"""A small neural network that learns class shares. It is stored as arrays, and runs on NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from landpulse_classifier.features.evidence import Singles
from landpulse_shared.grid import Floats

__all__ = ["Network", "fit_network"]


@dataclass(frozen=True)
class Network:
    """Two layers of rectifiers. The last row of each matrix holds the biases."""

    first: NDArray[np.float16]
    second: NDArray[np.float16]
    last: NDArray[np.float16]

    @cached_property
    def _layers(self) -> list[Floats]:
        # In single precision a row's result would depend on how many others came with it.
        return [layer.astype(np.float64) for layer in (self.first, self.second, self.last)]

    def __call__(self, vectors: NDArray[np.floating]) -> Floats:
        for layer in self._layers[:-1]:
            vectors = np.maximum(vectors @ layer[:-1] + layer[-1], 0)
        return vectors @ self._layers[-1][:-1] + self._layers[-1][-1]


def fit_network(
    draw: Callable[[], tuple[Singles, Singles]],
    rng: np.random.Generator,
    *,
    hidden: tuple[int, int] = (96, 64),
    steps: int,
    rate: float = 2e-3,
    decay: float = 0.1,
    dropout: float = 0.2,
) -> Network:
    """Minimise the cross-entropy by AdamW, on batches of vectors and class shares from `draw`."""
    sample, targets = draw()
    centre = sample.mean(axis=0)
    widths = sample.shape[1], *hidden, targets.shape[1]
    layers = [(rng.normal(0, a**-0.5, (a + 1, b))).astype(np.float32) for a, b in pairwise(widths)]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(1, steps + 1):
        vectors, targets = draw()
        seen = [vectors - centre]
        for layer in layers[:-1]:
            values = np.maximum(seen[-1] @ layer[:-1] + layer[-1], 0)
            values *= rng.random(values.shape, np.float32) > dropout
            seen.append(values / np.float32(1 - dropout))
        slopes = (softmax(seen[-1] @ layers[-1][:-1] + layers[-1][-1], 1) - targets) / len(targets)
        pace = np.float32(rate * min(step / 50, 1) * (1 - step / (steps + 1)))
        for n in reversed(range(len(layers))):
            gradient = np.vstack([seen[n].T @ slopes, slopes.sum(axis=0)])
            if n:
                slopes = slopes @ layers[n][:-1].T * (seen[n] > 0) / np.float32(1 - dropout)
            means[n] += 0.1 * (gradient - means[n])
            squares[n] += 0.01 * (gradient * gradient + 1e-14 - squares[n])
            layers[n] *= 1 - pace * decay
            layers[n] -= pace * means[n] / np.sqrt(squares[n] / (1 - 0.99**step))
    layers[0][-1] -= centre @ layers[0][:-1]
    return Network(*(layer.astype(np.float16) for layer in layers))
