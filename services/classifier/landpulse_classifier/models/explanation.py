"""Why a cell has its label."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Evidence
from landpulse_classifier.learners.context import Blend
from landpulse_classifier.learners.machines import Machine
from landpulse_classifier.models.land_use import LandUseModel
from landpulse_classifier.models.precedents import Reasons
from landpulse_classifier.trees.geotrees import GeoTrees, offsets_of
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import City
from landpulse_shared.grid import Floats

__all__ = ["explain"]


_SHOWN = 8
_TRIED = {"cell": 20, "nearby": 10}  # categories, the commonest first


def explain(model: LandUseModel, city: City, cell: int) -> dict[str, Reasons]:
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


def _fragments(model: LandUseModel, evidence: Evidence, label: int) -> Iterator[dict[str, Any]]:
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
