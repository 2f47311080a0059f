"""A region, as it is stored and as users see it."""

from typing import Any, Self

import msgspec
import shapely

from landpulse_shared.grid import Grid

__all__ = ["Region"]

_SHOWN = (
    *("id", "function", "name", "confidence", "rank", "why", "anchors", "categories", "satisfies"),
    *("places", "visitors", "checkins", "named_after"),
)


class Region(msgspec.Struct, frozen=True):
    """One place that works as a `function`. `core` and `area` are WKB in grid metres.

    `places` counts the components in the core. `digests` identify what the core and the area were
    drawn from, so that neither is drawn again until that changes. `size` is its places over the
    fewest that make a region, and it is `alone` if one of them would do. `scores` are V_P and V_T
    of its best cell, and `confidence` is the `F_score` of those and of its whole `amount`.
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
    # Format 1 had none of the rest.
    name: str | None = None
    named_after: str | None = None
    anchors: list[str] = []
    categories: dict[str, int] = {}
    checkins: int | None = None
    visitors: int | None = None
    why: str | None = None
    amount: float = 0.0
    size: float = 0.0
    alone: bool = False
    scores: tuple[float, float | None] = (0.0, None)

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
        properties = {name: getattr(self, name) for name in _SHOWN}
        properties |= {"core_m2": round(shapes[0].area), "area": area}
        return {"type": "Feature", "id": self.id, "geometry": core, "properties": properties}
