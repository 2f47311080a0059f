"""What every reader yields: typed rows in WGS 84, and the rows it had to turn away."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from landpulse_shared.store.rules import Provider

__all__ = ["ANONYMOUS", "REJECTED", "SCHEMAS", "Batch", "RecordKind"]

RecordKind = Literal["places", "checkins", "streets", "buildings", "labels", "localities"]

# With a number, this is the user of a check-in from a table that has no users.
ANONYMOUS = "\0"

_TIME = {
    "time": pl.Int64,  # microseconds since 1970
    "local": pl.Boolean,  # `time` came with no zone, so it is the city's wall clock
}
_POSITION = {
    "lon": pl.Float64,
    "lat": pl.Float64,
    "category": pl.String,  # a path, a name or an id
    "category_id": pl.String,  # tried before `category` where a record has both
}
_SHAPE = {"id": pl.String, "geometry": pl.Binary, "closed": pl.Boolean, "time": pl.Int64}

SCHEMAS: dict[RecordKind, pl.Schema] = {
    "places": pl.Schema(
        {
            "line": pl.Int64,
            "id": pl.String,
            **_POSITION,  # a closure needs none of these
            **_TIME,
            "name": pl.String,
            "brand": pl.String,
            "address": pl.String,  # the house number and street, for matching
            "closed": pl.Boolean,
            "visitors": pl.UInt32,  # the provider's own count, such as `UsersCount`
            "footprint": pl.Binary,
        }
    ),
    "checkins": pl.Schema(
        {"line": pl.Int64, "place_id": pl.String, "user_id": pl.String, **_TIME, **_POSITION}
    ),
    "streets": pl.Schema(
        {
            **_SHAPE,
            "kind": pl.String,
            "walkable": pl.Boolean,
            "name": pl.String,
            "passable": pl.Boolean,
        }
    ),
    "buildings": pl.Schema({**_SHAPE, "kind": pl.String, "levels": pl.Float64}),
    "localities": pl.Schema({**_SHAPE, "kind": pl.String, "name": pl.String}),
    "labels": pl.Schema(
        {
            **_SHAPE,
            "land_use": pl.String,
            "area": pl.Float64,
            "ground": pl.String,  # of an OSM area: its class before any --label-map
            "name": pl.String,
        }
    ),
}

# `record` is a JSON object with the field names of the POST routes. The user id is kept apart,
# out of `record` and `reason`, so that it can be hashed.
REJECTED = pl.Schema(
    {"line": pl.Int64, "reason": pl.String, "record": pl.String, "user_id": pl.String}
)


@dataclass(frozen=True)
class Batch:
    """Rows of one kind from one source."""

    kind: RecordKind
    rows: pl.DataFrame
    rejected: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REJECTED))
    provider: Provider | None = None  # none for the user's own
    as_of: int | None = None  # the snapshot time in the file's header, in microseconds
