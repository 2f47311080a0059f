"""The keywords that functions share. Each is the command's option of the same name."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Union

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

__all__ = [
    "DEFAULT_URL",
    "Data",
    "File",
    "LoadOptions",
    "MapOptions",
    "ReadingOptions",
    "SummaryOptions",
    "checked",
    "files_named",
    "several",
]

DEFAULT_URL = "http://127.0.0.1:8000"

File = str | os.PathLike[str]
Data = Union[File, "pd.DataFrame", "pl.DataFrame"]  # a GeoDataFrame is a pandas DataFrame
Holds = Literal["places", "checkins", "streets", "buildings", "labels"]
T = TypeVar("T")


class ReadingOptions(TypedDict, total=False):
    """How inputs are read."""

    columns: Mapping[str, str]  # our field: the input's column
    input_crs: str
    bbox: tuple[float, float, float, float]  # west, south, east, north
    boundary: Data
    boundary_where: str
    exclude: str | Iterable[str]
    min_confidence: float
    date_order: Literal["dmy", "mdy"]
    label_column: str
    label_map: Mapping[str, str]
    status_map: Mapping[str, Literal["open", "closed"]]
    kind: Holds
    kinds: Collection[Holds]  # read only these; no command has it
    layer: str
    encoding: str


class SummaryOptions(ReadingOptions, total=False):
    """How areas are read, drawn and ranked."""

    walk: str  # as in 10min or 800m
    weights: Mapping[str, float] | Iterable[str]  # or as NAME=NUMBER
    like: Data  # sites that do well
    all_columns: bool  # in a ranked table too
    catchments: bool  # each row's shape is the ground that was counted
    h3: int  # the resolution of H3 cells to take as the areas


class LoadOptions(ReadingOptions, total=False):
    """What is loaded, and onto what grid."""

    city: str
    labels: Data
    taxonomy: Data
    cell_size: float
    crs: str
    timezone: str
    as_of: str | datetime
    source: str | Iterable[str]  # NAME, or NAME=FILE for one of the files
    replace: bool
    snapshot: bool
    id_prefix: str
    mix_sources: bool


class MapOptions(LoadOptions, total=False):
    """How a map is run. What is left out stays as a stored map has it."""

    model: File  # or the name of one to train
    topic_model: File
    patterns: File | Iterable[File]
    window: str | timedelta
    confirm: bool | Callable[[str], bool]  # that a window may delete check-ins; the command's --yes
    threshold: float
    freeze_models: bool


def checked(options: Mapping[str, Any], shape: type[T]) -> T:
    """The options that are not None. Python itself would let a misspelt one through."""
    if unknown := options.keys() - shape.__annotations__.keys():
        known = ", ".join(sorted(shape.__annotations__))
        raise TypeError(f"{min(unknown)!r} is not an option here; there are {known}")
    return shape(**{name: value for name, value in options.items() if value is not None})


def several(given: Any) -> tuple[Any, ...]:
    """
    >>> several("Parking"), several(["Parking", "Bench"])
    (('Parking',), ('Parking', 'Bench'))
    """
    return (given,) if isinstance(given, str | os.PathLike) else tuple(given)


def files_named(inputs: Iterable[Any], options: Mapping[str, Any]) -> list[File]:
    """Whatever among some inputs and their options may be a file that gets read."""
    names = "labels", "taxonomy", "boundary", "model", "topic_model", "centres", "districts"
    found = [*inputs, *map(options.get, names), *several(options.get("patterns") or ())]
    return [name for name in found if isinstance(name, str | os.PathLike)]
