"""Tables with a column for each OSM tag, as Overpass, osmnx and pyrosm write them."""

import polars as pl
import shapely

from landpulse_ingest.osm.objects import ADDRESS_TAGS, TAGS, OsmObjects
from landpulse_ingest.records.geometry import Shapes
from landpulse_ingest.records.ids import content_id
from landpulse_ingest.records.values import texts

__all__ = ["table_objects"]

_TYPES = {"n": "node", "w": "way", "r": "relation"}


def table_objects(
    given: dict[str, pl.Series], fields: dict[str, pl.Series], shapes: Shapes, osm_ids: bool
) -> OsmObjects:
    """The objects of a chunk. Unless `osm_ids`, the table only borrows OSM's tags."""
    blank = pl.repeat(None, len(shapes), dtype=pl.String, eager=True)
    names = (*TAGS, "id", "way_id", "type")
    tags = {name: texts(given.get(name, blank), markers=False) for name in names}
    point = shapely.get_dimensions(shapes) <= 0
    frame = pl.DataFrame({"time": blank.cast(pl.Int64)} | tags | fields | {"point": point})
    initial = (
        pl.col("id", "type")
        .str.to_lowercase()
        .str.extract(r"^([nwr])(?:ode|ay|elation)?(?:/?\d+)?$")
    )
    drawn_as = pl.when("point").then(pl.lit("node")).otherwise(pl.lit("way"))
    element = pl.coalesce(initial).replace(_TYPES).fill_null(drawn_as)
    number = pl.coalesce(pl.col("id").str.replace(r"^[a-z]+/?(\d+)$", "$1"), "way_id")
    own = pl.format("osm:{}/{}", element, number) if osm_ids else pl.col("id")
    described = pl.col(*(tag for tag in TAGS if tag not in ADDRESS_TAGS))
    rows = frame.with_columns(
        type=element,
        id=own.fill_null(content_id(pl.col("lon", "lat").round(6), described)),
        deleted=False,
        new=True,
    )
    return OsmObjects(rows, shapes, ~shapely.is_missing(shapes))
