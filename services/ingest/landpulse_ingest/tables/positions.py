"""Where rows are, in WGS 84, and the mistakes that put a whole file in the wrong place."""

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.records.geometry import Shapes, inner_points, parsed, repaired, to_wgs84
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import numbers, quantities
from landpulse_ingest.tables.recognition import Layout
from landpulse_shared.errors import InputError
from landpulse_shared.grid import MAX_DISTANCE

__all__ = ["REACH_KM", "Locator", "strays"]

REACH_KM = round(MAX_DISTANCE / 1000)
_SAMPLE = 25
_PAIR = r"(-?\d+\.?\d*)[,; ]+(-?\d+\.?\d*)"


def strays(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Which positions a map made of them all would find too far from its centre."""
    east = ((lon - np.median(lon) + 180) % 360 - 180) * np.cos(np.radians(np.median(lat)))
    return np.hypot(east, lat - np.median(lat)) * 111.2 > REACH_KM


class Locator:
    """Places the chunks of one table. The first positions it meets settle the CRS."""

    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._layout = layout
        self._transformer = to_wgs84(layout.crs)
        self._settled = layout.posted
        self._vouched = bool(options.input_crs) or self._projected or "lat" in options.columns

    def locate(self, given: dict[str, pl.Series]) -> tuple[dict[str, pl.Series], Shapes | None]:
        """`lon` and `lat` if the table has positions, and valid shapes if it has those."""
        if "lon" in given and "lat" in given:
            return self._from_numbers(given["lon"], given["lat"]), None
        if "geometry" in given:
            shapes = self._from_shapes(parsed(given["geometry"]))
            return dict(zip(("lon", "lat"), inner_points(shapes), strict=True)), shapes
        if "lat_lon" in given:
            pair = given["lat_lon"].cast(pl.String, strict=False).str.extract_groups(_PAIR)
            return self._from_numbers(pair.struct[1], pair.struct[0]), None
        return {}, None

    def _from_numbers(self, east: pl.Series, north: pl.Series) -> dict[str, pl.Series]:
        if self._projected and east.dtype == north.dtype:
            both = quantities(pl.concat([east, north]), fractions_below=180)
            x, y = both[: len(east)], both[len(east) :]
        else:
            x, y = numbers(east), numbers(north)
        if not self._settled:
            self._settle(np.column_stack([x.to_numpy(), y.to_numpy()]))
        if self._transformer is None:
            return {"lon": x, "lat": y}
        lon, lat = map(pl.Series, self._transformer.transform(x.to_numpy(), y.to_numpy()))
        unknown = ((x == 0) & (y == 0)).fill_null(True)  # 0,0 means that in any CRS
        return {
            "lon": x.zip_with(unknown, lon.fill_nan(None)),
            "lat": y.zip_with(unknown, lat.fill_nan(None)),
        }

    def _from_shapes(self, shapes: Shapes) -> Shapes:
        if not self._settled:
            self._settle(shapely.bounds(shapes)[:, :2])
        if self._transformer is not None:
            shapes[(shapely.bounds(shapes) == 0).all(axis=1)] = None
            shapes = shapely.transform(shapes, self._transformer.transform, interleaved=False)
        points, owner = shapely.get_coordinates(shapes, return_index=True)
        shapes[owner[~(abs(points) < 1e9).all(axis=1)]] = None
        return repaired(shapes)

    @property
    def _projected(self) -> bool:
        source = self._transformer.source_crs if self._transformer else None
        return source is not None and source.is_projected

    def _settle(self, points: np.ndarray) -> None:
        points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
        if not len(points):
            return
        x, y = points[:: -(-len(points) // _SAMPLE)].T
        large = np.maximum(abs(x), abs(y)) > 360
        self._settled = True
        if self._projected and not large.any():
            # --input-crs is for whichever of the files need it, and this one is in degrees.
            self._transformer, self._vouched = None, False
        if not self._projected and large.mean() > 0.5:
            raise InputError(
                f"coordinates such as {x[large][0]:.10g}, {y[large][0]:.10g} are not degrees. "
                "If they are projected, name their CRS, as in --input-crs EPSG:2263"
            )
        if not self._vouched and _looks_swapped(x, y):
            names = self._layout.fields
            mend = "Exchange them in the file"
            if "lat" in names:
                mend = f"Give --column lat={names['lon']} --column lon={names['lat']}"
            raise InputError(
                f"latitude and longitude look swapped: lat {y[0]:.6g}, lon {x[0]:.6g} is not on "
                f"inhabited land. {mend}, or give --input-crs EPSG:4326 if they are right"
            )


def _looks_swapped(lon: np.ndarray, lat: np.ndarray) -> bool:
    """Whether the points are nowhere as they stand, and somewhere if exchanged."""
    exchangeable = bool(np.mean(abs(lon) <= 90) > 0.8)
    return exchangeable and _inhabited(lon, lat) < 0.2 and _inhabited(lat, lon) > 0.8


def _inhabited(lon: np.ndarray, lat: np.ndarray) -> float:
    """The share of points that lie in some country's time zone, not on the ice or the high seas."""
    import tzfpy  # loads the world's outlines

    zones = [
        tzfpy.get_tz(x, y) if abs(x) <= 180 and -60 < y < 72 else ""
        for x, y in zip(lon, lat, strict=True)
    ]
    return float(np.mean([bool(zone) and not zone.startswith("Etc/") for zone in zones]))
