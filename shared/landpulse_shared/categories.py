"""Categories are paths, written `Food > Bakery`."""

import polars as pl

__all__ = ["SEPARATOR", "UNCATEGORISED", "is_private_home", "node_counts", "split_path"]

SEPARATOR = " > "
UNCATEGORISED = "Uncategorised"

_HOMES = (
    r"(?i)\(private\)|(^| > )(residences?|home|house|private[ _](home|residence)|"
    r"residential[ _]building.*|apartments?( or condo)?|apartment_building|condominium)( > |$)"
)


def split_path(path: str) -> tuple[str, ...]:
    return tuple(path.split(SEPARATOR))


def is_private_home(category: pl.Expr) -> pl.Expr:
    """Whether a path describes where someone lives. Such a place counts, but has no name."""
    return category.str.contains(_HOMES)


def node_counts(paths: dict[str, int]) -> dict[str, int]:
    """Places under every node, from places by path: the Geo-Tree, whose top is the BOC vector.

    >>> node_counts({"Food > Bakery": 2, "Food": 1})
    {'Food': 3, 'Food > Bakery': 2}
    >>> node_counts({})
    {}
    """
    counts: dict[str, int] = {}
    for path, count in paths.items():
        names = split_path(path)
        for depth in range(1, len(names) + 1):
            node = SEPARATOR.join(names[:depth])
            counts[node] = counts.get(node, 0) + count
    return dict(sorted(counts.items()))
