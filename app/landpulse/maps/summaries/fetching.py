"""Areas, sent to `/v1/summarize` in parts."""

from typing import Any

import msgspec
import numpy as np
import shapely

from landpulse.maps.client import Client
from landpulse.maps.summaries.request import SummaryRequest
from landpulse_api.summaries.criteria import Summary
from landpulse_ingest.records.geometry import Shapes

__all__ = ["fetch", "shapes_in"]

_AREAS_AT_ONCE, _VERTICES_AT_ONCE, _CELLS_AT_ONCE = 500, 200_000, 200_000
_DEGREE = 111_000  # metres, at most


class _Properties(msgspec.Struct):
    properties: Summary


class _Reply(msgspec.Struct):
    features: list[_Properties]


def fetch(
    client: Client,
    request: SummaryRequest,
    shapes: Shapes,
    radii: list[float | None],
    cell_size: float,
    **drawn: bool,
) -> list[Summary]:
    """`drawn` asks for `catchments` or `streets` too."""
    reach = {"radius": request.radius, "walk": request.options.get("walk")}
    query = {name: value for name, value in reach.items() if value is not None} | drawn
    written, found = shapely.to_geojson(shapes), []
    reaches = np.array([request.walk or request.radius or own or 0 for own in radii])
    for part in _parts(shapes, reaches, cell_size):
        features = [
            {"geometry": msgspec.Raw(written[n] or "null"), "properties": {"radius": radii[n]}}
            for n in part.tolist()
        ]
        body = msgspec.json.encode({"features": features})
        reply = client.request("POST", "/v1/summarize", params=query, content=body)
        found += [a.properties for a in msgspec.json.decode(reply.content, type=_Reply).features]
    for summary in found:
        del summary["radius"]
    return found


def shapes_in(summaries: list[Summary], name: str) -> Shapes:
    """Takes a GeoJSON geometry out of each."""
    written = [(shape := summary.pop(name)) and msgspec.json.encode(shape) for summary in summaries]
    return shapely.from_geojson(np.array(written, object))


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
