"""Arrays with a row for each place, which grow as places appear."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Columns", "Slots"]

Slots = NDArray[np.int32]  # rows of `Columns`


class Columns(dict[str, NDArray[Any]]):
    def __init__(self, **dtypes: Any) -> None:
        super().__init__({name: np.zeros(0, dtype) for name, dtype in dtypes.items()})

    def reserve(self, rows: int) -> None:
        """Make room for `rows`. New rows hold zeros, or None."""
        for name, old in self.items():
            if rows > len(old):
                make = np.empty if old.dtype == object else np.zeros
                self[name] = make((rows + rows // 4, *old.shape[1:]), old.dtype)
                self[name][: len(old)] = old
