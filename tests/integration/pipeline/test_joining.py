"""What a service checks of Kafka and Redis, and what it says when they refuse."""

import asyncio
import socketserver
import struct
import threading
from contextlib import closing

import pytest
from kafka.admin import KafkaAdminClient
from kafka.errors import TopicAuthorizationFailedError
from redis import ConnectionError as RedisConnectionError

from landpulse.wiring.cluster import join
from landpulse.wiring.system import System
from landpulse_shared.bus.agents import FaustMember, faust_app
from landpulse_shared.bus.groups import consume
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.raw_topics import RawMember
from landpulse_shared.bus.topics import Topics
from landpulse_shared.errors import Conflict, Unavailable
from landpulse_shared.messages import Topic
from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from tests.cluster import new_prefix
from tests.running import Running, eventually, free_port
from tests.servers import Cable, RedisServer, broker

WEEK = str(7 * 86_400_000)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with broker() as kafka, RedisServer(tmp_path_factory.mktemp("redis")) as redis:
        yield {"kafka": kafka, "redis": redis.url, "secret": "key"}


def system_of(given):
    settings = Settings(**given, prefix=new_prefix())
    return System(settings, store := Store(settings), KafkaBus(store, settings))


@pytest.fixture
def system(servers):
    with closing(system_of(servers)) as system:
        yield system


class Restricted:
    """Stands in for Apache Kafka as a user with Read, Write and Describe sees it."""

    def __init__(self, *topics, configs=None):
        self.names, self.configs = [f"landpulse.{topic}" for topic in topics], configs or {}

    def list_topics(self):
        return self.names

    def wait_for_topics(self, names, timeout_ms):
        assert set(names) <= set(self.names)

    def describe_topics(self, names):
        return [{"partitions": [{}, {}]} for _ in names]

    def create_topics(self, topics):
        raise TopicAuthorizationFailedError

    def describe_configs(self, resources, config_filter):
        found = {name: {"value": value} for name, value in self.configs.items()}
        return {"topic": {resource.name: found for resource in resources}}

    def alter_configs(self, resources, raise_on_unknown):
        return {"topic": {one.name: str(TopicAuthorizationFailedError()) for one in resources}}


def test_existing_topics_need_no_right_to_create_or_to_read_their_settings(caplog):
    topics = Topics(Restricted(*Topic), Settings())
    assert topics.create() == 2
    topics.check()
    assert "DescribeConfigs" in caplog.text
    with pytest.raises(Unavailable, match=r"nor create the topic landpulse\.raw-places"):
        Topics(Restricted(*list(Topic)[1:]), Settings()).create()


@pytest.mark.parametrize(("days", "told"), [(21, False), (-1, True), (8, True), (90, True)])
def test_a_refused_change_of_retention_is_told(caplog, days, told):
    configs = {"retention.ms": str(max(days * 86_400_000, -1))}
    Topics(Restricted(*Topic, configs=configs), Settings()).expire_visits()
    assert ("landpulse.checkins yourself: [Error 29]" in caplog.text) == told


def test_a_service_starts_again_if_redis_goes_away_while_it_sets_up(system):
    troubles = [RedisConnectionError("Connection closed by server."), None]

    def set_up():
        assert system.store.health.cause("joining")
        if trouble := troubles.pop(0):
            raise trouble

    join(system, patient=True, set_up=set_up)
    assert not troubles and not system.store.health.cause("joining")


def test_a_consumer_that_never_starts_is_replaced(system, monkeypatch):
    join(system, patient=False)
    worker, apps = system.worker("fusion"), []

    def stuck(*arguments):
        apps.append(app := faust_app(*arguments))
        app.start = asyncio.Event().wait
        if len(apps) == 2:
            worker.stopping.set()
        return app

    monkeypatch.setattr("landpulse_shared.bus.agents.faust_app", stuck)
    monkeypatch.setattr("landpulse_shared.bus.groups._LONGEST_START", 0.2)
    asyncio.run(asyncio.wait_for(consume(worker, system.store, system.bus, FaustMember), 60))
    assert len(apps) == 2 and "joining the group" in system.store.health.cause("group")


def test_new_topics_are_waited_for_until_they_have_leaders(system, monkeypatch):
    def slowly(admin, topics, describe=KafkaAdminClient.describe_topics):
        found = describe(admin, topics)
        return [topic | {"partitions": []} for topic in found] if next(early, 0) else found

    early = iter([1, 1, 1])
    monkeypatch.setattr(KafkaAdminClient, "describe_topics", slowly)
    join(system, patient=False)
    assert system.store.partitions == 6 and not list(early)


@pytest.mark.parametrize(
    ("topic", "name", "value"),
    [
        ("places", "retention.ms", WEEK),
        ("checkins", "retention.ms", WEEK),
        ("documents", "retention.bytes", "1000000000"),
        ("places", "cleanup.policy", "compact"),
        ("cells", "max.message.bytes", "100000"),
    ],
)
def test_a_topic_that_would_lose_part_of_the_map_is_refused(system, topic, name, value):
    made = {"num_partitions": 2, "replication_factor": 1, "configs": {name: value}}
    with closing(KafkaAdminClient(**system.bus.client_options)) as admin:
        admin.create_topics({system.bus.name(topic): made}, wait_for_metadata=True)
    with pytest.raises(Conflict, match=rf"\.{topic} set {name}=\S+ \(it is {value}\)"):
        join(system, patient=False)
    assert not system.store.exists()


def test_a_redis_that_evicts_is_refused_and_one_without_a_log_is_named(servers, tmp_path, caplog):
    evicting = "--appendonly", "no", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"
    with RedisServer(tmp_path, *evicting) as redis:
        with closing(system_of(servers | {"redis": redis.url})) as system:
            with pytest.raises(Conflict, match="allkeys-lru; set it to noeviction"):
                join(system, patient=False)
            redis.client().config_set("maxmemory-policy", "noeviction")
            join(system, patient=False)
        assert "no append-only file" in caplog.text


def test_all_consumers_ask_for_committed_records_only(system):
    async def fetching():
        app = faust_app(system.bus, "features", ["topic"], asyncio.Queue(10))
        raw = RawMember(system.bus, "ingest").consumer
        await raw.stop()
        faust = app.consumer._thread._create_worker_consumer(app.transport)
        return {faust._isolation_level, raw._isolation_level}

    assert asyncio.run(fetching()) == {"read_committed"}
    assert system.bus._consumer.config["isolation_level"] == "read_committed"


class RefusingBroker(socketserver.StreamRequestHandler):
    """Speaks just enough of Kafka's protocol to refuse a password."""

    VERSIONS = (3, 0, 8), (17, 0, 1), (18, 0, 0), (36, 0, 0)

    def handle(self):
        while size := self.rfile.read(4):
            key, version, number = struct.unpack_from(">hhi", self.rfile.read(int.from_bytes(size)))
            listed = b"".join(struct.pack(">hhh", *api) for api in self.VERSIONS)
            reply = {
                18: struct.pack(">hi", 35 if version else 0, len(self.VERSIONS)) + listed,
                17: struct.pack(">hih", 0, 1, 5) + b"PLAIN",
                36: struct.pack(">hhi", 58, -1, 0),
            }[key]
            self.wfile.write(struct.pack(">ii", len(reply) + 4, number) + reply)


def test_a_wrong_password_is_called_one(servers):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RefusingBroker) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        login = {"kafka_username": "u", "kafka_password": "wrong"}
        system = system_of(servers | login | {"kafka": f"127.0.0.1:{server.server_address[1]}"})
        with pytest.raises(Unavailable, match="refused the user name or password"):
            join(system, patient=False)
        server.shutdown()


def test_a_worker_is_not_ready_while_it_can_apply_nothing(tmp_path):
    def says(status, words):
        def look():
            reply = worker.http.get("/readyz")
            return reply.status_code == status and words in reply.text

        eventually(look, 60, lambda: worker.http.get("/readyz").text + worker.output())

    port = free_port()
    with (
        broker(advertised_port=port) as direct,
        Cable(port, int(direct.rpartition(":")[2])) as cable,
        RedisServer(tmp_path) as redis,
    ):
        env = {"KAFKA": f"127.0.0.1:{port}", "REDIS": redis.url, "SECRET": "key"}
        env = {f"LANDPULSE_{name}": value for name, value in env.items()}
        with Running("service", "fusion", env=env) as worker:
            says(200, "ok")
            redis.client().config_set("maxmemory", 1)  # it answers, but stores nothing
            says(503, "maxmemory")
            redis.client().config_set("maxmemory", 0)
            says(200, "ok")
            cable.cut = True
            says(503, "Kafka")
            cable.cut = False
            says(200, "ok")
