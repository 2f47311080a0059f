"""What speaks for and against two named records being one place. Each measure is symmetric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.matching.records import Records, hashes
from landpulse_features.matching.trigrams import Indices, Spelling
from landpulse_features.matching.words import kind_bits, letters, sounds, words

__all__ = ["Measures", "address_evidence", "name_evidence"]

Measures = dict[str, NDArray[Any]]

_FOUND = 0.5  # of a word's pieces
_NOISE = 0.25  # the share of a word's pieces that an unrelated name may well have
_VAGUE = ("building", "street", "side", "office", "shop", "food", "stop")
_HOSTS = ("mall", "station")
# What a larger place often has inside it, under its own name.
_PARTS = (
    "library",
    "pharmacy",
    "optician",
    "fitness",
    "parking",
    "atm",
    "room",
    "books",
    "nursery",
)


@dataclass(frozen=True)
class _Side:
    """How much of one name the other has."""

    whole: NDArray[np.float64]  # by letters
    first: NDArray[np.float64]  # of its first own word
    rare: NDArray[np.float64]  # its own words that are found, each by how few names nearby have it
    rarest: NDArray[np.float64]
    extra: NDArray[np.float64]  # its words that are not found
    mark_extra: NDArray[np.bool_]  # a number or a single letter


def name_evidence(records: Records, sharers: Indices, left: Indices, right: Indices) -> Measures:
    """Names are compared by their letters, and those of two scripts by their consonants too."""
    names = records.names.with_columns(sharers=sharers)
    same = records.run_on[left] == records.run_on[right]
    measures = _names(names, left, right, same)
    across = np.flatnonzero(records.script[left] != records.script[right])
    if len(across):
        heard = _names(names, left[across], right[across], same[across], by_sound=True)
        better = heard["found_least"] > measures["found_least"][across]
        for name, values in heard.items():
            measures[name][across[better]] = values[better]
    return measures


def _names(
    names: pl.DataFrame,
    left: Indices,
    right: Indices,
    same: NDArray[np.bool_],
    by_sound: bool = False,
) -> Measures:
    rows, left, right = _renumbered(left, right)
    names = names.filter(pl.col("row").is_in(pl.Series(rows, dtype=pl.UInt32).implode()))
    names = names.with_columns(row=rows.searchsorted(names["row"].to_numpy()))
    spelling = Spelling.of(sounds(names) if by_sound else names, len(rows))
    own, kind = names["own"].to_numpy(), names["kind"].to_numpy()
    rarity = own / np.sqrt(np.maximum(names["sharers"].to_numpy(), 1))
    mark = names["word"].str.contains(r"^(\d+|[a-z])$").to_numpy()
    text = hashes(names["word"]) & 0xFFFFFFFF
    marks = (names["row"].to_numpy() << 32 | text)[mark]
    kinds = np.bitwise_or.reduceat(kind, spelling.starts)

    def side(these: Indices, those: Indices) -> _Side:
        pair, word, share = spelling.found(these, those)
        starts = np.flatnonzero(np.diff(pair, prepend=-1))
        size, mine, marked = spelling.letters[word], own[word], mark[word]
        # A mark has so few pieces that chance could supply them, so it is looked for exactly.
        share[marked] = np.isin(those[pair[marked]] << 32 | text[word[marked]], marks)
        share[same[pair]] = 1
        share[(kind[word] & kinds[those[pair]] > 0) & ~mine] = 1
        missing = share < _FOUND
        share = np.maximum(share - _NOISE, 0) / (1 - _NOISE)
        rare = share * rarity[word]
        return _Side(
            whole=np.bincount(pair, share * size) / np.bincount(pair, size),
            first=share[mine][np.diff(pair[mine], prepend=-1) > 0],
            rare=np.add.reduceat(rare, starts),
            rarest=np.maximum.reduceat(rare, starts),
            extra=np.add.reduceat(missing, starts, dtype=np.float64),
            mark_extra=np.bincount(pair, missing & marked) > 0,
        )

    one, other = side(left, right), side(right, left)
    vague, hosts, parts = (np.uint64(kind_bits(*some)) for some in (_VAGUE, _HOSTS, _PARTS))
    a, b = kinds[left] & ~vague, kinds[right] & ~vague
    # The kinds that a name adds to one that already says what it is.
    a_adds, b_adds = (a & ~b) * (kinds[right] > 0), (b & ~a) * (kinds[left] > 0)
    agree = a & b > 0
    return {
        "found_least": np.minimum(one.whole, other.whole),
        "found_most": np.maximum(one.whole, other.whole),
        "first_found": np.minimum(one.first, other.first),
        "rare_words": np.log1p(np.minimum(one.rare, other.rare)),
        "rarest_word": np.minimum(one.rarest, other.rarest),
        "extra_words": np.log1p(one.extra + other.extra),
        "same_name": one.extra + other.extra == 0,
        "same_kind": agree,
        "added_kind": a_adds | b_adds > 0,
        "added_part": (a_adds | b_adds) & parts > 0,
        "same_letters": same,
        "apart": ~same
        & (
            (one.mark_extra & other.mark_extra)  # Terminal 1, Terminal 2
            | ((a > 0) & (b > 0) & ~agree)  # Uptown Coffee, Uptown Dental
            | (np.maximum(one.first, other.first) < _NOISE)  # Zara Westfield, Mango Westfield
            # Union Station, and Union Station Cafe or Subway Union Station
            | ((a & hosts > 0) & ((b_adds > 0) | (other.first < _FOUND)) & (a_adds == 0))
            | ((b & hosts > 0) & ((a_adds > 0) | (one.first < _FOUND)) & (b_adds == 0))
        ),
    }


def address_evidence(records: Records, left: Indices, right: Indices) -> Measures:
    """All false where either record has no address."""
    known = records.addresses.is_not_null().to_numpy()
    both = known[left] & known[right]
    names = ("same_street", "other_street", "same_number", "other_number")
    measures = {name: np.zeros(len(left), bool) for name in names}
    if not both.any():
        return measures
    rows, left, right = _renumbered(left[both], right[both])
    found = words(letters(records.addresses.gather(rows)))
    numbers = found.select("row", number=pl.col("word").str.extract(r"^(\d{1,5})[a-z]?$"))
    numbers = numbers.drop_nulls().group_by("row").agg(pl.col("number").cast(pl.Int32).head(2))
    held = np.full((2, len(rows)), np.nan)
    for nth in (0, 1):
        held[nth, numbers["row"]] = numbers["number"].list.get(nth, null_on_oob=True)
    # In `Forbes Avenue, 12` and `12 5th Ave, at Craig St`, the first word that is no house number.
    streets = found.filter(pl.col("kind") == 0, pl.col("word").str.contains("^[a-z]{3}"))
    spelling = Spelling.of(streets, len(rows))
    same_street = np.zeros(len(left), bool)
    for these, those in (left, right), (right, left):
        pair, word, share = spelling.found(these, those)
        same_street[pair[(share > _FOUND) & (word == spelling.starts[these[pair]])]] = True
    streeted = (spelling.counts[left] > 0) & (spelling.counts[right] > 0)
    same_number = (held[0, left] == held[:, right]).any(0) | (held[1, left] == held[0, right])
    numbered = ~np.isnan(held[0, left] + held[0, right])
    values = same_street, streeted & ~same_street, same_number, numbered & ~same_number
    for name, value in zip(names, values, strict=True):
        measures[name][both] = value
    return measures


def _renumbered(left: Indices, right: Indices) -> tuple[Indices, Indices, Indices]:
    """The rows that are in any pair, and the pairs as positions among those."""
    used = np.zeros(max(left.max(), right.max()) + 1, bool)
    used[left] = used[right] = True
    position = np.cumsum(used) - 1
    return np.flatnonzero(used), position[left], position[right]
