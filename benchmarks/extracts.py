"""The OpenStreetMap extracts that the bundled model learns from and is judged on."""

from functools import cache
from pathlib import Path

from landpulse.studies.city import read_city
from landpulse_classifier.bundled.samples import Samples, common_taxonomy
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City
from landpulse_shared.errors import InputError

__all__ = ["SET_ASIDE", "extract", "extract_files", "training_samples"]

SET_ASIDE = (
    "las_palmas",
    "rutland",
    "rzeszow",
)  # never trained on, and no setting was chosen on them
_EARLIER = "andorra_2020", "liechtenstein_2021", "malta_2016"  # each also comes at a later date


def extract_files(data: Path) -> dict[str, Path]:
    files = [*data.glob("osm/*.osm.pbf"), *data.glob("cities/*.osm.*")]
    if not files:
        raise InputError(f"{data} has no extracts in osm/ or cities/")
    named = {file.name.partition(".")[0]: file for file in files}
    return {name: named[name] for name in sorted(named) if name not in _EARLIER}


@cache
def extract(file: Path) -> City:
    return read_city(file).city


@cache
def training_samples(data: Path) -> tuple[dict[str, Samples], Taxonomy]:
    files = extract_files(data)
    cities = {name: extract(file) for name, file in files.items() if name not in SET_ASIDE}
    taxonomy = common_taxonomy(cities.values())
    return {name: Samples.of(name, city, taxonomy) for name, city in cities.items()}, taxonomy
