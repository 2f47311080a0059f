"""A user's areas, sent to `/v1/summarize` in parts and widened with the answers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl
import shapely

from landpulse.inputs import as_input, is_file, read_options
from landpulse.maps.client import Client
from landpulse.maps.summary_columns import Summary, summary_columns
from landpulse.notes import counted, notes
from landpulse.options import Data, File, ReadingOptions, several
from landpulse.outputs.frames import geo_frame
from landpulse.outputs.writing import write_table
from landpulse_api.queries.limits import MAX_RADIUS
from landpulse_ingest.formats.areas import read_areas
from landpulse_shared.errors import InputError, TooLittleData
from landpulse_shared.results.columns import column_word
from landpulse_shared.workers.status import Status

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["Summaries"]

Names = str | Iterable[str]

_AREAS_AT_ONCE, _VERTICES_AT_ONCE, _CELLS_AT_ONCE = 250, 200_000, 200_000
_DEGREE = 111_000  # metres, at most


class Summaries:
    def __init__(
        self, client: Client, status: Status, areas: Data, options: ReadingOptions
    ) -> None:
        self._client, self._areas, self._attribution = client, areas, status.attribution
        reading = read_options(options)
        self._rows, self._shapes = read_areas(as_input(areas), reading, not is_file(areas))
        if not status.grid:
            raise TooLittleData("the map is empty; send it some places first")
        self._cell_size = status.grid["cell_size"]

    def write(self, file: File, radius: float | None, categories: Names, brands: Names) -> None:
        table = self._rows.hstack(self._columns(radius, categories, brands))
        write_table(file, table, self._shapes, self._attribution)
        notes.info(f"Wrote {counted(len(table), 'row')} to {file}")

    def frame(self, radius: float | None, categories: Names, brands: Names) -> "GeoDataFrame":
        """A pandas frame keeps its index and its types, and a GeoDataFrame its shapes and CRS."""
        import pandas as pd
        from geopandas import GeoDataFrame

        own, added = self._areas, self._columns(radius, categories, brands)
        if not isinstance(own, pd.DataFrame):
            return geo_frame(self._rows.hstack(added), self._shapes, self._attribution)
        if not isinstance(own, GeoDataFrame):
            own = GeoDataFrame(own.copy(), geometry=list(self._shapes), crs="EPSG:4326")
        found = pd.concat([own, added.to_pandas().set_axis(own.index)], axis=1)
        found.attrs = {**own.attrs, "attribution": self._attribution}
        return found

    def _columns(self, radius: float | None, categories: Names, brands: Names) -> pl.DataFrame:
        found = self._fetch(radius)
        if missed := sum(summary["places"] is None for summary in found):
            notes.warning(
                f"No results for {counted(missed, 'row')}: with no position, or off the map."
            )
        return summary_columns(self._rows.columns, found, several(categories), several(brands))

    def _fetch(self, radius: float | None) -> list[Summary]:
        shapes = self._shapes
        sites = np.isin(shapely.get_dimensions(shapes), (0, 1))
        radii = _own_radii(self._rows, sites & (radius is None))
        query = {} if radius is None else {"radius": radius}
        written, found = shapely.to_geojson(shapes), []
        reaches = np.array([radius or own or 0 for own in radii])
        for part in _parts(shapes, reaches, self._cell_size):
            features = [
                {"geometry": msgspec.Raw(written[n] or "null"), "properties": {"radius": radii[n]}}
                for n in part.tolist()
            ]
            body = msgspec.json.encode({"features": features})
            reply = self._client.request("POST", "/v1/summarize", params=query, content=body)
            found += [area["properties"] for area in msgspec.json.decode(reply.content)["features"]]
        return found


def _own_radii(rows: pl.DataFrame, wanted: Any) -> list[float | None]:
    if not (names := [n for n in rows.columns if column_word(n) in ("radius", "radius_m")]):
        return [None] * len(rows)
    text = rows[names[0]].cast(pl.String).str.strip_chars().replace("", None)
    text = text.scatter(np.flatnonzero(~wanted), None)
    # 1,500 may be either of two numbers, and is refused; 250,5 cannot.
    radii = text.str.replace(r",(\d\d?)$", ".$1").cast(pl.Float64, strict=False)
    if (wrong := text.is_not_null() & ~radii.is_between(0, MAX_RADIUS).fill_null(False)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"row {row + 1} has {text[row]!r} for {names[0]}; write plain metres up to "
            f"{MAX_RADIUS}, or give --radius"
        )
    return radii.to_list()


def _parts(shapes: Any, radii: Any, cell_size: float) -> list[Any]:
    """Rows in runs that stay well within the route's limits."""
    west, south, east, north = np.nan_to_num(shapely.bounds(shapes)).T
    width, height = (_DEGREE * span + 2 * radii for span in (east - west, north - south))
    loads = np.maximum(
        width * height / cell_size**2 / _CELLS_AT_ONCE,
        shapely.get_num_coordinates(shapes) / _VERTICES_AT_ONCE,
    )
    runs = np.cumsum(loads.clip(1 / _AREAS_AT_ONCE, 1)).astype(int)
    return np.split(np.arange(len(shapes)), np.flatnonzero(np.diff(runs)) + 1)
