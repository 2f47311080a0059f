"""Landpulse's own classes of land use, which a map has unless its user brings others."""

from collections.abc import Iterable

import numpy as np

from landpulse_shared.grid import Floats

__all__ = ["CLASSES", "GROUND", "counterpart", "mix_of"]

# Each with what users call the class that holds it, the closest first.
_NAMES = {
    "Commercial": "commercial, office, offices, business",
    "Industrial": "industrial, industry, manufacturing",
    "Institutional": "institutional, institution, public facilities, civic, education, campus",
    "Park": "park, parks, recreation, parks and open space, open space, green space, green",
    "Residential": "residential, housing",
    "Retail": "retail, shopping, commercial",
    "Rural": "rural, agricultural, agriculture, natural, open space, green space, green",
    "Transportation": "transportation, transport",
    "Water": "water, water body, water bodies",
}
CLASSES = tuple(_NAMES)
# An area of one of these is what it is mapped as, whatever places it has or lacks.
GROUND = ("Institutional", "Park", "Rural", "Transportation", "Water")


def counterpart(own: str, classes: Iterable[str]) -> str | None:
    """Which of a user's classes holds one of Landpulse's, as far as their names tell.

    >>> counterpart("Park", ["OPEN_SPACE", "Housing"]), counterpart("Water", ["Housing"])
    ('OPEN_SPACE', None)
    """
    spelled = {name.casefold().replace("_", " "): name for name in classes}
    return next((spelled[name] for name in _NAMES[own].split(", ") if name in spelled), None)


def mix_of(shares: Floats) -> Floats:
    """The entropy of shares along the last axis: 0 for one class, and 1 for all in equal parts.

    >>> mix_of(np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0]])).tolist()
    [0.0, 0.5]
    """
    entropy = (shares * np.log(1 / np.maximum(shares, 1e-300))).sum(axis=-1)
    return (entropy / np.log(max(shares.shape[-1], 2))).clip(0, 1)
