"""What mapped ground, and failing all else a cell's given label, add to a model's estimate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.caching import by_point
from landpulse_classifier.features.evidence import Mask
from landpulse_classifier.features.examples import shares_of
from landpulse_classifier.features.ground import ground_cover
from landpulse_classifier.features.places import Places
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.land_uses import CLASSES, GROUND, counterpart

__all__ = ["Beneath", "Estimate", "fit_ground", "mapped_part", "with_ground"]

# Where ground is mapped, how often each kind is left out. Fields often are; lakes seldom.
_UNMAPPED = {"Institutional": 0.35, "Park": 0.2, "Rural": 0.5, "Transportation": 0.2, "Water": 0.02}
_MAPPED_WITHIN = 900.0  # metres
_TOWN = 30.0  # places within that distance, the nearer counting more, that halve the odds of Rural
_MOSTLY = 0.5
_ENOUGH = 0.4  # of the built land: with so much mapped, the labels speak for all of it
# A class holds some ground if so many labelled cells of it agree, and so much more than others do.
_WITNESSES, _AGREEMENT, _LIFT = 5, 0.6, 2.0


class Estimate(NamedTuple):
    shares: Floats  # of each cell's area, by class
    known: Mask
    trust: Floats  # 1, down to 0 where the shares are a guess
    guessed: Floats  # the part of the cell whose shares are the model's


class Beneath(NamedTuple):
    """What is mapped under some cells."""

    cover: Floats  # by each of `GROUND`
    odds: Floats  # of each of `CLASSES` on the rest of the cell

    @classmethod
    def of(cls, city: City, cells: Cells) -> "Beneath":
        return cls(ground_cover(city, cells), _left_out(city, cells))


def fit_ground(city: City, labelled: pl.DataFrame, classes: Sequence[str]) -> dict[str, str | None]:
    """Which of `classes` holds each kind of ground: by name, or else as the labels show."""
    found = {kind: counterpart(kind, classes) for kind in GROUND}
    if all(found.values()) or not len(labelled):
        return found
    cover, labels = ground_cover(city, labelled["cell"].to_numpy()), labelled["land_use"]
    for kind, covered in zip(GROUND, cover.T > _MOSTLY, strict=True):
        if not found[kind] and covered.sum() >= _WITNESSES:
            is_usual = (labels == (usual := labels.filter(covered).mode().sort()[0])).to_numpy()
            elsewhere = is_usual[~covered].sum() / max((~covered).sum(), 1)
            if is_usual[covered].mean() >= max(_AGREEMENT, _LIFT * elsewhere):
                found[kind] = usual
    return found


def mapped_part(city: City, labelled: pl.DataFrame) -> float:
    """From 0 to 1, how far OSM's labels speak for the land that is no mapped ground.

    Many cities map every park and hardly any housing. Learnt from alone, all their land is park.
    """
    cells = (occupied := city.occupied_cells())[:: len(occupied) // 2000 + 1]
    ground = ground_cover(city, cells).sum()
    mapped = labelled.filter(np.isin(labelled["cell"], cells))["cover"].sum()
    return float(np.clip((mapped - ground) / max(len(cells) - ground, 1) / _ENOUGH, 0, 1))


def with_ground(
    estimate: Estimate,
    beneath: Beneath,
    classes: list[str],
    ground: dict[str, str | None],
    given: pl.DataFrame,
    general: tuple[Floats, float] | None = None,
) -> Estimate:
    """Ground counts by its area, and the estimate divides what is left.

    `given` has the cells' labels, in their order. One stands in where there is no estimate, and
    where most of the cell is ground that none of the classes holds. `general` has the bundled
    model's shares and `mapped_part`, and takes over on land that the labels do not speak for.
    """
    cover = beneath.cover
    fitting = cover @ np.array([[ground[kind] == name for name in classes] for kind in GROUND])
    unfit = (cover.sum(axis=1) - fitting.sum(axis=1)).clip(0)
    rest = (1 - cover.sum(axis=1)).clip(0)
    guess, extent = estimate.shares, np.nan_to_num(given["cover"].to_numpy())
    if general is not None:
        built = (extent - cover.sum(axis=1)) / np.maximum(rest, 1e-6)
        local = np.clip(built, general[1], 1)[:, None]
        guess = guess**local * general[0] ** (1 - local)
        guess /= guess.sum(axis=1, keepdims=True)
    # The model saw the whole cell, so what it gave to a mapped park is already counted.
    others = np.maximum(guess - fitting, 0.05 * guess)
    if classes == list(CLASSES):
        others *= beneath.odds
    modelled = estimate.known & (unfit <= _MOSTLY)
    labelled = ~modelled & np.array([name in classes for name in given["land_use"]], bool)
    if labelled.any():
        labels = shares_of(given.filter(labelled), classes)
        others[labelled] = np.maximum(labels - fitting[labelled], 1e-6 * labels)
    others[~modelled & ~labelled] = 0
    # A label covers the ground beneath it, and says nothing of the rest of its cell.
    left = np.where(labelled, np.maximum(extent - fitting.sum(axis=1), 1e-6), rest) * others.any(
        axis=1
    )
    shares = fitting + left[:, None] * _normalised(others)
    trust = fitting.sum(axis=1) + left * np.where(modelled, estimate.trust, 1)
    known = modelled | labelled | (fitting.sum(axis=1) > _MOSTLY)
    return Estimate(_normalised(shares), known, trust, np.where(modelled, rest + unfit, 0))


def _left_out(city: City, cells: Cells) -> Floats:
    """How likely each class is on land that no area covers, against where nothing is mapped."""
    (x, y), odds = city.grid.centres(cells), np.ones((len(cells), len(CLASSES)))
    if not len(city.ground):
        return odds
    near = by_point(_is_near, city.ground, None, x, y)["near"]
    odds[near] = [_UNMAPPED.get(name, 1.0) for name in CLASSES]
    # Bare land amid many places is a harbour, a rail yard or the edge of the extract, not a field.
    around = Places.of(city).points.tally(x[near], y[near], 0, [_MAPPED_WITHIN])[:, 0, 0]
    odds[near, CLASSES.index("Rural")] /= 1 + (around / _TOWN) ** 2
    return odds


def _is_near(ground: Layer, _: None, x: Floats, y: Floats) -> dict[str, Mask]:
    near, points = np.zeros(len(x), bool), shapely.points(x, y)
    near[ground.index.query_nearest(points, _MAPPED_WITHIN, all_matches=False)[0]] = True
    return {"near": near}


def _normalised(rows: Floats) -> Floats:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)
