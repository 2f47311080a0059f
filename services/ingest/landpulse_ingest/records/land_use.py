"""The land-use classes of PLUTO's codes, of OSM's tags and of a user's own values."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from landpulse_shared.taxonomy import fold

__all__ = ["Scheme", "classes"]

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
_OSM = {
    "Residential": "residential",
    "Commercial": "commercial",
    "Retail": "retail",
    "Industrial": "industrial",
    "Open Space": "forest meadow farmland recreation_ground cemetery allotments grass",
}


def _key(value: str) -> str:
    """A spreadsheet saves the code 01 as 1, and pandas as 1.0."""
    code = value.strip().removesuffix(".0").removesuffix(",0")
    return code.lstrip("0") if code.isdecimal() else fold(value)


def classes(values: pl.Series, scheme: Scheme, mapping: Mapping[str, str]) -> pl.Series:
    """The class of each value, or null. `mapping` comes first, and drops what it maps to ""."""
    groups = {"pluto": _PLUTO, "osm": _OSM, "own": {}}[scheme]
    known = {_key(code): name for name, codes in groups.items() for code in codes.split()}
    known |= {_key(value): name for value, name in mapping.items()}
    found = {
        value: known.get(_key(value), value if scheme == "own" else None) or None
        for value in values.drop_nulls().unique()
    }
    return values.replace(list(found), pl.Series(list(found.values()), dtype=pl.String))
