"""Tables of OSM objects, whose tags have a column each or are packed into one."""

import json
import re
from contextlib import suppress

import polars as pl
import shapely

from landpulse_ingest.osm.objects import TAGS, OsmObjects, tag_columns
from landpulse_ingest.osm.tree import PLACE_KEYS
from landpulse_ingest.records.geometry import Shapes, is_area
from landpulse_ingest.records.ids import content_id
from landpulse_ingest.records.values import texts, unwrapped

__all__ = ["GROUPED", "PACKED", "table_objects"]

GROUPED = r"^([\w:]+)=([^>].*)$"
PACKED = r"""^\W*$|["']\s*(=>|:)|^\[\("""
_TYPES = {"n": "node", "w": "way", "r": "relation"}
_KEYS = "|".join(TAGS)
# In hstore, JSON or Python's own notation.
_PAIR = rf"""["']({_KEYS})["']\s*(?:=>|:)\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
# Stored maps hold ids that were made from these.
_DESCRIBING = (
    *PLACE_KEYS,
    *("building", "landuse", "name", "brand", "cuisine", "building:levels", "area"),
    *("foot", "access", "sidewalk", "motorroad", "disused", "abandoned", "opening_hours"),
)


def table_objects(
    given: dict[str, pl.Series],
    fields: dict[str, pl.Series],
    shapes: Shapes,
    osm_ids: bool,
    element: str | None = None,
) -> OsmObjects:
    """The objects of a chunk. Unless `osm_ids`, the table only borrows OSM's tags."""
    blank = pl.repeat(None, len(shapes), dtype=pl.String, eager=True)
    names = (*TAGS, "id", "way_id", "type")
    tags = {name: texts(given[name], markers=False) if name in given else blank for name in names}
    if tags["id"].str.starts_with("[").any():  # osmnx joins ways, and lists the values of each
        tags = {name: unwrapped(column) for name, column in tags.items()}
    if packed := [_pairs(texts(given[name])) for name in given if name.startswith("tags")]:
        unpacked = tag_columns(pl.concat(packed), len(shapes))
        tags |= {tag: tags[tag].fill_null(unpacked[tag]) for tag in TAGS}
    # QuackOSM fills in roundabouts.
    circles = (tags["junction"].is_not_null() & tags["highway"].is_not_null()).to_numpy()
    circles = circles & is_area(shapes) & tags["area"].is_null().to_numpy()
    shapes[circles] = shapely.boundary(shapes[circles])
    dimension = shapely.get_dimensions(shapes)
    frame = pl.DataFrame({"time": blank.cast(pl.Int64)} | tags | fields | {"point": dimension <= 0})
    said = pl.col("id", "type").str.extract(r"(?i)^\W*([nwr])(?:(?:ode|ay|elation)\b|\d*$)")
    kind = pl.coalesce(
        said.str.to_lowercase().replace(_TYPES),
        pl.when(pl.col("way_id").is_not_null()).then(pl.lit("way")),
        pl.lit(element, pl.String),
        pl.when("point").then(pl.lit("node")).otherwise(pl.lit("way")),
    )
    number = pl.coalesce(pl.col("id").str.extract(r"(-?\d+)(?:\.0)?\W*$"), "way_id", "id")
    own = pl.format("osm:{}/{}", kind, number.str.strip_suffix(".0")) if osm_ids else pl.col("id")
    rows = frame.with_columns(
        type=kind,
        id=own.fill_null(content_id(pl.col("lon", "lat").round(6), pl.col(*_DESCRIBING))),
        time=pl.when(pl.col("time") > 0).then("time"),
        deleted=False,
        new=True,
    )
    # As in an OSM file, a relation that is not an area, such as a route, is not on the map.
    shapeless = (rows["type"] == "relation").to_numpy() & (
        (dimension == 1) | (shapely.get_type_id(shapes) > 3) & (shapely.get_type_id(shapes) != 6)
    )
    return OsmObjects(rows.filter(~shapeless), shapes[~shapeless], dimension[~shapeless] >= 0)


def _pairs(packed: pl.Series) -> pl.DataFrame:
    """The row, key and value of each tag that we read."""
    text = packed.alias("text").to_frame().with_row_index().drop_nulls()
    if text["text"].str.contains(GROUPED).all():
        key, value = (pl.col("text").str.extract(GROUPED, group) for group in (1, 2))
        return text.select("index", key=key, value=value)
    regular = pl.col("text").str.replace_all(
        r"""(?:\(|"key":)(["'][\w:]+["']),(?:"value":)?""", "$1:"
    )
    pairs = (
        text.select("index", regular.str.extract_all(_PAIR))
        .explode("text")
        .select(
            "index", pl.col("text").str.extract_groups(_PAIR).struct.rename_fields(["key", "value"])
        )
        .unnest("text")
        .drop_nulls()
    )
    values = pairs["value"].str.slice(1).str.head(-1)
    escaped = values.filter(values.str.contains("\\", literal=True)).unique()
    plain = pl.Series([_unescaped(value) for value in escaped], dtype=pl.String)
    return pairs.with_columns(value=values.replace(escaped, plain))


def _unescaped(value: str) -> str:
    with suppress(ValueError):
        return json.loads(f'"{value}"').encode(errors="replace").decode()
    return re.sub(r"\\(.)", r"\1", value)
