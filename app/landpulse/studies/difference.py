"""Two dates' files, compared under one set of models."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Unpack

import msgspec

from landpulse.maps.building import started
from landpulse.options import Data, LoadOptions, MapOptions, checked, files_named
from landpulse.outputs.difference import Difference
from landpulse.studies.city import read_city
from landpulse.wiring.comparison import Comparison
from landpulse_api.routes.replies import features
from landpulse_shared.errors import InputError
from landpulse_shared.progress import Progress, silent

__all__ = ["diff"]


def diff(
    old: Data | Sequence[Data],
    new: Data | Sequence[Data],
    progress: Progress = silent,
    **options: Unpack[MapOptions],
) -> Difference:
    """What changed from `old` to `new`, each an input or a list. `new` trains the models."""
    options = checked(options, MapOptions)
    olds, news = (list(one) if isinstance(one, list | tuple) else [one] for one in (old, new))
    if "city" in options:
        raise InputError("a download has one date; give two files")
    # The older inputs are read first, so that a mistake in them costs no training.
    loading = {
        name: value for name, value in options.items() if name in LoadOptions.__annotations__
    }
    before = read_city(*olds, progress=progress, **checked(loading, LoadOptions))
    grid = before.city.grid
    with ExitStack() as stack:
        system, _ = started(stack, news, progress=progress, options=options | {"crs": grid.crs})
        if not system.store.has_grid():
            raise InputError("the newer files hold no places")
        after = system.city_reader.city()
        if not grid.covers(*grid.project(after.grid.lon, after.grid.lat)):
            raise InputError("the two dates' files are of different parts of the world")
        progress("comparing the two dates")
        comparison = Comparison(system.store, system.city_reader, system.reader)
        cells, regions = comparison.of(before.city, after, before.labels)
        found = msgspec.json.decode(features(system.store, cells))
        credit = list(dict.fromkeys(system.intake.status().attribution + before.attribution))
        inputs = files_named([*olds, *news], options)
        return Difference(found, regions, comparison.functions, credit, inputs)
