"""What a user would write to match two tables of places.

python -m benchmarks.rapidfuzz_join LEFT.csv RIGHT.csv PAIRS.csv
"""

import sys

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process, utils
from scipy.spatial import KDTree

_DEGREE = 111_195  # metres


def join(left: pl.DataFrame, right: pl.DataFrame, reach: float) -> pl.DataFrame:
    """A k-d tree's pairs, scored in one call on names that are prepared once."""
    one, other = (KDTree(side.select("x", "y").to_numpy()) for side in (left, right))
    near = one.sparse_distance_matrix(other, reach, output_type="ndarray")
    ours, theirs = (
        np.array(list(map(utils.default_process, side["name"])), object) for side in (left, right)
    )
    ratio = process.cpdist(
        ours[near["i"]], theirs[near["j"]], scorer=fuzz.token_set_ratio, score_cutoff=80
    )
    near, ratio = near[ratio > 0], ratio[ratio > 0]
    ids = {"left_id": left["id"][near["i"].copy()], "right_id": right["id"][near["j"].copy()]}
    return pl.DataFrame({**ids, "score": ratio})


def join_files(left: str, right: str, output: str) -> None:
    sides = [pl.read_csv(file, schema_overrides={"name": pl.String}) for file in (left, right)]
    shrink = np.cos(np.radians(sides[0]["lat"].mean()))
    metres = {"x": pl.col("lon") * _DEGREE * shrink, "y": pl.col("lat") * _DEGREE}
    join(*(side.with_columns(**metres) for side in sides), 500).write_csv(output)


if __name__ == "__main__":
    join_files(*sys.argv[1:])
