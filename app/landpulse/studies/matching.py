"""The places that two inputs have in common."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import polars as pl

from landpulse.inputs import as_input, is_file, read_options
from landpulse.notes import counted, notes
from landpulse.options import Data, File, ReadingOptions, checked
from landpulse.outputs.destinations import check_outputs
from landpulse.outputs.writing import write_table
from landpulse_features.matching import Weights, leading_pairs, pairs, read_weights
from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import sources
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.selection import excluded
from landpulse_ingest.tables.profiles import CREDITS
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Grid
from landpulse_shared.taxonomy import Taxonomy

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["match", "match_inputs", "matched", "read_places"]

_ZONE, _OVERLAP = 6, 0.25  # degrees of longitude
_COLUMNS = ("id", "lon", "lat", "name", "category", "address", "provider")


def match(
    left: Data,
    right: Data,
    output: File | None = None,
    *,
    taxonomy: Data | None = None,
    weights: File | None = None,
    **options: Unpack[ReadingOptions],
) -> "pd.DataFrame":
    """The `left_id`, `right_id` and `score` of each place in both, also written to `output`."""
    return match_inputs(left, right, output, taxonomy, weights, **options).to_pandas()


def match_inputs(
    left: Data,
    right: Data,
    output: File | None,
    taxonomy: Data | None = None,
    weights: File | None = None,
    **options: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`match` without pandas, whose import would take a third of the command's time."""
    inputs = [data for data in (left, right, taxonomy, options.get("boundary")) if data is not None]
    check_outputs([(output, "pairs")], [str(data) for data in inputs if is_file(data)])
    reading = read_options(checked(options, ReadingOptions))
    tree = Taxonomy.own() if taxonomy is None else read_taxonomy(as_input(taxonomy))
    fitted = None if weights is None else read_weights(Path(weights).read_bytes())
    ours, theirs = (read_places(data, reading, tree) for data in (left, right))
    found = matched(ours, theirs, fitted)
    notes.info(
        f"{counted(len(found), 'pair')}: {found['left_id'].n_unique():,} of {len(ours):,} places "
        f"on the left, and {found['right_id'].n_unique():,} of {len(theirs):,} on the right"
    )
    providers = {*ours["provider"].unique(), *theirs["provider"].unique()}
    credits = [credit for provider, credit in CREDITS.items() if provider in providers]
    if output is not None:
        write_table(output, found, None, credits)
    return found


def read_places(data: Data, options: ReadOptions, tree: Taxonomy) -> pl.DataFrame:
    """The latest record of each open place. One with no id is known by its line."""
    options = replace(options, kinds=frozenset({"places"}), needs_category=False)
    parts = []
    for source in sources([given := as_input(data)]):
        batches = [batch for batch in read(source, options) if batch.kind == "places"]
        parts += [b.rows.with_columns(provider=pl.lit(b.provider, pl.String)) for b in batches]
        if rejected := sum(len(batch.rejected) for batch in batches):
            first = next(batch.rejected for batch in batches if len(batch.rejected))
            where = f"line {first['line'][0]}: " * bool(first["line"][0])
            notes.info(
                f"{source}: {counted(rejected, 'row')} rejected ({where}{first['reason'][0]})"
            )
    if not any(map(len, parts)):
        raise InputError(f"{given}: no places to match")
    rows = pl.concat(parts).sort("time", "closed", nulls_last=True, maintain_order=True)
    rows = rows.unique("id", keep="last", maintain_order=True).filter(~pl.col("closed"))
    made_up = pl.col("id").str.starts_with("auto:") & pl.col("line").is_unique()
    rows = rows.with_columns(
        id=pl.when(made_up).then(pl.format("line {}", "line")).otherwise("id"),
        category=tree.resolve(rows["category"], rows["category_id"])["path"],
    )
    return rows.filter(~excluded(pl.col("category"), options.exclude)).select(_COLUMNS)


def matched(left: pl.DataFrame, right: pl.DataFrame, weights: Weights | None) -> pl.DataFrame:
    """The places may span a continent, so each UTM zone is matched in its own projection."""
    places = pl.concat([left.with_columns(source=0), right.with_columns(source=1)])
    places = places.with_columns(zone=((pl.col("lon") + 180) // _ZONE) % (360 // _ZONE))
    parts = [pl.DataFrame(schema={"left_id": str, "right_id": str, "score": float})]
    for zone in places.filter(source=0)["zone"].unique():
        middle = (zone + 0.5) * _ZONE - 180
        offset = (pl.col("lon") - middle + 180) % 360 - 180
        near = places.filter(offset.abs() <= _ZONE / 2 + _OVERLAP)
        x, y = Grid.around_points([middle], [0]).project(
            near["lon"].to_numpy(), near["lat"].to_numpy()
        )
        near = near.with_columns(x=x, y=y)
        found = leading_pairs(near, pairs(near, weights))
        ids = near["id"]
        named = found.select(
            left_id=ids[found["left"]], right_id=ids[found["right"]], score="score"
        )
        parts.append(named.filter(near["zone"][found["left"]] == zone))
    return pl.concat(parts).sort("left_id", "score", "right_id", descending=[False, True, False])
