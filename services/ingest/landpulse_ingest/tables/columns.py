"""Which of a table's columns could hold which field, going by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from landpulse_ingest.tables.profiles import USUAL
from landpulse_shared import categories
from landpulse_shared.errors import InputError

__all__ = [
    "FIELDS",
    "LEVELS",
    "WHAT",
    "WHERE",
    "Names",
    "find_column",
    "is_known",
    "listed",
    "plain",
    "says",
    "words",
]


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """
    >>> words("shopLat (°)"), words("Gone Out of Business")
    ('shop_lat', 'gone_out_of_business')
    """
    return categories.plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", text)).replace(" ", "_")


def plain(column: str) -> str:
    """A column's name without case, accents or punctuation.

    >>> plain(" Venue_ID ")
    'venueid'
    """
    return words(column).replace("_", "")


def says(text: str, meaning: str) -> bool:
    """Whether a header or a value has one of the words that columns.toml lists for a meaning."""
    return re.search(USUAL.words[meaning], words(text)) is not None


FIELDS = {field: tuple(map(plain, names.split())) for field, names in USUAL.names.items()}
WHERE = ("lon", "lat", "geometry", "lat_lon", "lon_lat")
LEVELS = ("category", "subcategory", "subsubcategory")
WHAT = ("category", "category_id")
_KNOWN = {name for names in FIELDS.values() for name in names}
_SHAPEFILE_LETTERS = 10


def _spellings(column: str) -> tuple[str, str]:
    """With and without a unit, as in `Latitude (deg)`."""
    return plain(column), plain(re.split(r"[(\[（]", column)[0])


@lru_cache(maxsize=4096)
def is_known(column: str) -> bool:
    return not _KNOWN.isdisjoint(_spellings(column))


def listed(names: Iterable[str], most: int = 25) -> str:
    """Names for a message."""
    shown = [name[:40] for name in names]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def find_column(wanted: str, columns: Sequence[str]) -> str:
    """The column that a user named, or numbered from 1."""
    if wanted in columns:
        return wanted
    for column in columns:
        if plain(column) == plain(wanted):
            return column
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    close = get_close_matches(wanted, columns, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"the columns are {listed(columns)}"
    raise InputError(f"no column {wanted!r}; {hint}")


class Names:
    """A table's columns, by their plain names.

    >>> names = Names(["Latitude", "date_close", "shop_lng"])
    >>> names.usual("lat"), names.usual("date_closed"), names.similar("lon")
    (['Latitude'], ['date_close'], ['shop_lng'])
    """

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._spelled = defaultdict(list)
        for variant in (0, 1):
            for column in columns:
                self._spelled[_spellings(column)[variant]].append(column)
        self._spelled.update({column: [column] for column in columns if column.startswith("@")})
        # A shapefile cuts names short, and ends those that then clash in _1, _2 and so on.
        cut = all(len(column) <= _SHAPEFILE_LETTERS or "geom" in column for column in columns)
        full = [c for c in columns if cut and len(c) == _SHAPEFILE_LETTERS]
        stems = {c: plain(re.sub(r"_\d$", "", c)) for c in full if not says(c, "generic")}
        self._stems = {c: stem for c, stem in stems.items() if len(stem) > 5 and stem not in _KNOWN}

    def find(self, *names: str) -> list[str]:
        found = []
        for name in names:
            found += self._spelled.get(name) or [
                column for column, stem in self._stems.items() if name.startswith(stem)
            ]
        return list(dict.fromkeys(found))

    def usual(self, field: str) -> list[str]:
        return self.find(*FIELDS[field])

    def similar(self, field: str) -> list[str]:
        pattern = USUAL.headers.get(field)
        return [c for c in self._columns if re.search(pattern, words(c))] if pattern else []
