"""Column names that every format accepts."""

import itertools
import re
from collections.abc import Iterable

__all__ = ["COUNT", "PROBABILITY", "SHARE", "column_word", "distinct"]

COUNT, PROBABILITY, SHARE = "count_", "probability_", "share_"  # how the optional columns begin


def column_word(name: str) -> str:
    """A category, class or brand as part of a column's name.

    >>> column_word("Food and Drink")
    'food_and_drink'
    """
    return re.sub(r"\W+", "_", name.lower()).strip("_")


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Names that differ from each other and from `taken` by more than case, as SQLite requires.

    >>> distinct(["Bar", "bar", "bar_2", "WKT"], taken=["wkt"])
    ['Bar', 'bar_3', 'bar_2', 'WKT_2']
    """
    names = [name or "column" for name in names]
    used, wanted = {name.casefold() for name in taken}, {name.casefold() for name in names}
    found = []
    for name in names:
        if (key := name.casefold()) in used:
            for number in itertools.count(2):
                if f"{key}_{number}" not in used and f"{key}_{number}" not in wanted:
                    name = f"{name}_{number}"
                    break
        used.add(name.casefold())
        found.append(name)
    return found
