"""Streets, buildings and areas, put together from the documents that loads have brought."""

import numpy as np
import polars as pl
import shapely

from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats
from landpulse_shared.messages import from_arrow, to_arrow
from landpulse_shared.store.documents import Document, Documents
from landpulse_shared.store.facts import ShapeFacts
from landpulse_shared.store.territory import Box, Territory

__all__ = ["read_layer"]


def read_layer(
    documents: Documents,
    parts: list[Document],
    schema: pl.Schema,
    within: Box | Territory | None = None,
) -> Layer:
    """The latest version of each shape that still stands. Those not `within` are never parsed."""
    snapshots = [part for part in parts if part.facts(ShapeFacts).replaces]
    stored = [
        _rows(documents, part, snapshots, within).with_columns(pl.col("time").fill_null(part.stamp))
        for part in parts
        if part not in snapshots
    ]
    if not stored:
        return Layer.empty(schema)
    rows = (
        pl.concat([*stored, pl.DataFrame(schema={**schema, "geometry": pl.Binary})], how="diagonal")
        .drop("bounds", strict=False)
        .sort("time", maintain_order=True)
        .unique("key", keep="last")
        .filter(~pl.col("closed"))
        .sort("key")
    )
    return Layer(rows.select(schema.names()), _shapes(rows))


def _rows(
    documents: Documents, part: Document, snapshots: list[Document], within: Box | Territory | None
) -> pl.DataFrame:
    """A part's shapes, but for those that a later snapshot of their source has replaced."""
    content, source = documents.read(part), part.facts(ShapeFacts).source
    areas = [
        shapely.from_wkb(documents.read(snapshot))
        for snapshot in snapshots
        if snapshot.stamp > part.stamp and source in (None, snapshot.facts(ShapeFacts).source)
    ]
    if within and not areas and not within.meets(_bounds(rows := _positions(content))).any():
        return _closed(rows)
    rows = from_arrow(content)
    if areas:
        shapely.prepare(area := shapely.union_all(areas))
        rows = rows.filter(~shapely.intersects(area, _shapes(rows)))
    if not within:
        return rows
    here = within.meets(_bounds(rows))
    elsewhere = _closed(rows.filter(~here)).with_columns(row=np.flatnonzero(~here))
    # Through Arrow, since a filter alone would keep the bytes of every shape.
    kept = from_arrow(to_arrow(rows.filter(here))).with_columns(row=np.flatnonzero(here))
    return pl.concat([kept, elsewhere], how="diagonal").sort("row").drop("row")


def _closed(rows: pl.DataFrame) -> pl.DataFrame:
    """A shape elsewhere still ends its earlier versions, which may have been here."""
    return rows.select("key", "time").with_columns(closed=True)


def _positions(content: bytes) -> pl.DataFrame:
    try:
        return pl.read_ipc_stream(content, columns=["key", "time", "bounds"])
    except pl.exceptions.ColumnNotFoundError:  # format 1 stored no bounds
        return from_arrow(content)


def _bounds(rows: pl.DataFrame) -> Floats:
    return rows["bounds"].to_numpy() if "bounds" in rows else shapely.bounds(_shapes(rows))


def _shapes(rows: pl.DataFrame) -> np.ndarray:
    return shapely.from_wkb(rows["geometry"].to_numpy())
