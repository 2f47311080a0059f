"""What users supply besides events, and every model: kept whole, and carried in chunks."""

import hashlib
import secrets
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, TypeVar

import msgspec

from landpulse_shared.errors import Unavailable
from landpulse_shared.messages import MAX_BYTES, encode
from landpulse_shared.store.connection import Connection
from landpulse_shared.store.facts import TopicFacts
from landpulse_shared.store.rules import Rules, Setting

__all__ = ["Document", "DocumentKind", "Documents", "chunked", "digest_of"]


Facts = TypeVar("Facts", bound=msgspec.Struct)


class DocumentKind(StrEnum):
    FIXED = "fixed"  # the first value stands; for all other kinds, the latest
    RULE = "rule"
    SNAPSHOT = "snapshot"
    STREETS = "streets"
    BUILDINGS = "buildings"
    LABELS = "labels"  # the numbered parts of the file given as `--labels`
    INPUT_LABELS = "input-labels"  # found among the other inputs, such as OSM's own
    PATTERN = "pattern"
    LAND_USE_MODEL = "land_use"
    TOPIC_MODEL = "topics"


class Document(msgspec.Struct, frozen=True):
    kind: DocumentKind
    name: str
    stamp: int  # microseconds
    digest: str
    about: dict[str, Any] = {}

    def facts(self, shape: type[Facts]) -> Facts:
        """`about`, as one of the types in `store.facts`."""
        return msgspec.convert(self.about, shape)

    @property
    def slot(self) -> str:
        return f"{self.kind}/{self.name}"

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

    def revision(self) -> str:
        return (self._redis.get(self._keys.revision) or b"").decode()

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

    def of(self, *kinds: DocumentKind) -> list[Document]:
        """The current documents of some kinds, oldest first."""
        revision, listed = self.revision(), self._listed
        if revision != listed[0]:
            entries = self._redis.hvals(self._keys.documents)
            found = (msgspec.json.decode(entry, type=Document) for entry in entries)
            listed = self._listed = revision, sorted(found, key=lambda d: (d.version, d.name))
        return [document for document in listed[1] if document.kind in kinds]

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
            self._redis.delete(chunks)
            return None
        self._redis.hset(chunks, header["chunk"], chunk)
        if self._redis.hlen(chunks) < header["chunks"]:
            return None
        if document.kind is DocumentKind.FIXED:
            self.fix(document.name, self._joined(document))
            self._redis.delete(chunks)
            return document
        with self._connection.fenced(self._keys.revision, revision) as pipe:
            pipe.hset(self._keys.documents, document.slot, msgspec.json.encode(document))
            pipe.set(self._keys.revision, secrets.token_hex(8))
            if current:
                pipe.delete(self._chunks(current))
        return document

    def _chunks(self, document: Document) -> str:
        return self._keys.chunks(f"{document.slot}/{document.stamp}/{document.digest}")

    def _joined(self, document: Document) -> bytes:
        chunks = self._redis.hgetall(self._chunks(document))
        return b"".join(chunks[number] for number in sorted(chunks, key=int))
