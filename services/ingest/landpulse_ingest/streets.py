"""Which ways are streets, and which of those are open to pedestrians."""

from collections.abc import Collection

import polars as pl

__all__ = ["is_street", "is_walkable"]

_NOT_STREETS = [
    *("proposed", "planned", "construction", "abandoned", "disused", "razed", "no"),
    *("bus_stop", "platform", "elevator", "rest_area", "services", "raceway"),
]
_FOR_VEHICLES = ["motorway", "motorway_link", "trunk", "trunk_link", "busway", "bus_guideway"]


def is_street(highway: pl.Expr) -> pl.Expr:
    return ~highway.is_in(_NOT_STREETS)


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
        .otherwise(~highway.str.to_lowercase().is_in(_FOR_VEHICLES).fill_null(False))
    )
