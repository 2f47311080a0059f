"""Rejected rows as dead letters: told apart, but saying nothing of a visitor or a home."""

import polars as pl
import polars_hash as plh

from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.hashes import hashed_users
from landpulse_ingest.records.batch import Batch
from landpulse_shared.store.dead_letters import LETTERS
from landpulse_shared.taxonomy import Taxonomy
from landpulse_shared.tree import with_property

__all__ = ["letters_of", "without_homes"]

_OF_A_HOME = ("id", "place_id", "category", "category_id")


def letters_of(
    batch: Batch, rejected: pl.DataFrame, origin: Origin, taxonomy: Taxonomy, secret: str
) -> pl.DataFrame:
    """`rejected` starts with the batch's own rejections, and goes on with the map's.

    Its rows may have a `source` of their own, or the `digest` of the request that they came in.
    """
    letters = rejected.with_columns(
        kind=pl.lit(batch.kind),
        source=pl.col("source") if "source" in rejected else pl.lit(origin.name),
        load=pl.lit(origin.load, pl.Int64),
        loads=pl.lit(None, LETTERS["loads"]),
        owner=pl.lit(origin.source),
        visitor=hashed_users(rejected["user_id"], secret).cast(pl.String),
        final=pl.int_range(pl.len()) < len(batch.rejected),
    )
    # Hashed before anything is left out, and with the key, so that no guess at it can be tested.
    # A request stands for its records, which may hold the time of its arrival.
    content = "digest" if "digest" in rejected else "record"
    parts = "kind", "source", "line", "reason", content, "visitor"
    whole = letters.select(pl.struct(parts).struct.json_encode()).to_series()
    letters = letters.with_columns(id=hashed_users(whole, secret).cast(pl.String))
    letters = letters.with_columns(plh.col("id").nchash.md5().str.head(16))
    return without_homes(letters.select(LETTERS.names()), taxonomy)


def without_homes(letters: pl.DataFrame, taxonomy: Taxonomy) -> pl.DataFrame:
    """Of a home's record only its id and category stay, which cannot be sent again."""
    said = {name: letters["record"].str.json_path_match(f"$.{name}") for name in _OF_A_HOME}
    path = taxonomy.resolve(said["category"], said["category_id"])["path"]
    home = with_property(pl.lit(path.fill_null(said["category"])), "home")
    kept = pl.DataFrame(said).to_struct().struct.json_encode()
    kept = kept.str.replace_all(r'"\w+":null,|,"\w+":null', "")
    unquoted = pl.col("reason").str.replace_all(r"\b(lon|lat) -?\d[^\s,]*| '.*'", "$1")
    return letters.with_columns(
        record=pl.when(home).then(kept).otherwise("record"),
        reason=pl.when(home).then(unquoted).otherwise("reason"),
        final=pl.when(home).then(True).otherwise("final"),
    )
