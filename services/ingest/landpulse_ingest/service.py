"""Plain JSON from other teams' producers in; validated batches and dead letters out."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from landpulse_ingest.formats.json_bodies import EventKind, parse_bodies
from landpulse_ingest.loading.bodies import stamped
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import Intake
from landpulse_shared.bus import Bus
from landpulse_shared.bus.runs import arrivals_of, bodies_of
from landpulse_shared.bus.worker import dead_letters
from landpulse_shared.messages import Message, Topic

__all__ = ["IngestService"]


class IngestService:
    name, by_partition = "ingest", True

    def __init__(self, intake: Intake, bus: Bus) -> None:
        self._intake, self._bus = intake, bus

    def handle(self, messages: Sequence[Message]) -> None:
        topic, partition = messages[0].topic, messages[0].partition
        kind: EventKind = "places" if topic is Topic.RAW_PLACES else "checkins"
        origin = Origin(f"{topic}[{partition}]", messages[-1].arrived)
        parsed = parse_bodies(kind, bodies_of(messages))

        def cited(rejected: pl.DataFrame) -> pl.DataFrame:
            """A record's line is its message's offset, unless the message holds others too."""
            records = rejected["line"].to_numpy()
            at = parsed.body[records]
            offset = pl.Series([messages[n].offset for n in at.tolist()])
            alone = pl.when(pl.Series(np.bincount(parsed.body)[at] == 1))
            return rejected.with_columns(
                line=alone.then(offset).otherwise(pl.Series(parsed.line[records])),
                source=origin.name + alone.then(pl.lit("")).otherwise("@" + offset.cast(pl.String)),
            )

        batch = stamped(parsed, arrivals_of(messages)) if kind == "places" else parsed.batch
        self._intake.take(batch, origin, cited)
        self._bus.reject(dead_letters((messages[at], why) for at, why in parsed.refused.items()))

    def work(self, partitions: Collection[int]) -> bool:
        return False
