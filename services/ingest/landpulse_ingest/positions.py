"""Where rows are, in WGS 84, and the mistakes that put a whole file in the wrong place."""

import numpy as np
import polars as pl
import shapely

from landpulse.errors import InputError
from landpulse_ingest.cells import numbers
from landpulse_ingest.geometry import Shapes, parsed, repaired, to_wgs84

__all__ = ["check_degrees", "coordinates", "shapes_of"]


def coordinates(x: pl.Series, y: pl.Series, crs: str | None) -> tuple[pl.Series, pl.Series]:
    """Longitude and latitude. 0,0 means "unknown" in any CRS, so it stays 0,0."""
    transformer = to_wgs84(crs)
    large = transformer is not None and transformer.source_crs.is_projected  # type: ignore[union-attr]
    x, y = numbers(x, large), numbers(y, large)
    if transformer is None:
        return x, y
    moved = transformer.transform(x.to_numpy(), y.to_numpy())
    kept = ((x == 0) & (y == 0)).fill_null(True)
    return x.zip_with(kept, pl.Series(moved[0])), y.zip_with(kept, pl.Series(moved[1]))


def shapes_of(column: pl.Series, crs: str | None) -> Shapes:
    """Valid shapes in longitude and latitude; none where there is no such shape."""
    shapes = parsed(column)
    if transformer := to_wgs84(crs):
        shapes[(shapely.bounds(shapes) == 0).all(axis=1)] = None
        shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    shapes[owner[~np.isfinite(points).all(axis=1)]] = None
    return repaired(shapes)


def check_degrees(lon: pl.Series, lat: pl.Series, swap: str | None) -> None:
    """Refuses a file whose positions are mostly projected or, if `swap` says how to mend it, swapped."""
    points = np.column_stack([lon.to_numpy(), lat.to_numpy()])
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if not len(points):
        return
    x, y = points[:: -(-len(points) // 25)].T
    projected = np.maximum(abs(x), abs(y)) > 1000
    if projected.mean() > 0.5:
        raise InputError(
            f"coordinates such as {x[projected][0]:.10g}, {y[projected][0]:.10g} are not degrees. "
            "If they are projected, name their CRS, as in --input-crs EPSG:2263"
        )
    if swap and _inhabited(x, y) < 0.2 and _inhabited(y, x) > 0.8:
        raise InputError(
            f"latitude and longitude look swapped: nobody lives at lat {y[0]:.6g}, lon {x[0]:.6g}. "
            f"{swap}, or give --input-crs EPSG:4326 if they are right"
        )


def _inhabited(lon: np.ndarray, lat: np.ndarray) -> float:
    """The share of points that lie in some country's time zone, and not on the ice or high seas."""
    import tzfpy  # loads the world's outlines

    zones = [
        tzfpy.get_tz(x, y) if abs(x) <= 180 and -60 < y < 80 else ""
        for x, y in zip(lon, lat, strict=True)
    ]
    return float(np.mean([bool(zone) and not zone.startswith("Etc/") for zone in zones]))
