"""OpenStreetMap objects, from whatever format, as each kind of record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_ingest.osm.tree import PLACE_KEYS, QUALIFIERS, osm_path
from landpulse_ingest.records.batch import Batch, RecordKind
from landpulse_ingest.records.geometry import Shapes, as_wkb, inner_points, is_area, only, repaired
from landpulse_ingest.records.land_use import AREA_KEYS, osm_classes
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.streets import is_passable, is_walkable
from landpulse_ingest.records.validation import validated
from landpulse_ingest.records.values import numbers, street_address
from landpulse_shared.land_uses import GROUND

__all__ = [
    "ADDRESS_TAGS",
    "TAGS",
    "OsmObjects",
    "joined_areas",
    "osm_batches",
    "osm_keys",
    "tag_columns",
    "way_lines",
]

_KEYS: dict[RecordKind, tuple[str, ...]] = {
    "places": (*(key for key in PLACE_KEYS if key != "highway"), "natural"),
    "streets": ("highway",),
    "buildings": ("building",),
    "labels": AREA_KEYS,
    "localities": ("place",),
}
ADDRESS_TAGS = ("addr:housenumber", "addr:street")
TAGS = (
    *dict.fromkeys((*PLACE_KEYS, *AREA_KEYS)),
    *("building", "name", "brand", "cuisine", "building:levels", "area", "junction"),
    *("foot", "access", "sidewalk", "motorroad", "disused", "abandoned", "opening_hours"),
    *("garden:type", "indoor", *ADDRESS_TAGS),
)
_GROUND = pl.coalesce("ground", "land_use")  # a value that only --label-map gives a class
_LOCALITIES = ["neighbourhood", "quarter", "suburb", "hamlet", "village", "town", "city"]
_POINTS = ("places", "localities")  # the kinds that a node can be
_EMPTY = ["vacant", "disused", "abandoned", "closed", "empty"]
_GONE = (
    pl.any_horizontal(pl.col("shop", "amenity", "office").is_in(_EMPTY))
    | pl.any_horizontal(pl.col("disused", "abandoned") == "yes")
    | pl.col("opening_hours").is_in(["closed", "off"])
).fill_null(False)


@dataclass(frozen=True)
class OsmObjects:
    rows: pl.DataFrame  # id, type, time, deleted, new and each tag; from a table, line and problem
    shapes: Shapes  # a closed way is still a line
    whole: NDArray[np.bool_]  # none of the object's nodes is missing


def osm_keys(options: ReadOptions) -> tuple[set[str], set[str]]:
    """The keys without which a node is of no use, and those for a way or relation."""
    drawn = {key for kind, keys in _KEYS.items() if options.wants(kind) for key in keys}
    return set(PLACE_KEYS if options.wants("places") else ()), drawn


def way_lines(way: NDArray, points: NDArray, count: int) -> tuple[Shapes, NDArray[np.bool_]]:
    """Each way's line through the nodes it has, and whether it has all of them."""
    found = ~np.isnan(points).any(axis=1)
    sizes = np.bincount(way[found], minlength=count)
    kept = found & (sizes[way] > 1)
    lines = np.full(count, None, dtype=object)
    if kept.any():
        shapely.linestrings(points[kept], indices=way[kept], out=lines)
    return lines, (sizes > 1) & (sizes == np.bincount(way, minlength=count))


def tag_columns(pairs: pl.DataFrame, rows: int, keys: Sequence[str] = TAGS) -> dict[str, pl.Series]:
    """A column for each key, from the `index`, `key` and `value` of the objects' tags."""
    tags = {key: pl.repeat(None, rows, dtype=pl.String, eager=True) for key in keys}
    for (key,), found in (
        pairs.filter(pl.col("key").is_in(keys)).partition_by("key", as_dict=True).items()
    ):
        tags[key] = tags[key].scatter(found["index"], found["value"])
    return tags


def joined_areas(outlines: Sequence[Sequence[tuple[shapely.Geometry | None, bool]]]) -> Shapes:
    """The area that each relation's ways enclose. Each way comes with whether it is a hole's."""
    areas = np.full(len(outlines), None, dtype=object)
    for number, members in enumerate(outlines):
        outer, inner = (
            shapely.node(shapely.MultiLineString([w for w, hole in members if w and hole == role]))
            for role in (False, True)
        )
        # Roles matter: an extract may cut the outer ring off, and holes may touch one another.
        area = shapely.build_area(outer)
        if not (inner.is_empty or area.is_empty):
            holes = shapely.union_all(shapely.get_parts(shapely.polygonize([inner])))
            faces = shapely.get_parts(shapely.polygonize([outer]))
            rest = area - holes
            islands = [] if rest.is_empty else faces[shapely.within(faces, holes)]
            area = shapely.union_all([rest, *islands])
        areas[number] = None if area.is_empty else area
    return areas


def osm_batches(
    objects: OsmObjects, options: ReadOptions, changes: bool = False
) -> Iterator[Batch]:
    """A batch of each kind that is wanted. In `changes`, what an object no longer is, is closed."""
    rows = objects.rows.with_row_index().with_columns(
        category=_categories(objects.rows),
        land_use=osm_classes(objects.rows, options.label_map),
        ground=osm_classes(objects.rows, {}),
    )
    # A change file holds only the nodes that changed, so part of a way is not its new shape.
    shapes = only(objects.whole, objects.shapes) if changes else objects.shapes
    drawn = pl.col("type") != "node"
    built = (pl.col("building") != "no").fill_null(False)
    being: dict[RecordKind, pl.Expr] = {
        "places": pl.any_horizontal(pl.col("^(category|problem)$").is_not_null()),
        "streets": drawn & (pl.col("highway") != "no"),
        "buildings": drawn & built,
        "labels": drawn & ~built & pl.col("land_use").is_not_null(),
        "localities": pl.col("place").is_in(_LOCALITIES) & pl.col("name").is_not_null(),
    }
    records = np.zeros(len(rows), int)
    for kind, test in being.items():
        if not options.wants(kind):
            continue
        alive = test.fill_null(False) & ~pl.col("deleted")
        was = (~pl.col("new") | pl.col("deleted")) & (drawn | (kind in _POINTS)) & changes
        marked = rows.with_columns(closed=~alive | (_GONE & (kind == "places")))
        chosen = rows.select(alive | was).to_series().to_numpy()
        if chosen.any():
            fields = _fields(kind, marked.filter(chosen), shapes[chosen], changes)
            records[fields["index"].to_numpy()] += 1
            if fields.height:
                yield validated(kind, fields, provider="osm")
    options.log.skip("no tag or shape that a map uses", int((records == 0).sum()))
    options.log.extra += int((records[records > 0] - 1).sum())


def _categories(rows: pl.DataFrame) -> pl.Series:
    stops = pl.when(pl.col("type") == "node").then("highway")  # on a way, the tag means a street
    land = pl.when(pl.col("type") != "node").then("natural")  # an OSM file's trees are not read
    named = pl.when(pl.col("name").is_not_null()).then(pl.lit("yes")).alias("name")
    tags = rows.select(*PLACE_KEYS, *QUALIFIERS).with_columns(rows.select(stops, named, land))
    distinct = tags.unique()
    paths = pl.Series("path", [osm_path(row) for row in distinct.iter_rows(named=True)], pl.String)
    found = distinct.with_columns(paths)
    return tags.join(found, tags.columns, "left", nulls_equal=True, maintain_order="left")["path"]


def _fields(kind: RecordKind, rows: pl.DataFrame, shapes: Shapes, changes: bool) -> pl.DataFrame:
    """The columns of `kind`, for objects that are of that kind or are closed."""
    shared = [
        name
        for name in ("index", "line", "problem", "id", "time", "closed")
        if name in rows.columns
    ]
    if kind == "places":
        shapes = _filled(shapes)
        lon, lat = inner_points(shapes)
        # The outline of a retail or industrial district is its land use's, and not the place's.
        district = pl.col("building").is_null() & ~pl.col("ground").is_in(GROUND)
        outlined = is_area(shapes) & ~rows.select(district.fill_null(False)).to_series().to_numpy()
        return rows.select(
            *shared,
            "category",
            "name",
            "brand",
            address=street_address(*map(pl.col, ADDRESS_TAGS)),
            lon=lon,
            lat=lat,
            footprint=as_wkb(only(outlined, shapes)),
        ).filter(pl.col("lon").is_not_null() | pl.col("closed") | ("line" in shared) | changes)
    if kind == "streets":
        paved = (rows["area"] == "yes").fill_null(False).to_numpy()
        shapes = np.where(paved, _filled(only(paved, shapes)), shapes)
        shapes = only(shapely.get_dimensions(shapes) > 0, shapes)
        own = {"kind": pl.col("highway"), "walkable": is_walkable(pl.col("highway"), rows.columns)}
        own |= {"name": pl.col("name"), "passable": is_passable(pl.col("highway"), rows.columns)}
    elif kind == "localities":
        shapes = shapely.point_on_surface(_filled(shapes))
        own = {"kind": pl.col("place"), "name": pl.col("name")}
    else:
        shapes = _filled(shapes)
        shapes = only(is_area(shapes), shapes)
        levels = pl.lit(numbers(rows["building:levels"]))
        building = {"kind": pl.col("building"), "levels": levels}
        area = {name: pl.col(name) for name in ("land_use", "name")}
        own = building if kind == "buildings" else area | {"ground": _GROUND}
    fields = rows.select(*shared, **own, geometry=as_wkb(shapes))
    return fields.filter(pl.col("geometry").is_not_null() | pl.col("closed"))


def _filled(shapes: Shapes) -> Shapes:
    """Closed ways as valid polygons; everything else as it is."""
    lines = shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING
    rings = lines & shapely.is_closed(shapes) & (shapely.get_num_points(shapes) > 3)
    shapes = shapes.copy()
    if rings.any():
        points, ring = shapely.get_coordinates(shapes[rings], return_index=True)
        shapes[rings] = repaired(shapely.polygons(shapely.linearrings(points, indices=ring)))
    return shapes
