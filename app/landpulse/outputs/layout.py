"""What a PNG or HTML map draws, laid out on the grid with a cell's side as the unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
import polars as pl
import shapely

from landpulse.outputs.colouring import first_layer, function_of, title_of
from landpulse.outputs.geometry import Shapes
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["Layout", "Outlines"]

_INKS = ("#111111", "#e6007e", "#0033cc", "#006b2d", "#8a4b00", "#7a00e6", "#007c91", "#d40000")
_STRAYS = 0.02  # the share of cells on each side that cannot widen the frame by themselves
_NEAR = 15  # cells
_NAMED = 10


@dataclass(frozen=True)
class Outlines:
    """The regions of one function."""

    function: str
    title: str
    colour: str
    regions: list[list[Floats]]  # the rings of each, best first
    best: list[tuple[str, float]]  # the names and scores of the first few


@dataclass(frozen=True)
class Layout:
    cells: pl.DataFrame
    grid: Grid | None
    corners: Cells  # (cells, 2): each cell's lower left
    frame: tuple[int, int, int, int]  # left, bottom, right and top of the bulk of the cells
    show: str
    outlines: list[Outlines]
    attribution: Sequence[str]

    @classmethod
    def of(
        cls,
        cells: pl.DataFrame,
        grid: Grid | None,
        attribution: Sequence[str],
        regions: Sequence[Mapping[str, Any]],
        show: str | None,
    ) -> Self:
        show = first_layer(cells, show)
        if grid is None or not len(cells):
            return cls(cells, None, np.empty((0, 2), np.int64), (0, 0, 1, 1), show, [], attribution)
        corners = grid.steps(cells["cell"].to_numpy())
        # Some national grids count westwards and southwards.
        x, y = grid.project(grid.lon - np.array([0, 1e-3, 0]), grid.lat - np.array([0, 0, 1e-3]))
        signs = np.where([x[1] < x[0], y[2] < y[0]], 1, -1)
        corners = np.where(signs > 0, corners, -corners - 1)
        outlines = _outlines(regions, grid, signs)
        return cls(cells, grid, corners, _frame(corners), show, outlines, attribution)

    @property
    def caption(self) -> str:
        if not (grid := self.grid):
            return "The map has no cells"
        north = f"{abs(grid.lat):.2f}°{'NS'[grid.lat < 0]}"
        east = f"{abs(grid.lon):.2f}°{'EW'[grid.lon < 0]}"
        cells = f"{len(self.cells):,} cell{'s' * (len(self.cells) > 1)}"
        return f"{cells} of {grid.size:g} m near {north}, {east}"

    def outlines_over(self, column: str) -> list[Outlines]:
        """A function's score goes with that function's regions; any other layer with all."""
        if not (function := function_of(column)):
            return self.outlines
        return [each for each in self.outlines if each.function == function]


def _frame(corners: Cells) -> tuple[int, int, int, int]:
    low = np.quantile(corners, _STRAYS, axis=0, method="higher")
    high = np.quantile(corners, 1 - _STRAYS, axis=0, method="lower")
    reach = max((high - low).max() / 3, _NEAR)
    near = ((corners >= low - reach) & (corners <= high + reach)).all(axis=1)
    bulk = corners[near] if near.mean() > 0.5 else corners
    (left, bottom), (right, top) = bulk.min(axis=0).tolist(), (bulk.max(axis=0) + 1).tolist()
    return left, bottom, right, top


def _outlines(regions: Sequence[Mapping[str, Any]], grid: Grid, signs: Cells) -> list[Outlines]:
    ranked = sorted(regions, key=lambda region: region["properties"]["rank"])
    cores = grid.project_shapes(Shapes.from_geojson([r["geometry"] for r in ranked]).shapes)
    cores = shapely.transform(shapely.simplify(cores, 2), lambda xy: xy * signs / grid.size)
    found: dict[str, list[list[Floats]]] = {}
    best: dict[str, list[tuple[str, float]]] = {}
    for region, core in zip(ranked, cores, strict=True):
        about = region["properties"]
        named = about.get("name") or "Region", about["confidence"]
        best.setdefault(about["function"], []).append(named)
        rings = shapely.get_rings(shapely.get_parts(core))
        lines = [shapely.get_coordinates(ring).round(3) for ring in rings]
        found.setdefault(about["function"], []).append(lines)
    inks = zip(sorted(found), cycle(_INKS))
    return [Outlines(f, title_of(f), ink, found[f], best[f][:_NAMED]) for f, ink in inks]
