"""What is true of a category, whichever tree it is from. The facts are in properties.toml."""

from functools import lru_cache
from typing import Literal

import polars as pl

from landpulse_shared.categories import is_under
from landpulse_shared.tree.nodes import read_data
from landpulse_shared.tree.translation import own_path

__all__ = ["has_property", "with_property"]

Property = Literal["home", "private", "furniture", "mall"]


@lru_cache(maxsize=1 << 16)
def has_property(category: str, name: Property) -> bool:
    """
    >>> has_property("Private House", "home"), has_property("Shopping > Home > Furniture", "home")
    (True, False)
    """
    path = own_path(category)
    return any(is_under(path, node) for node in read_data("properties")[name])


def with_property(categories: pl.Expr, name: Property) -> pl.Expr:
    """Whether each category has a property. A null has none."""

    def having(column: pl.Series) -> pl.Series:
        column = column.cast(pl.String)
        found = [path for path in column.drop_nulls().unique() if has_property(path, name)]
        return column.is_in(found).fill_null(False)

    return categories.map_batches(having, pl.Boolean, is_elementwise=True)
