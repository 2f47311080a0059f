"""A map's small settings that can change. Their names are part of the stored format."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args

import msgspec

__all__ = [
    "ADOPTED_MODEL",
    "CREDIT",
    "MIX_SOURCES",
    "MODEL",
    "SIMULATED",
    "THRESHOLD",
    "TRAINING_REQUEST",
    "WINDOW",
    "ModelKind",
    "Provider",
    "Rule",
    "Rules",
    "Setting",
]

T = TypeVar("T")
ModelKind = Literal["land_use", "topics"]
Provider = Literal[
    "osm", "foursquare", "overture", "pluto", "google", "yelp", "safegraph", "amap", "baidu"
]


@dataclass(frozen=True)
class Rule(Generic[T]):
    name: str
    default: T


MODEL = Rule("model", "")  # the land-use model to train, if not the default one
WINDOW = Rule[int | None]("window", None)  # seconds for which a check-in counts
THRESHOLD = Rule("threshold", 0.5)  # the fused score that a region needs
MIX_SOURCES = Rule("mix-sources", False)  # every source's records count, and none are matched
SIMULATED = Rule("simulated", False)  # the check-ins are the demo's
# The attribution that each provider's data needs, once the map has some.
CREDIT: dict[str, Rule[str]] = {name: Rule(f"credit-{name}", "") for name in get_args(Provider)}
# By kind of model: a token that changes with each request to train, and the digest of the last
# file that a starting service was given.
TRAINING_REQUEST: dict[str, Rule[str | None]] = {
    kind: Rule(f"train-{kind}", None) for kind in get_args(ModelKind)
}
ADOPTED_MODEL: dict[str, Rule[str]] = {
    kind: Rule(f"adopted-{kind}", "") for kind in get_args(ModelKind)
}


class Setting(msgspec.Struct):
    """How a rule's document holds its value."""

    value: Any


class Rules:
    """The values that stand.

    >>> rules = Rules({"window": 60})
    >>> rules[WINDOW], rules[THRESHOLD], THRESHOLD in rules
    (60, 0.5, False)
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, rule: Rule[T]) -> T:
        return self._values.get(rule.name, rule.default)

    def __contains__(self, rule: Rule[Any]) -> bool:
        return rule.name in self._values

    def attribution(self) -> list[str]:
        return sorted(self[credit] for credit in CREDIT.values() if credit in self)
