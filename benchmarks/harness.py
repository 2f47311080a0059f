"""One comparison of Landpulse with a baseline, measured in the same run."""

from dataclasses import dataclass

__all__ = ["Row"]

_LESS_IS_BETTER = ("s", "ms", "µs", "us", "seconds", "MB", "GB")


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    baseline: float | None = None
    baseline_name: str = ""
    unit: str = "s"  # a time or size, of which less is better; anything else is a rate
    target: float | str | None = None  # the ratio to reach

    @property
    def ratio(self) -> float | None:
        """How many times better than the baseline."""
        if not self.baseline or not self.ours:
            return None
        less_is_better = self.unit.split()[0] in _LESS_IS_BETTER
        return self.baseline / self.ours if less_is_better else self.ours / self.baseline
