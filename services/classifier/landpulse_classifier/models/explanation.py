"""Why a cell has its label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Evidence
from landpulse_classifier.features.examples import Examples
from landpulse_classifier.features.surroundings import Surroundings
from landpulse_classifier.learners.context import Blend
from landpulse_classifier.learners.machines import Kernel, Machine
from landpulse_classifier.trees.geotrees import GeoTrees, Ints, offsets_of
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats, cell_names

if TYPE_CHECKING:
    from landpulse_classifier.models.land_use import LandUseModel

__all__ = ["Precedents", "explain"]

Reasons = list[dict[str, Any]]

_SHOWN, _SIMILAR = 8, 5
_TRIED = {"cell": 20, "nearby": 10}  # categories, the commonest first
_MAX_PRECEDENTS, _AXES = 20_000, 32


@dataclass(frozen=True)
class Precedents:
    """Labelled cells in brief, to compare others with."""

    cells: Cells
    labels: Ints
    kernel: Kernel
    trees: GeoTrees
    points: np.ndarray

    @classmethod
    def of(cls, examples: Examples) -> Self:
        kept = examples[np.arange(0, len(examples), len(examples) // _MAX_PRECEDENTS + 1)]
        describer, evidence = kept.describer, kept.evidence
        weights, tree_weight = np.ones(evidence.vectors.shape[1]), 1.0
        if isinstance(describer, Surroundings):
            weights, tree_weight = describer.weights * ~describer.columns_of("check-ins"), 0.25
        axes = evidence.main_axes(weights, _AXES)
        kernel = Kernel(TreeKernel("ptk"), "rbf", gamma=0.5, tree_weight=tree_weight, axes=axes)
        points = kernel.points(evidence).astype(np.float32)
        return cls(kept.cells, kept.labels, kernel, evidence.trees, points)

    @cached_property
    def _machine(self) -> Machine:
        points = self.points.astype(np.float64)
        return Machine(self.kernel, self.trees, points, np.empty((0, 0)), np.empty(0))

    def most_like(self, evidence: Evidence, cell: int, classes: list[str]) -> Reasons:
        likeness = self._machine.similarities(evidence)[0] / (1 + self.kernel.tree_weight)
        rows = np.argsort(-likeness, kind="stable")[: _SIMILAR + 1]
        rows = rows[self.cells[rows] != cell][:_SIMILAR]
        return [
            {
                "cell_id": name,
                "land_use": classes[self.labels[row]],
                "similarity": round(float(likeness[row]), 4),
            }
            for name, row in zip(cell_names(self.cells[rows]), rows, strict=True)
        ]


def explain(model: "LandUseModel", city: City, cell: int) -> dict[str, Reasons]:
    """A category's or an input's weight is the probability that the label loses without it."""
    cells = np.array([cell])
    (x,), (y,) = city.grid.centres(cells)
    distance = ((pl.col("x") - x) ** 2 + (pl.col("y") - y) ** 2).sqrt()
    city = replace(city, places=city.places.filter(distance <= model.reach + 1))
    evidence = model.describe(city, cells)
    if not evidence.present[0]:
        return {"categories": [], "fragments": [], "other": [], "similar": []}
    chances = model.probabilities(evidence)[0]
    label = int(chances.argmax())

    def loss(without: Evidence) -> float:
        return (
            chances[label]
            - model.probabilities(replace(without, familiar=evidence.familiar))[0, label]
        )

    categories = (
        {
            "category": path,
            "weight": loss(model.describe(replace(city, places=rest), cells)),
            "where": where,
        }
        for path, where, rest in _omissions(city.places, cell, isinstance(model.scorer, Blend))
    )
    other = (
        {"evidence": source, "weight": loss(_with_average(model.describer, source, evidence))}
        for source in model.inputs
    )
    return {
        "categories": _strongest(categories),
        "fragments": _strongest(_fragments(model, evidence, label)),
        "other": _strongest(other),
        "similar": model.precedents.most_like(evidence, cell, model.classes),
    }


def _strongest(reasons: Iterable[dict[str, Any]]) -> Reasons:
    rounded = [reason | {"weight": round(float(reason["weight"]), 4)} for reason in reasons]
    return sorted((r for r in rounded if r["weight"] > 0), key=lambda r: -r["weight"])[:_SHOWN]


def _omissions(
    places: pl.DataFrame, cell: int, nearby: bool
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """Categories, each with the places that are left without it. Nearby ones are top-level."""
    inside, paths = places["cell"] == cell, places["category"]
    zones = [("cell", inside, paths)]
    if nearby:
        zones.append(("nearby", ~inside, paths.str.split(SEPARATOR).list.first()))
    for where, zone, names in zones:
        counted = (
            names.filter(zone).value_counts().sort("count", "category", descending=[True, False])
        )
        for name in counted["category"].head(_TRIED[where]):
            yield name, where, places.filter(~zone | (names != name))


def _with_average(describer: Any, source: str, evidence: Evidence) -> Evidence:
    """The same cell, with one input as it is in the average training cell."""
    return replace(evidence, vectors=evidence.vectors * ~describer.columns_of(source))


def _fragments(model: "LandUseModel", evidence: Evidence, label: int) -> Iterator[dict[str, Any]]:
    """Each node with its children, and what the fragments rooted there add for the label."""
    machine = model.scorer.machine if isinstance(model.scorer, Blend) else model.scorer
    if not isinstance(machine, Machine) or not (kernel := machine.kernel.tree):
        return
    tree, paths = evidence.trees, model.describer.taxonomy.paths
    nodes, depths = tree.nodes, tree.depths
    alphas: Floats = (
        machine.alphas[:, label]
        if machine.pairs is None
        else machine.alphas @ machine.pairs[:, label]
    )
    # In preorder a subtree is one run. Its kernel value is the sum of Δ over its nodes.
    ends = [
        n + 1 + np.argmax(np.append(depths[n + 1 :], 0) <= depth) for n, depth in enumerate(depths)
    ]
    weights = np.empty(len(nodes))
    for n, end in enumerate(ends):
        subtree = GeoTrees(offsets_of([end - n]), nodes[n:end], depths[n:end])
        weights[n] = kernel(subtree, machine.trees)[0] @ (alphas * machine.tree_scales)
    weights *= kernel.scales(tree)[0]
    for n, end in list(enumerate(ends))[1:]:
        children = n + np.flatnonzero(depths[n:end] == depths[n] + 1)
        below = ", ".join(paths[nodes[child]][-1] for child in children)
        yield {
            "fragment": SEPARATOR.join(paths[nodes[n]]) + (f" ({below})" if below else ""),
            "weight": weights[n] - weights[children].sum(),
        }
