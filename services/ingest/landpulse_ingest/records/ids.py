"""Ids for rows that have none, made from their content so that a repeat changes nothing."""

import polars as pl
import polars_hash

from landpulse_ingest.records.batch import RecordKind

__all__ = ["content_id", "identified"]


def content_id(*parts: pl.Expr) -> pl.Expr:
    joined = polars_hash.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return pl.lit("auto:") + joined.nchash.xxh3_64().cast(pl.String)


def identified(kind: RecordKind, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with an id in every row that says enough to have one."""
    key = "place_id" if kind == "checkins" else "id"
    if kind not in ("places", "checkins"):
        # A shape's own id is not enough: every file numbers from 1, and a lot may come in parts.
        own = pl.col("^id$")
        return frame.with_columns(id=content_id(own, pl.col("geometry").bin.encode("base64")))
    if "lon" not in frame.columns or (key in frame.columns and not frame[key].has_nulls()):
        return frame
    made = content_id(pl.col("lon", "lat").round(6), pl.col("^category$"), pl.col("^name$"))
    own = pl.col(key) if key in frame.columns else pl.lit(None, pl.String)
    return frame.with_columns(
        own.fill_null(pl.when(pl.col("lon").is_not_null()).then(made)).alias(key)
    )
