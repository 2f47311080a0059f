"""What one place takes from each of its records."""

import polars as pl

from landpulse_features.matching import groups
from landpulse_shared.categories import SEPARATOR, UNCATEGORISED
from landpulse_shared.sources import OWN, source_key

__all__ = ["links"]


def links(records: pl.DataFrame) -> pl.DataFrame:
    """For each record that is matched: its place's `host` record, position and category.

    The host gives the position and name. It is the record with a footprint, else OSM's, which is
    surveyed, else one with a name, the user's own first. The category is the most specific.
    """
    # A record that is moving between tiles may be read in both.
    records = records.sort("key", "digest").unique("key", keep="first", maintain_order=True)
    grouped = records.with_columns(place=groups(records.rename({"key": "id"})))
    matched = grouped.filter(pl.col("place").is_duplicated()).sort(
        ~pl.col("outlined"),
        pl.col("source") != source_key("osm"),
        pl.col("name").is_null(),
        pl.col("source") != source_key(OWN),
        "key",
    )
    category = pl.col("category")
    depth = category.str.count_matches(SEPARATOR, literal=True) + (category != UNCATEGORISED)
    return matched.select(
        "key",
        "digest",
        "tile",
        pl.col("x", "y").first().over("place"),
        host=pl.col("key").first().over("place"),
        category=category.filter(depth == depth.max()).first().over("place"),
    )
