"""Describes a cell for the `context` model: its Geo-Tree, and its measurements in one vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import scipy.linalg
import shapely

from landpulse_classifier.features.built_form import common_kinds
from landpulse_classifier.features.caching import by_point
from landpulse_classifier.features.evidence import Evidence, Mask
from landpulse_classifier.features.measures import RADII, Measurer, reach_of
from landpulse_classifier.features.places import Places
from landpulse_classifier.features.point_sums import compact_batches
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.categories import node_counts
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Cells, Floats

__all__ = ["Group", "Surroundings"]

_MAX_NODES, _SAMPLE, _CHUNK = 1200, 1500, 128
_COMPONENTS = 32  # that a wider group is cut down to
_LEAST_GAP, _MOST_GAP = (
    300.0,
    900.0,
)  # metres from an input, beyond which it may be, and is, missing
_UNMAPPED = 0.8  # of its confidence, what a cell keeps without one of the layers
_LAYERS = "streets", "buildings"
_LEEWAY = 2  # times the usual squared distance, past which confidence falls
_STANDARDISED = ("places density", "check-ins rhythm", "streets alignment")
# A group's weight in the distance between cells, if not 1. Raw counts serve only the trees.
_WEIGHTS = {"places mix 0": 0.5, "places mix 1": 0.7, "places counts": 0.0, "streets length": 2.0}


@dataclass(frozen=True)
class Group:
    """Centres one group of measurements and gives it a total variance of 1."""

    name: str
    mean: Floats
    axes: Floats

    @classmethod
    def fit(cls, name: str, values: Floats) -> Self:
        spread = values.std(axis=0)
        varied = np.flatnonzero(spread > 1e-6)
        axes = np.zeros((values.shape[1], len(varied)))
        axes[varied, np.arange(len(varied))] = 1 / spread[varied] if name in _STANDARDISED else 1
        if len(varied) > _COMPONENTS and name.startswith(("places mix", "footprints")):
            largest = len(varied) - _COMPONENTS, len(varied) - 1
            axes = axes @ scipy.linalg.eigh(np.cov(values[:, varied].T), subset_by_index=largest)[1]
            # Along an axis with no variance there is only rounding, which depends on how many
            # rows come together, and on which a tree would split.
            axes[:, (values @ axes).std(axis=0) < 1e-9] = 0
        return cls(
            name, values.mean(axis=0), axes / np.sqrt((values @ axes).var(axis=0).sum() or 1)
        )

    def __call__(self, values: Floats) -> Floats:
        return values @ self.axes - self.mean @ self.axes


@dataclass(frozen=True)
class Surroundings:
    """Fitted on where the labelled cells are, and never on their labels."""

    taxonomy: Taxonomy
    cell_size: float
    inputs: dict[str, Sequence[str]]  # besides places, with the kinds that are told apart
    rarity: Floats
    groups: list[Group]
    gaps: dict[str, float]  # the furthest that a training cell is from each of the inputs
    usual: float  # the squared distance from the mean that nearly all training cells are within

    @classmethod
    def fit(cls, city: City, cells: Cells) -> Self:
        size = city.grid.size
        around = pl.Series(city.grid.within_reach(cells, reach_of(size))).implode()
        places = city.places.filter(pl.col("cell").is_in(around))
        counts = node_counts(dict(places["category"].value_counts().iter_rows()))
        taxonomy = Taxonomy.of(sorted(counts, key=lambda node: -counts[node])[:_MAX_NODES])
        inputs = _inputs_of(city, places)
        many = cells[:: len(cells) // (10 * _SAMPLE) + 1]
        measurer, gaps = Measurer(city, many, taxonomy, inputs), {}
        for name in inputs:
            bare = many[measurer.lacks(name, *city.grid.centres(many))]
            gaps[name] = min(float(_gaps(city, name, bare).max(initial=0)), _MOST_GAP)
        x, y = city.grid.centres(many[:: len(many) // _SAMPLE + 1])
        frequency = (measurer.counts(x, y)[:, 0] > 0).mean(axis=0)
        rarity = np.log(1.01 / (frequency + 0.005)) * (taxonomy.depths > 0)
        found, _ = measurer.measure(x, y, rarity)
        groups = [Group.fit(name, values) for name, values in found.items()]
        draft = cls(taxonomy, size, inputs, rarity, groups, gaps, np.inf)
        return replace(
            draft, usual=float(np.quantile(draft._distances(draft._joined(found)), 0.99))
        )

    @property
    def reach(self) -> float:
        return reach_of(self.cell_size)

    @cached_property
    def weights(self) -> Floats:
        """Each column's weight in the distance between cells."""
        return self._by_column([_WEIGHTS.get(group.name, 1.0) for group in self.groups])

    def columns_of(self, source: str) -> Mask:
        """The columns that come from one of `inputs`."""
        return self._by_column([group.name.startswith(source) for group in self.groups])

    def _by_column(self, values: list) -> np.ndarray:
        return np.repeat(values, [group.axes.shape[1] for group in self.groups])

    def describe(self, city: City, cells: Cells) -> Evidence:
        measurer = Measurer(city, cells, self.taxonomy, self.inputs)
        (x, y), familiar = city.grid.centres(cells), np.zeros(len(cells))
        vectors = np.zeros((len(cells), len(self.weights)), np.float32)
        present = measurer.has_evidence(x, y)
        lacking = {
            name: self._unmapped(city, name, cells, present & measurer.lacks(name, x, y))
            for name in self.gaps
        }
        for part in compact_batches(np.flatnonzero(present), x, y, _CHUNK):
            found, known = measurer.measure(x[part], y[part], self.rarity)
            vectors[part] = self._joined(found)
            for name, missing in lacking.items():
                unmapped = missing[part]
                vectors[np.ix_(part[unmapped], self.columns_of(name))] = 0  # the training mean
                known[unmapped] *= _UNMAPPED if name in _LAYERS else 1
            strangeness = self._distances(vectors[part]) / max(_LEEWAY * self.usual, 1e-9)
            familiar[part] = known / np.maximum(strangeness, 1)
        offsets, rows = measurer.places.in_cells(cells)
        trees = self.taxonomy.grow(offsets, measurer.nodes[rows])
        return Evidence(trees, vectors, np.diff(offsets), present, familiar)

    def _unmapped(self, city: City, source: str, cells: Cells, bare: Mask) -> Mask:
        """Cells further from an input than training ever was: there it is missing, not empty."""
        if not bare.any():
            return bare
        found = np.zeros(len(cells), bool)
        # An older model may have a gap as wide as any that is measured.
        allowed = np.clip(self.gaps[source], _LEAST_GAP, RADII[-1] - (source in _LAYERS))
        found[bare] = _gaps(city, source, cells[bare]) > allowed
        return found

    def _joined(self, found: dict[str, Floats]) -> Floats:
        return np.hstack([group(found[group.name]) for group in self.groups])

    def _distances(self, vectors: np.ndarray) -> Floats:
        # Without check-ins, which the model may turn out not to use.
        return vectors**2 @ (self.weights * ~self.columns_of("check-ins"))


def _gaps(city: City, source: str, cells: Cells) -> Floats:
    """Metres from each centre to the nearest of an input, up to the widest neighbourhood."""
    x, y = city.grid.centres(cells)
    if source in _LAYERS:
        return by_point(_gaps_to, getattr(city, source), None, x, y)["metres"]
    places = Places.of(city)
    having = places.points[places.outlined if source == "footprints" else places.visited]
    # Most cells have one close by, and a short search is far quicker.
    gaps = having.distances(x, y, _LEAST_GAP)[:, 0]
    far = gaps >= _LEAST_GAP
    gaps[far] = having.distances(x[far], y[far], RADII[-1])[:, 0]
    return gaps


def _gaps_to(layer: Layer, _: None, x: Floats, y: Floats) -> dict[str, Floats]:
    gaps = np.full(len(x), RADII[-1])
    found, metres = layer.index.query_nearest(
        shapely.points(x, y), RADII[-1], return_distance=True, all_matches=False
    )
    gaps[found[0]] = metres
    return {"metres": gaps}


def _inputs_of(city: City, places: pl.DataFrame) -> dict[str, Sequence[str]]:
    offered = {
        "footprints": ([], places["footprint"].is_not_null().any()),
        "check-ins": ([], (places["visitor_step"] > 0).any()),
        "streets": (common_kinds(city.streets, 11), len(city.streets)),
        "buildings": (common_kinds(city.buildings, 15), len(city.buildings)),
    }
    return {name: kinds for name, (kinds, present) in offered.items() if present}
