"""Training and serving `context` at scale: `python -m benchmarks.land_use_scale [CELLS]`."""

import os
import resource
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

from benchmarks.land_use import city_named
from landpulse_classifier.evaluation.trials import at_size, folds_of
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.learners.context import fit_context
from landpulse_classifier.learners.machines import LANDMARKS
from landpulse_classifier.learners.metrics import figures
from landpulse_classifier.models.training import examples_for, train
from landpulse_shared.city import City
from landpulse_shared.grid.packing import pack

__all__ = ["against_exact", "large", "serving", "tiled"]

_APART = 25_000  # metres between copies of Manhattan


def tiled(city: City, labelled: pl.DataFrame, cells: int) -> tuple[City, pl.DataFrame]:
    """Copies of the places around the labels, each jittered by 20 m, with this many labels."""
    grid, rng = city.grid, np.random.default_rng(0)
    near = city.places.filter(
        np.isin(city.places["cell"], grid.within_reach(labelled["cell"].to_numpy(), 200))
    )
    places, labels, step = [], [], round(_APART / grid.size)
    for copy in range(-(-cells // labelled.height)):
        across, up = (n * step for n in divmod(copy, 12))
        x = near["x"] + across * grid.size + rng.normal(0, 20, near.height)
        y = near["y"] + up * grid.size + rng.normal(0, 20, near.height)
        places.append(near.with_columns(x, y, cell=grid.cells_at(x, y)))
        labels.append(labelled.with_columns(pl.col("cell") + (pack(across, up) - pack(0, 0))))
    return City(grid, pl.concat(places, rechunk=True)), pl.concat(labels).head(cells)


def large(city: City, labelled: pl.DataFrame, cells: int) -> None:
    city, labelled = tiled(city, labelled, cells)
    started = time.process_time()
    model = train(city, labelled)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    print(
        f"training on {cells:,} cells with {city.places.height:,} places: "
        f"{time.process_time() - started:.0f} s of CPU, {peak:.1f} GB at most, "
        f"a file of {len(model.to_bytes()) / 1e6:.0f} MB"
    )


def serving(name: str, city: City, labelled: pl.DataFrame) -> None:
    """Every labelled cell at once, and the cells in reach of one change."""
    started = time.process_time()
    model, cells = train(city, labelled), labelled["cell"].to_numpy()
    training = time.process_time() - started
    near = city.grid.within_reach(cells[[len(cells) // 2]], model.reach)
    bulk, live = (_least(lambda some=some: model.predict(city, some)) for some in (cells, near))
    print(
        f"{name}: training {training:.1f} s, {bulk / len(cells) * 1e6:.0f} µs a cell in bulk, "
        f"{live * 1e3:.0f} ms for the {len(near)} cells in reach of a change"
    )


def against_exact(city: City, labelled: pl.DataFrame) -> None:
    examples = examples_for("local", city, labelled, own_classes=True)
    rest, _, held = folds_of(examples.cells, city.grid, "blocks", 0)[0]
    known, held = examples.usable(rest), examples.usable(held)
    for landmarks in (LANDMARKS, len(known)):
        blend, _ = fit_context(known, 0, landmarks=landmarks)
        found = figures(held.labels, softmax(blend.scores(held.evidence), axis=1))
        print(
            f"{landmarks:,} landmarks for {len(known):,} cells, tested on {len(held):,}: "
            f"accuracy {found['accuracy']:.3f}, macro-F1 {found['macro_f1']:.3f}"
        )


def _least(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5))


def main(data: Path, cells: int = 200_000) -> None:
    def case(name: str, size: int) -> tuple[City, pl.DataFrame]:
        city = at_size(city_named(data, name).city, size)
        return city, label_cells(city_named(data, name).labels, city.grid)

    large(*case("Manhattan", 100), cells)
    against_exact(*case("Manhattan", 75))
    for name in ("Manhattan", "Tempe"):
        serving(name, *case(name, 200))


if __name__ == "__main__":
    main(Path(os.environ["LANDPULSE_DATA"]), *map(int, sys.argv[1:]))
