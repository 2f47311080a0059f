"""How the words of a pattern match categories, whichever provider named them.

A term matches a category if it names any level of its path, in the map's tree or in Landpulse's, or
if it is another word for such a level. Case, accents and punctuation do not count. A `*` before or
after a term stands for further words, and alone for any. `a > b` asks for a parent too.
"""

from functools import cache, lru_cache
from itertools import pairwise

from landpulse_shared.categories import SEPARATOR, is_under, plain, split_path
from landpulse_shared.tree import nodes, own_path

__all__ = ["Terms", "is_category", "keys_of", "term"]

Terms = frozenset[str]
_LONGEST_WILDCARD = 4  # words beside a `*`; a bound keeps very long names cheap


def term(text: str) -> str | None:
    """A term in the form that `keys_of` gives, or None if nothing could ever match it."""
    text = text.strip()
    if "*" not in text:
        levels = [plain(level) for level in text.split(">")]
        return SEPARATOR.join(levels) if all(levels) and len(levels) <= 2 else None
    if text == "*":
        return text
    words = plain(text)
    if text.count("*") > 1 or ">" in text or not 0 < len(words.split()) <= _LONGEST_WILDCARD:
        return None
    if text.startswith("* "):
        return f"* {words}"
    return f"{words} *" if text.endswith(" *") else None


@lru_cache(maxsize=1 << 13)
def keys_of(path: str) -> Terms:
    """Every term that matches a category.

    >>> sorted(keys_of("Food > Tea_Room"))
    ['*', '* food', '* room', '* tea room', 'food', 'food *', 'food > tea room', 'tea *', \
'tea room', 'tea room *']
    """
    levels = [plain(level) for level in split_path(path)]
    keys = {*levels, *map(SEPARATOR.join, pairwise(levels)), *"*" * bool(path)}
    for words in map(str.split, levels):
        for count in range(1, min(len(words), _LONGEST_WILDCARD) + 1):
            keys.update((" ".join(["*", *words[-count:]]), " ".join([*words[:count], "*"])))
    return frozenset(keys)


def is_category(terms: Terms, category: str) -> bool:
    """
    >>> is_category(frozenset({"books"}), "Shop & Service > Bookstore")
    True
    >>> is_category(frozenset({"bookstore"}), "Shop > Hobbies > Books")
    True
    """
    path = own_path(category)
    if not (terms.isdisjoint(keys_of(category)) and terms.isdisjoint(keys_of(path))):
        return True
    return any(is_under(path, node) for node in _meant(terms))


@lru_cache(maxsize=1 << 10)
def _meant(terms: Terms) -> list[str]:
    """The paths of the plain terms that are not the tree's own words."""
    return [own_path(term) for term in terms - _own_terms() if term == plain(term)]


@cache
def _own_terms() -> Terms:
    return frozenset().union(*map(keys_of, nodes()))
