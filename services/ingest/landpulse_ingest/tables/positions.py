"""Where rows are, in WGS 84, and the mistakes that put a whole file in the wrong place."""

import re
from contextlib import suppress

import numpy as np
import polars as pl
import shapely

from landpulse_ingest.records.china import SHIFTED
from landpulse_ingest.records.geometry import (
    Shapes,
    inner_points,
    parsed,
    plain_points,
    points,
    repaired,
    to_wgs84,
)
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import numbers, pairs, quantities, texts
from landpulse_ingest.tables.columns import WHERE, listed, words
from landpulse_ingest.tables.evidence import Evidence
from landpulse_ingest.tables.layout import Layout
from landpulse_ingest.tables.profiles import USUAL
from landpulse_shared.errors import InputError
from landpulse_shared.grid import MAX_DISTANCE

__all__ = ["REACH_KM", "Locator", "located", "strays"]

REACH_KM = round(MAX_DISTANCE / 1000)
_SAMPLE = 25
_Columns = dict[str, pl.Series]


def strays(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Which positions a map made of them all would find too far from its centre."""
    east = ((lon - np.median(lon) + 180) % 360 - 180) * np.cos(np.radians(np.median(lat)))
    return np.hypot(east, lat - np.median(lat)) * 111.2 > REACH_KM


def located(seen: Evidence, options: ReadOptions) -> Layout:
    """Settles the fields that give positions, before it is known what the table holds."""
    fields, chosen = seen.fields, {field for field, name in seen.chosen.items() if name}
    sources = ["lon", "lat_lon", "lon_lat", "geometry"]
    if told := [f for f in sources if f in chosen or (f == "lon" and "lat" in chosen)]:
        sources = told
    elif "geometry" in fields and (
        seen.table.geometry or seen.profile.provider == "osm" or seen.dimension()
    ):
        sources = sources[-1:] + sources[:-1]
    if "lon" in sources and "geometry" not in fields and not fields.keys() >= {"lon", "lat"}:
        fields |= _prefixed(seen)
    if not told and fields.keys().isdisjoint(("lat_lon", "lon_lat", "geometry")):
        fields |= _paired(seen, needed=not fields.keys() >= {"lon", "lat"})
    sources = [f for f in sources if f in fields and (f != "lon" or "lat" in fields)]
    for unused in set(WHERE) - {*sources, *["lat"] * ("lon" in sources)} if sources else ():
        fields.pop(unused, None)
    crs = {source: _crs(seen, source, options) for source in sources}
    return Layout("labels", fields, crs, seen.profile)


def _prefixed(seen: Evidence) -> dict[str, str]:
    """A longitude and latitude whose names differ in just that, as shop_lng and shop_lat do."""
    east, north = (
        {
            re.sub(USUAL.headers[field], "", words(column)): column
            for column in seen.names.similar(field)
            if field not in seen.chosen and seen.bears_out(field, column)
        }
        for field in ("lon", "lat")
    )
    found = [
        (east[rest], north[rest]) for rest in east if north.get(rest, east[rest]) != east[rest]
    ]
    # One position in several datums is no choice between positions.
    if len(found) > 1 and not all(_datum(lon) for lon, _ in found):
        raise InputError(
            f"there are several positions ({listed(name for pair in found for name in pair)}); "
            f"choose one, as in --column lon={found[0][0]} --column lat={found[0][1]}"
        )
    return dict(zip(("lon", "lat"), found[0], strict=True)) if found else {}


def _paired(seen: Evidence, needed: bool) -> dict[str, str]:
    """A column of whole positions, under the field that says which number comes first."""
    for column in seen.names.similar("lat_lon"):
        if seen.chosen.keys() & {"lat_lon", "lon_lat"} or not seen.bears_out("lat_lon", column):
            continue
        a, b = (part.drop_nulls().to_numpy() for part in pairs(seen.values(column)))
        a, b = a[a * b != 0][:_SAMPLE], b[a * b != 0][:_SAMPLE]
        if not len(a):
            continue
        odds = np.mean(abs(a) > 90) - np.mean(abs(b) > 90) or _inhabited(a, b) - _inhabited(b, a)
        if abs(odds) > 0.5 or np.mean(abs(a) > 360) > 0.5:
            return {"lat_lon" if odds < 0 else "lon_lat": column}
        if texts(seen.values(column)).str.contains(r"\(.*,.*\)$").all():  # as portals write them
            return {"lat_lon": column}
        if needed:
            raise InputError(
                f"{column} holds positions such as {a[0]:g}, {b[0]:g}, which could be either way "
                f"round; give --column 'lat_lon={column}' or --column 'lon_lat={column}'"
            )
    return {}


def _datum(column: str) -> str | None:
    return next((crs for name, crs in USUAL.datums.items() if re.search(name, words(column))), None)


def _crs(seen: Evidence, source: str, options: ReadOptions) -> str | None:
    column, told = seen.fields[source], options.input_crs
    stated = seen.table.crs if column == seen.table.geometry else None
    if told in SHIFTED:
        # No file can state these, so those that hold them claim WGS 84. OSM never holds them.
        unshifted = seen.profile.provider in ("osm", "overture") or to_wgs84(stated) is not None
        return stated if unshifted else told
    guessed = _datum(column) or seen.profile.crs
    if guessed in SHIFTED and to_wgs84(told or stated) is None and column == seen.table.geometry:
        return stated or told  # whoever drew it may well have converted it
    return stated or told or guessed


class Locator:
    """Places the chunks of one table. Where one field has no position, the next is tried."""

    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._readers = [_Reader(field, layout, options) for field in layout.positions]

    def locate(self, given: _Columns) -> tuple[_Columns, Shapes | None]:
        """`lon` and `lat` if the table has positions, and valid shapes if it has those."""
        readers = [reader for reader in self._readers if reader.field in given]
        if not readers:
            return {}, None
        position, shapes = readers[0].locate(given)
        for reader in readers[1:]:
            lon, lat = position["lon"], position["lat"]
            gaps = (lon.is_null() | lat.is_null() | ((lon == 0) & (lat == 0))).arg_true()
            if gaps.is_empty():
                break
            with suppress(InputError):  # then those rows are rejected
                found, drawn = reader.locate({f: given[f][gaps] for f in WHERE if f in given})
                placed = found["lon"].is_not_null() & found["lat"].is_not_null()
                rows = gaps.filter(placed)
                position = {
                    f: position[f].clone().scatter(rows, found[f].filter(placed)) for f in found
                }
                shapes = points(lon, lat) if shapes is None else shapes
                drawn = points(**found) if drawn is None else drawn
                shapes[rows.to_numpy()] = drawn[placed.to_numpy()]
        return position, shapes


class _Reader:
    """Reads the positions in one field. The first that it meets settle the CRS."""

    def __init__(self, field: str, layout: Layout, options: ReadOptions) -> None:
        self.field, self._layout, self._log = field, layout, options.log
        self._transformer = to_wgs84(layout.positions[field])
        self._settled = layout.posted
        told = not options.columns.keys().isdisjoint(("lat", "lat_lon", "lon_lat"))
        self._vouched = bool(options.input_crs) or self._projected or told

    def locate(self, given: _Columns) -> tuple[_Columns, Shapes | None]:
        if self.field == "geometry" and (plain := plain_points(given["geometry"])):
            return self._from_numbers(*plain), None
        if self.field == "geometry":
            shapes = self._from_shapes(parsed(given["geometry"]))
            return dict(zip(("lon", "lat"), inner_points(shapes), strict=True)), shapes
        if self.field == "lon":
            return self._from_numbers(given["lon"], given["lat"]), None
        return self._from_numbers(
            *pairs(given[self.field])[:: 1 if self.field == "lon_lat" else -1]
        ), None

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
        corners, owner = shapely.get_coordinates(shapes, return_index=True)
        shapes[owner[~(abs(corners) < 1e9).all(axis=1)]] = None
        valid = repaired(shapes)
        if self._layout.kind == "places":  # an outline with no area still says where a place is
            flat = shapely.is_missing(valid) & ~shapely.is_missing(shapes)
            valid[flat] = shapely.centroid(shapes[flat])
        return valid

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
            if self.field == "lon":
                mend = f"Give --column lat={names['lon']} --column lon={names['lat']}"
            elif self.field != "geometry":
                mend = f"Give --column {self.field[4:]}_{self.field[:3]}={names[self.field]}"
            raise InputError(
                f"latitude and longitude look swapped: lat {y[0]:.6g}, lon {x[0]:.6g} is not on "
                f"inhabited land. {mend}, or give --input-crs EPSG:4326 if they are right"
            )
        doubtful = self._layout.positions[self.field] is None and self._layout.provider is None
        if (
            doubtful
            and 73 < x[0] < 136
            and _zones(x[:1], y[:1])[0] in ("Asia/Shanghai", "Asia/Urumqi")
        ):
            self._log.doubt(
                "These positions in China are taken as WGS 84. If they came from Amap, Tencent or "
                "Baidu they are hundreds of metres off: give --input-crs GCJ-02 or BD-09."
            )


def _looks_swapped(lon: np.ndarray, lat: np.ndarray) -> bool:
    """Whether the points are nowhere as they stand, and somewhere if exchanged."""
    exchangeable = bool(np.mean(abs(lon) <= 90) > 0.8)
    return exchangeable and _inhabited(lon, lat) < 0.2 and _inhabited(lat, lon) > 0.8


def _inhabited(lon: np.ndarray, lat: np.ndarray) -> float:
    """The share of points that lie in some country's time zone, not on the ice or the high seas."""
    return float(np.mean([bool(zone) and not zone.startswith("Etc/") for zone in _zones(lon, lat)]))


def _zones(lon: np.ndarray, lat: np.ndarray) -> list[str]:
    import tzfpy  # loads the world's outlines

    return [
        tzfpy.get_tz(x, y) if abs(x) <= 180 and -60 < y < 72 else ""
        for x, y in zip(lon, lat, strict=True)
    ]
