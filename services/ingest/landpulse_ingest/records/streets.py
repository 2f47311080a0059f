"""Which streets are open to pedestrians."""

from collections.abc import Collection

import polars as pl

__all__ = ["is_walkable"]

_NOT_FOR_WALKING = [
    *("motorway", "motorway_link", "trunk", "trunk_link", "busway", "bus_guideway", "raceway"),
    *("proposed", "planned", "construction", "closed", "abandoned", "disused", "razed"),
]


def is_walkable(highway: pl.Expr, columns: Collection[str]) -> pl.Expr:
    """By the kind of street, unless its OSM access tags are among `columns` and say otherwise."""
    foot, access, sidewalk, motorroad = (
        pl.col(tag) if tag in columns else pl.lit(None, pl.String)
        for tag in ("foot", "access", "sidewalk", "motorroad")
    )
    barred = ["no", "private"]
    return (
        pl.when(foot.is_in(["yes", "designated", "permissive", "destination", "customers"]))
        .then(True)
        .when(foot.is_in([*barred, "use_sidepath"]) | access.is_in(barred) | (motorroad == "yes"))
        .then(False)
        .when(sidewalk.is_in(["both", "left", "right", "yes"]))
        .then(True)
        .otherwise(~highway.str.to_lowercase().is_in(_NOT_FOR_WALKING).fill_null(False))
    )
