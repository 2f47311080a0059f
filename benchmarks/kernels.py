"""`tree_kernel`, encoding included, beside scikit-learn's RBF kernel on the same cells."""

import os
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row
from landpulse.studies.city import read_city
from landpulse_classifier import tree_kernel
from landpulse_classifier.names import TREE_KERNELS
from landpulse_classifier.trees.geotrees import encode
from landpulse_shared.categories import split_path

__all__ = ["run"]

CELLS = 4000


def run(data: Path) -> list[Row]:
    """On New York's fullest cells, which share the most nodes and so cost the most."""
    taxonomy = str(data / "taxonomies/foursquare_2016.csv")
    places = read_city(data / "nyc/venues.csv.gz", taxonomy=taxonomy).city.places
    paths = places.group_by("cell").agg("category").sort("cell")["category"].to_list()
    cells = [list(map(split_path, cell)) for cell in sorted(paths, key=len)[-CELLS:]]
    tree, offsets, nodes = encode(cells)
    with threadpool_limits(1):
        baseline = _best(partial(rbf_kernel, tree.count_tops(offsets, nodes).astype(float)))
    rows = []
    for kind in TREE_KERNELS:
        one, two = (_best(partial(tree_kernel, cells, kind=kind, threads=n)) for n in (1, 2))
        what = f"tree_kernel, {kind}, {CELLS:,} cells"
        rows.append(Row(what, one, baseline, "rbf_kernel on BOC vectors", "s", 0.5))
        rows.append(Row(f"{what}, two threads", two, one, "one thread", "s", 1.6))
    return rows


def _best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=7))


if __name__ == "__main__":
    for row in run(Path(os.environ["LANDPULSE_DATA"])):
        print(f"{row.what}: {row.ours:.3f} s, {row.ratio:.2f} times as fast as {row.baseline_name}")
