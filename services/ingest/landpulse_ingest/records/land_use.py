"""The land-use classes of PLUTO's codes, of OSM's tags and of a user's own values."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Literal

import polars as pl

from landpulse_shared.categories import fold

__all__ = ["AREA_KEYS", "Scheme", "classes", "osm_classes"]

Scheme = Literal["pluto", "osm", "own"]

_SCHEMES = tomllib.loads(files(__package__).joinpath("land_use.toml").read_text("utf-8"))
AREA_KEYS = tuple(_SCHEMES["osm"])


def _key(value: str) -> str:
    """A spreadsheet saves the code 01 as 1, and pandas as 1.0."""
    code = value.strip().removesuffix(".0").removesuffix(",0")
    return code.lstrip("0") if code.isdecimal() else fold(value)


def classes(values: pl.Series, scheme: Scheme, mapping: Mapping[str, str]) -> pl.Series:
    """The class of each value, or null. `mapping` comes first, and drops what it maps to ""."""
    return _classes(values, list(_SCHEMES.get(scheme, {}).values()), mapping, keep=scheme == "own")


def osm_classes(tags: pl.DataFrame, mapping: Mapping[str, str]) -> pl.Series:
    """The same for objects with a column for each of `AREA_KEYS`.

    `mapping` renames any value that has a class, and can give one to any `landuse`.
    """
    found = []
    for key, group in _SCHEMES["osm"].items():
        listed = {_key(value) for values in group.values() for value in values.split()}
        own = {v: name for v, name in mapping.items() if key == "landuse" or _key(v) in listed}
        found.append(_classes(tags[key], [group], own, keep=False))
    return pl.select(pl.coalesce(found)).to_series()


def _classes(
    values: pl.Series, groups: list[dict[str, str]], mapping: Mapping[str, str], keep: bool
) -> pl.Series:
    known = {
        _key(code): name
        for group in groups
        for name, codes in group.items()
        for code in codes.split()
    }
    known |= {_key(value): name for value, name in mapping.items()}
    found = {
        value: known.get(_key(value), value if keep else None) or None
        for value in values.drop_nulls().unique()
    }
    return values.replace(list(found), pl.Series(list(found.values()), dtype=pl.String))
