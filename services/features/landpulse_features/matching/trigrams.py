"""Texts as sets of three-letter pieces, hashed into bits so that a comparison is a few ANDs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

__all__ = ["Indices", "Spelling", "runs"]

Indices = NDArray[np.int64]
_Sets = NDArray[np.uint64]  # a row of 512 bits for each text

_WORDS = 8
_CACHED = 2048  # sets that are compared at once, and stay in the processor's cache
_SPREAD = np.uint32(0x9E3779B1)


def runs(starts: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """For every member of some runs of numbers: which run it is in, and the number.

    >>> [part.tolist() for part in runs(np.array([5, 0]), np.array([2, 1]))]
    [[0, 0, 1], [5, 6, 0]]
    """
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) + (starts - np.cumsum(sizes) + sizes)[run]


@dataclass(frozen=True)
class Spelling:
    """The words of some texts, ready to be looked for in each other."""

    starts: Indices  # of each text's words
    counts: Indices
    letters: Indices  # of each word
    pieces: _Sets  # of each word
    sizes: Indices  # of those sets
    texts: _Sets  # of each text: its words, both apart and run together

    @classmethod
    def of(cls, found: pl.DataFrame, count: int) -> Self:
        """From the `row` and `word` of `count` texts."""
        row = found["row"].to_numpy().astype(np.int64)
        letters = found["word"].str.len_bytes().to_numpy().astype(np.int64)
        text = np.frombuffer(found["word"].str.join("").item().encode(), np.uint8).astype(np.uint32)
        word = np.repeat(np.arange(len(row)), letters)
        owner = row[word]
        apart, together = _pieces(text, word), _pieces(text, owner)
        pieces, texts = _sets(word, apart, len(row)), _sets(owner, apart, count)
        texts |= _sets(owner, together, count)
        counts = np.bincount(row, minlength=count)
        return cls(np.cumsum(counts) - counts, counts, letters, pieces, _sizes(pieces), texts)

    def found(self, these: Indices, those: Indices) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """For each word of `these` texts: its pair, its number, and how much of it `those` have."""
        pair, word = runs(self.starts[these], self.counts[these])
        text, shared = those[pair], np.empty(len(word), np.int64)
        for start in range(0, len(word), _CACHED):
            some = slice(start, start + _CACHED)
            common = self.pieces.take(word[some], axis=0)
            common &= self.texts.take(text[some], axis=0)
            shared[some] = _sizes(common)
        return pair, word, shared / self.sizes[word]


def _pieces(text: NDArray[np.uint32], owner: Indices) -> NDArray[np.uint32]:
    """The bit of each letter with its neighbours, of which those of another owner are blank."""
    joined = owner[1:] == owner[:-1]
    piece = text * np.uint32(256)
    piece[1:] |= (text[:-1] << 16) * joined
    piece[:-1] |= text[1:] * joined
    piece *= _SPREAD
    piece ^= piece >> 15
    piece *= _SPREAD
    piece >>= 23
    return piece


def _sets(owner: Indices, bits: NDArray[np.uint32], count: int) -> _Sets:
    sets = np.zeros(count * _WORDS, np.uint64)
    np.bitwise_or.at(sets, owner * _WORDS + (bits >> 6), np.uint64(1) << (bits & 63))
    return sets.reshape(count, _WORDS)


def _sizes(sets: _Sets) -> Indices:
    # A row's eight counts are the bytes of one number, and a product sums them into the top one.
    counts = np.bitwise_count(sets).view(np.uint64)[:, 0]
    return ((counts * np.uint64(0x0101010101010101)) >> np.uint64(56)).astype(np.int64)
