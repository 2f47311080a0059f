"""OpenStreetMap extracts by name, downloaded through pyrosm and kept in the user's cache."""

import re
from pathlib import Path

from platformdirs import user_cache_path

from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent

__all__ = ["download_city"]


def download_city(name: str, progress: Progress = silent) -> Path:
    """The extract of a city that BBBike offers, or of a region that Geofabrik does."""
    from pyrosm.data import get_data
    from pyrosm.exceptions import DownloadError

    def report(written: int, total: int | None) -> None:
        progress(f"Downloading {name}: {written >> 20}{f' of {total >> 20}' if total else ''} MB")

    try:
        return Path(
            get_data(name, directory=user_cache_path("landpulse") / "cities", progress=report)
        )
    except DownloadError as error:
        raise InputError(f"--city {name}: {error}") from None
    except ValueError as error:
        # The rest of pyrosm's message is about its Python interface.
        found = re.search(r"Did you mean .*?\?|Use a region-qualified name.*", str(error))
        advice = (
            found[0] if found else "Cut your own at https://extract.bbbike.org and give the file."
        )
        raise InputError(f"--city: no single extract is called {name!r}. {advice}") from None
