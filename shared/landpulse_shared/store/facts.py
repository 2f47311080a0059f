"""What is recorded beside a model or a pattern, for services that cannot open one."""

from typing import Any

import msgspec

__all__ = ["Basis", "LandUseFacts", "ModelFacts", "PatternFacts", "TopicFacts"]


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


class PatternFacts(msgspec.Struct, frozen=True):
    name: str
    title: str
