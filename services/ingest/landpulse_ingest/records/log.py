"""What reading a file came across, besides the records that it gave."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

__all__ = ["ReadLog"]

_MOST_VALUES = 20


@dataclass
class ReadLog:
    tables: list[dict[str, Any]] = field(default_factory=list)  # how each was read
    rows: int = 0
    extra: int = 0  # records beyond a row's first, as when a shop is also a building
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    closures: Counter[str] = field(default_factory=Counter)  # what said that places had closed
    doubts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def table(self, **how: Any) -> None:
        if how not in self.tables[-100:]:
            self.tables.append(how)

    def skip(self, reason: str, rows: int) -> None:
        if rows:
            self.skipped[reason] += int(rows)

    def doubt(self, message: str, values: Iterable[tuple[str, int]] = ()) -> None:
        """Something that the user should check, and the values and row counts that raised it."""
        known = self.doubts[message]
        for value, rows in values:
            known[value if value in known or len(known) < _MOST_VALUES else "others"] += rows
