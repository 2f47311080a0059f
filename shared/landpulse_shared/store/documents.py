"""What users supply besides events, and every model: kept whole, and carried in chunks."""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import Any, Self, TypeVar

import msgspec

from landpulse_shared.errors import Unavailable
from landpulse_shared.messages import MAX_BYTES, decode, encode
from landpulse_shared.store.connection import Connection, Stale
from landpulse_shared.store.facts import ModelFacts, TopicFacts, UndoFacts
from landpulse_shared.store.rules import Rules, Setting

__all__ = ["LAYERS", "UNDOABLE", "Document", "DocumentKind", "Documents", "chunked", "digest_of"]

UNDOABLE = 50  # the latest loads that can be undone
Facts = TypeVar("Facts", bound=msgspec.Struct)


class DocumentKind(StrEnum):
    FIXED = "fixed"  # the first value stands; for all other kinds, the latest
    RULE = "rule"
    SNAPSHOT = "snapshot"
    STREETS = "streets"
    BUILDINGS = "buildings"
    LOCALITIES = "localities"
    LABELS = "labels"  # the numbered parts of the file given as `--labels`
    INPUT_LABELS = "input-labels"  # found among the other inputs, such as OSM's own
    PATTERN = "pattern"
    LAND_USE_MODEL = "land_use"
    TOPIC_MODEL = "topics"
    LOAD = "load"  # named by its number, as is the next
    UNDO = "undo"
    FORGET = "forget"  # visitors' keyed hashes, as little-endian uint64
    CHECKPOINT = "checkpoint"  # named by its partition


LAYERS = (
    *(DocumentKind.STREETS, DocumentKind.BUILDINGS),
    *(DocumentKind.LOCALITIES, DocumentKind.INPUT_LABELS),
)


class Document(msgspec.Struct, frozen=True):
    kind: DocumentKind
    name: str
    stamp: int  # microseconds
    digest: str
    about: dict[str, Any] = {}
    load: int = 0  # that brought it. What it replaced is kept, in case that is undone
    removed: bool = False  # it only ends the earlier ones of its name

    @classmethod
    def of(
        cls,
        kind: DocumentKind,
        name: str,
        content: bytes = b"",
        about: msgspec.Struct | None = None,
        stamp: int | None = None,
        **more: Any,
    ) -> Self:
        when = time.time_ns() // 1000 if stamp is None else stamp
        return cls(kind, name, when, digest_of(content), msgspec.to_builtins(about or {}), **more)

    def facts(self, shape: type[Facts]) -> Facts:
        """`about`, as one of the types in `store.facts`."""
        return msgspec.convert(self.about, shape)

    @property
    def slot(self) -> str:
        return f"{self.kind}/{self.name}" + (f"@{self.load}" if self.load else "")

    @property
    def version(self) -> tuple[int, str]:
        return self.stamp, self.digest


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def chunked(document: Document, content: bytes) -> Iterator[bytes]:
    """The messages that carry a document."""
    starts = range(0, max(len(content), 1), MAX_BYTES)
    for number, start in enumerate(starts):
        header = {"document": document, "chunk": number, "chunks": len(starts)}
        yield encode(header, content[start : start + MAX_BYTES])


class Documents:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis, self._keys = connection, connection.redis, connection.keys
        self._listed: tuple[str, list[Document]] = ("", [])
        self._thread = threading.local()

    def revision(self) -> str:
        if (pinned := getattr(self._thread, "pinned", None)) is not None:
            return pinned
        return (self._redis.get(self._keys.revision) or b"").decode()

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """In this block, the thread does not ask again whether documents have changed."""
        self._thread.pinned = self.revision()
        try:
            yield
        finally:
            self._thread.pinned = None

    def fix(self, name: str, value: bytes) -> bytes:
        """Set a value unless it has been set, and give the one that stands."""
        if (standing := self.fixed(name)) is not None:
            return standing
        with self._redis.pipeline() as pipe:
            pipe.hsetnx(self._keys.fixed, name, value)
            pipe.set(self._keys.revision, secrets.token_hex(8))
            return pipe.hget(self._keys.fixed, name).execute()[-1]

    def fixed(self, name: str) -> bytes | None:
        return self._redis.hget(self._keys.fixed, name)

    def placing(self, name: str) -> str:
        """The name under which the grid, or one of its settings, is fixed at present.

        An empty map may release its grid. That moves on to new names, so no value ever changes.
        """
        if asked := self.fixed(f"asked-{name}"):
            return asked.decode()
        releases = self.releases()
        return f"{name}-{releases}" if releases else name

    def releases(self) -> int:
        count = 0
        while self._redis.hexists(self._keys.fixed, f"released-{count}"):
            count += 1
        return count

    def of(self, *kinds: DocumentKind) -> list[Document]:
        """The current documents of some kinds, oldest first."""
        return [found for found in self._latest() if found.kind in kinds and not found.removed]

    def _latest(self) -> list[Document]:
        revision, listed = self.revision(), self._listed
        if revision != listed[0]:
            every = sorted(self.every(), key=lambda d: (d.version, d.name, -d.load))
            undone = {int(d.name) for d in every if d.kind is DocumentKind.UNDO}
            latest = {(d.kind, d.name): d for d in every if d.load not in undone}
            current = [d for d in every if latest.get((d.kind, d.name)) is d]
            listed = self._listed = revision, current
        return listed[1]

    def every(self) -> list[Document]:
        """All that are kept, current or not."""
        entries = self._redis.hvals(self._keys.documents)
        return [msgspec.json.decode(entry, type=Document) for entry in entries]

    def undone(self) -> frozenset[int]:
        return frozenset(int(undo.name) for undo in self.of(DocumentKind.UNDO))

    def misled(self, model: Document) -> bool:
        """Whether a model was trained on a load, or on labels, taken back since."""
        later = [document for document in self._latest() if document.stamp > model.stamp]
        undone = (
            d.facts(UndoFacts).started < model.stamp for d in later if d.kind is DocumentKind.UNDO
        )
        unlabelled = model.kind is DocumentKind.LAND_USE_MODEL and any(
            d.removed for d in later if d.kind is DocumentKind.LABELS
        )
        return (any(undone) or unlabelled) and not model.facts(ModelFacts).imported

    def model(self, kind: DocumentKind) -> Document | None:
        """The model of this kind that is being served."""
        return next(iter(self.of(kind)), None)

    def topic_radius(self) -> float | None:
        """The radius of a topic window, once there is a topic model."""
        model = self.model(DocumentKind.TOPIC_MODEL)
        return model.facts(TopicFacts).radius if model else None

    def rules(self) -> Rules:
        return Rules({rule.name: rule.facts(Setting).value for rule in self.of(DocumentKind.RULE)})

    def read(self, document: Document) -> bytes:
        content = self._joined(document)
        if digest_of(content) != document.digest:
            raise Unavailable(f"{document.slot} is being replaced")
        return content

    def keep(self, document: Document, content: bytes) -> None:
        """Take a published document at once, so that its writer need not wait to see it."""
        for header, chunk in map(decode, chunked(document, content)):
            while True:
                with suppress(Stale):
                    self.receive(header, chunk)
                    break

    def receive(self, header: dict[str, Any], chunk: bytes) -> Document | None:
        """Keep one chunk. Gives the document if it is now whole and current."""
        document = msgspec.convert(header["document"], Document)
        chunks = self._chunks(document)
        revision = self._redis.get(self._keys.revision)
        entry = self._redis.hget(self._keys.documents, document.slot)
        current = entry and msgspec.json.decode(entry, type=Document)
        if current and current.version >= document.version:
            if current.version == document.version:
                return document
            if unused := self._unused([document], by=self.every()):
                self._redis.delete(*unused)
            return None
        self._redis.hset(chunks, header["chunk"], chunk)
        if self._redis.hlen(chunks) < header["chunks"]:
            return None
        if document.kind is DocumentKind.FIXED:
            self.fix(document.name, self._joined(document))
            self._redis.delete(chunks)
            return document
        undo = document.kind is DocumentKind.UNDO
        kept = self.every() if current or undo else []
        gone = [
            d for d in kept if d.slot == document.slot or (undo and str(d.load) == document.name)
        ]
        unused = self._unused(gone, by=[document, *(d for d in kept if d not in gone)])
        with self._connection.fenced({self._keys.revision: revision}) as pipe:
            if gone:
                pipe.hdel(self._keys.documents, *(d.slot for d in gone))
            if unused:
                pipe.delete(*unused)
            pipe.hset(self._keys.documents, document.slot, msgspec.json.encode(document))
            pipe.set(self._keys.revision, secrets.token_hex(8))
        return document

    def _chunks(self, document: Document) -> str:
        """A file that is loaded again shares those of its first load."""
        kind, name = document.kind, document.name
        return self._keys.chunks(f"{kind}/{name}/{document.stamp}/{document.digest}")

    def _unused(self, documents: list[Document], by: list[Document]) -> set[str]:
        return set(map(self._chunks, documents)) - set(map(self._chunks, by))

    def _joined(self, document: Document) -> bytes:
        chunks = self._redis.hgetall(self._chunks(document))
        return b"".join(chunks[number] for number in sorted(chunks, key=int))
