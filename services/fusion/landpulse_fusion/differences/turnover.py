"""The places that opened and closed between two dates, and those that were only mapped."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.categories import SEPARATOR, fold, is_under, lineage
from landpulse_shared.grid import Grid, distinct
from landpulse_shared.tree import has_property, own_path

__all__ = ["Matcher", "turnover"]

# For rows of `id`, `source`, `x`, `y`, `name`, `category` and `address`: each one's group.
Matcher = Callable[[pl.DataFrame], NDArray[np.intp]]

# These seldom come or go, so a difference in them measures how well an area is mapped.
_FIXTURES = (
    *("Street Furniture", "Transport", "Nature", "Locality", "Agriculture", "Civic", "Residence"),
    *("Private Amenity", "Arts and Entertainment > Sight", "Services > Other Amenity"),
    *("Recreation > Green Space", "Recreation > Public Space", "Recreation > Other Leisure"),
    *("Recreation > Sport > Pitch", "Recreation > Sport > Track", "Services > Money > ATM"),
)
_SAME_SPOT, _SAME_PREMISES, _AROUND = 100, 25, 500  # metres
_CLOSE = pl.sum_horizontal((pl.col(a) - pl.col(f"{a}_right")) ** 2 for a in "xy") <= _SAME_SPOT**2
_STEM, _RARE = 6, 3  # letters; names at one date
_SURVEYED, _LEAST_ADDED = 0.2, 5  # the growth in the fixtures around that shows a survey
_GROWN, _WIDELY = 0.1, 10  # growth of the whole map, in so many tiles, that no city's trade has


def turnover(grid: Grid, before: pl.DataFrame, after: pl.DataFrame, match: Matcher) -> pl.DataFrame:
    """The `PLACES` that only one date has. `opened` says which, and `real` is false for those
    that look like mapping: fixtures, retagging, and additions where the map itself has grown."""
    before, after = _described(before), _described(after)
    gone, new = _unpaired(before, after, match)
    trading = ~pl.col("fixture")
    businesses = pl.concat([before, after]).filter(trading)
    if 2 * businesses["name"].count() > len(businesses):
        trading &= pl.col("name").is_not_null()
    # A record that keeps its id and its spot, and has no other name, has only been retagged.
    kept = _beside(gone, new).filter(~(pl.col("folded") != pl.col("folded_right")).fill_null(False))
    trading &= ~pl.col("key").is_in(kept["key"].implode())
    gone = gone.with_columns(real=trading & ~_has_namesake(gone, after))
    new = new.with_columns(real=trading & ~_has_namesake(new, before))
    renamed = _renamed(gone, new, before, after)
    gone, new = (
        rows.with_columns(
            pl.col("real") & ~pl.col("key").is_in(renamed[key].implode()) & _first(rows)
        )
        for rows, key in ((gone, "key"), (new, "key_right"))
    )

    replacing = _count_near(new, gone.filter("real"), _SAME_PREMISES) > 0
    added = _count_near(new, new.filter(~pl.col("real")), _AROUND)
    added -= _count_near(new, gone.filter(~pl.col("real")), _AROUND)
    had = _count_near(new, before.filter("fixture"), _AROUND)
    surveyed = added >= np.maximum(_SURVEYED * had, _LEAST_ADDED)
    opened = new.filter("real")
    grown = (
        len(opened) - gone["real"].sum() > _GROWN * len(before.filter(~pl.col("fixture")))
        and len(distinct(grid.tiles_of(opened["cell"].to_numpy()))) >= _WIDELY
    )
    new = new.with_columns(pl.col("real") & pl.Series(replacing | ~(surveyed | grown)))
    both = pl.concat([gone.with_columns(opened=False), new.with_columns(opened=True)])
    return both.drop("fixture", "kind", "folded").sort("opened", "name", "key")


def _described(places: pl.DataFrame) -> pl.DataFrame:
    """Without private places, which no output lists."""
    paths = {name: own_path(name) for name in places["category"].unique()}
    private = [name for name, path in paths.items() if has_property(path, "private")]
    fixtures = [name for name, path in paths.items() if any(is_under(path, f) for f in _FIXTURES)]
    kinds = {name: lineage(path)[:2][-1] for name, path in paths.items()}
    folded = {name: fold(name) for name in places["name"].drop_nulls().unique()}
    category = pl.col("category")
    return places.filter(~category.is_in(private)).with_columns(
        fixture=category.is_in(fixtures),
        kind=category.replace(kinds),
        folded=pl.col("name").replace(folded),
    )


def _unpaired(
    before: pl.DataFrame, after: pl.DataFrame, match: Matcher
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Ids need not last: a point is redrawn as a building, and a table is numbered afresh."""
    content = ["x", "y", "category", "name"]
    copy = pl.int_range(pl.len()).over(content).alias("copy")
    old, new = (places.sort("key").with_columns(copy) for places in (before, after))
    old, new = (
        one.join(other, [*content, "copy"], "anti", nulls_equal=True).drop("copy")
        for one, other in ((old, new), (new, old))
    )
    top, other_top = (pl.col(n).str.split(SEPARATOR).list[0] for n in ("kind", "kind_right"))
    renamed = pl.col("folded") != pl.col("folded_right")
    same = _beside(old, new).filter(
        (pl.col("kind") == pl.col("kind_right")) | (~renamed).fill_null(top == other_top)
    )
    old, new = (places.join(same, "key", "anti").sort("key") for places in (old, new))
    both = pl.concat([old.with_columns(source=0), new.with_columns(source=1)])
    records = both.select("source", *content, id="key", address=pl.lit(None, pl.String))
    alone = pl.Series(match(records)).is_unique()
    return old.filter(alone[: len(old)]), new.filter(alone[len(old) :])


def _beside(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The records that keep their id and hardly move."""
    return old.join(new, "key").filter(_CLOSE)


def _has_namesake(places: pl.DataFrame, others: pl.DataFrame) -> pl.Expr:
    """A second record of one place may come or go, such as a point within its building."""
    pairs = places.select("key", "folded", "x", "y").join(
        others.select("folded", "x", "y"), "folded"
    )
    return pl.col("key").is_in(pairs.filter(_CLOSE)["key"].implode())


def _first(places: pl.DataFrame) -> pl.Expr:
    """Of several records of one place that come or go together, one counts."""
    own = places.filter("real").select("key", "folded", "x", "y")
    later = own.join(own, "folded").filter(_CLOSE, pl.col("key") > pl.col("key_right"))
    return ~pl.col("key").is_in(later["key"].implode())


def _renamed(
    gone: pl.DataFrame, new: pl.DataFrame, before: pl.DataFrame, after: pl.DataFrame
) -> pl.DataFrame:
    """Pairs that are close, and whose names share the stem of a word that few others have."""

    def stems(places: pl.DataFrame) -> pl.DataFrame:
        words = (
            pl.col("folded").str.extract_all(r"\p{L}{4,}").list.eval(pl.element().str.head(_STEM))
        )
        return places.select("key", "x", "y", stem=words.list.unique()).explode("stem").drop_nulls()

    common = pl.concat(stems(places)["stem"].value_counts() for places in (before, after))
    rare = stems(gone).join(common.filter(pl.col("count") > _RARE), "stem", "anti")
    return rare.join(stems(new), "stem").filter(_CLOSE)


def _count_near(places: pl.DataFrame, others: pl.DataFrame, metres: float) -> NDArray[np.intp]:
    from scipy.spatial import KDTree

    here, there = (rows.select("x", "y").to_numpy().reshape(-1, 2) for rows in (places, others))
    return KDTree(there).query_ball_point(here, metres, return_length=True).astype(np.intp)
