"""The nodes of the tree, as tree.toml lists them."""

import tomllib
from functools import cache
from importlib.resources import files
from string import capwords
from typing import Any

from landpulse_shared.categories import SEPARATOR, lineage, tidy_path

__all__ = ["child_path", "nodes", "osm_tags", "read_data"]


@cache
def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def child_path(node: str, value: str) -> str:
    """
    >>> child_path("Shop", "model_railway")
    'Shop > Model Railway'
    """
    return tidy_path(node + SEPARATOR + capwords(value.replace("_", " ").replace(">", " ")))


@cache
def osm_tags() -> dict[tuple[str, str], str]:
    """The path of each OpenStreetMap key and value. The value `*` gives the parent of the rest."""
    paths = {}
    for node, keys in read_data("tree").items():
        for key in keys.keys() - {"children"}:
            for entry in keys[key].split():
                value, renamed, name = entry.partition(":")
                given = tidy_path(node + SEPARATOR + name.replace("_", " "))
                paths[key, value] = given if renamed or value == "*" else child_path(node, value)
    return dict(sorted(paths.items()))


@cache
def nodes() -> dict[str, None]:
    """Every node's path, sorted."""
    tables = read_data("tree")
    children = (
        child_path(node, name)
        for node in tables
        for name in tables[node].get("children", "").split()
    )
    leaves = {*tables, *children, *osm_tags().values()}
    return dict.fromkeys(sorted({node for leaf in leaves for node in lineage(leaf)}))
