"""A map's state in Redis."""

from functools import cached_property

import msgspec

from landpulse_shared.grid import Grid
from landpulse_shared.settings import Settings
from landpulse_shared.store.connection import LOST, TRANSIENT, Connection, Identity, Stale
from landpulse_shared.store.documents import Document, DocumentKind, Documents
from landpulse_shared.store.features import Features, Tally, up_to_date
from landpulse_shared.store.letters import Letters
from landpulse_shared.store.offsets import Offsets, lag
from landpulse_shared.store.results import Results
from landpulse_shared.store.rules import WINDOW

__all__ = ["LOST", "TRANSIENT", "Document", "DocumentKind", "Identity", "Stale", "Store"]


class Store(Connection):
    def __init__(self, settings: Settings, *, rebuilding: bool = False) -> None:
        super().__init__(settings, rebuilding=rebuilding)
        self.documents = Documents(self)
        self.offsets = Offsets(self)
        self.features = Features(self)
        self.letters = Letters(self)
        self.labels = Results(self, self.keys.labels)
        self.scores = Results(self, self.keys.scores)
        self.map = Results(self, self.keys.map)

    @cached_property
    def grid(self) -> Grid:
        """The map's grid, which exists once `has_grid` is true and never changes."""
        return msgspec.json.decode(self.documents.fixed("grid") or b"", type=Grid)

    def has_grid(self) -> bool:
        return "grid" in self.__dict__ or self.documents.fixed("grid") is not None

    def timezone(self) -> str | None:
        return (self.documents.fixed("timezone") or b"").decode() or None

    def features_settled(self) -> bool:
        """Whether the stored features reflect every accepted event."""
        if lag(self.offsets.read())["features"]:
            return False
        stored, documents = self.features.tallies(), self.documents
        tallies = [stored.get(partition, Tally()) for partition in range(self.partitions)]
        return up_to_date(tallies, documents.revision(), documents.rules()[WINDOW])

    def loading(self) -> bool:
        return bool(self.redis.exists(self.keys.loading))

    def set_loading(self, seconds: int) -> None:
        """Hold back training and bulk scoring for a while; 0 lets them go."""
        if seconds:
            self.redis.set(self.keys.loading, 1, ex=seconds)
        else:
            self.redis.delete(self.keys.loading)
