"""What has been loaded, and taking things back: a load, a visitor, a pattern or the labels."""

import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from landpulse_shared.bus import Bus
from landpulse_shared.errors import Conflict, NotFound
from landpulse_shared.messages import Topic
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import UNDOABLE, digest_of
from landpulse_shared.store.facts import LoadFacts, UndoFacts

__all__ = ["LoadEntry", "Loads", "wait_for_features"]

_PATIENCE = 10  # seconds


class LoadEntry(msgspec.Struct):
    """One command's inputs. An unfinished load is still running, or was cut short."""

    id: int
    time: datetime
    inputs: list[str]
    sources: list[str]
    accepted: dict[str, int]
    closed: int
    finished: bool
    undone: bool


def wait_for_features(store: Store, *topics: Topic) -> None:
    """Until it has applied what these topics hold now. If it is down, callers go without."""
    deadline, written = time.monotonic() + _PATIENCE, store.offsets.read()
    goal = {("features", *at[1:]): n for at, n in written.items() if not at[0] and at[1] in topics}
    while time.monotonic() < deadline:
        applied = store.offsets.read()
        if all(applied.get(at, -1) >= offset for at, offset in goal.items()):
            return
        time.sleep(0.02)


class Loads:
    def __init__(self, store: Store, bus: Bus, fix: Callable[[str, bytes], bytes]) -> None:
        self._store, self._documents, self._bus, self._fix = store, store.documents, bus, fix

    def record(self, number: int, facts: LoadFacts) -> int:
        """Note how a load stands. One that has no number yet takes the next."""
        if not number:
            number, token = len(self._documents.of(DocumentKind.LOAD)) + 1, secrets.token_bytes(8)
            while self._fix(f"load-{number}", token) != token:
                number += 1
        self._declare(DocumentKind.LOAD, str(number), about=facts)
        return number

    def entries(self) -> list[LoadEntry]:
        """Oldest first."""
        undone, entries = self._documents.undone(), []
        for document in self._documents.of(DocumentKind.LOAD):
            facts, number = msgspec.structs.asdict(document.facts(LoadFacts)), int(document.name)
            started = datetime.fromtimestamp(facts.pop("started") // 1_000_000, UTC)
            entries.append(LoadEntry(number, started, **facts, undone=number in undone))
        return sorted(entries, key=lambda entry: entry.id)

    def first_stamp(self, digest: str, stamp: int, load: int) -> int:
        """The time that a file was first sent, by a load that has not been undone."""
        name, undone = f"stamp-{digest}", self._documents.undone()
        while True:
            first, _, sender = self._fix(name, b"%d/%d" % (stamp, load)).partition(b"/")
            if int(sender or 0) not in undone:
                return int(first)
            name = f"stamp-{digest}-{int(sender)}"

    def undo(self, load: str) -> LoadEntry:
        """`load` is a number, or `last` for the latest that has not been undone."""
        entries = self.entries()
        found = [e for e in entries if (not e.undone if load == "last" else str(e.id) == load)]
        if not found:
            missing = "load to undo" if load == "last" else f"load {load[:40]!r}"
            raise NotFound(f"the map has no {missing}; `landpulse loads` lists them")
        if (entry := found[-1]).undone:
            return entry
        if entry.id <= entries[-1].id - UNDOABLE:
            raise Conflict(f"only the latest {UNDOABLE} loads can be undone")
        if entry.id <= int(
            self._documents.fixed(f"released-{self._documents.releases() - 1}") or 0
        ):
            raise Conflict(f"load {entry.id} was made on a grid that the map no longer has")
        wait_for_features(self._store, Topic.DOCUMENTS)
        kinds = {str(found.kind) for found in self._documents.every() if found.load == entry.id}
        (document,) = (d for d in self._documents.of(DocumentKind.LOAD) if d.name == str(entry.id))
        facts = UndoFacts(document.facts(LoadFacts).started, sorted(kinds))
        self._declare(DocumentKind.UNDO, str(entry.id), about=facts)
        return msgspec.structs.replace(entry, undone=True)

    def forget(self, users: NDArray[np.uint64]) -> None:
        """Only their keyed hashes are kept, by which any later check-in of theirs is known."""
        if len(new := np.setdiff1d(users, self._store.forgotten())):
            content = new.astype("<u8").tobytes()
            self._declare(DocumentKind.FORGET, digest_of(content), content)

    def remove(self, kind: DocumentKind, name: str | None = None) -> bool:
        """End the documents of a kind, or the one with this name. False if there are none."""
        wait_for_features(self._store, Topic.DOCUMENTS)
        found = [d for d in self._documents.of(kind) if name in (None, d.name)]
        for document in found:
            stamp = max(time.time_ns() // 1000, document.stamp + 1)
            self._declare(kind, document.name, stamp=stamp, removed=True)
        return bool(found)

    def _declare(self, kind: DocumentKind, name: str, content: bytes = b"", **more: Any) -> None:
        self._documents.keep(self._bus.publish_document(kind, name, content, **more), content)
