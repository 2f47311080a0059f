"""Why a cell has its label."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from landpulse_classifier.bundled.model import BundledModel
from landpulse_classifier.features.evidence import Concepts, Evidence
from landpulse_classifier.features.ground import hidden
from landpulse_classifier.features.labels import NO_LABELS, label_cells
from landpulse_classifier.learners.context import Blend
from landpulse_classifier.learners.machines import Machine
from landpulse_classifier.models.land_use import LandUseModel
from landpulse_classifier.models.mapped_ground import Beneath
from landpulse_classifier.models.precedents import Reasons
from landpulse_classifier.trees.geotrees import GeoTrees, offsets_of
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Floats

__all__ = ["explain", "reasons_to_doubt"]


_SHOWN = 8
_TRIED = {"cell": 14, "nearby": 8}  # categories, the commonest first


def explain(model: LandUseModel, city: City, cell: int) -> dict[str, Reasons]:
    """A category's or an input's weight is the probability that the label loses without it."""
    cells, city = np.array([cell]), _within_reach(model, city, cell)
    evidence = model.describe(city, cells)
    # Where OSM's labels are sparse, the cell's own decides how much say the bundled model has.
    given = NO_LABELS
    if model.mapped < 1:
        given = label_cells(city.ground.near(city.grid.squares(cells)), city.grid)
    mapped = Beneath.of(city, cells), given
    found, (chances,) = model.estimate(cells, evidence, *mapped)
    if not found.known[0]:
        return {"categories": [], "fragments": [], "other": [], "similar": []}
    label, seen = int(chances.argmax()), city if model.ground is None else hidden(city)

    def loss(rest: City, ground: tuple[Beneath, pl.DataFrame] = mapped) -> float:
        without = replace(
            model.describe(rest, cells), present=evidence.present, familiar=evidence.familiar
        )
        return chances[label] - model.estimate(cells, without, *ground)[1][0, label]

    other = [{"evidence": name, "weight": loss(_without(name, seen))} for name in model.inputs]
    if len(city.ground):
        unmapped = Beneath.of(seen, cells), NO_LABELS
        other.append({"evidence": "mapped ground", "weight": loss(seen, unmapped)})
    if not evidence.present[0]:
        return {"categories": [], "fragments": [], "other": _strongest(other), "similar": []}
    nearby = not isinstance(model.describer, Concepts)
    categories = [
        {"category": path, "weight": loss(replace(seen, places=rest)), "where": where}
        for path, where, rest in _omissions(seen.places, cell, nearby)
    ]
    if isinstance(model.describer, BundledModel):
        fragments = _branches(seen.places, cell, lambda rest: loss(replace(seen, places=rest)))
    else:
        fragments = _fragments(model, evidence, label)
    precedents = model.precedents
    return {
        "categories": _strongest(categories),
        "fragments": _strongest(fragments),
        "other": _strongest(other),
        "similar": precedents.most_like(evidence, cell, model.classes) if precedents else [],
    }


def reasons_to_doubt(
    model: LandUseModel, city: City, cell: int, suspected: str, given: str
) -> dict[str, Reasons]:
    """A weight is what a category or an input adds to the log-odds of `suspected` against `given`.

    Mapped ground is left out, as it is where the doubt arose: it would only repeat the label.
    """
    cells, city = np.array([cell]), _within_reach(model, city, cell)
    city = city if model.ground is None else hidden(city)
    one, other = map(model.classes.index, (suspected, given))

    def log_odds(seen: City) -> float:
        (scores,) = model.sharpness * model.scorer.scores(model.describe(seen, cells))
        return scores[one] - scores[other]

    whole, nearby = log_odds(city), not isinstance(model.describer, Concepts)
    categories = (
        {"category": path, "weight": whole - log_odds(replace(city, places=rest)), "where": where}
        for path, where, rest in _omissions(city.places, cell, nearby)
    )
    inputs = (
        {"evidence": name, "weight": whole - log_odds(_without(name, city))}
        for name in model.inputs
    )
    return {"categories": _strongest(categories), "other": _strongest(inputs)}


def _within_reach(model: LandUseModel, city: City, cell: int) -> City:
    (x,), (y,) = city.grid.centres(np.array([cell]))
    distance = ((pl.col("x") - x) ** 2 + (pl.col("y") - y) ** 2).sqrt()
    return replace(city, places=city.places.filter(distance <= model.reach + 1))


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


def _without(source: str, city: City) -> City:
    if source in ("streets", "buildings"):
        empty: Any = Layer.empty(getattr(city, source).rows.schema)
        return replace(city, **{source: empty})
    blank = (
        {"footprint": pl.lit(None, pl.Binary)}
        if source == "footprints"
        else {"visitor_step": pl.lit(0, pl.UInt8)}
    )
    return replace(city, places=city.places.with_columns(**blank))


def _branches(
    places: pl.DataFrame, cell: int, loss: Callable[[pl.DataFrame], float]
) -> Iterator[dict[str, Any]]:
    """Each top branch of the Geo-Tree with its children, and what the label loses without it."""
    inside, names = places["cell"] == cell, places["category"].str.split(SEPARATOR)
    tops, children = names.list.first(), names.list.get(1, null_on_oob=True)
    for top in tops.filter(inside).unique().sort().head(_TRIED["cell"]):
        branch = inside & (tops == top)
        below = ", ".join(children.filter(branch).drop_nulls().unique().sort())
        yield {
            "fragment": top + f" ({below})" * bool(below),
            "weight": loss(places.filter(~branch)),
        }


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
