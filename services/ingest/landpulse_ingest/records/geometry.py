"""Shapes as files hold them, made into valid shapes in WGS 84."""

from functools import lru_cache

import numpy as np
import polars as pl
import pyproj
import shapely
from numpy.typing import NDArray

from landpulse_ingest.records.china import SHIFTED, Unshift
from landpulse_ingest.records.limits import MAX_NESTING
from landpulse_shared.errors import InputError

__all__ = [
    "Shapes",
    "as_wkb",
    "crs_name",
    "inner_points",
    "is_area",
    "only",
    "parsed",
    "plain_points",
    "points",
    "repaired",
    "to_wgs84",
]

Shapes = NDArray[np.object_]
_POINT = r'^\{"type":"Point","coordinates":\[([^,]+),([^,\]]+)\]\}$'


@lru_cache(maxsize=16)
def to_wgs84(crs: str | None) -> pyproj.Transformer | Unshift | None:
    """What turns x and y in `crs` into longitude and latitude; none if they already are."""
    if crs is None:
        return None
    if crs in SHIFTED:
        return Unshift(crs)
    try:
        if pyproj.CRS(crs).equals("OGC:CRS84", ignore_axis_order=True):
            return None
        return pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{crs[:60]!r} is not a known CRS; write it like EPSG:2263, GCJ-02 or BD-09"
        ) from None


def crs_name(crs: str) -> str:
    if crs in SHIFTED:
        return crs
    found = pyproj.CRS(crs).to_json_dict()
    return "{authority}:{code}".format(**found["id"]) if "id" in found else found["name"]


def parsed(column: pl.Series) -> Shapes:
    """Flat shapes from WKB, hex WKB, WKT or GeoJSON; none where a value is not one of those."""
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            shapes = _from_wkb(column) if column.dtype == pl.Binary else _from_text(column)
    except NotImplementedError:
        raise InputError(
            "some shapes are curves; straighten them with ogr2ogr -nlt CONVERT_TO_LINEAR"
        ) from None
    shapes[shapely.is_empty(shapes)] = None
    raised = shapely.has_z(shapes)
    shapes[raised] = shapely.force_2d(shapes[raised])
    return shapes


# GEOS recurses into collections and a deep enough one overflows its stack, so both count them.
def _from_wkb(column: pl.Series) -> Shapes:
    values = column.to_numpy(writable=True)
    for row in (column.bin.size() > 9 * MAX_NESTING).arg_true():
        if values[row].count(b"\1\7\0\0\0") + values[row].count(b"\0\0\0\0\7\0\0\0") > MAX_NESTING:
            values[row] = None
    return shapely.from_wkb(values, on_invalid="fix")


def _from_text(column: pl.Series) -> Shapes:
    text = column.cast(pl.String).str.strip_chars().str.replace(r"^SRID=\d+;", "")
    shapes = _from_wkb(text.str.decode("hex", strict=False))
    # GEOS reads GeoJSON slowly, and most of it is points.
    x, y = text.str.extract_groups(_POINT).struct.unnest().cast(pl.Float64, strict=False)
    if (simple := x.is_not_null() & y.is_not_null()).any():
        shapes[simple.to_numpy()] = points(x.filter(simple), y.filter(simple))
    shallow = ~simple & (text.str.count_matches("(?i)collection") <= MAX_NESTING)
    for start, parse in ((r"^\{", shapely.from_geojson), ("^[A-Za-z]", shapely.from_wkt)):
        chosen = (text.str.contains(start) & shallow).fill_null(False)
        shapes[chosen.to_numpy()] = parse(text.filter(chosen).to_numpy(), on_invalid="fix")
    return shapes


def plain_points(column: pl.Series) -> list[pl.Series] | None:
    """The x and y of a column that is all WKB points, which need no parsing."""
    if column.dtype != pl.Binary or not column.bin.starts_with(b"\1\1\0\0\0").all():
        return None
    return [column.bin.slice(start, 8).bin.reinterpret(dtype=pl.Float64) for start in (5, 13)]


def points(lon: pl.Series, lat: pl.Series) -> Shapes:
    x, y = lon.to_numpy(), lat.to_numpy()
    return only(np.isfinite(x) & np.isfinite(y), shapely.points(x, y))


def only(kept: NDArray[np.bool_], shapes: Shapes) -> Shapes:
    """The shapes, with None for those not kept."""
    return np.where(kept, shapes, np.array(None))


def is_area(shapes: Shapes) -> NDArray[np.bool_]:
    return shapely.get_dimensions(shapes) == 2


def repaired(shapes: Shapes) -> Shapes:
    """Polygons that cross themselves made valid; none where nothing is left."""
    broken = is_area(shapes) & ~shapely.is_valid(shapes)
    if broken.any():
        shapes = shapes.copy()
        shapes[broken] = shapely.make_valid(
            shapes[broken], method="structure", keep_collapsed=False
        )
        shapes[shapely.is_empty(shapes)] = None
    return shapes


def inner_points(shapes: Shapes) -> tuple[pl.Series, pl.Series]:
    """The x and y of a point on each shape."""
    inner = shapes.copy()
    spread = shapely.get_type_id(shapes) > 0
    inner[spread] = shapely.point_on_surface(shapes[spread])
    x, y = shapely.bounds(inner).T[:2]
    return pl.Series(x, nan_to_null=True), pl.Series(y, nan_to_null=True)


def as_wkb(shapes: Shapes) -> pl.Series:
    return pl.Series(shapely.to_wkb(shapes).tolist(), dtype=pl.Binary)
