"""What Landpulse understands in some inputs."""

from typing import Any, Unpack
from zoneinfo import ZoneInfo

from landpulse.inputs import as_input, read_options
from landpulse.options import Data, ReadingOptions, checked
from landpulse_ingest.formats.sources import sources
from landpulse_ingest.loading.inspection import inspect_sources
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError

__all__ = ["inspect"]


def inspect(
    *inputs: Data,
    taxonomy: Data | None = None,
    timezone: str | None = None,
    **options: Unpack[ReadingOptions],
) -> dict[str, Any]:
    """What `landpulse inspect --json` prints: counts, columns, extent, times and rejected rows."""
    try:
        ZoneInfo(timezone or "UTC")
    except (KeyError, ValueError, OSError):
        raise InputError(f"{timezone!r} is not a time zone") from None
    reading = read_options(checked(options, ReadingOptions))
    tree = None if taxonomy is None else read_taxonomy(as_input(taxonomy))
    return inspect_sources(sources(map(as_input, inputs)), reading, tree, timezone)
