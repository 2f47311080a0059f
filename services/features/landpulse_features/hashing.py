"""Hash tables over 64-bit keys, filled an array at a time."""

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.compiled import inlined, kernel

__all__ = ["KeyIndex", "Keys", "mix"]

Keys = NDArray[np.uint64]
Numbers = NDArray[np.int32]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FULLEST = 0.75


def mix(keys: Keys) -> Keys:
    """A bijection that spreads every bit over the word (the finaliser of SplitMix64)."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


class KeyIndex:
    """A set that, if `numbered`, also remembers in what order its keys first came."""

    def __init__(self, numbered: bool = False) -> None:
        self._keys = np.zeros(1024, np.uint64)
        self._numbers = np.zeros(1024 if numbered else 0, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Keys) -> tuple[NDArray[np.bool_], Numbers]:
        """Which of `keys` are new, and (if numbered) the number of each."""
        size, numbered = len(self._keys), len(self._numbers) > 0
        while self._count + len(keys) > size * _FULLEST:
            size *= 2
        if size > len(self._keys):
            grown = np.zeros(size, np.uint64), np.zeros(size if numbered else 0, np.int32)
            _move(*grown, self._keys, self._numbers)
            self._keys, self._numbers = grown
        new, numbers = np.empty(len(keys), bool), np.empty(len(keys) if numbered else 0, np.int32)
        # Zero marks a free place, so the key 0 shares one with the key 1.
        _add(new, numbers, self._keys, self._numbers, self._count, np.maximum(keys, 1))
        self._count += int(np.count_nonzero(new))
        return new, numbers


@inlined
def _place_of(table: Keys, key: np.uint64) -> int:
    at = np.int64(((key * _GOLDEN) >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))
    while table[at] != 0 and table[at] != key:
        at = (at + 1) & (len(table) - 1)
    return at  # type: ignore[return-value]


@kernel
def _add(
    new: NDArray[np.bool_], found: Numbers, table: Keys, numbers: Numbers, count: int, keys: Keys
) -> None:
    for i, key in enumerate(keys):
        at = _place_of(table, key)
        new[i] = table[at] == 0
        table[at] = key
        if len(numbers):
            if new[i]:
                numbers[at] = count
                count += 1
            found[i] = numbers[at]


@kernel
def _move(table: Keys, numbers: Numbers, old: Keys, old_numbers: Numbers) -> None:
    for i, key in enumerate(old):
        if key:
            at = _place_of(table, key)
            table[at] = key
            if len(numbers):
                numbers[at] = old_numbers[i]
