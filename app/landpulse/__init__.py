"""A live map of what each part of a city is used for.

`build` makes a map from files or data frames, and `connect` reaches a running one. Both give a
`Map`. docs/python.md is the reference.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from landpulse_shared.errors import (
    Conflict,
    InputError,
    LandpulseError,
    NotFound,
    TooLarge,
    TooLittleData,
    Unavailable,
)

if TYPE_CHECKING:
    from landpulse.maps.building import build
    from landpulse.maps.connecting import connect, rebuild
    from landpulse.maps.map import Map
    from landpulse.maps.simulation import demo, helsinki
    from landpulse.outputs.difference import Difference
    from landpulse.studies.difference import diff
    from landpulse.studies.evaluation import Evaluation, evaluate
    from landpulse.studies.inspection import inspect
    from landpulse.studies.matching import match
    from landpulse.studies.patterns import check_pattern, patterns
    from landpulse.studies.topics import TopicStudy, study_topics

__all__ = [
    "Conflict",
    "Difference",
    "Evaluation",
    "InputError",
    "LandpulseError",
    "Map",
    "NotFound",
    "TooLarge",
    "TooLittleData",
    "TopicStudy",
    "Unavailable",
    "build",
    "check_pattern",
    "connect",
    "demo",
    "diff",
    "evaluate",
    "helsinki",
    "inspect",
    "match",
    "patterns",
    "rebuild",
    "study_topics",
]

# Imported on first use, so that `landpulse --help` loads no heavy library.
_MODULES = {
    "build": "maps.building",
    "connect": "maps.connecting",
    "rebuild": "maps.connecting",
    "Map": "maps.map",
    "demo": "maps.simulation",
    "helsinki": "maps.simulation",
    "Difference": "outputs.difference",
    "diff": "studies.difference",
    "Evaluation": "studies.evaluation",
    "evaluate": "studies.evaluation",
    "inspect": "studies.inspection",
    "match": "studies.matching",
    "check_pattern": "studies.patterns",
    "patterns": "studies.patterns",
    "TopicStudy": "studies.topics",
    "study_topics": "studies.topics",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
