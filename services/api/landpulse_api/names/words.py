"""An index of names by how their words begin."""

import numpy as np
import polars as pl

from landpulse_shared.grid import Cells, Floats

__all__ = ["WordIndex", "words_of"]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # each of their letters counts as a word
_WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}]+"
_LETTERS = {"ß": "ss", "ø": "o", "æ": "ae", "ł": "l", "đ": "d", "ı": "i", "&": " and "}
_SHORT = {"rd": "road", "blvd": "boulevard", "pkwy": "parkway", "hwy": "highway"}
_LAST = "\U0010ffff"
_WHOLE_NAME = 2.0  # what typing all of a name adds to its weight


def _words(text: pl.Expr) -> pl.Expr:
    plain = text.str.normalize("NFKD").str.to_lowercase().str.replace_all("[\u0300-\u036f'’]", "")
    found = plain.str.replace_many(_LETTERS).str.extract_all(_WORD)
    return found.list.eval(pl.element().replace(_SHORT))


def words_of(text: str) -> list[str]:
    """The distinct words of a query, without case, accents or punctuation.

    >>> words_of("Café Müller's, Apache Blvd"), words_of("東京駅")
    (['cafe', 'mullers', 'apache', 'boulevard'], ['東', '京', '駅'])
    """
    return list(dict.fromkeys(pl.select(_words(pl.lit(text))).item()))


class WordIndex:
    """Rows with a `name`, other words that they are `also` known by, a `weight`, `x` and `y`."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows.rechunk()
        self.x, self.y, self._weights = (self.rows[n].to_numpy() for n in ("x", "y", "weight"))
        split = rows.select(_words(pl.col("name", "also").cast(pl.String))).with_row_index("row")
        letters = split["name"].list.join("").str.len_chars()
        self._letters = letters.fill_null(1).clip(1).to_numpy()
        entries = pl.concat(
            split.select("row", word=column, own=column == "name").explode("word")
            for column in ("name", "also")
        )
        entries = entries.drop_nulls("word").sort("word")
        self._words = entries["word"]
        self._owners, self._own = entries["row"].to_numpy(), entries["own"].to_numpy()

    def find(self, words: list[str]) -> tuple[Cells, Floats]:
        """The rows in which each of `words` begins a word, and how well each answers them."""
        bounds = pl.Series([word + end for word in words for end in ("", _LAST)])
        runs = self._words.search_sorted(bounds).to_numpy().reshape(-1, 2)
        matched, typed = np.zeros((2, len(self.rows)), np.uint8)
        for word, (start, stop) in zip(words, runs, strict=True):
            owners = self._owners[start:stop]
            matched[owners] += 1  # once, even for a row that has the word twice
            typed[owners[self._own[start:stop]]] += len(word)
        rows = np.flatnonzero(matched == len(words))
        share = np.minimum(typed[rows] / self._letters[rows], 1)
        return rows, _WHOLE_NAME * share + self._weights[rows]
