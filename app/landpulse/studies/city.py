"""Inputs as a `City`, for studying one without mapping it."""

import time
from dataclasses import dataclass
from typing import Unpack

from landpulse.maps.loading import Load
from landpulse.options import Data, LoadOptions, checked
from landpulse.wiring.embedded import embedded
from landpulse_shared.city import City, Layer
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent

__all__ = ["CityData", "read_city"]


@dataclass(frozen=True)
class CityData:
    city: City
    labels: Layer
    attribution: list[str]


def read_city(
    *inputs: Data, progress: Progress = silent, **options: Unpack[LoadOptions]
) -> CityData:
    """The inputs go through ingest and features, so this is the city that a map would see."""
    options = checked(options, LoadOptions)
    if not (inputs or "city" in options):
        raise InputError("give a FILE of places, or --city NAME")
    with embedded(None) as system, system.running(["features"]):
        system.bus.watched = ("features",)
        load = Load(system.intake, options, progress)
        with load.loader.holding():
            load.send(inputs, quiet=True)
        while not system.store.features_settled():
            time.sleep(0.02)
        if not system.store.has_grid():
            raise InputError("the files hold no places")
        reader = system.city_reader
        return CityData(reader.city(), reader.labels(), system.intake.status().attribution)
