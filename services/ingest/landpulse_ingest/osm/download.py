"""OpenStreetMap extracts by name, downloaded through pyrosm and kept in the user's cache."""

import re
from collections.abc import Collection
from pathlib import Path

from platformdirs import user_cache_path

from landpulse_shared.categories import fold
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent

__all__ = ["download_city"]


def download_city(name: str, progress: Progress = silent, tell: Progress = silent) -> Path:
    """The extract of a city that BBBike offers, or else of a region that Geofabrik does.

    `tell` hears what is being fetched and how large it is, before any of it is.
    """
    from pyrosm.data import available, get_data
    from pyrosm.exceptions import DownloadError

    city = _city_called(name, available["cities"])
    what = f"the city {city} from BBBike" if city else f"the whole region {name} from Geofabrik"
    told = False

    def report(written: int, total: int | None) -> None:
        nonlocal told
        size = f"{total / 1e6:,.1f} MB" if total else "a file of unknown size"
        if not told:
            told = True
            tell(f"Fetching {what}: {size}.")
        progress(f"downloading {name}: {written / 1e6:,.0f} MB of {size}")

    try:
        cache = user_cache_path("landpulse") / "cities"
        path = Path(get_data(f"cities/{city}" if city else name, directory=cache, progress=report))
    except DownloadError as error:
        raise InputError(f"--city {name}: {error}") from None
    except ValueError as error:
        # The rest of pyrosm's message is about its Python interface.
        found = re.search(r"Did you mean .*?\?|Use a region-qualified name.*", str(error))
        advice = (
            found[0] if found else "Cut your own at https://extract.bbbike.org and give the file."
        )
        raise InputError(f"--city: no single extract is called {name!r}. {advice}") from None
    if not told:
        tell(f"Using {what}, fetched earlier: {path}, {path.stat().st_size / 1e6:,.1f} MB.")
    return path


def _city_called(name: str, cities: Collection[str]) -> str | None:
    """A city that shares its name with a state is listed with a suffix.

    >>> [_city_called(name, ["NewYorkCity", "Zuerich"]) for name in ("New York", "Zürich", "Ohio")]
    ['NewYorkCity', 'Zuerich', None]
    """
    listed = {city.lower(): city for city in cities}
    german = re.sub("([äöü])", r"\1e", name.lower())
    spellings = (re.sub(r"[^a-z/]", "", fold(spelling)) for spelling in (name, german))
    keys = (spelling + suffix for spelling in spellings for suffix in ("", "city", "dc"))
    return next((listed[key] for key in keys if key in listed), None)
