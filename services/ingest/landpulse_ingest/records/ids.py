"""Ids for rows that have none, made from their content so that a repeat changes nothing."""

import polars as pl
import polars_hash

from landpulse_ingest.records.batch import RecordKind

__all__ = ["Variants", "content_id", "identified"]


def content_id(*parts: pl.Expr) -> pl.Expr:
    joined = polars_hash.concat_str(parts, separator="\x1f", ignore_nulls=True)
    return pl.lit("auto:") + joined.nchash.xxh3_64().cast(pl.String)


class Variants:
    """Numbers the rows that share an id and yet differ, through all the chunks of a table.

    A number, unlike a hash of the difference, is the same when the file is sent again updated.

    >>> Variants().apart(pl.Series(["a", "a", "a"]), pl.Series([7, 8, 7])).to_list()
    ['a', 'a#2', 'a']
    """

    def __init__(self) -> None:
        self._seen = pl.DataFrame(schema={"id": pl.UInt64, "variant": pl.UInt64})

    def apart(self, ids: pl.Series, variants: pl.Series) -> pl.Series:
        ranks = self.ranks(ids, variants)
        later = ranks > 1
        return ids.zip_with(~later, ids + "#" + ranks.cast(pl.String)) if later.any() else ids

    def ranks(self, ids: pl.Series, variants: pl.Series) -> pl.Series:
        marks = pl.DataFrame({"id": ids.hash(), "variant": variants.hash()})
        related = pl.concat([self._seen.join(marks, "id", "semi", maintain_order="left"), marks])
        self._seen = pl.concat([self._seen, marks])
        if related["id"].n_unique() == len(related):
            return pl.ones(len(ids), pl.Int64, eager=True)
        rank = pl.int_range(1, pl.len() + 1).over("id")
        ranks = related.unique(maintain_order=True).with_columns(rank=rank)
        return marks.join(ranks, marks.columns, "left", maintain_order="left")["rank"]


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
