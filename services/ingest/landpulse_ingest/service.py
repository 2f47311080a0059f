"""Plain JSON from other teams' producers in; validated batches and dead letters out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from landpulse_ingest.formats.json_bodies import parse_records
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import Intake
from landpulse_ingest.records.batch import Batch
from landpulse_shared.messages import Message, Topic

__all__ = ["IngestService"]


class IngestService:
    name = "ingest"

    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def handle(self, messages: Sequence[Message]) -> None:
        topic, partition = messages[0].topic, messages[0].partition
        kind: Literal["places", "checkins"] = "places" if topic is Topic.RAW_PLACES else "checkins"
        lines: list[Message] = []
        for message in messages:
            if message.body.startswith(b"{") and b"\n" not in message.body.rstrip():
                lines.append(message)
            else:
                batch = parse_records(kind, message.body)
                self._intake.accept(batch, Origin(message.source, message.arrived))
        if lines:  # one record a message, the usual case, makes one batch
            batch = parse_records(kind, b"\n".join(message.body.rstrip() for message in lines))
            self._intake.accept(_as_sent(batch, lines), Origin(f"{topic}[{partition}]", 0))

    def work(self, partitions: Collection[int]) -> bool:
        return False


def _as_sent(batch: Batch, messages: list[Message]) -> Batch:
    """Each row's line becomes its message's offset, and a place with no time takes its arrival."""
    row = pl.col("line") - 1
    offset = pl.lit(pl.Series([message.offset for message in messages])).gather(row)
    arrived = pl.lit(pl.Series([message.arrived for message in messages])).gather(row)
    return replace(
        batch,
        rows=batch.rows.with_columns(line=offset, time=pl.coalesce("time", arrived)),
        rejected=batch.rejected.with_columns(line=offset),
    )
