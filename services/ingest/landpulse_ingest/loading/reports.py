"""What became of a file's rows. Each is loaded, merged, closed, skipped or rejected."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from landpulse_ingest.loading.intake import Outcome, Problem
from landpulse_ingest.records.batch import Batch, RecordKind
from landpulse_ingest.records.log import ReadLog

__all__ = ["Distinct", "Report", "described", "kept_rows"]

_NOUNS = {"checkins": "check-ins", "localities": "neighbourhoods"}

_EXAMPLES = 20
_FATES = ("loaded", "merged", "closed", "skipped", "rejected")


def kept_rows(batch: Batch, outcome: Outcome) -> pl.DataFrame:
    kept = np.ones(len(batch.rows), bool)
    kept[outcome.left_out] = False
    return batch.rows.filter(kept) if outcome.left_out else batch.rows


class Distinct:
    """The latest version of each thing. Hashes only, as a slice of text keeps its batch alive."""

    def __init__(self) -> None:
        self._visits: list[np.ndarray] = []
        self._things: dict[RecordKind, list[pl.DataFrame]] = defaultdict(list)

    def add(self, kind: RecordKind, rows: pl.DataFrame, *carried: pl.Expr) -> None:
        if kind == "checkins":
            self._visits.append(rows.select("place_id", "user_id", "time").hash_rows().to_numpy())
        else:
            marks = pl.col("id").hash(), pl.col("time").fill_null(2**62), "closed"
            self._things[kind].append(rows.select(*marks, *carried))

    def standing(self, kind: RecordKind) -> pl.DataFrame | None:
        if kind not in self._things:
            return None
        ordered = pl.concat(self._things[kind]).sort("time", "closed", maintain_order=True)
        return ordered.unique("id", keep="last").filter(~pl.col("closed"))

    def counts(self) -> Counter[str]:
        counts = Counter[str]()
        for kind, parts in self._things.items():
            if any(part["closed"].any() for part in parts):
                counts[kind] = len(self.standing(kind))  # type: ignore[arg-type]
            else:
                counts[kind] = _count_distinct([part["id"].to_numpy() for part in parts])
        if self._visits:
            counts["checkins"] = _count_distinct(self._visits)
        return counts


def _count_distinct(parts: list[np.ndarray]) -> int:
    hashes = np.concatenate(parts)
    hashes.sort()
    return len(hashes) - int((hashes[1:] == hashes[:-1]).sum())


@dataclass
class Report:
    """What became of one file."""

    name: str
    log: ReadLog = field(default_factory=ReadLog)
    accepted: Counter[str] = field(default_factory=Counter)  # records by kind
    loaded: Counter[str] = field(default_factory=Counter)  # distinct, open things by kind
    closed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # for rejecting rows
    problems: list[Problem] = field(default_factory=list)  # of the first rejected rows
    unknown: Counter[str] = field(default_factory=Counter)
    apart: bool = False  # it became a source of its own, as an earlier file used its ids
    _excluded: int = 0
    _distinct: Distinct = field(default_factory=Distinct, repr=False)

    def add(self, batch: Batch, outcome: Outcome) -> None:
        rows = kept_rows(batch, outcome)
        self._distinct.add(batch.kind, rows)
        self.accepted[batch.kind] += outcome.accepted
        self.closed += int(rows["closed"].sum()) if "closed" in rows else 0
        self._excluded += len(outcome.left_out) + len(batch.rejected) - outcome.rejected
        self.reasons.update(outcome.reasons)
        self.problems += outcome.errors[: _EXAMPLES - len(self.problems)]
        self.unknown.update(outcome.unknown_categories)

    def settle(self) -> "Report":
        """Count what was distinct among the records added since the last call."""
        self.loaded.update(self._distinct.counts())
        self._distinct = Distinct()
        return self

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    @property
    def errors(self) -> list[str]:
        return [f"line {p.line}: {p.reason}" if p.line else p.reason for p in self.problems[:5]]

    def account(self) -> dict[str, Any]:
        """`read` and `extra` add up to the five fates."""
        skipped = self.log.skipped + Counter({"excluded category": self._excluded})
        merged = self.accepted.total() - self.loaded.total() - self.closed
        return {
            "file": self.name,
            "read": self.log.rows,
            "extra": self.log.extra,
            "loaded": self.loaded.total(),
            "merged": merged,
            "closed": self.closed,
            "skipped": skipped.total(),
            "rejected": self.rejected,
            "reasons": {
                "merged": {"same id, or same check-in, as another row": merged} if merged else {},
                "closed": dict(self.log.closures.most_common(_EXAMPLES)),
                "skipped": dict(skipped.most_common()),
                "rejected": dict(self.reasons.most_common(_EXAMPLES)),
            },
        }

    def doubts(self) -> list[str]:
        return [
            message.replace("{}", _tallied(dict(values.most_common()), 8))
            for message, values in self.log.doubts.items()
        ]

    def __str__(self) -> str:
        counts = [
            f"{n:,} {_NOUNS.get(kind, kind).removesuffix('s' * (n == 1))}"
            for kind, n in (self.loaded or self.accepted).items()
            if n
        ]
        counts += [f"{self.rejected:,} rejected"] if self.rejected else []
        return f"{self.name}: {', '.join(counts) or 'nothing open to load'}"


def described(
    tables: list[dict[str, Any]], account: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """How a file was read and what became of its rows, as headings and lines."""
    for table in tables:
        how = (table.get(key) for key in ("format", "layer", "encoding", "profile", "kind", "crs"))
        yield "Read as", ", ".join(filter(None, how))
        if table["columns"]:
            yield "Columns", ", ".join(f"{ours}={name}" for ours, name in table["columns"].items())
    read = f"{account['read']:,} read"
    if account["extra"]:
        read += f", which give {account['read'] + account['extra']:,} records"
    yield "Rows", f"{read} = " + " + ".join(f"{account[fate]:,} {fate}" for fate in _FATES)
    for fate, reasons in account["reasons"].items():
        if reasons and account[fate]:
            yield fate.capitalize(), _tallied(reasons, 5)


def _tallied(counts: Mapping[str, int], most: int) -> str:
    shown = [f"{count:,} × {why}" for why, count in counts.items()]
    return "; ".join(shown[:most] + ["..."] * (len(shown) > most))
