"""A category's path in Landpulse's tree. It depends on the record alone."""

from functools import lru_cache
from typing import NamedTuple

from landpulse_shared.categories import (
    LIST_SEPARATOR,
    SEPARATOR,
    UNCATEGORISED,
    is_under,
    lineage,
    plain,
    split_path,
    tidy_path,
)
from landpulse_shared.tree.crosswalk import Meaning, index, spelling
from landpulse_shared.tree.nodes import nodes, read_data

__all__ = ["Translation", "own_path", "translate"]

_LONGEST_ENDING = 3  # words
_NAICS_DIGITS = 6
_SIDELINE = "Services > Event Services"  # a restaurant may cater, and a hotel host weddings


class Translation(NamedTuple):
    path: str
    known: bool


def own_path(category: str) -> str:
    """An id, a name, a path or a list of them as a path. An unknown one is kept.

    >>> own_path("pizza restaurants"), own_path("4bf58dd8d48988d1ca941735")
    ('Food and Drink > Restaurant > Pizza', 'Food and Drink > Restaurant > Pizza')
    >>> own_path("Retail > Bookstore > Map Room"), own_path("Moorings")
    ('Shop > Hobbies > Books > Map Room', 'Moorings')
    """
    return translate(category, None).path


@lru_cache(maxsize=1 << 15)
def translate(category: str | None, category_id: str | None) -> Translation:
    """A provider's id goes before the name, unless it is a short number and may be anyone's."""
    key = category_id or ""
    short = key.isdecimal() and len(key) < _NAICS_DIGITS
    if key and not short and (path := index().ids.get(key)):
        return Translation(path, True)
    named = _category(category or key)
    if named.known or short or not key:
        return named
    by_id = _category(key)
    return by_id if by_id.known else named


def _category(text: str) -> Translation:
    whole = _path(tidy_path(text) or UNCATEGORISED) if LIST_SEPARATOR not in text else None
    if whole and ("," not in text or SEPARATOR in text or spelling(text) in index().names):
        return whole
    members = [_path(tidy_path(part)) for part in text.split("," if whole else LIST_SEPARATOR)]
    known = [path for path, known in members if known]
    if not known:
        return whole or next((m for m in members if m.path), Translation(UNCATEGORISED, True))
    # A list names broad categories beside fine ones, in any order.
    above = {node for path in known for node in lineage(path)[:-1]}

    def rank(path: str) -> tuple[bool, ...]:
        return (
            path == UNCATEGORISED,
            SEPARATOR not in path,
            is_under(path, _SIDELINE),
            path in above,
        )

    return Translation(min(known, key=rank), True)


def _path(path: str) -> Translation:
    names = split_path(path)
    if SEPARATOR in path and path in nodes():
        return Translation(path, True)
    if len(names) > 2 and SEPARATOR.join(names[:2]) in nodes():  # already translated, or OSM's
        meanings = index().names.get(spelling(names[-1]), ())
        return Translation(path, any(meaning.path == path for meaning in meanings))
    stem, rest = None, names
    for depth, name in enumerate(names, 1):
        if meaning := _meaning(name, stem):
            stem, rest = meaning, names[depth:]
    if stem is None or (rest and stem.path == UNCATEGORISED):
        return Translation(path, False)
    return Translation(SEPARATOR.join((stem.path, *rest)), not rest)


def _meaning(name: str, above: Meaning | None) -> Meaning | None:
    """What a step of a path means, after steps that meant `above`."""
    meanings = index().names.get(spelling(name)) or _by_id(name) or _by_ending(name)
    if not meanings:
        return None
    if above is None or above.path == UNCATEGORISED:
        path = meanings[0].path
        return Meaning(path, SEPARATOR not in path or Meaning(path, True) in meanings)
    # Its meaning in the same branch comes first. Failing that, a provider's name keeps its own,
    # but an everyday word has none: beneath "Shopping", "Home" is no residence.
    branch = split_path(above.path)[0]
    fitting = [meaning for meaning in meanings if is_under(meaning.path, branch)]
    if not above.firm:
        fitting += meanings
    elif branch not in read_data("properties")["private"]:  # a home's garden is no public one
        fitting += [meaning for meaning in meanings if meaning.firm]
    if not fitting:
        return None
    path, firm = fitting[0]
    return above if path == branch else Meaning(path, firm or above.firm)


def _by_id(name: str) -> list[Meaning]:
    """A NAICS code that is not listed means what its longest listed beginning does."""
    keys = [name]
    if name.isdecimal():  # a shorter number is more often a table's own id
        full = len(name) == _NAICS_DIGITS
        keys = [name[:size] for size in (6, 5, 4, 3)] if full else keys * (len(name) > 3)
    return [Meaning(index().ids[key], True) for key in keys if key in index().ids]


def _by_ending(name: str) -> list[Meaning]:
    """An unlisted "Laotian restaurant" is a restaurant."""
    words = plain(name).split()
    for count in range(min(len(words) - 1, _LONGEST_ENDING), 0, -1):
        if node := index().endings.get(spelling(" ".join(words[-count:]))):
            return [Meaning(node + SEPARATOR + " ".join(words).title(), False)]
    return []
