"""A region, as it is stored and as users see it."""

from typing import Any, Self

import msgspec
import shapely

from landpulse_shared.grid import Grid

__all__ = ["Region"]


class Region(msgspec.Struct, frozen=True):
    """One place that works as a `function`. `core` and `area` are WKB in grid metres.

    `places` counts the components in the core. `digests` identify what the core and the area were
    drawn from, so that neither is drawn again until that changes.
    """

    id: str
    function: str
    confidence: float
    rank: int
    satisfies: list[str]
    places: int
    core: bytes
    area: bytes
    digests: tuple[str, str]

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        return msgspec.json.decode(text, type=cls)

    def to_feature(self, grid: Grid) -> dict[str, Any]:
        """A GeoJSON Feature of the core, with the wider area as the geometry in `area`."""
        shapes = shapely.from_wkb([self.core, self.area])
        degrees = shapely.transform(grid.unproject_shapes(shapes), lambda xy: xy.round(7))
        core, area = map(msgspec.json.decode, shapely.to_geojson(shapely.orient_polygons(degrees)))
        names = ("id", "function", "confidence", "rank", "satisfies", "places")
        properties = {name: getattr(self, name) for name in names}
        properties |= {"core_m2": round(shapes[0].area), "area": area}
        return {"type": "Feature", "id": self.id, "geometry": core, "properties": properties}
