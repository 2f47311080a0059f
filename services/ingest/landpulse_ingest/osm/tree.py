"""Landpulse's own tree over OpenStreetMap tags; the tags themselves are in tree.toml."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import capwords

from landpulse_shared.categories import SEPARATOR
from landpulse_shared.taxonomy import Taxonomy, tidy_path

__all__ = ["PLACE_KEYS", "SUPPLEMENTS", "osm_path", "osm_taxonomy"]

# An object with several of these keys is filed under the first.
PLACE_KEYS = (
    *("shop", "amenity", "healthcare", "tourism", "leisure", "office", "craft", "historic"),
    *("highway", "railway", "public_transport", "aeroway", "man_made", "place"),
)
# What OSM adds to another provider's places.
SUPPLEMENTS = ("Transport > Parking", "Transport > Transit")

_KITCHENS = ("Food and Drink > Restaurant", "Food and Drink > Fast Food")
_CUISINES = """american asian barbecue breakfast burger chicken chinese french german greek indian
italian japanese kebab korean mediterranean mexican middle_eastern noodle pizza regional sandwich
seafood spanish steak_house sushi thai turkish vietnamese"""


def _named(value: str) -> str:
    return capwords(value.replace("_", " ").replace(">", " "))


@cache
def _tags() -> dict[tuple[str, str], str]:
    tree = tomllib.loads(files(__package__).joinpath("tree.toml").read_text("utf-8"))
    paths = {}
    for node, keys in tree.items():
        for key, entries in keys.items():
            for entry in entries.split():
                value, renamed, name = entry.partition(":")
                child = name.replace("_", " ") if renamed or value == "*" else _named(value)
                paths[key, value] = tidy_path(node + SEPARATOR + child)
    return paths


def osm_path(tags: Mapping[str, str | None]) -> str | None:
    """The category of an object with these tags, if it is a place.

    >>> osm_path({"amenity": "restaurant", "cuisine": "pizza;italian"})
    'Food and Drink > Restaurant > Pizza'
    >>> osm_path({"landuse": "retail"})
    """
    paths = _tags()
    given = [
        (key, value)
        for key in (*PLACE_KEYS, "cuisine")
        if (value := (tags.get(key) or "").split(";")[0].strip().lower()) not in ("", "no")
    ]
    for tag in sorted(given, key=lambda tag: tag[1] == "yes"):
        if path := paths.get(tag):
            cuisine = dict(given).get("cuisine", "")
            served = path in _KITCHENS and cuisine in _CUISINES.split()
            return path + SEPARATOR + _named(cuisine) if served else path
    for key, value in given:
        if node := paths.get((key, "*")):
            return tidy_path(node + SEPARATOR + _named(value))
    return None


@cache
def osm_taxonomy() -> Taxonomy:
    """The tree, in which a node is also found by its tag (`shop=bakery`) or the tag's value."""
    listed = {tag: path for tag, path in _tags().items() if tag[1] != "*"}
    ids = {f"{key}={value}": path for (key, value), path in listed.items()}
    by_value = defaultdict(list)
    for (key, value), path in listed.items():
        by_value[value].append((PLACE_KEYS.index(key), path))
    del by_value["yes"]
    ids |= {value: min(paths)[1] for value, paths in by_value.items()}
    ids |= {
        "coffee shop": ids["cafe"],
        "shopping mall": ids["mall"],
        "grocery store": ids["grocery"],
    }
    served = [node + SEPARATOR + _named(name) for node in _KITCHENS for name in _CUISINES.split()]
    return Taxonomy.of([*_tags().values(), *served], ids)
