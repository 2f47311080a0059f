"""The shapes of the write routes' bodies and replies, with examples for the manual."""

from typing import Annotated, Any, Self

from msgspec import Meta, Struct, json

from landpulse_shared.store.dead_letters import Letter
from landpulse_shared.web import takes

__all__ = ["CHECKINS", "PLACES", "RECEIPT_EXAMPLE", "Chosen", "DeadLetter", "Visitors"]

Id = str | int
Time = Annotated[str | float, Meta(description="ISO 8601, or seconds since 1970.")]
Category = Annotated[str, Meta(description="An id, a name, or a path such as `Food > Bakery`.")]


class Place(Struct):
    """The latest record of an `id` stands. A closure needs no position or category."""

    id: Id
    lon: float | None = None
    lat: float | None = None
    category: Category | None = None
    name: str | None = None
    brand: str | None = None
    address: str | None = None
    time: Time | None = None
    closed: bool = False
    visitors: Annotated[int, Meta(ge=0)] | None = None


class Checkin(Struct):
    """With a position and a category, a check-in implies its place. `user_id` is never stored."""

    place_id: Id
    user_id: Id
    time: Time
    lon: float | None = None
    lat: float | None = None
    category: Category | None = None


class Chosen(Struct):
    ids: Annotated[list[str], Meta(max_length=10_000)] | None = None


class Visitors(Struct, forbid_unknown_fields=True):
    """User ids, as their check-ins gave them."""

    user_ids: list[Id]


class DeadLetter(Struct):
    """A record that could not be applied. A whole batch is kept for resending, but not shown."""

    id: str
    kind: str
    source: str
    line: int | None
    reason: str
    record: str | None

    @classmethod
    def of(cls, letter: Letter) -> Self:
        """Without the visitor, or a batch full of them: even a hash tells people apart."""
        record = letter.record if (letter.record or "").startswith("{") else None
        return cls(letter.id, letter.kind, letter.source, letter.line, letter.reason, record)


def _records(record: type, example: dict[str, Any]) -> dict[str, Any]:
    """A record that does not fit is rejected alone, so the request itself may hold anything."""
    unfit = {"description": "Anything else is counted in `rejected`."}
    fitting = json.schema(record)["$defs"][record.__name__]
    items = Meta(extra_json_schema={"items": {"anyOf": [fitting, unfit]}})
    return takes(Annotated[list[Any], items] | dict[str, Any], [example])


PLACES = _records(
    Place, {"id": "p1", "lon": 24.94, "lat": 60.17, "category": "Food > Bakery", "name": "Leipomo"}
)
CHECKINS = _records(Checkin, {"place_id": "p1", "user_id": "u7", "time": "2026-05-01T12:00:00Z"})
RECEIPT_EXAMPLE = {
    "accepted": 2,
    "rejected": 1,
    "errors": [{"line": 3, "reason": "the time is in the future"}],
    "unknown_categories": {},
}
