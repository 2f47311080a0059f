"""The options that say which files to write, and the writing of them."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from landpulse.cli.terminal import say
from landpulse_shared.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from landpulse_shared.grid import Grid

__all__ = ["Outputs", "output_options"]

_READ = ("labels", "taxonomy", "boundary")  # options that name a file, beside the arguments


@dataclass(frozen=True)
class Outputs:
    cells: tuple[Path, ...]
    regions: Path | None = None
    counts: bool = False
    probabilities: bool = False
    show: str | None = None
    sources: tuple[Path, ...] = ()  # what the command reads, and so must not replace

    def check(self) -> None:
        """Refuse whatever can be refused before the map is made."""
        from landpulse.outputs import check_output

        for path in self.cells:
            check_output(path, "cells")
        if self.regions:
            check_output(self.regions, "regions")
        paths = [*self.cells, *filter(None, [self.regions])]
        for one, other in itertools.combinations(paths, 2):
            # Two spellings may be one file on Windows and macOS.
            if os.path.realpath(one).casefold() == os.path.realpath(other).casefold():
                raise InputError(f"{other} is named for two outputs; give each its own name")
        for path, source in itertools.product(paths, self.sources):
            if path.exists() and os.path.isfile(source) and path.samefile(source):  # noqa: PTH113
                raise InputError(f"{path} is an input too; give the output another name")
        if self.show is not None:
            self._check_show(self.show)

    @property
    def needs_regions(self) -> bool:
        return bool(self.regions) or self._draws

    @property
    def _draws(self) -> bool:
        from landpulse.outputs import PICTURES, format_of

        return any(format_of(path) in PICTURES for path in self.cells)

    def _check_show(self, column: str) -> None:
        """Which functions, categories and classes the map has is not known yet."""
        from landpulse_fusion.records import SCORES
        from landpulse_shared.results.columns import COUNT, PROBABILITY

        if not self._draws:
            raise InputError("--show colours a .png or .html map, and no output is one")
        if re.fullmatch(rf"places|checkins|land_use(_confidence)?|.+_({'|'.join(SCORES)})", column):
            return
        if not column.startswith((COUNT, PROBABILITY)):
            raise InputError(
                f"--show takes a column, not {column!r}: land_use, land_use_confidence, places, "
                f"checkins, or a score such as shopping_plaza_pattern ({', '.join(SCORES)})"
            )
        needed = "counts" if column.startswith(COUNT) else "probabilities"
        if not getattr(self, needed):
            raise InputError(f"--show {column} needs --{needed}")

    def write(
        self,
        cells: "pl.DataFrame",
        grid: "Grid | None",
        attribution: Sequence[str],
        regions: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        """`regions` are GeoJSON Features."""
        from landpulse.outputs import PICTURES, format_of, write_cells, write_regions

        if self.regions:
            write_regions(self.regions, regions, attribution)
            say(f"Wrote {_counted(len(regions), 'region')} to {self.regions}")
        # Pictures come last, so that a mistaken --show costs no data.
        for path in sorted(self.cells, key=lambda path: format_of(path) in PICTURES):
            write_cells(path, cells, grid, attribution, regions, self.show)
            say(f"Wrote {_counted(len(cells), 'cell')} to {path}")
        if self.probabilities and cells["land_use"].null_count() == len(cells):
            say("There are no class probabilities, as the map has no land use.")


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the output options to a command, which receives an `Outputs` as `outputs`."""

    @click.option(
        "-o",
        "--output",
        required=True,
        multiple=True,
        type=Path,
        metavar="CELLS",
        help="The file of cells: .geojson, .gpkg, .parquet, .csv, .png or .html. May be repeated.",
    )
    @click.option(
        "--regions",
        type=Path,
        metavar="REGIONS",
        help="Write the regions too: .geojson, .gpkg, .parquet or .csv.",
    )
    @click.option("--counts", is_flag=True, help="Add the places in each top category.")
    @click.option("--probabilities", is_flag=True, help="Add each land use's probability.")
    @click.option(
        "--show", metavar="COLUMN", help="What colours a .png or .html.  [default: land_use]"
    )
    @functools.wraps(command)
    def with_outputs(**given: Any) -> Any:
        every = click.get_current_context().params
        sources = filter(None, [*every.get("files", ()), *map(every.get, _READ)])
        chosen = map(given.pop, ("output", "regions", "counts", "probabilities", "show"))
        outputs = Outputs(*chosen, sources=tuple(map(Path, sources)))  # type: ignore[misc]
        return command(outputs=outputs, **given)

    return with_outputs
