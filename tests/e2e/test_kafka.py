"""The distributed mode: the same map, raw topics, dead letters, rebuilding and stopping."""

import json
import time

import pytest
from kafka import KafkaConsumer, TopicPartition

from tests.cluster import Cluster
from tests.crowds import PLACES, crowd, steady
from tests.reference import Reference
from tests.running import landpulse
from tests.servers import RedisServer, broker


@pytest.fixture(scope="module")
def kafka():
    with broker() as address:
        yield address


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def cluster(kafka, redis, town, town_map):
    """The town, its places sent by another team's producer and its check-ins from a file."""
    with Cluster(kafka, redis.url, options=["--freeze-models"]) as cluster:
        for part, codec in enumerate(("gzip", "snappy", "lz4", "zstd")):
            with cluster.producer(compression_type=codec) as send:
                for record in town.place_records[part::4]:
                    send("raw-places", json.dumps(record).encode())
        with cluster.producer() as send:
            send("raw-checkins", json.dumps(town.checkin_records[:50]).encode())
            send("raw-checkins", b'{"user_id": "ann@example.org", "place_id": "p1", "time": "?"}')
            send("raw-checkins", b"ann@example.org was here")
        cluster.run("ingest", town.checkins)
        cluster.settled(places=1200, rejected=2)
        town_map.lend_models(env=cluster.env)
        cluster.settled()
        yield cluster


def published(cluster, topic):
    consumer = KafkaConsumer(bootstrap_servers=cluster.kafka, auto_offset_reset="earliest")
    consumer.assign([TopicPartition(f"{cluster.prefix}.{topic}", p) for p in range(6)])
    values = []
    while found := consumer.poll(3000):
        values += [record.value for records in found.values() for record in records]
    consumer.close()
    return values


def test_kafka_gives_the_same_map_as_embedded_mode(cluster, town_map):
    town_map.assert_same(cluster.api)


def test_any_consumer_can_follow_the_changes_topic(cluster, town_map):
    messages = map(json.loads, published(cluster, "changes"))
    latest = {cell["cell_id"]: cell for message in messages for cell in message.get("cells", [])}
    expected = town_map.cells.select("cell_id", "land_use", "checkins").rows()
    assert sorted((id, c["land_use"], c["checkins"]) for id, c in latest.items()) == expected


def test_dead_letters_name_source_and_reason_but_no_user(cluster):
    listed = cluster.run("dead-letters", "list").stdout
    letters = list(map(json.loads, listed.splitlines()))
    assert len(letters) == 2
    assert all(one["source"].startswith("raw-checkins[") and one["reason"] for one in letters)
    assert any("p1" in (one["record"] or "") for one in letters)
    assert not any(one.get("visitor") for one in letters)
    assert "ann@" not in listed + str(published(cluster, "dead-letters")) + cluster.output()
    assert "1 rejected again, 1 had no record" in cluster.run("dead-letters", "resend").stdout


def test_another_secret_is_refused(cluster):
    env = cluster.env | {"LANDPULSE_SECRET": "another"}
    assert "LANDPULSE_SECRET" in landpulse("service", "ingest", env=env, check=False).stderr


def test_a_wiped_redis_is_noticed_and_rebuilt(cluster, redis, town, town_map):
    assert "--force" in cluster.run("rebuild", check=False).stderr
    redis.client().flushall()
    for path in ("/readyz", "/v1/status", "/v1/cells", "/v1/cells/at?lat=50.01&lon=10.01"):
        assert cluster.api.http.get(path).status_code == 503
    assert cluster.ingest.http.post("/v1/places", json=town.place_records[:1]).status_code == 503
    assert "rebuild" in cluster.run("ingest", town.places, check=False).stderr

    assert "1,200 places" in cluster.run("rebuild").stderr
    town_map.assert_same(cluster.api)
    before = cluster.settled(rejected=2)
    cluster.ingest.post("/v1/checkins", [town.checkin_records[0] | {"user_id": "someone new"}])
    cluster.settled(checkins=before["checkins"] + 1)


def test_sigterm_ends_every_service_cleanly_within_five_seconds(cluster):
    for process in cluster.processes():
        started = time.monotonic()
        assert process.stop() == 0
        assert time.monotonic() - started < 5
    assert "Traceback" not in cluster.output(), cluster.output()


def test_unusual_activity_reaches_the_changes_topic(kafka, tmp_path):
    with RedisServer(tmp_path) as own, Cluster(kafka, own.url, options=["--freeze-models"]) as busy:
        busy.ingest.post("/v1/places", PLACES)
        busy.ingest.post("/v1/checkins", steady() + crowd())
        busy.settled()
        (event,) = busy.api.http.get("/v1/unusual").json()["features"]
        assert event["properties"]["observed"] == 12
        told = [json.loads(message).get("unusual") for message in published(busy, "changes")]
        del event["properties"]["cell_id"], event["properties"]["name"]  # which the route adds
        assert [event] in told
        assert busy.api.http.get("/v1/diff/cells?since=2025-01-01").json()["features"] == []


@pytest.mark.long
@pytest.mark.parametrize("workers", [1, 3])
def test_new_york_is_the_same_on_kafka(kafka, redis, data, tmp_path, workers):
    files = [data / "nyc/venues.csv.gz", data / "nyc/checkins.txt.gz"]
    files += ["--taxonomy", data / "taxonomies/foursquare_2016.csv"]
    labels = "--labels", data / "nyc/mappluto_16v2_manhattan.csv.gz"
    reference = Reference([*files, *labels], tmp_path)
    with Cluster(kafka, redis.url, workers, ["--freeze-models"]) as cluster:
        cluster.run("ingest", *files)
        reference.lend_models(env=cluster.env)
        cluster.settled(600, checkins=130_803)
        reference.assert_same(cluster.api)
