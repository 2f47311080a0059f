"""Geo-Trees (section 4.2), many at a time, as subtrees of one numbered taxonomy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.categories import split_path
from landpulse_shared.compiled import kernel
from landpulse_shared.errors import InputError

__all__ = ["Cell", "GeoTrees", "Ints", "Path", "Postings", "Taxonomy", "encode", "offsets_of"]

Ints = NDArray[np.int64]
Path = Sequence[str] | str  # ("Food", "Bakery") or "Food > Bakery"
Cell = Iterable[Path]


def offsets_of(lengths: Any) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def _names(path: Path) -> tuple[str, ...]:
    return split_path(path) if isinstance(path, str) else tuple(path)


@dataclass(frozen=True)
class Taxonomy:
    """Every node of some paths, in preorder with children sorted by name. The root is 0."""

    paths: Sequence[Sequence[str]]

    def __post_init__(self) -> None:
        if (
            len(self.paths[0])
            or (self.parents[1:] >= np.arange(1, len(self))).any()
            or (self.depths[1:] < 1).any()
        ):
            raise ValueError("the taxonomy is not in preorder")

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        nodes = {names[:n] for names in map(_names, paths) for n in range(len(names) + 1)}
        return cls(sorted(nodes | {()}))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def _numbers(self) -> dict[Path, int]:
        return {tuple(path): number for number, path in enumerate(self.paths)}

    @cached_property
    def parents(self) -> Ints:
        return np.array([self._numbers[tuple(path[:-1])] for path in self.paths])

    @cached_property
    def depths(self) -> Ints:
        return np.array([len(path) for path in self.paths])

    @cached_property
    def tops(self) -> Ints:
        """Each node's top-level category, counted from 0; the root's is -1."""
        return np.cumsum(self.depths == 1) - 1

    def find(self, path: Path) -> int:
        """The node of a path, or of its nearest known ancestor."""
        names = _names(path)
        while names not in self._numbers:
            names = names[:-1]
        return self._numbers[names]

    def grow(self, offsets: Ints, places: Ints) -> "GeoTrees":
        """The tree of each run of `places`, which are nodes: the union of their paths."""
        starts, owners = np.zeros(len(offsets), np.int64), np.full(len(self), -1)
        room = np.empty(len(offsets) + len(places) * self.depths.max(), np.int64)
        _grow(starts, room, owners, offsets, places, self.parents)
        nodes = room[: starts[-1]].copy()
        return GeoTrees(starts, nodes, self.depths[nodes])

    def count_tops(self, offsets: Ints, places: Ints) -> NDArray[np.float32]:
        """The bag of concepts (section 4.1) of each run of `places`."""
        cells, width = len(offsets) - 1, self.tops[-1] + 2
        slots = np.repeat(np.arange(cells) * width, np.diff(offsets)) + self.tops[places] + 1
        counts = np.bincount(slots, minlength=cells * width).reshape(cells, width)
        return counts[:, 1:].astype(np.float32)


def encode(cells: Iterable[Cell], taxonomy: Taxonomy | None = None) -> tuple[Taxonomy, Ints, Ints]:
    """A taxonomy (that of `cells` unless given), and each cell as a run of its places' nodes."""
    listed = [cell if isinstance(cell, list | str) else list(cell) for cell in cells]
    if any(isinstance(cell, str) for cell in listed):
        raise InputError("a cell is a list of category paths, such as [('Food', 'Bakery')]")
    paths = [p if isinstance(p, tuple | str) else tuple(p) for p in chain.from_iterable(listed)]
    distinct = set(paths)
    taxonomy = taxonomy or Taxonomy.of(distinct)
    nodes = {path: taxonomy.find(path) for path in distinct}
    places = np.fromiter(map(nodes.__getitem__, paths), np.int64, len(paths))
    return taxonomy, offsets_of([len(cell) for cell in listed]), places


class Postings(NamedTuple):
    """An inverted index: the trees that hold `keys[k]` are `trees[offsets[k]:offsets[k + 1]]`."""

    keys: Ints
    offsets: Ints
    trees: NDArray[np.uint32]
    ranks: NDArray[np.uint32]


@dataclass(frozen=True)
class GeoTrees:
    """Tree `i` is `nodes[offsets[i]:offsets[i + 1]]`, in preorder."""

    offsets: Ints
    nodes: Ints
    depths: Ints

    def __post_init__(self) -> None:
        # Compiled code trusts these arrays, and they may come from a model file.
        offsets, depths = self.offsets, self.depths
        if not (offsets[0] == 0 and offsets[-1] == len(self.nodes) == len(depths)):
            raise ValueError("the trees' arrays do not belong together")
        if (
            np.diff(offsets).min(initial=1) < 1
            or np.diff(depths).max(initial=0) > 1
            or depths.min(initial=0) < 0
        ):
            raise ValueError("the trees are not in preorder")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Ints) -> "GeoTrees":
        lengths = np.diff(self.offsets)[rows]
        offsets = offsets_of(lengths)
        taken = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return GeoTrees(offsets, self.nodes[taken], self.depths[taken])

    @cached_property
    def shape(self) -> tuple[NDArray[np.uint32], Ints]:
        """Each node's rank among its siblings, and its production: a hash of its children."""
        ranks, children = np.zeros((2, len(self.nodes)), np.uint32)
        productions, latest = self.nodes.copy(), np.zeros(self.depths.max(initial=0) + 1, np.int64)
        _shape(ranks, productions, children, latest, self.nodes, self.depths)
        return ranks, productions

    @cached_property
    def by_node(self) -> Postings:
        return self._index(self.nodes)

    @cached_property
    def by_production(self) -> Postings:
        return self._index(self.shape[1])

    def _index(self, keys: Ints) -> Postings:
        order = np.argsort(keys, kind="stable")
        distinct, firsts = np.unique(keys[order], return_index=True)
        trees = np.arange(len(self), dtype=np.uint32).repeat(np.diff(self.offsets))
        return Postings(distinct, np.append(firsts, len(keys)), trees[order], self.shape[0][order])


@kernel
def _grow(
    starts: Ints, nodes: Ints, owner: Ints, offsets: Ints, places: Ints, parents: Ints
) -> None:
    end = 0
    for tree in range(len(offsets) - 1):
        nodes[end], owner[0] = 0, tree
        end += 1
        for place in range(offsets[tree], offsets[tree + 1]):
            node = places[place]
            while owner[node] != tree:
                at = end  # an insertion sort, since trees are small
                while nodes[at - 1] > node:
                    nodes[at] = nodes[at - 1]
                    at -= 1
                nodes[at], owner[node] = node, tree
                end += 1
                node = parents[node]
        starts[tree + 1] = end


@kernel
def _shape(
    ranks: Any, productions: Ints, children: Any, latest: Ints, nodes: Ints, depths: Ints
) -> None:
    """A leaf's production stays its own number; any other is negative."""
    for entry in range(len(nodes)):
        depth = depths[entry]
        latest[depth] = entry
        if entry and depth:
            parent = latest[depth - 1]
            ranks[entry] = children[parent]
            children[parent] += 1
            mixed = productions[parent] * 0x5851F42D4C957F2D + nodes[entry]
            mixed = (mixed ^ ((mixed >> 32) & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D
            productions[parent] = (mixed ^ ((mixed >> 29) & 0xFFFFFFFF)) | (-1 << 63)
