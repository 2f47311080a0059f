"""Categories are paths, written `Food > Bakery`."""

import re
import unicodedata

__all__ = [
    "LIST_SEPARATOR",
    "SEPARATOR",
    "UNCATEGORISED",
    "fold",
    "is_under",
    "lineage",
    "node_counts",
    "plain",
    "split_path",
    "tidy_path",
]

SEPARATOR = " > "
LIST_SEPARATOR = " | "  # between the categories of a record that has several
UNCATEGORISED = "Uncategorised"


def fold(name: str) -> str:
    """A name without what people spell differently: case, accents, spacing, `_` and `&`.

    >>> fold(" Cafés_&  Bars")
    'cafes and bars'
    """
    if not name.isascii():
        name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)).replace("’", "'")
    return " ".join(name.casefold().replace("&", " and ").replace("_", " ").split())


def tidy_path(path: str) -> str:
    """A path as it is stored.

    >>> tidy_path("Food>  Bakery > ")
    'Food > Bakery'
    """
    names = (" ".join(name.split()) for name in unicodedata.normalize("NFC", path).split(">"))
    return SEPARATOR.join(name for name in names if name)


def plain(name: str) -> str:
    """A name's words, folded and without punctuation.

    >>> plain("Café_&_Tea-House")
    'cafe and tea house'
    """
    return " ".join(re.findall(r"[^\W_]+", fold(name).replace("'", "")))


def split_path(path: str) -> tuple[str, ...]:
    return tuple(path.split(SEPARATOR))


def lineage(path: str) -> list[str]:
    """
    >>> lineage("Food > Bakery")
    ['Food', 'Food > Bakery']
    """
    names = split_path(path)
    return [SEPARATOR.join(names[:depth]) for depth in range(1, len(names) + 1)]


def is_under(path: str, node: str) -> bool:
    """Whether a path is a node or lies beneath it."""
    return path == node or path.startswith(node + SEPARATOR)


def node_counts(paths: dict[str, int]) -> dict[str, int]:
    """Places under every node, from places by path: the Geo-Tree, whose top is the BOC vector.

    >>> node_counts({"Food > Bakery": 2, "Food": 1})
    {'Food': 3, 'Food > Bakery': 2}
    >>> node_counts({})
    {}
    """
    counts: dict[str, int] = {}
    for path, count in paths.items():
        for node in lineage(path):
            counts[node] = counts.get(node, 0) + count
    return dict(sorted(counts.items()))
