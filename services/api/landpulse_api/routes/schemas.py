"""The shapes of the read side's bodies and replies, with examples for the manual."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, field

from landpulse_shared.workers.status import Status

__all__ = [
    "CELL_EXAMPLE",
    "PAGE_EXAMPLE",
    "Cell",
    "CellAnswer",
    "Details",
    "Disagreeing",
    "Doubted",
    "Edition",
    "Located",
    "MapStatus",
    "Page",
    "Point",
    "Region",
    "Rejections",
    "Relabelled",
    "Similar",
    "Summary",
    "Topics",
    "Zoned",
]

P = TypeVar("P")
Share = Annotated[float, Meta(ge=0, le=1)]
Position = Annotated[tuple[float, float], Meta(description="Longitude and latitude.")]


class Edition(Struct):
    """Which models made an answer, by kind, and when any cell last changed."""

    models: dict[str, str]
    updated: datetime | None


class Cell(Struct):
    """A cell. Each function F adds `F_score`, the one to look at, `F_pattern`, `F_topic`,
    `F_agreement`, `F_fused_pattern` and `F_fused_topic` in 0..1, and `F_disagreement` in -1..1.
    `name` is a street nearby and the neighbourhood. What is not known is null.
    Each part P of the week (`morning`, `working_hours`, `evening`, `night`, `weekend`) adds
    `checkins_P` and `visitors_P`, beside the `rhythm` and its `rhythm_basis`."""

    cell_id: str
    name: str | None
    places: int
    checkins: int
    land_use: str | None
    land_use_confidence: Share | None
    land_use_given: str | None
    land_use_mix: Share | None


class Geometry(Struct):
    type: Literal["Polygon", "MultiPolygon"]
    coordinates: list[list[Any]]


class Feature(Struct, Generic[P]):
    type: Literal["Feature"]
    geometry: dict[str, Any] | None
    properties: P
    id: str | int | float | UnsetType = UNSET


class CellAnswer(Struct):
    type: Literal["Feature"]
    id: str
    geometry: Geometry
    properties: Cell
    meta: Edition


class Link(Struct):
    rel: str
    href: str
    type: str


class Page(Struct, Generic[P]):
    """A GeoJSON FeatureCollection. `next` is the URL of the following page, if there is one."""

    type: Literal["FeatureCollection"]
    features: list[Feature[P]]
    matched: int = field(name="numberMatched")
    next: str | None
    links: list[Link]
    meta: Edition


class Point(Struct):
    lat: Annotated[float, Meta(ge=-90, le=90)]
    lon: Annotated[float, Meta(ge=-180, le=180)]


class Located(Struct):
    """A `Cell`; all null for a point that is off the map."""

    cell_id: str | None
    name: str | None
    places: int | None
    checkins: int | None
    land_use: str | None
    land_use_confidence: Share | None
    land_use_given: str | None
    land_use_mix: Share | None


class Disagreeing(Cell):
    """Below zero, the topic holds the cell back; above, the pattern does."""

    function: str
    disagreement: float


class Doubted(Cell):
    """`predicted` is what a model that had not seen the cell's `official` label made of it."""

    official: str
    predicted: str
    confidence: Share


class Relabelled(Cell):
    time: datetime
    was: str | None


class Similar(Cell):
    similarity: Share


class Zoned(Cell):
    zone: int


class Region(Struct):
    """The feature's geometry is the region's core; `area` is the wider one around it."""

    id: str
    function: str
    name: str | None
    named_after: str | None
    confidence: Share
    rank: int
    why: str | None
    anchors: list[str]
    categories: dict[str, int]
    visitors: int | None
    checkins: int | None
    satisfies: list[str]
    satisfies_titles: list[str]
    places: int
    core_m2: int
    area: Geometry


class Node(Struct):
    """A category of the Geo-Tree, with the places at or under it."""

    name: str
    places: int
    children: "list[Node]"


class Label(Struct):
    time: datetime
    land_use: str | None
    confidence: Share | None


class Alike(Struct):
    cell_id: str
    name: str | None
    centre: Position
    similarity: Share
    land_use: str | None


class Provenance(Struct):
    """A source's places in a cell, and how many of them another source has too."""

    source: str
    places: int
    matched: int


class Doubt(Struct):
    """A cell's row of the review list. A weight is what a category or an input adds to the
    log-odds of `predicted` against `official`."""

    official: str
    predicted: str
    confidence: Share
    categories: list[dict[str, Any]]
    other: list[dict[str, Any]]


class Details(Struct):
    """`hours` counts check-ins from Monday 00:00, local time, if five visitors stand behind it.
    An hour of which one person made half is 0.
    Where a stored model cannot be read, its part is empty and `problems` says why."""

    cell: Cell
    centre: Position
    probabilities: dict[str, Share] | None
    shares: dict[str, Share] | None
    why: dict[str, Any] | None
    doubt: Doubt | None
    boc: dict[str, int]
    tree: Node
    sources: list[Provenance]
    hours: Annotated[list[int], Meta(min_length=168, max_length=168)] | None
    functions: dict[str, dict[str, Any]]
    history: list[Label]
    similar: list[Alike]
    problems: list[str]
    meta: Edition


class Likely(Struct):
    category: str
    probability: Share


class Topic(Struct):
    topic: int
    function: str | None
    categories: list[Likely]


class Topics(Struct):
    topics: list[Topic]
    meta: Edition


class Function(Struct):
    """`r` is Pearson's R between the function's pattern and topic scores."""

    title: str
    r: float | None


class MapStatus(Status):
    """`settled` is true when all accepted events are applied, and no other work is due.
    `streets_version` changes whenever the streets do, and `ground_version` with the labels.
    Each is null with none. `version` changes whenever any answer may have. `name` is the city's."""

    name: str | None
    version: str
    cells: int
    classes: dict[str, int]
    bounds: tuple[float, float, float, float] | None
    functions: dict[str, Function]
    streets_version: str | None
    ground_version: str | None
    basemap: str | None
    updated: datetime | None
    meta: Edition


class Rejected(Struct):
    kind: str
    reason: str
    count: int


class Rejections(Struct):
    reasons: list[Rejected]
    meta: Edition


class Summary(Struct):
    """The area's own properties and these, with each score's mean and a `share_CLASS` for each
    land use. Where the area has a property of the same name, ours starts with `landpulse_`."""


_META = {
    "models": {"land_use": "5f0c2a9be1d47a63", "topics": "b81e07c4d92f35aa"},
    "updated": "2026-05-01T12:00:00.000Z",
}
_RING = [[24.9383, 60.1691], [24.9419, 60.1692], [24.9418, 60.171], [24.9382, 60.1709]]
_FEATURE = {
    "type": "Feature",
    "id": "1928_33360",
    "geometry": {"type": "Polygon", "coordinates": [[*_RING, _RING[0]]]},
    "properties": {
        "cell_id": "1928_33360",
        "name": "Mannerheimintie, Kluuvi",
        "places": 84,
        "checkins": 1290,
        "land_use": "Commercial",
        "land_use_confidence": 0.91,
        "land_use_given": "Commercial",
        "land_use_mix": 0.18,
        "shopping_plaza_score": 0.71,
        "shopping_plaza_pattern": 0.8,
        "shopping_plaza_topic": 0.9,
        "shopping_plaza_agreement": 0.72,
        "shopping_plaza_disagreement": 0.125,
        "shopping_plaza_fused_pattern": 0.85,
        "shopping_plaza_fused_topic": 0.85,
    },
}
CELL_EXAMPLE = {**_FEATURE, "meta": _META}
PAGE_EXAMPLE = {
    "type": "FeatureCollection",
    "features": [_FEATURE],
    "numberMatched": 1,
    "next": None,
    "links": [],
    "meta": _META,
}
