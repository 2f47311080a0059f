"""Which streets are open to pedestrians."""

from collections.abc import Collection

import polars as pl

__all__ = ["is_passable", "is_walkable"]

_TRUNK = ["trunk", "trunk_link"]
_FOR_VEHICLES = ["motorway", "motorway_link", "busway", "bus_guideway", "raceway"]
_UNBUILT = ["proposed", "planned", "construction", "closed", "abandoned", "disused", "razed"]


def is_walkable(highway: pl.Expr, columns: Collection[str]) -> pl.Expr:
    """By the kind of street, unless its OSM access tags are among `columns` and say otherwise."""
    return _is_open(highway, columns, [*_TRUNK, *_FOR_VEHICLES, *_UNBUILT], ["use_sidepath"])


def is_passable(highway: pl.Expr, columns: Collection[str]) -> pl.Expr:
    """Whether a walk can follow it. A trunk road is no place to stroll, but many a high street
    is one; and a road with a path beside it leads where that does. As is OSM's default, a
    cycleway must say that it is for pedestrians too."""
    closed = [*_FOR_VEHICLES, "cycleway"]
    return _is_open(highway, columns, closed, []) & ~_is_among(highway, _UNBUILT)


def _is_open(
    highway: pl.Expr, columns: Collection[str], closed: list[str], also_barred: list[str]
) -> pl.Expr:
    foot, access, sidewalk, motorroad = (
        pl.col(tag) if tag in columns else pl.lit(None, pl.String)
        for tag in ("foot", "access", "sidewalk", "motorroad")
    )
    barred = ["no", "private"]
    return (
        pl.when(foot.is_in(["yes", "designated", "permissive", "destination", "customers"]))
        .then(True)
        .when(foot.is_in(barred + also_barred) | access.is_in(barred) | (motorroad == "yes"))
        .then(False)
        .when(sidewalk.is_in(["both", "left", "right", "yes"]))
        .then(True)
        .otherwise(~_is_among(highway, closed))
    )


def _is_among(highway: pl.Expr, kinds: list[str]) -> pl.Expr:
    return highway.str.to_lowercase().is_in(kinds).fill_null(False)
