"""The files that a map is to be written to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from landpulse.notes import counted, notes
from landpulse.options import File
from landpulse.outputs.destinations import PICTURES, check_outputs, format_of, shown
from landpulse.outputs.writing import write_cells, write_regions
from landpulse_patterns.language.library import BUILTIN_NAMES
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Grid
from landpulse_shared.results.columns import COUNT, PROBABILITY, SHARE
from landpulse_shared.results.scores import PUBLIC
from landpulse_shared.week import WEEK

__all__ = ["Export"]

_OPTIONAL = {COUNT: "counts", PROBABILITY: "probabilities", SHARE: "shares"}


@dataclass(frozen=True)
class Export:
    cells: tuple[File, ...]
    regions: File | None = None
    counts: bool = False
    probabilities: bool = False
    show: str | None = None
    shares: bool = False
    unusual: File | None = None

    def check(self, inputs: Iterable[File], models: Iterable[File | None] = ()) -> None:
        """Refuse whatever can be refused before the map is made. `models` are to be saved too."""
        outputs = [*((path, "cells") for path in self.cells), (self.regions, "regions")]
        outputs.append((self.unusual, "events"))
        check_outputs([*outputs, *((path, "model") for path in models)], inputs)
        if self.show is not None:
            self._check_show(self.show)

    @property
    def needs_regions(self) -> bool:
        return bool(self.regions) or self._draws

    @property
    def _draws(self) -> bool:

        return any(format_of(path) in PICTURES for path in self.cells)

    def _check_show(self, column: str) -> None:
        """Which functions, categories and classes the map has is not known yet."""

        if not self._draws:
            raise InputError("--show colours a .png or .html map, and no output is one")
        if column in WEEK or re.fullmatch(
            rf"places|checkins|land_use(_confidence|_given|_mix)?|.+_({'|'.join(PUBLIC)})", column
        ):
            return
        if column in BUILTIN_NAMES:
            return
        if not column.startswith(tuple(_OPTIONAL)):
            raise InputError(
                f"--show takes a column, not {column!r}: land_use, land_use_confidence, places, "
                f"checkins, or a score such as shopping_plaza_score ({', '.join(PUBLIC)})"
            )
        needed = next(option for start, option in _OPTIONAL.items() if column.startswith(start))
        if not getattr(self, needed):
            raise InputError(f"--show {column} needs --{needed}")

    def write(
        self,
        cells: pl.DataFrame,
        grid: Grid | None,
        attribution: Sequence[str],
        regions: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        """`regions` are GeoJSON Features."""

        if self.regions:
            write_regions(self.regions, regions, attribution)
            notes.info(f"Wrote {counted(len(regions), 'region')} to {shown(self.regions)}")
        # Pictures come last, so that a mistaken --show costs no data.
        for path in sorted(self.cells, key=lambda path: format_of(path) in PICTURES):
            write_cells(path, cells, grid, attribution, regions, self.show)
            notes.info(f"Wrote {counted(len(cells), 'cell')} to {shown(path)}")
        if self.probabilities and cells["land_use"].null_count() == len(cells):
            notes.warning("There are no class probabilities, as the map has no land use.")
