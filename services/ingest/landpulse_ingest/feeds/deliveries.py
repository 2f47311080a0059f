"""One whole file of a feed: a page, or a file in a drop folder."""

import logging
from collections.abc import Iterator

import polars as pl

from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.records.batch import REJECTED, SCHEMAS, Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import InputError
from landpulse_shared.store.documents import digest_of

__all__ = ["read_or_reject", "rejection"]

log = logging.getLogger(__name__)


def rejection(reason: str, line: int | None = None) -> Batch:
    """A dead letter for input that holds no usable record."""
    log.warning("%s", reason)
    # Letters are told apart by their records, and two bad files must stay two letters.
    stand_in = digest_of(reason.encode())
    rejected = pl.DataFrame([(line, reason, stand_in, None)], schema=REJECTED, orient="row")
    return Batch("places", pl.DataFrame(schema=SCHEMAS["places"]), rejected)


def read_or_reject(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """A file's batches. One that cannot be read is a dead letter, and the feed goes on."""
    try:
        yield from read(source, options)
    except InputError as error:
        yield rejection(str(error))
