"""Many requests or raw messages, validated and published as one batch, yet told apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from landpulse_ingest.formats.json_bodies import EventKind, Parsed, parse_bodies
from landpulse_ingest.loading.events import REQUEST, Origin, Verdict
from landpulse_ingest.loading.intake import MAX_LISTED, Intake, Problem, Receipt, positions
from landpulse_ingest.loading.listings import prefixed
from landpulse_ingest.records.batch import Batch
from landpulse_shared.errors import InputError
from landpulse_shared.store.documents import digest_of

__all__ = ["accept_requests", "stamped"]


def stamped(parsed: Parsed, arrivals: ArrayLike) -> Batch:
    """The places, of which one with no time takes the arrival of its body."""
    batch = parsed.batch
    arrived = pl.Series(np.asarray(arrivals, np.int64)[parsed.body[batch.rows["line"].to_numpy()]])
    return replace(batch, rows=batch.rows.with_columns(pl.col("time").fill_null(arrived)))


def accept_requests(
    intake: Intake, kind: EventKind, source: str, bodies: Sequence[bytes], arrivals: Sequence[int]
) -> list[Receipt | InputError]:
    """Each one's answer. When this returns, the accepted events are durable."""
    parsed = parse_bodies(kind, bodies)
    batch = stamped(parsed, arrivals) if kind == "places" else parsed.batch
    batch = prefixed(batch, intake.id_prefix(source))
    if len(bodies) > 1 and not intake.has_grid() and len(positions(batch)):
        # The one that places the map is a load, whose undoing must take no other's records.
        half = len(bodies) // 2
        return [
            *accept_requests(intake, kind, source, bodies[:half], arrivals[:half]),
            *accept_requests(intake, kind, source, bodies[half:], arrivals[half:]),
        ]
    if batch.rows["lon"].count():  # only a place has a category that can be unknown
        requests = pl.Series(REQUEST, parsed.body[batch.rows["line"].to_numpy()])
        batch = replace(batch, rows=batch.rows.hstack([requests]))

    def cited(rejected: pl.DataFrame) -> pl.DataFrame:
        records = rejected["line"].to_numpy()
        request = pl.Series(REQUEST, parsed.body[records])
        digests = {at: digest_of(bodies[at]) for at in request.unique()}
        digest = request.replace_strict(digests)
        return rejected.with_columns(request, line=parsed.line[records], digest=digest)

    verdict = intake.take(batch, Origin("http", max(arrivals), source), cited)
    receipts = _receipts(np.bincount(parsed.body, minlength=len(bodies)).tolist(), verdict)
    return [parsed.refused.get(at, receipt) for at, receipt in enumerate(receipts)]


def _receipts(records: list[int], verdict: Verdict) -> list[Receipt]:
    receipts = [Receipt(count, 0, [], {}) for count in records]
    if len(rejected := verdict.rejected):
        for at, count in rejected[REQUEST].value_counts().iter_rows():
            receipts[at].accepted, receipts[at].rejected = records[at] - count, count
        for at, line, reason in _listed(rejected.sort("line"), "line", "reason"):
            receipts[at].errors.append(Problem(line, reason))
    if len(verdict.unknown):
        counts = verdict.unknown.group_by(REQUEST, "path").len()
        commonest = counts.sort("len", "path", descending=[True, False])
        for at, path, count in _listed(commonest, "path", "len"):
            receipts[at].unknown_categories[path] = count
    return receipts


def _listed(rows: pl.DataFrame, *columns: str) -> list[tuple]:
    """As many of each request's rows as its receipt lists."""
    first = pl.int_range(pl.len()).over(REQUEST) < MAX_LISTED
    return rows.filter(first).select(REQUEST, *columns).rows()
