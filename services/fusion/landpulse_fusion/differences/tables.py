"""The cells and regions that differ between two dates, without the noise."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_fusion.regions.region import Region
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.grid import Grid, cell_names, distinct
from landpulse_shared.results.scores import Score

__all__ = ["changed_cells", "changed_regions"]

_LEAST_SHIFT = 0.15  # in the probability of a cell's new land use
_LEAST_SCORE = 0.1
_NAMES_LISTED = 20
_FRINGE = 30  # metres around a region's core


def changed_cells(
    before: pl.DataFrame,
    after: pl.DataFrame,
    remapped: pl.DataFrame,
    turnover: pl.DataFrame,
    functions: Sequence[str],
) -> pl.DataFrame:
    """From results by `cell` under one model: `places`, `land_use`, `probabilities` and scores.

    `remapped` is the earlier city as it would be mapped today. So what differs from it has
    changed in the city, and what differs only from `before` has changed in the mapping.
    """
    cells = distinct(*(rows["cell"].to_numpy() for rows in (before, after, turnover)))
    before, after, remapped = (
        pl.DataFrame({"cell": cells}).join(rows, "cell", "left", maintain_order="left")
        for rows in (before, after, remapped)
    )
    shown = ["places", "land_use", "land_use_confidence", *map(Score.SCORE.of, functions)]
    rows = pl.DataFrame(
        [
            pl.Series("cell", cells),
            cell_names(cells),
            *(
                side[name].alias(f"{name}_{date}")
                for name in shown
                for date, side in (("before", before), ("after", after))
            ),
        ]
    ).join(turnover.group_by("cell").agg(*_TURNOVER), "cell", "left", maintain_order="left")
    rows = rows.with_columns(pl.col("^places_.*$", "opened", "closed", "remapped").fill_null(0))
    differs, really = (_differences(side, after, functions) for side in (before, remapped))
    traded = (rows["opened"] + rows["closed"] > 0).to_numpy()
    explained = differs.to_numpy() & really.to_numpy()
    real = traded | explained.any(axis=1)
    # A shop that opens does not account for whatever else was redrawn in its cell.
    besides = differs.to_numpy() & ~explained & real[:, None]
    names = ["places", *differs.columns]
    places = traded | (~real & (rows["remapped"] > 0).to_numpy())
    changed = np.column_stack([places, differs.to_numpy() & ~besides])
    rows.insert_column(2, _named("also_by_mapping", besides, differs.columns))
    rows.insert_column(2, _named("changed", changed, names))
    rows.insert_column(2, pl.Series("cause", np.where(real, "city", "mapping"), pl.String))
    # Fixtures alone, which alter no result, are noise.
    named = np.isin(cells, turnover.filter(pl.col("name").is_not_null())["cell"])
    return rows.filter(traded | named | differs.to_numpy().any(axis=1))


def _named(column: str, chosen: NDArray[np.bool_], names: list[str]) -> pl.Series:
    """For each row, the `names` of its chosen columns."""
    found = ("; ".join(compress(names, row)) or None for row in chosen.tolist())
    return pl.Series(column, list(found), pl.String)


def _listed(chosen: pl.Expr) -> pl.Expr:
    kind = pl.col("category").str.split(SEPARATOR).list.last()
    label = pl.format("{} ({})", "name", kind).fill_null(kind)
    return label.filter(chosen).head(_NAMES_LISTED).str.join("; ").replace("", None)


_OPENED, _CLOSED = pl.col("real") & pl.col("opened"), pl.col("real") & ~pl.col("opened")
_TURNOVER = (
    _OPENED.sum().cast(pl.Int64).alias("opened"),
    _CLOSED.sum().cast(pl.Int64).alias("closed"),
    (~pl.col("real")).sum().cast(pl.Int64).alias("remapped"),
    _listed(_OPENED).alias("opened_places"),
    _listed(_CLOSED).alias("closed_places"),
    _listed(~pl.col("real") & pl.col("name").is_not_null()).alias("remapped_places"),
)


def _differences(old: pl.DataFrame, new: pl.DataFrame, functions: Sequence[str]) -> pl.DataFrame:
    """Whether each cell's land use, and each of its scores, has moved by more than a hair."""
    pairs = zip(old["probabilities"], new["probabilities"], new["land_use"], strict=True)
    # A land use that only one date knows has not been seen to change.
    shifts = [now[use] - was[use] if was and now else 0.0 for was, now, use in pairs]
    flipped = old["land_use"].ne_missing(new["land_use"])
    found = {"land_use": flipped & (pl.Series(shifts, dtype=pl.Float64) >= _LEAST_SHIFT)}
    for name in functions:
        was, now = (rows[Score.SCORE.of(name)].fill_null(0) for rows in (old, new))
        found[name] = (now - was).abs() >= _LEAST_SCORE
    return pl.DataFrame(found)


def changed_regions(
    grid: Grid, before: Sequence[Region], after: Sequence[Region], turnover: pl.DataFrame
) -> list[dict[str, Any]]:
    """GeoJSON Features. A region that lasted must have the same id at both dates."""
    old, new = ({region.id: region for region in regions} for regions in (before, after))
    points, found = shapely.STRtree(shapely.points(turnover.select("x", "y").to_numpy())), []
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        region = now or old[key]
        cores = shapely.from_wkb([one.core for one in (was, now) if one])
        inside = turnover[distinct(points.query(cores, "dwithin", _FRINGE)[1])]
        counts = inside.select(*_TURNOVER).row(0, named=True)
        traded = counts["opened"] + counts["closed"]
        if was and now:
            moved = abs(now.confidence - was.confidence) >= _LEAST_SCORE
            if not (moved or (traded and now.places != was.places)):
                continue
        growth = (now.places if now else 0) - (was.places if was else 0)
        net = counts["opened"] - counts["closed"]
        real = (net * growth > 0 if growth else traded) and 2 * traded >= counts["remapped"]
        properties = {
            "id": key,
            "function": region.function,
            "name": region.name,
            "cause": "city" if real else "mapping",
            "changed": "changed" if was and now else "appeared" if now else "disappeared",
            **{
                f"{name}_{date}": one and getattr(one, name)
                for name in ("confidence", "places")
                for date, one in (("before", was), ("after", now))
            },
        }
        found.append(region.to_feature(grid) | {"properties": properties | counts})
    return found
