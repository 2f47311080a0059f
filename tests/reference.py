"""A one-shot map, which every other way of running must reproduce."""

import polars as pl
from polars.testing import assert_frame_equal

from tests.running import landpulse


class Reference:
    def __init__(self, inputs, folder):
        self._folder = folder
        self._labels = inputs[inputs.index("--labels") + 1]
        self.land_use, self.topics = folder / "land-use.model", folder / "topics.model"
        self.said = landpulse(
            *("map", *inputs, "-o", folder / "cells.parquet"),
            *("--save-model", self.land_use, "--save-topic-model", self.topics),
        ).stderr
        self.cells = pl.read_parquet(folder / "cells.parquet").sort("cell_id")

    def lend_models(self, *target, env=None):
        """With the labels, which the cells show too."""
        landpulse("ingest", "--labels", self._labels, *target, env=env)
        for kind, file in (("land_use", self.land_use), ("topics", self.topics)):
            landpulse("models", "load", file, "--kind", kind, *target, env=env)

    def assert_same(self, live):
        file = self._folder / "exported.parquet"
        landpulse("export", "--url", live.url, "-o", file)
        assert_frame_equal(pl.read_parquet(file).sort("cell_id"), self.cells, check_exact=True)
