"""Training the bundled model, and calibrating it on extracts that a member never saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from landpulse_classifier.bundled.model import INPUTS, BundledModel, Member, Predictor, columns_for
from landpulse_classifier.bundled.samples import Samples
from landpulse_classifier.features.evidence import Singles
from landpulse_classifier.learners.boosting import Trees, boost
from landpulse_classifier.learners.calibration import fit_sharpness, fit_softness
from landpulse_classifier.learners.metrics import city_figures
from landpulse_classifier.learners.network import fit_network
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.grid import Floats
from landpulse_shared.land_uses import CLASSES
from landpulse_shared.progress import Progress, silent

__all__ = ["LEAST_CELLS", "fit_predictor", "held_out_scores", "sharpness_of", "train_bundled"]

LEAST_CELLS = 200  # scored cells, for an extract to have figures
_MEMBERS, _BATCH, _STEPS, _TREE_ROWS = 4, 256, 1400, 50_000
_TREES: dict[str, Any] = {"rounds": 170, "depth": 5, "rate": 0.11, "sampled": 0.18, "penalty": 8.0}
_NOT_FOR_TREES = {
    "places": ("places tree",),
    "streets": ("places tree", "places middle"),
    "buildings": ("places tree", "places near", "places middle", "places mix"),
}
_DIRECTORIES = {"places": 0.7, "streets": 1.5, "buildings": 0.2}  # the weight of remade places
# The powers of its extract's size and of its class's in a row's weight.
_BY_SIZE, _BY_CLASS = 0.5, {"places": -0.27, "streets": -0.2, "buildings": -0.08}
_SOFTNESS = 0.3  # how far a target follows the shares rather than the largest of them
_NOISE = 0.3  # the share of the measurements that a step goes without
# How often a window is shown without an input, as a user's files may be.
_WITHHELD: dict[str, dict[str, float]] = {
    "places": {},
    "streets": {"streets kind": 0.15},
    "buildings": {"footprints": 0.1, "streets": 0.06, "streets kind": 0.04, "buildings kind": 0.1},
}


def train_bundled(
    samples: Mapping[str, Samples], taxonomy: Taxonomy, progress: Progress = silent
) -> BundledModel:
    """Each member leaves out a quarter of the extracts. The same input gives the same model."""
    ranked = sorted(samples, key=lambda name: (-samples[name].scored.sum(), name))
    members, scores = [], {inputs: dict[str, Floats]() for inputs in INPUTS}
    for number in range(_MEMBERS):
        unseen, predictors = ranked[number::_MEMBERS], []
        for inputs in INPUTS:
            progress(f"member {number + 1} of {_MEMBERS}, with {inputs}")
            rest = [found for name, found in samples.items() if name not in unseen]
            predictors.append(fit_predictor(rest, inputs, number))
            scores[inputs] |= {
                n: held_out_scores(predictors[-1], samples[n], inputs) for n in unseen
            }
        members.append(Member(predictors, unseen))
    sharpness = [sharpness_of(scores[inputs], samples) for inputs in INPUTS]
    shares = {name: found.shares[found.scored] for name, found in samples.items()}
    large = [name for name in ranked if len(shares[name]) >= LEAST_CELLS]
    quality = {}
    for inputs, factor in zip(INPUTS, sharpness, strict=True):
        each = [
            city_figures(shares[n].argmax(axis=1), softmax(factor * scores[inputs][n], axis=1))
            for n in large
        ]
        quality[inputs] = {n: round(float(np.mean([f[n] for f in each])), 4) for n in each[0]}
    every = np.vstack([sharpness[-1] * scores["buildings"][name] for name in ranked])
    return BundledModel(
        taxonomy,
        samples[ranked[0]].groups,
        members,
        {name: found.extent for name, found in samples.items()},
        sharpness,
        fit_softness(every, np.vstack([shares[name] for name in ranked])),
        quality | {"cities": len(large)},
        np.mean([samples[name].usual for name in large], axis=0),
    )


def fit_predictor(samples: Sequence[Samples], inputs: str, seed: int) -> Predictor:
    groups, rng = samples[0].groups, np.random.default_rng(seed)
    used = ~columns_for(groups, INPUTS[inputs])
    vectors = np.vstack([found.vectors.compress(used, axis=1) for found in samples])
    shares = np.vstack([found.shares for found in samples])
    winners = np.eye(len(CLASSES), dtype=np.float32)[shares.argmax(axis=1)]
    targets = _SOFTNESS * shares + (1 - _SOFTNESS) * winners
    odds = np.cumsum(np.concatenate([_weights(found, inputs) for found in samples]))
    # Drawing these afresh for every step would take longer than the step.
    shown = np.ones((16 * _BATCH, used.sum()), np.float32)
    for name, often in _WITHHELD[inputs].items():
        shown[np.ix_(rng.random(len(shown)) < often, columns_for(groups, (name,))[used])] = 0
    noisy = shown * (rng.random(shown.shape) > _NOISE) / np.float32(1 - _NOISE)

    def draw(count: int, masks: Singles) -> tuple[Singles, Singles]:
        rows = np.searchsorted(odds, rng.random(count) * odds[-1])
        return vectors[rows] * masks[rng.integers(len(masks), size=count)], targets[rows]

    network = fit_network(lambda: draw(_BATCH, noisy), rng, steps=_STEPS)
    drawn, wanted = draw(_TREE_ROWS, shown)
    # A tree tries few measurements, so it is offered those that say something in most windows.
    varied = (drawn[::20] != np.median(drawn[::20], axis=0)).mean(axis=0) > 0.03
    varied &= ~columns_for(groups, _NOT_FOR_TREES[inputs])[used]
    trees = boost(drawn.compress(varied, axis=1), wanted.astype(np.float64), rng, **_TREES)
    features = np.flatnonzero(varied).astype(np.uint32)[trees.features]
    leaves = (trees.leaves * 512).round().astype(np.float32) / np.float32(
        512
    )  # which halves the file
    return Predictor(network, Trees(features, trees.thresholds, leaves))


def held_out_scores(predictor: Predictor, samples: Samples, inputs: str) -> Floats:
    """For the scored cells."""
    return predictor(
        samples.vectors[samples.scored][:, ~columns_for(samples.groups, INPUTS[inputs])]
    )


def sharpness_of(scores: Mapping[str, Floats], samples: Mapping[str, Samples]) -> float:
    """Of a large extract only some cells count, or it would speak for all."""
    rows = {name: slice(None, None, len(found) // 400 + 1) for name, found in scores.items()}
    labels = [samples[n].shares[samples[n].scored][rows[n]].argmax(axis=1) for n in scores]
    return fit_sharpness(np.vstack([scores[n][rows[n]] for n in scores]), np.concatenate(labels))


def _weights(samples: Samples, inputs: str) -> Floats:
    """Large extracts and their common classes are weighted down."""
    labels, cells = samples.shares.argmax(axis=1), samples.scored.sum()
    weights = samples.weights * np.where(samples.listed, _DIRECTORIES[inputs], 1)
    weights *= (np.bincount(labels, weights)[labels] / weights.sum() * cells + 3) ** _BY_CLASS[
        inputs
    ]
    return weights / weights.sum() * cells**_BY_SIZE
