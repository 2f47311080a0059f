"""What Landpulse needs of its Kafka topics: it creates the missing ones, and checks the rest."""

import logging
from collections.abc import Mapping
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import AuthorizationError, KafkaError, TopicAlreadyExistsError

from landpulse_shared.errors import Conflict, Unavailable
from landpulse_shared.messages import Topic
from landpulse_shared.settings import Settings

__all__ = ["MAX_MESSAGE_BYTES", "Topics"]

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 1_000_000
_HOUR = 3_600_000  # milliseconds
_DAY = 24 * _HOUR
_ERASED_WITHIN = 30 * _DAY
_FOREVER = {"retention.ms": -1, "retention.bytes": -1}
_WEEK = {"retention.ms": 7 * _DAY}
# These hold clear user ids. A segment is deleted whole, so each is closed within the hour.
_RAW = {**_WEEK, "segment.ms": _HOUR, "message.timestamp.type": "LogAppendTime"}
# These hold visits. With a segment closed each day, none stays for more than 29 days.
_VISITS = {"retention.ms": 28 * _DAY, "retention.bytes": -1, "segment.ms": _DAY}
_CONFIGS: dict[Topic, Mapping[str, object]] = {
    Topic.RAW_PLACES: _RAW,
    Topic.RAW_CHECKINS: _RAW,
    Topic.DOCUMENTS: _FOREVER,
    Topic.PLACES: _FOREVER,
    Topic.CHECKINS: _VISITS,
    Topic.CHECKPOINTS: _VISITS,
    Topic.CELLS: _WEEK,
    Topic.LABELS: _WEEK,
    Topic.SCORES: _WEEK,
    Topic.CHANGES: {"retention.ms": _DAY},
    Topic.DEAD_LETTERS: _VISITS,
}
_REBUILT_FROM = Topic.DOCUMENTS, Topic.PLACES, Topic.CHECKINS, Topic.CHECKPOINTS


class Topics:
    """`admin` is a `KafkaAdminClient`."""

    def __init__(self, admin: Any, settings: Settings) -> None:
        self._admin, self._settings = admin, settings
        self._names = {topic: settings.topic_name(topic) for topic in Topic}

    def create(self) -> int:
        """Create those that are missing, and give the number of partitions that they all have."""
        listed = set(self._admin.list_topics())
        present = [name for name in self._names.values() if name in listed]
        if missing := [topic for topic, name in self._names.items() if name not in listed]:
            partitions = self._partitions(present) if present else self._settings.partitions
            for topic in missing:
                self._create(topic, partitions)
        return self._partitions(list(self._names.values()))

    def check(self) -> None:
        """Refuse settings that would lose part of the map, and warn of those that keep visits."""
        found = self._configs()
        if unread := [self._names[topic] for topic in _REBUILT_FROM if not found[topic]]:
            log.warning("cannot check the retention of %s without DescribeConfigs", _all(unread))
        wrong = [
            f"on {self._names[topic]} set {name}={wanted} (it is {found[topic][name]})"
            for topic in Topic
            for name, wanted in self._harmful(topic, found[topic]).items()
        ]
        if wrong:
            raise Conflict(f"Kafka's topics would lose part of the map: {'; '.join(wrong)}")
        if _outlives_erasure(found[Topic.RAW_CHECKINS]):
            name = self._names[Topic.RAW_CHECKINS]
            log.warning("for erasure to hold, set %s on %s yourself", _written(_RAW), name)

    def expire_visits(self) -> None:
        """Keep visits for longer than two checkpoints take, and not so long as to undo erasure."""
        found, least = self._configs(), 2 * self._settings.checkpoint_hours * _HOUR
        kept = {topic: int(config.get("retention.ms", 0)) for topic, config in found.items()}
        names = [
            self._names[topic]
            for topic, config in _CONFIGS.items()
            if config is _VISITS and (_outlives_erasure(found[topic]) or kept[topic] < least)
        ]
        if not names:
            return
        changes = [ConfigResource("TOPIC", name, _as_text(_VISITS)) for name in names]
        try:  # kafka-python returns a refusal, and raises only what never reached the broker
            answers = self._admin.alter_configs(changes, raise_on_unknown=False).get("topic", {})
        except (KafkaError, ValueError) as error:
            answers = dict.fromkeys(names, str(error))
        for name in names:
            if (why := answers.get(name)) != "OK":
                wanted = _written(_VISITS)
                log.warning("for erasure to hold, set %s on %s yourself: %s", wanted, name, why)

    def _create(self, topic: Topic, partitions: int) -> None:
        wanted = {
            "num_partitions": partitions,
            "replication_factor": self._settings.kafka_replicas or -1,
            "configs": _as_text({"cleanup.policy": "delete", **_CONFIGS[topic]}),
        }
        try:
            self._admin.create_topics({self._names[topic]: wanted})
        except TopicAlreadyExistsError:
            pass  # another service was quicker
        except AuthorizationError:
            raise Unavailable(
                f"this Kafka user may neither see nor create the topic {self._names[topic]}; "
                "docs/deployment.md lists the topics and ACLs"
            ) from None

    def _partitions(self, names: list[str]) -> int:
        self._admin.wait_for_topics(names, timeout_ms=20_000)  # a new one has no leaders at first
        counts = {len(topic["partitions"]) for topic in self._admin.describe_topics(names)}
        if 0 in counts:  # another broker answered, which has yet to hear of it
            raise Unavailable("Kafka has not finished creating the topics")
        if len(counts) > 1:
            raise Conflict(f"the topics {self._settings.prefix}.* must all have as many partitions")
        return counts.pop()

    def _configs(self) -> dict[Topic, dict[str, str]]:
        """With the broker's defaults. kafka-python gives none for a topic that it may not read."""
        asked = [ConfigResource("TOPIC", name) for name in self._names.values()]
        found = self._admin.describe_configs(asked, config_filter="all").get("topic", {})
        return {
            topic: {key: one["value"] for key, one in found.get(name, {}).items() if one["value"]}
            for topic, name in self._names.items()
        }

    def _harmful(self, topic: Topic, found: Mapping[str, str]) -> dict[str, object]:
        """The settings of a topic that must change, each with a value that would do."""
        harmful: dict[str, object] = {}
        if _CONFIGS[topic] is not _RAW:
            if int(found.get("max.message.bytes", MAX_MESSAGE_BYTES)) < MAX_MESSAGE_BYTES:
                harmful["max.message.bytes"] = MAX_MESSAGE_BYTES
            if "compact" in found.get("cleanup.policy", ""):
                harmful["cleanup.policy"] = "delete"
        if topic in _REBUILT_FROM:
            kept = int(found.get("retention.ms", -1))
            checkpointed = kept > self._settings.checkpoint_hours * _HOUR
            if kept >= 0 and not (_CONFIGS[topic] is _VISITS and checkpointed):
                harmful["retention.ms"] = _CONFIGS[topic]["retention.ms"]
            if int(found.get("retention.bytes", -1)) >= 0:
                harmful["retention.bytes"] = -1
        return harmful


def _outlives_erasure(found: Mapping[str, str]) -> bool:
    kept = int(found.get("retention.ms", 0))
    return kept < 0 or kept + int(found.get("segment.ms", 0)) > _ERASED_WITHIN


def _as_text(config: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in config.items()}


def _written(config: Mapping[str, object]) -> str:
    return _all([f"{name}={value}" for name, value in config.items()])


def _all(names: list[str]) -> str:
    return ", ".join(names)
