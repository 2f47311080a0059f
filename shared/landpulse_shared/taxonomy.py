"""A hierarchy of categories, and how an id, a name or a path finds its place in it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Self

import msgspec
import polars as pl

from landpulse_shared.categories import (
    LIST_SEPARATOR,
    SEPARATOR,
    UNCATEGORISED,
    fold,
    lineage,
    split_path,
    tidy_path,
)
from landpulse_shared.tree import nodes, translate

__all__ = ["Taxonomy", "fold", "tidy_path"]

_RESOLVED = pl.Schema({"path": pl.String, "known": pl.Boolean, "problem": pl.String})
_Resolved = tuple[str | None, bool, str | None]


@dataclass(frozen=True)
class Taxonomy:
    """Every node's path, sorted, and the ids and other spellings that lead to them.

    Landpulse's own tree `translates`: its crosswalks take the place of `ids`.
    """

    paths: tuple[str, ...]
    ids: tuple[tuple[str, str], ...]
    translates: bool = False

    @classmethod
    def of(cls, paths: Iterable[str], ids: Mapping[str, str] | None = None) -> Self:
        """The tree that holds `paths`, their ancestors and the paths that `ids` point to."""
        ids = {key: tidy_path(path) for key, path in (ids or {}).items()}
        leaves = {*map(tidy_path, paths), *ids.values()} - {""}
        held = {node for leaf in leaves for node in lineage(leaf)}
        return cls(tuple(sorted(held)), tuple(sorted(ids.items())))

    @classmethod
    def own(cls) -> Self:
        return cls(tuple(nodes()), (), translates=True)

    @classmethod
    def empty(cls) -> Self:
        return cls((), ())

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        return msgspec.json.decode(text, type=cls)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    def __len__(self) -> int:
        return len(self.paths)

    def is_own(self) -> bool:
        """Whether this is Landpulse's tree, as any release stored it."""
        return self.translates or self._by_id.get("shop=mall") == translate("shop=mall", None).path

    def unknown(self, resolved: pl.DataFrame) -> pl.Series:
        """The paths that are not `known`. With no tree, a name that heads another path is.

        >>> found = Taxonomy.empty().resolve(pl.Series(["A", "A > B", "C"]), pl.Series([None] * 3))
        >>> Taxonomy.empty().unknown(found).to_list()
        ['C']
        """
        unknown = resolved["path"].filter(~resolved["known"])
        if self.paths or unknown.is_empty():
            return unknown
        paths = resolved["path"].drop_nulls().unique()
        tops = {path.partition(SEPARATOR)[0] for path in paths if SEPARATOR in path}
        return unknown.filter(~unknown.is_in(list(tops))) if tops else unknown

    def resolve(self, category: pl.Series, category_id: pl.Series) -> pl.DataFrame:
        """Each row's `path`, whether it is `known`, and the `problem` that left it without one.

        An empty taxonomy takes the records' own hierarchy on trust: only flat names are unknown.

        >>> tree = Taxonomy.of(["Food > Café"])
        >>> tree.resolve(pl.Series(["CAFE", "Pier"]), pl.Series([None, None])).rows()
        [('Food > Café', True, None), ('Pier', False, None)]
        """
        given = pl.DataFrame({"name": category.cast(pl.String), "id": category_id.cast(pl.String)})
        distinct = given.unique()
        found = list(starmap(self._recall, distinct.iter_rows()))
        answers = distinct.hstack(pl.DataFrame(found, schema=_RESOLVED, orient="row"))
        joined = given.join(
            answers, ["name", "id"], "left", nulls_equal=True, maintain_order="left"
        )
        return joined.select(*_RESOLVED)

    def _find(self, category: str | None, category_id: str | None) -> _Resolved:
        given = category if category is not None else category_id
        if given is None:
            return None, False, None
        if self.translates:
            return *translate(category, category_id), None
        if path := self._by_id.get(category_id or ""):
            return path, True, None
        if LIST_SEPARATOR in given:
            members = [self._find(member, None) for member in given.split(LIST_SEPARATOR)]
            return next((member for member in members if member[1]), members[0])
        names = split_path(tidy_path(given) or UNCATEGORISED)
        folded = tuple(map(fold, names))
        by_id = self._by_id.get(given) or self._by_id.get(fold(given))
        if path := by_id or self._by_path.get(folded):
            return path, True, None
        matches = [
            path for steps, path in self._by_name.get(folded[-1], ()) if _skips(folded, steps)
        ]
        if not matches:
            trusted = names == (UNCATEGORISED,) or (not self.paths and len(names) > 1)
            return self._grafted(names, folded), trusted, None
        if all(other.startswith(matches[0] + SEPARATOR) for other in matches[1:]):
            return matches[0], True, None
        choices = " or ".join(map(repr, matches[:5]))
        return None, False, f"category {given!r} is ambiguous: write {choices}"

    def _grafted(self, names: tuple[str, ...], folded: tuple[str, ...]) -> str:
        """An unknown path, spelled the taxonomy's way as far as the taxonomy goes."""
        for depth in range(len(names) - 1, 0, -1):
            if stem := self._by_path.get(folded[:depth]):
                return SEPARATOR.join((stem, *names[depth:]))
        return SEPARATOR.join(names)

    @cached_property
    def _recall(self) -> Callable[[str | None, str | None], _Resolved]:
        """`_find`, for batch after batch of the same categories."""
        return lru_cache(maxsize=1 << 15)(self._find)

    @cached_property
    def _by_id(self) -> dict[str, str]:
        return {fold(key): path for key, path in self.ids} | dict(self.ids)

    @cached_property
    def _by_path(self) -> dict[tuple[str, ...], str]:
        return {tuple(map(fold, split_path(path))): path for path in self.paths}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], str]]]:
        named: dict[str, list[tuple[tuple[str, ...], str]]] = {}
        for steps, path in self._by_path.items():
            named.setdefault(steps[-1], []).append((steps, path))
        return named


def _skips(names: tuple[str, ...], path: tuple[str, ...]) -> bool:
    """Whether `names` is `path` with some steps left out."""
    steps = iter(path)
    return all(name in steps for name in names)
