"""How a table is to be read."""

from dataclasses import dataclass, field

from landpulse_ingest.records.batch import RecordKind
from landpulse_ingest.records.land_use import Scheme
from landpulse_ingest.tables.profiles import Profile
from landpulse_shared.store.rules import Provider

__all__ = ["Layout"]


@dataclass(frozen=True)
class Layout:
    kind: RecordKind
    fields: dict[str, str]  # our field: the table's column
    # The fields that give a position, each with its CRS. A later one fills the gaps in an earlier.
    positions: dict[str, str | None] = field(default_factory=lambda: {"lon": None})
    profile: Profile = field(default_factory=Profile)
    provider: Provider | None = None
    scheme: Scheme = "own"
    area_unit: float = 1.0  # in square metres
    level_mark: str | None = None  # what parts the levels of a category, other than >
    others: tuple[str, ...] = ()  # the columns that tell apart places which have no id
    tagged: bool = False  # a table of OSM objects and their tags
    posted: bool = False  # separate records, of which none says anything about another
