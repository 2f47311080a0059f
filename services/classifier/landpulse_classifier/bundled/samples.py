"""An extract's windows and their mapped land use, which the bundled model learns from."""

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from landpulse_classifier.bundled.directories import as_directory
from landpulse_classifier.bundled.model import extent_of, usual_places
from landpulse_classifier.bundled.windows import LANDMARKS, Windows
from landpulse_classifier.features.evidence import Mask, Singles, batches
from landpulse_classifier.features.ground import cover_by, hidden
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.categories import SEPARATOR, node_counts
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.land_uses import CLASSES

__all__ = ["Samples", "common_taxonomy", "scored_cells"]

_MAPPED = 0.4  # of a cell, for it to have a label
# Metres along a window, and how much such windows count. Each size cuts the city anew.
_SIDES = {200: 1.0, 185: 1.0, 215: 1.0, 150: 0.25, 270: 0.25, 100: 0.25, 60: 0.15}
_DIRECTORY_SIDES = {205: 0.4, 190: 0.4, 240: 0.3, 100: 0.2}
_MOST = 4500  # windows of a size that counts in full
_ONLY_IN_DIRECTORIES = "Residence", "Agriculture"


@dataclass(frozen=True)
class Samples:
    groups: list[list[Any]]
    vectors: Singles
    shares: Singles
    weights: Floats
    scored: Mask  # the 200 m cells of the extract as it is, on which figures are given
    listed: Mask  # the windows whose places are remade as a directory's
    usual: Floats
    extent: list[float]

    @classmethod
    def of(cls, name: str, city: City, taxonomy: Taxonomy) -> Self:
        rng, shown = np.random.default_rng(zlib.crc32(name.encode())), hidden(city)
        cuts = [(shown, side, weight) for side, weight in _SIDES.items()]
        cuts += [(as_directory(shown, city.ground, rng), *cut) for cut in _DIRECTORY_SIDES.items()]
        vectors, shares, weights, usuals = [], [], [], []
        for variant, side, weight in cuts:
            grid = city.grid.resized(side)
            places = variant.places.with_columns(cell=grid.cells_at(*variant.places["x", "y"]))
            cells, cover = scored_cells(
                replace(variant, grid=grid, places=places, ground=city.ground)
            )
            rows = np.sort(rng.permutation(len(cells))[: round(_MOST * weight)])
            x, y = grid.centres(cells[rows])
            windows = Windows(variant, taxonomy, x, y, side)
            measured = []
            for part in batches(np.arange(len(rows)), 512):
                found = windows.measure(x[part], y[part])
                measured.append(np.hstack(list(found.values())))
            widths = {group: values.shape[1] for group, values in found.items()}
            usuals.append(usual_places(variant, taxonomy, side, sum(widths.values()))[0])
            vectors += [(part - usuals[-1]).astype(np.float32) for part in measured]
            shares.append(cover[rows].astype(np.float32))
            weights.append(np.full(len(rows), weight / max(len(rows), 1)))
        groups = [list(group) for group in widths.items()]
        scored = np.arange(sum(map(len, shares))) < len(shares[0])
        listed = np.arange(len(scored)) >= sum(map(len, shares[: len(_SIDES)]))
        arrays = np.vstack(vectors), np.vstack(shares), np.concatenate(weights)
        return cls(groups, *arrays, scored, listed, usuals[0], extent_of(city))


def scored_cells(city: City) -> tuple[Cells, Floats]:
    """The cells that hold a place or a building and are two fifths mapped, and their shares."""
    cells = city.occupied_cells()
    cover = cover_by(city.ground, "ground", list(CLASSES), city.grid, cells)
    kept = cover.sum(axis=1) > _MAPPED - 1e-9
    return cells[kept], cover[kept] / cover[kept].sum(axis=1, keepdims=True)


def common_taxonomy(cities: Iterable[City]) -> Taxonomy:
    """The first three levels' nodes that several cities use. A leaf needs half of them."""
    using: Counter[str] = Counter()
    for city in (cities := list(cities)):
        counts = node_counts(dict(city.places["category"].value_counts().iter_rows()))
        using.update(path for path, count in counts.items() if count >= 5)
    least = {0: len(cities) / 6, 1: len(cities) / 6, 2: len(cities) / 2}
    common = (path for path, n in using.items() if n >= least.get(path.count(SEPARATOR), np.inf))
    return Taxonomy.of([*common, *_ONLY_IN_DIRECTORIES, *LANDMARKS])
