"""A column of WGS 84 geometry, in each encoding that a format needs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["Geometry", "Shapes", "Squares", "cut_at_antimeridian", "outlines"]

_RING = np.array([0, 1, 2, 3, 0])

_WKB_SQUARE = np.dtype([("order", "u1"), ("counts", "<u4", 3), ("ring", "<f8", (5, 2))])
_TYPES = (
    *("Point", "LineString", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)


@dataclass(frozen=True)
class Shapes:
    """Any Shapely geometries, None among them."""

    shapes: NDArray[np.object_]

    @classmethod
    def of(cls, shapes: Any) -> Self:
        """Flat, with outer rings anticlockwise, as RFC 7946 and GeoParquet want them."""
        shapes = shapely.orient_polygons(shapely.force_2d(np.asarray(shapes, dtype=object)))
        return cls(np.where(shapely.is_empty(shapes), np.array(None), shapes))

    @classmethod
    def from_geojson(cls, geometries: Sequence[Mapping[str, Any] | None]) -> Self:
        return cls.of(shapely.from_geojson([each and json.dumps(each) for each in geometries]))

    def __getitem__(self, rows: slice) -> "Shapes":
        return Shapes(self.shapes[rows])

    def uniform(self) -> "Shapes":
        """Polygons among multipolygons become multipolygons, so that QGIS sees one layer."""
        if self.types() != ["MultiPolygon", "Polygon"]:
            return self
        parts, owners = shapely.get_parts(self.shapes, return_index=True)
        return Shapes(shapely.multipolygons(parts, indices=owners, out=self.shapes.copy()))

    def types(self) -> list[str]:
        return sorted({_TYPES[i] for i in np.unique(shapely.get_type_id(self.shapes)) if i >= 0})

    def bounds(self) -> list[float] | None:
        return shapely.total_bounds(self.shapes).tolist() if self.types() else None

    def centres(self) -> Floats:
        points = shapely.point_on_surface(self.shapes)
        return np.column_stack([shapely.get_x(points), shapely.get_y(points)])

    def wkb(self) -> pl.Series:
        return pl.Series(shapely.to_wkb(self.shapes).tolist(), dtype=pl.Binary)

    def wkt(self) -> pl.Series:
        return pl.Series(shapely.to_wkt(self.shapes, 7).tolist(), dtype=pl.String)

    def geojson(self) -> pl.Series:
        return pl.Series(shapely.to_geojson(self.shapes).tolist(), dtype=pl.String)


@dataclass(frozen=True)
class Squares:
    """Cells, encoded straight from their corners with no geometry object made."""

    corners: Floats  # (cells, 4, 2), anticlockwise

    def __getitem__(self, rows: slice) -> "Squares":
        return Squares(self.corners[rows])

    def types(self) -> list[str]:
        return ["Polygon"]

    def bounds(self) -> list[float] | None:
        lon, lat = self.corners.T
        return [float(end(v)) for end in (np.min, np.max) for v in (lon, lat)] if lon.size else None

    def centres(self) -> Floats:
        return (self.corners[:, 0] + self.corners[:, 2]) / 2

    def wkb(self) -> pl.Series:
        records = np.empty(len(self.corners), _WKB_SQUARE)
        # Little-endian; a polygon, of one ring, of five points.
        records["order"], records["counts"], records["ring"] = 1, (3, 1, 5), self.corners[:, _RING]
        buffers = [None, pa.py_buffer(records.view(np.uint8))]
        return pl.Series(pa.Array.from_buffers(pa.binary(records.itemsize), len(records), buffers))

    def wkt(self) -> pl.Series:
        return self._text("POLYGON ((" + ", ".join(["{} {}"] * 5) + "))")

    def geojson(self) -> pl.Series:
        ring = self._text("[[" + ",".join(["[{},{}]"] * 5) + "]]")
        return '{"type":"Polygon","coordinates":' + ring + "}"

    def _text(self, template: str) -> pl.Series:
        numbers = pl.DataFrame(self.corners.reshape(-1, 8), orient="row").cast(pl.String)
        return numbers.select(pl.format(template, *numbers.columns, *numbers.columns[:2]))[:, 0]


Geometry = Shapes | Squares


def outlines(grid: Grid | None, cells: Cells) -> Geometry:
    if grid is None or not len(cells):
        return Squares(np.empty((0, 4, 2)))
    corners = grid.corners_in_degrees(cells)
    if np.ptp(corners[..., 0]) > 180:
        return Shapes.of(cut_at_antimeridian(corners))
    anticlockwise = shapely.is_ccw(shapely.linearrings(corners[0]))  # some CRSs are mirrored
    return Squares(corners if anticlockwise else corners[:, ::-1])


def cut_at_antimeridian(corners: Floats) -> NDArray[np.object_]:
    """RFC 7946, section 3.1.9: a cell that straddles 180° becomes a part on either side."""
    shapes = shapely.polygons(corners)
    for row in np.flatnonzero(np.ptp(corners[..., 0], axis=1) > 180):
        lon, lat = corners[row].T
        sides = (shapely.polygons(np.column_stack([lon % turn, lat])) for turn in (360, -360))
        shapes[row] = shapely.union_all(
            [shapely.clip_by_rect(s, -180, -90, 180, 90) for s in sides]
        )
    return shapes
