"""What a released Landpulse stored opens whole in this one.

`stored/format-N.tar.xz` is a data directory as the first release of that format left it, with the
files it was made from and the cells it gave. Never remake one; add one for each new format.
`stored/kafka-format-1.tar.xz` has every Redis key and Kafka message of a map in the other mode.
"""

import tarfile
import time
from contextlib import closing
from pathlib import Path

import msgspec
import polars as pl
import polars.selectors as cs
import pytest
from kafka import KafkaProducer
from kafka.admin import KafkaAdminClient
from polars.testing import assert_frame_equal

from landpulse import Conflict, rebuild
from landpulse.wiring.cluster import cluster as cluster_here
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.messages import Topic
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.facts import CheckpointFacts
from tests.cluster import Cluster
from tests.e2e.test_taking_back import trace_of, traces_in
from tests.running import Running, eventually, landpulse
from tests.servers import RedisServer, broker

STORED = Path(__file__).with_name("stored")
ARCHIVES = sorted(STORED.glob("format-*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_map_keeps_its_cells_its_visitors_and_its_models(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    places, visits = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("places", "checkins"))
    public = places.filter(~pl.col("category").str.contains("Home"))  # format 1 counted all visits
    visits = visits.unique().filter(pl.col("place_id").is_in(public["id"].to_list()))
    with Running("up", "--data-dir", tmp_path / "map", "--freeze-models") as live:

        def assert_unchanged():
            live.settled()
            landpulse("export", "--url", live.url, "-o", tmp_path / "now.csv")
            now, then = (pl.read_csv(tmp_path / name) for name in ("now.csv", "then.csv"))
            # The town has no station, and format 1 took bus stops for the seeds of a transit hub.
            then = then.drop("checkins", cs.starts_with("transit_hub") - cs.ends_with("b_pattern"))
            # Format 1 weighed a home by its visitors in the topics' documents.
            topical = cs.matches("_(topic|agreement|disagreement|fused_.*)$")
            for columns, within in ((~topical, 0.02), (topical, 0.15)):
                wanted = then.select(columns)
                assert_frame_equal(now.select(wanted.columns), wanted, abs_tol=within)
            for cell in now.filter(pl.col("checkins") > 0)["cell_id"]:
                hours = live.http.get(f"/v1/cells/{cell}/details").json()["hours"] or ()
                assert not {1, 2} & set(hours)
            assert now["checkins"].sum() == len(visits)
            assert now["shopping_plaza_score"].max() > 0
            assert now["visitors_weekend"].max() > 0 and now["rhythm"].is_not_null().any()

        assert_unchanged()
        landpulse("ingest", tmp_path / "places.csv", tmp_path / "checkins.csv", "--url", live.url)
        for path in ("/v1/models/land_use", "/v1/models/topics"):  # which rescores every cell
            live.http.put(path, content=live.http.get(path).content).raise_for_status()
        assert_unchanged()

        user = visits["user_id"][0]
        landpulse("forget", "--user", user, "--url", live.url)
        assert live.status()["checkins"] == len(visits.filter(pl.col("user_id") != user))


def restore_dump(dump, kafka, redis):
    for key, (kind, value) in dump["redis"].items():
        if kind == "string":
            redis.set(key, value)
        elif kind == "hash":
            redis.hset(key, mapping=dict(value))
        else:
            redis.zadd(key, dict(value))
    with closing(KafkaAdminClient(bootstrap_servers=kafka)) as admin:
        for topic in dump["kafka"]:
            shape = {"num_partitions": 2, "replication_factor": 1}
            admin.create_topics({topic: shape | {"configs": {"retention.ms": "-1"}}})
    with closing(KafkaProducer(bootstrap_servers=kafka)) as producer:
        for topic, partitions in dump["kafka"].items():
            for partition, bodies in enumerate(partitions):
                for body in bodies:
                    producer.send(topic, body, partition=partition).get()


def test_a_map_on_kafka_is_upgraded_erases_a_visitor_and_is_rebuilt_from_checkpoints(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("LANDPULSE_TEST_KAFKA", raising=False)  # the topics' names are fixed
    with tarfile.open(STORED / "kafka-format-1.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    dump = msgspec.msgpack.decode((tmp_path / "dump.msgpack").read_bytes())
    frozen, often = ["--freeze-models"], {"checkpoint_hours": 4 / 3600}
    with broker() as kafka, RedisServer(tmp_path, "--rdbcompression", "no") as redis:
        restore_dump(dump, kafka, redis.client())
        with Cluster(kafka, redis.url, options=frozen, prefix="stored", **often) as cluster:
            cluster.prefix = "stored"
            before = cluster.settled(40, places=121)["checkins"]
            landpulse("export", "--url", cluster.api.url, "-o", tmp_path / "now.csv")
            now, then = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("now", "then"))
            homes = pl.read_csv(tmp_path / "places.csv").filter(
                pl.col("category").str.contains("Home")
            )
            both = then.join(now, "cell_id")
            assert both["places"].sum() == both["places_right"].sum() == 121
            # Format 1 counted visits to homes.
            assert 0 < (both["checkins"] != both["checkins_right"]).sum() <= len(homes)

            pl.read_csv(tmp_path / "places.csv")[1:].write_csv(fewer := tmp_path / "fewer.csv")
            cluster.run("ingest", fewer, "--source", "town", "--snapshot")
            cluster.settled(40, places=120, unplaced=0)  # the source has kept its ids
            cluster.run("undo", "last")

            for name, value in cluster.env.items():
                monkeypatch.setenv(name, value)
            assert traces_in(tmp_path, "ann") > 1
            assert trace_of("ann") in next_checkpoints()
            cluster.run("forget", "--user", "ann")
            cluster.settled(
                40, places=120, checkins=before - 1
            )  # with the place that only she implied
            assert traces_in(tmp_path, "ann") == 1
            assert trace_of("ann") not in next_checkpoints()

            redis.client().flushall()
            rebuilt_without_early_checkins(monkeypatch)
            cluster.settled(40, places=120, checkins=before - 1)


def next_checkpoints():
    """The bytes of a checkpoint of each partition, begun from now on."""
    now = time.time_ns() // 1000
    with closing(cluster_here()) as system:

        def written():
            found = system.store.documents.of(DocumentKind.CHECKPOINT)
            return sum(one.stamp > now for one in found) == 2 and found

        ranges = {int(one.name): one.facts(CheckpointFacts) for one in eventually(written, 30)}
        return b"".join(
            message.body
            for partition, facts in ranges.items()
            for messages in system.bus.replay(Topic.CHECKPOINTS, partition, facts.start, facts.stop)
            for message in messages
        )


def rebuilt_without_early_checkins(monkeypatch):
    """The tests' broker expires nothing, so this stands in for one that has."""
    replay, beginning = KafkaBus.replay, KafkaBus.beginning

    def replay_what_is_left(bus, topic, partition, start, stop):
        return replay(bus, topic, partition, start, 0 if topic is Topic.CHECKINS else stop)

    monkeypatch.setattr(KafkaBus, "replay", replay_what_is_left)
    monkeypatch.setattr(KafkaBus, "beginning", lambda *_: 10**9)
    with pytest.raises(Conflict, match="would not be whole"):
        rebuild()
    monkeypatch.setattr(KafkaBus, "beginning", beginning)
    rebuild()
