"""How the words of a pattern match categories, whichever provider named them.

A term matches a category if it names any level of its path. Case, accents and punctuation do not
count. A `*` before or after a term stands for further words, and `a > b` asks for a parent too.
"""

import re
from functools import lru_cache
from itertools import pairwise

from landpulse_shared.categories import SEPARATOR, split_path
from landpulse_shared.taxonomy import fold

__all__ = ["Terms", "keys_of", "plain", "term"]

Terms = frozenset[str]
_LONGEST_WILDCARD = 4  # words beside a `*`; a bound keeps very long names cheap


def plain(name: str) -> str:
    """
    >>> plain("Café_&_Tea-House")
    'cafe and tea house'
    """
    return " ".join(re.findall(r"[^\W_]+", fold(name).replace("'", "")))


def term(text: str) -> str | None:
    """A term in the form that `keys_of` gives, or None if nothing could ever match it."""
    text = text.strip()
    if "*" not in text:
        levels = [plain(level) for level in text.split(">")]
        return SEPARATOR.join(levels) if all(levels) and len(levels) <= 2 else None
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
    ['* food', '* room', '* tea room', 'food', 'food *', 'food > tea room', 'tea *', 'tea room', \
'tea room *']
    """
    levels = [plain(level) for level in split_path(path)]
    keys = {*levels, *map(SEPARATOR.join, pairwise(levels))}
    for words in map(str.split, levels):
        for count in range(1, min(len(words), _LONGEST_WILDCARD) + 1):
            keys.update((" ".join(["*", *words[-count:]]), " ".join([*words[:count], "*"])))
    return frozenset(keys)
