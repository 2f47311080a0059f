"""What names and ids mean in the tree, from the files in crosswalks/."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from landpulse_shared.categories import SEPARATOR, UNCATEGORISED, plain, split_path
from landpulse_shared.tree.nodes import nodes, osm_tags, read_data

__all__ = ["CROSSWALKS", "Meaning", "entries", "index", "spelling"]

# Where two give one name, the first stands.
CROSSWALKS = ("words", "foursquare", "overture", "google", "yelp", "naics", "amap", "baidu")
# Their names lean on the context: Yelp's "Golf" is a course, but not beneath "Retail".
_LOOSE = ("words", "yelp")
_PLURAL = re.compile(r"(?:(?<=ch|sh|ss)es|(?<=x)es|(?<!s)s)\b")
_JOINERS = re.compile(r"\b(?:and|or)\b| ")


class Entry(NamedTuple):
    name: str
    ids: list[str]
    path: str


class Meaning(NamedTuple):
    path: str
    firm: bool  # it means this wherever it stands in a path


@dataclass(frozen=True)
class Index:
    names: dict[str, list[Meaning]] = field(default_factory=dict)  # by spelling, best first
    ids: dict[str, str] = field(default_factory=dict)
    endings: dict[str, str] = field(default_factory=dict)  # by spelling


def spelling(name: str) -> str:
    """A name without its case, accents, punctuation, spaces and plurals.

    >>> spelling("Book Stores") == spelling("bookstore"), spelling("Bakeries") == spelling("BAKERY")
    (True, True)
    """
    return _JOINERS.sub("", re.sub(r"(?:ie|y)\b", "i", _PLURAL.sub("", plain(name))))


def entries(crosswalk: str) -> Iterator[Entry]:
    for node, lists in read_data(f"crosswalks/{crosswalk}").items():
        for kind in ("same", "beneath"):
            for line in _lines(lists.get(kind, "")):
                name, *ids = line.split(" #")
                yield Entry(name, ids, node if kind == "same" else node + SEPARATOR + name)


@cache
def index() -> Index:
    found = Index()

    def add(name: str, path: str, firm: bool) -> None:
        found.names.setdefault(spelling(name), []).append(Meaning(path, firm))

    for crosswalk in CROSSWALKS:
        for name, ids, path in entries(crosswalk):
            add(name, path, crosswalk not in _LOOSE and path != UNCATEGORISED)
            found.ids.update({key: path for key in ids if key not in found.ids})
    for node in nodes():
        add(split_path(node)[-1], node, False)
    for (key, value), path in osm_tags().items():
        if value != "*":
            found.ids[f"{key}={value}"] = path
        if value not in ("*", "yes"):
            add(value, path, False)
    for node, lists in read_data("crosswalks/words").items():
        found.endings.update({spelling(word): node for word in _lines(lists.get("endings", ""))})
    return found


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, re.split("[;\n]", text)) if line]
