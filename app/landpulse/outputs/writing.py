"""What Landpulse writes: cells, regions, a user's own table and models."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from landpulse.options import File
from landpulse.outputs.destinations import PICTURES, atomically, check_output, format_of
from landpulse.outputs.document import html_map
from landpulse.outputs.formats import WRITERS, Table
from landpulse.outputs.geometry import Geometry, Shapes, outlines
from landpulse.outputs.layout import Layout
from landpulse.outputs.postgis import PostgisTable, names_database
from landpulse_shared.grid import Grid
from landpulse_shared.results.columns import distinct
from landpulse_shared.week import FIGURES

__all__ = [
    "event_rows",
    "feature_rows",
    "region_rows",
    "write_cells",
    "write_events",
    "write_model",
    "write_regions",
    "write_table",
]

Feature = Mapping[str, Any]
_REGION: dict[str, Any] = {
    "id": pl.String,
    "function": pl.String,
    "confidence": pl.Float64,
    "rank": pl.Int64,
    "satisfies": pl.List(pl.String),
    "places": pl.Int64,
    "core_m2": pl.Int64,
    "name": pl.String,
    "named_after": pl.String,
    "anchors": pl.List(pl.String),
    "categories": pl.List(pl.String),
    "visitors": pl.Int64,
    "checkins": pl.Int64,
    "why": pl.String,
    **dict.fromkeys(FIGURES, pl.Int64),
    "rhythm": pl.String,
}
_EVENT: dict[str, Any] = {
    **dict.fromkeys(["id", "start", "end", "direction"], pl.String),
    "observed": pl.Int64,
    "expected": pl.Float64,
    "categories": pl.List(pl.String),
    "area_m2": pl.Int64,
}


def write_cells(
    path: File,
    cells: pl.DataFrame,
    grid: Grid | None,
    attribution: Sequence[str],
    regions: Sequence[Feature] = (),
    show: str | None = None,
) -> None:
    """Write flat cells, which have `cell`. Only a map with no cells may have no grid.

    A PNG or HTML map also draws `regions`, and is coloured by the column `show`.
    """
    check_output(path, "cells")
    if format_of(path) not in PICTURES:
        geometry = outlines(grid, cells["cell"].to_numpy())
        _write(path, "cells", cells.drop("cell"), geometry, attribution)
        return
    layout = Layout.of(cells, grid, attribution, regions, show)
    with atomically(path) as draft:
        if format_of(path) == ".html":
            draft.write_bytes(html_map(layout).encode())
        else:
            from landpulse.outputs.picture import write_png  # matplotlib is slow to import

            write_png(draft, layout)


def write_regions(path: File, features: Sequence[Feature], attribution: Sequence[str]) -> None:
    check_output(path, "regions")
    _write(path, "regions", *region_rows(features), attribution)


def region_rows(features: Sequence[Feature]) -> tuple[pl.DataFrame, Shapes]:
    """Each region's columns and its core. Its wider area is the text `area_wkt`."""
    properties = [
        p | {"categories": [f"{name} ({n})" for name, n in p.get("categories", {}).items()]}
        for p in (feature["properties"] for feature in features)
    ]
    rows = pl.DataFrame({name: [p.get(name) for p in properties] for name in _REGION}, _REGION)
    areas = Shapes.from_geojson([p.get("area") for p in properties])
    cores = Shapes.from_geojson([feature["geometry"] for feature in features])
    return rows.with_columns(area_wkt=areas.wkt()), cores


def write_events(path: File, features: Sequence[Feature], attribution: Sequence[str]) -> None:
    check_output(path, "events")
    _write(path, "unusual", *event_rows(features), attribution)


def event_rows(features: Sequence[Feature]) -> tuple[pl.DataFrame, Shapes]:
    """Unusual activity, the earliest first."""
    return feature_rows(features[::-1], _EVENT)


def feature_rows(
    features: Sequence[Feature], schema: Mapping[str, Any]
) -> tuple[pl.DataFrame, Shapes]:
    columns = {name: [one["properties"].get(name) for one in features] for name in schema}
    return pl.DataFrame(columns, schema), Shapes.from_geojson([one["geometry"] for one in features])


def write_model(path: File, model: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(model)


def write_table(
    path: File, rows: pl.DataFrame, shapes: Any | None, attribution: Sequence[str]
) -> None:
    """Write any rows, with one Shapely geometry in WGS 84 for each if `shapes` is given."""
    check_output(path, "table")
    _write(path, "table", rows, None if shapes is None else Shapes.of(shapes), attribution)


def _write(
    path: File,
    name: str,
    rows: pl.DataFrame,
    geometry: Geometry | None,
    attribution: Sequence[str],
) -> None:
    # Polars would take a name such as * or ^a$ for a pattern.
    names = (re.sub(r"^(\*|\^.*\$)$", r"\1_", name, flags=re.DOTALL) for name in rows.columns)
    rows = pl.DataFrame(dict(zip(distinct(names, taken=["geometry"]), rows, strict=True)))
    textual = cs.by_dtype(pl.Null) | cs.categorical() | cs.enum()
    rows = rows.with_columns(
        cs.float().fill_nan(None), textual.cast(pl.String), cs.binary().bin.encode("hex")
    )
    table = Table(name, rows, geometry, list(attribution))
    if names_database(path):
        PostgisTable.parse(path).write(table)
        return
    with atomically(path) as draft:
        WRITERS[format_of(path)](draft, table)
