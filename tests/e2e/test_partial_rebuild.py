"""Rebuilding when Kafka has dropped check-ins that no checkpoint stands for."""

import polars as pl
import pytest

from landpulse import Conflict, connect, rebuild
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.messages import Topic
from tests.cluster import Cluster
from tests.integration.pipeline.bench import checkin
from tests.integration.pipeline.test_sources import table
from tests.servers import RedisServer, broker


def expire_first_checkins(monkeypatch):
    """The tests' broker expires nothing, so this stands in for one that has dropped a message."""
    replay = KafkaBus.replay

    def beginning(bus, topic, partition):
        return int(topic is Topic.CHECKINS)

    def what_is_left(bus, topic, partition, start, stop):
        for messages in replay(bus, topic, partition, start, stop):
            if left := [one for one in messages if one.offset >= bus.beginning(topic, partition)]:
                yield left

    monkeypatch.setattr(KafkaBus, "beginning", beginning)
    monkeypatch.setattr(KafkaBus, "replay", what_is_left)


def test_only_a_partial_rebuild_goes_ahead_and_it_keeps_erasures(tmp_path, monkeypatch):
    with broker() as kafka, RedisServer(tmp_path) as redis:
        for name, value in Cluster(kafka, redis.url, partitions=1).env.items():
            monkeypatch.setenv(name, value)
        with connect() as city:
            city.ingest(pl.DataFrame(table(3)), wait=False)
            for users in (["ann"], ["bob", "cy", "di"]):
                city.ingest(pl.DataFrame([checkin(1, user) for user in users]), wait=False)
            city.forget("di", wait=False)
        redis.client().flushall()
        expire_first_checkins(monkeypatch)

        with pytest.raises(Conflict, match="--partial"):
            rebuild()
        status = rebuild(partial=True)
        assert (status.places, status.checkins) == (3, 2)
