"""What the API needs of the other services. `landpulse` wires them in; nothing here imports one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import polars as pl

from landpulse_shared.grid import Cells, Floats, Grid
from landpulse_shared.store import Store
from landpulse_shared.store.city_reader import CityReader

__all__ = ["Backend", "Edition", "Method", "Models", "Overview", "Reader"]

Method = Literal["kmeans", "delaunay"]


class Overview(Protocol):
    """What is true of the whole map."""

    @property
    def functions(self) -> Mapping[str, Any]:
        """By name, each with a `title`, and `figures` that hold Pearson's `r`."""

    @property
    def classes(self) -> dict[str, int]: ...
    @property
    def models(self) -> dict[str, str]: ...
    @property
    def cells(self) -> int: ...


class Edition(Protocol):
    """The whole map at one moment. Its rows are flat cells, sorted by `cell`."""

    @property
    def sequence(self) -> int: ...
    @property
    def overview(self) -> Overview: ...
    @property
    def updated(self) -> float | None: ...
    @property
    def ids(self) -> Cells: ...
    @property
    def cells(self) -> pl.DataFrame: ...
    def take(self, rows: Cells | slice, columns: Collection[str] | None = None) -> pl.DataFrame: ...


class Region(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def named_after(self) -> str | None: ...
    @property
    def function(self) -> str: ...
    @property
    def confidence(self) -> float: ...
    @property
    def satisfies(self) -> list[str]: ...
    @property
    def core(self) -> bytes: ...
    def to_feature(self, grid: Grid) -> dict[str, Any]: ...


class Reader(Protocol):
    """The fused map. A method that takes an overview needs one that this reader gave."""

    def edition(self) -> Edition: ...
    def heading(self) -> tuple[Overview, float | None]: ...
    def parse_overview(self, stored: bytes | None) -> Overview: ...
    def parse_cell(self, cell: int, stored: bytes | None, overview: Any) -> dict[str, Any]: ...
    def flat(self, cells: Cells, overview: Any) -> pl.DataFrame: ...
    def changed_since(self, sequence: int) -> tuple[int, Cells]: ...
    def regions(self, function: str) -> Sequence[Region]: ...
    def regions_version(self) -> bytes | None: ...
    def history(self, cell: int) -> list[dict[str, Any]]: ...
    def relabelled(self, limit: int) -> list[int]: ...


class Models(Protocol):
    """Answers that take the map's current models."""

    def probabilities(self, cell: int) -> dict[str, float] | None:
        """The probability of each class, if the cell has a label."""

    def shares(self, cell: int) -> dict[str, float] | None:
        """Each class's estimated share of the cell's area."""

    def why(self, cell: int) -> dict[str, Any] | None:
        """The land-use model's reasons for a cell that has a label."""

    def titles(self) -> dict[str, dict[str, str]]:
        """For each function, the titles of its sub-functions by name."""

    def functions(self, cell: int) -> dict[str, dict[str, Any]]:
        """For each function, the reasons for the cell's scores, and any `objection`."""

    def review(self) -> pl.DataFrame:
        """`cell`, `official`, `predicted` and `confidence`, the most confident first."""

    def doubt(self, cell: int) -> dict[str, Any] | None:
        """A cell's row of `review`, if it has one, with what speaks for the `predicted`."""

    def changes_since(self, seconds: float) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
        """The changed cells, with `cell`, and the changed regions as Features."""

    def topics(self) -> list[dict[str, Any]]: ...

    def most_like(
        self, cells: Cells, mixtures: Floats, row: int, limit: int
    ) -> tuple[Cells, Floats]:
        """The rows most like `row` whose topic windows do not overlap, and how alike they are."""

    def apart(self, cells: Cells) -> list[int]:
        """The positions of the cells whose topic windows overlap none that was kept before."""

    def zones(self, cells: Cells, mixtures: Floats, count: int, method: Method) -> Cells: ...


@dataclass(frozen=True)
class Backend:
    store: Store
    city_reader: CityReader
    reader: Reader
    models: Models
    read_areas: Callable[[bytes], tuple[pl.DataFrame, Any]]  # a file's columns, and its shapes
