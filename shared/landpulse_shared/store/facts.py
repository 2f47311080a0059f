"""What is recorded beside a document, for services that cannot open it."""

from typing import Any

import msgspec

__all__ = [
    "Basis",
    "CheckpointFacts",
    "LandUseFacts",
    "LoadFacts",
    "ModelFacts",
    "PatternFacts",
    "ShapeFacts",
    "TopicFacts",
    "UndoFacts",
]


class Basis(msgspec.Struct, frozen=True):
    """What a model was trained on."""

    places: int
    inputs: str
    request: str | None


class ModelFacts(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    cell_size: float
    basis: Basis | None = None  # set when it is published
    imported: bool = False  # it was trained on another map


class LandUseFacts(ModelFacts, frozen=True):
    name: str
    classes: list[str]
    quality: dict[str, Any]  # cross-validated figures


class TopicFacts(ModelFacts, frozen=True):
    topics: int
    radius: float  # of a topic window, in metres


class LoadFacts(msgspec.Struct, frozen=True):
    started: int  # microseconds
    inputs: list[str]
    sources: list[str] = []
    accepted: dict[str, int] = {}  # by kind of record
    closed: int = 0  # places, by its snapshots
    finished: bool = False


class UndoFacts(msgspec.Struct, frozen=True):
    started: int  # when the load did
    kinds: list[str]  # of the documents that it brought


class ShapeFacts(msgspec.Struct, frozen=True):
    source: int | None = None  # format 1 did not say
    replaces: bool = False  # it holds an area, in which the source's older shapes are gone


class CheckpointFacts(msgspec.Struct, frozen=True):
    """Messages `start` to `stop` of the checkpoints topic stand for those before `offsets`."""

    start: int
    stop: int
    offsets: dict[str, int]  # by topic


class PatternFacts(msgspec.Struct, frozen=True):
    name: str
    title: str
