"""The land-use classes of PLUTO's codes, of OSM's tags and of a user's own values."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from landpulse_shared.categories import fold

__all__ = ["AREA_KEYS", "Scheme", "classes", "osm_classes"]

Scheme = Literal["pluto", "osm", "own"]

# Barlacchi, Rossi, Lepri and Moschitti (2017) merge PLUTO's eleven codes into these six.
_PLUTO = {
    "Residential": "1 2 3",
    "Mixed": "4",
    "Commercial": "5",
    "Open Space": "9",
    "Transportation": "7",
    "Other": "6 8 10 11",
}
# By key, and an area that has several takes the first: a grassy park is a park.
_OSM = {
    "aeroway": {"Transportation": "aerodrome"},
    "amenity": {"Institutional": "university college school hospital prison"},
    "leisure": {"Park": "park golf_course sports_centre stadium"},
    "waterway": {"Water": "riverbank"},
    "landuse": {
        "Residential": "residential",
        "Commercial": "commercial",
        "Retail": "retail",
        "Industrial": "industrial quarry port landfill",
        "Institutional": "education institutional religious military",
        "Park": "recreation_ground cemetery allotments village_green",
        "Rural": "forest meadow farmland farmyard orchard vineyard",
        "Transportation": "railway",
        "Water": "reservoir basin",
    },
    "natural": {"Rural": "wood scrub heath grassland wetland", "Water": "water"},
}
AREA_KEYS = tuple(_OSM)


def _key(value: str) -> str:
    """A spreadsheet saves the code 01 as 1, and pandas as 1.0."""
    code = value.strip().removesuffix(".0").removesuffix(",0")
    return code.lstrip("0") if code.isdecimal() else fold(value)


def classes(values: pl.Series, scheme: Scheme, mapping: Mapping[str, str]) -> pl.Series:
    """The class of each value, or null. `mapping` comes first, and drops what it maps to ""."""
    groups = {"pluto": [_PLUTO], "osm": list(_OSM.values()), "own": []}[scheme]
    return _classes(values, groups, mapping, keep=scheme == "own")


def osm_classes(tags: pl.DataFrame, mapping: Mapping[str, str]) -> pl.Series:
    """The same for objects with a column for each of `AREA_KEYS`.

    `mapping` renames any value that has a class, and can give one to any `landuse`.
    """
    found = []
    for key, group in _OSM.items():
        listed = " ".join(group.values()).split()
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
