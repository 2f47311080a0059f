"""Files as a `City`, for commands that study a city without mapping it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from landpulse.cli.options import Inputs
from landpulse.maps.loading import load, loader_for
from landpulse.wiring.system import embedded
from landpulse_shared.city import City, Layer
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent

__all__ = ["CityData", "survey", "survey_inputs"]


@dataclass(frozen=True)
class CityData:
    city: City
    labels: Layer
    attribution: list[str]


def survey(files: Sequence[Any], progress: Progress = silent, **given: Any) -> CityData:
    """`given` are fields of `Inputs`, such as `taxonomy`, `labels`, `cell_size` and `reading`."""
    return survey_inputs(Inputs(tuple(map(str, files)), **given), progress)


def survey_inputs(inputs: Inputs, progress: Progress = silent) -> CityData:
    """The files go through ingest and features, so this is the city that a map would see."""
    with embedded(None) as system, system.running(["features"]):
        system.bus.watched = ("features",)
        loader = loader_for(system.intake, inputs, progress)
        with loader.holding():
            load(loader, inputs, quiet=True)
        while not system.store.features_settled():
            time.sleep(0.02)
        if not system.store.has_grid():
            raise InputError("the files hold no places")
        return CityData(
            system.city_reader.city(),
            system.city_reader.labels(),
            system.intake.status().attribution,
        )
