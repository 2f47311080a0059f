"""Hours on the city's clock."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

__all__ = ["local_hours", "start_of"]

_MONDAY = datetime(1969, 12, 29)  # 72 hours before 1970


def local_hours(seconds: NDArray[np.integer], timezone: str) -> NDArray[np.int64]:
    """Hours on the clock since a Monday midnight, so that `% 168` is the hour of the week."""
    if not len(seconds):
        return np.empty(0, np.int64)
    # Clocks change on quarter hours, so each quarter in the batch's span is converted once.
    quarters = seconds.astype(np.int64) // 900
    first, span = int(quarters.min()), int(np.ptp(quarters)) + 1
    dense = span < len(quarters)
    wanted = np.arange(first, first + span) if dense else quarters
    clock = (
        pl.Series(wanted * 900_000).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(timezone)
    )
    hours = clock.dt.replace_time_zone(None).to_physical().to_numpy() // 3_600_000 + 72
    return hours[quarters - first] if dense else hours


def start_of(hour: int, timezone: str) -> int:
    """When one of `local_hours` begins, in seconds since 1970.

    >>> start_of(72, "UTC"), start_of(72, "America/New_York")
    (0, 18000)
    """
    return int((_MONDAY + timedelta(hours=hour)).replace(tzinfo=ZoneInfo(timezone)).timestamp())
