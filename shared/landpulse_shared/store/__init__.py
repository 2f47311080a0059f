"""A map's state in Redis."""

import time
from contextlib import suppress
from typing import Any, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from landpulse_shared.errors import Unavailable
from landpulse_shared.grid import Grid, distinct
from landpulse_shared.settings import Settings
from landpulse_shared.sources import OWN, Snapshot, source_key
from landpulse_shared.store.connection import LOST, TRANSIENT, Connection, Identity, Stale
from landpulse_shared.store.dead_letters import Letters
from landpulse_shared.store.documents import Document, DocumentKind, Documents, digest_of
from landpulse_shared.store.features import Features, Tally, up_to_date
from landpulse_shared.store.offsets import Offsets, lag
from landpulse_shared.store.results import Results
from landpulse_shared.store.rules import WINDOW, Provider
from landpulse_shared.store.unusual import Unusual

__all__ = ["LOST", "TRANSIENT", "Document", "DocumentKind", "Identity", "Stale", "Store"]

_TRUSTED = 0.2  # seconds for which the grid is used without asking whether it still stands


class Store(Connection):
    def __init__(self, settings: Settings, *, rebuilding: bool = False) -> None:
        super().__init__(settings, rebuilding=rebuilding)
        self.documents = Documents(self)
        self.offsets = Offsets(self)
        self.features = Features(self)
        self.letters = Letters(self)
        self.labels = Results(self, self.keys.labels)
        self.scores = Results(self, self.keys.scores)
        self.weeks = Results(self, self.keys.weeks)
        self.unusual = Unusual(self)
        self.map = Results(self, self.keys.map)
        self._grid: Grid | None = None
        self._timezone: str | None = None
        self._placed, self._revision, self._asked = False, b"?", 0.0
        self._forgotten: tuple[list[Document], NDArray[np.uint64]] = [], np.empty(0, np.uint64)

    def check(self) -> None:
        self.checked_revision()

    def checked_revision(self) -> bytes | None:
        """`check`, which in the same question learns the revision of the documents."""
        identity, revision = self.redis.mget(self._identity_key, self.keys.revision)
        self.recognise(identity)
        self._follow(revision)
        return revision

    @property
    def grid(self) -> Grid:
        """The map's grid, which exists once `has_grid` is true. Only an empty map changes it."""
        self.has_grid()
        if not self._grid:
            raise Unavailable("the map has no grid yet")
        return self._grid

    def has_grid(self) -> bool:
        if not self._placed:
            self._follow(self.redis.get(self.keys.revision))
        elif time.monotonic() - self._asked > _TRUSTED:
            self._asked = time.monotonic()
            with suppress(*TRANSIENT):
                self._follow(self.redis.get(self.keys.revision))
        return self._placed

    def timezone(self) -> str | None:
        self.has_grid()
        return self._timezone

    def _follow(self, revision: Any) -> None:
        if revision != self._revision:
            documents = self.documents
            grid, zone = (documents.fixed(documents.placing(n)) for n in ("grid", "timezone"))
            if grid and (found := msgspec.json.decode(grid, type=Grid)) != self._grid:
                self._grid = found
            self._placed, self._timezone = bool(grid), zone and zone.decode()  # type: ignore[assignment]
        self._revision, self._asked = revision, time.monotonic()

    def snapshots(self, replaced: bool = False) -> list[Snapshot]:
        """Oldest first. With `replaced`, also those that later ones have taken the place of."""
        documents = self.documents
        kept = documents.of(DocumentKind.SNAPSHOT)
        if replaced:
            undone, every = documents.undone(), sorted(documents.every(), key=lambda d: d.version)
            kept = [d for d in every if d.kind is DocumentKind.SNAPSHOT and d.load not in undone]
        found = map(documents.read, kept)
        return [msgspec.msgpack.decode(content, type=Snapshot) for content in found]

    def source_name(self, key: int) -> str:
        if name := self.documents.fixed(f"source-{key}"):
            return name.decode()
        return next((name for name in get_args(Provider) if source_key(name) == key), OWN)

    def forgotten(self) -> NDArray[np.uint64]:
        """The sorted hashes of the visitors who have been erased."""
        if (found := self.documents.of(DocumentKind.FORGET)) != self._forgotten[0]:
            users = (np.frombuffer(self.documents.read(part), "<u8") for part in found)
            self._forgotten = found, distinct(np.empty(0, np.uint64), *users)
        return self._forgotten[1]

    def features_settled(self) -> bool:
        """Whether the stored features reflect every accepted event."""
        if lag(self.offsets.read())["features"]:
            return False
        keys, partitions = self.keys, range(self.partitions)
        # One transaction, because work passes from partitions to the matcher and back.
        with self.redis.pipeline() as pipe:
            for partition in partitions:
                queues = keys.due("matching", partition), keys.claim("matching", partition)
                pipe.exists(*queues, keys.relinked(partition))
            *matching, found = pipe.hgetall(keys.tallies).execute()
        stored, documents = self.features.parse_tallies(found), self.documents
        tallies = [stored.get(partition, Tally()) for partition in partitions]
        window = documents.rules()[WINDOW]
        return not any(matching) and up_to_date(tallies, documents.revision(), window)

    def erasures(self) -> str:
        """Changes whenever a visitor is erased. `keys.purged` has it once no file holds them."""
        found = self.documents.of(DocumentKind.FORGET)
        return digest_of("".join(part.name for part in found).encode()) if found else ""

    def loading(self) -> bool:
        return bool(self.redis.exists(self.keys.loading))

    def set_loading(self, seconds: int) -> None:
        """Hold back training and bulk scoring for a while; 0 lets them go."""
        if seconds:
            self.redis.set(self.keys.loading, 1, ex=seconds)
        else:
            self.redis.delete(self.keys.loading)
