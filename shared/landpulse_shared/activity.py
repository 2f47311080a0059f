"""How check-ins enter models: in logarithmic steps, so that most of them change nothing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["DAYPARTS", "DAYPART_OF_HOUR", "HOURS", "steps"]

HOURS = 168  # of a week, from Monday 00:00 local time
DAYPARTS = ("weekday morning", "weekday daytime", "weekday evening", "night", "weekend daytime")

_day, _hour = np.divmod(np.arange(HOURS), 24)
DAYPART_OF_HOUR = np.select(
    [(_hour < 5) | (_hour >= 22), _day >= 5, _hour < 10, _hour < 17], [3, 4, 0, 1], 2
)


def steps(counts: ArrayLike) -> NDArray[np.uint8]:
    """0 for none, else 1 + ⌈ln n⌉: the rounded logarithm of Gao, Janowicz and Couclelis, plus one.

    >>> steps([0, 1, 2, 3, 7, 8]).tolist()
    [0, 1, 2, 3, 3, 4]
    """
    counts = np.asarray(counts)
    return ((counts > 0) + np.ceil(np.log(np.maximum(counts, 1)))).astype(np.uint8)
