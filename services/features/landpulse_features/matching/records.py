"""Place records as the arrays and words that matching compares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import polars_hash
from numpy.typing import NDArray

from landpulse_features.matching.trigrams import Indices
from landpulse_features.matching.words import letters, scripts, words
from landpulse_shared.tree import own_path, with_property

__all__ = ["Records", "hashes"]

_HOSTS = (
    r"(?i)> (mall|shopping (centre|mall|plaza)|station|airport|terminal|university|park|plaza)$"
)


@dataclass(frozen=True)
class Records:
    source: Indices  # its rank among the sources
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    names: pl.DataFrame  # `row`, `word`, `kind`, and whether the word is the name's `own`
    run_on: Indices  # a hash of its name without spaces, since `Mint Leaf` is `Mintleaf`
    named: NDArray[np.bool_]
    common: NDArray[np.bool_]  # its name has only common words, as `Coffee House` has
    script: NDArray[np.uint8]
    # Its `path`; that path's first two levels, the `stem`; numbers for its `top` and `branch`,
    # which are 0 where unknown; and whether it is a `host` of other places, or a `home`.
    categories: pl.DataFrame
    addresses: pl.Series

    @classmethod
    def of(cls, records: pl.DataFrame) -> Self:
        names = records["name"].cast(pl.String)
        plain = letters(names)
        found = words(plain)
        row, own = found["row"].to_numpy(), found["kind"].to_numpy() == 0
        named = np.bincount(row, minlength=len(records)) > 0
        common = named & (np.bincount(row[own], minlength=len(records)) == 0)
        return cls(
            records["source"].rank("dense").to_numpy().astype(np.int64),
            records["x"].cast(pl.Float64).to_numpy(),
            records["y"].cast(pl.Float64).to_numpy(),
            found.with_columns(own=own | common[row]),
            hashes(plain.str.replace_all("^the |[^a-z0-9]+", "").fill_null("")),
            named,
            common,
            scripts(names).to_numpy(),
            _categories(records["category"].cast(pl.String)),
            records["address"].cast(pl.String),
        )

    def distance(self, left: Indices, right: Indices) -> NDArray[np.float64]:
        return np.sqrt((self.x[left] - self.x[right]) ** 2 + (self.y[left] - self.y[right]) ** 2)


def hashes(texts: pl.Series) -> Indices:
    hashed = texts.to_frame("text").select(polars_hash.col("text").nchash.xxh3_64())
    return hashed.to_series().to_numpy().view(np.int64)


def _categories(given: pl.Series) -> pl.DataFrame:
    distinct = given.drop_nulls().unique()
    path = pl.col("path")
    stem = path.str.extract("^(.+? > .+?)(?: > |$)")
    paths = pl.Series(map(own_path, distinct), dtype=pl.String)  # a map may have another tree
    described = pl.DataFrame({"given": distinct, "path": paths}).with_columns(
        stem=stem,
        top=stem.str.extract("^(.+?) > ").rank("dense"),
        branch=stem.rank("dense"),
        host=path.str.contains(_HOSTS),
        home=with_property(path, "home"),
    )
    each = given.to_frame("given").join(described, "given", "left", maintain_order="left")
    return each.with_columns(pl.col("top", "branch", "host", "home").fill_null(strategy="zero"))
