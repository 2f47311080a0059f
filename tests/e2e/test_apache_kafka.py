"""What only Apache Kafka can show. tests/integration/pipeline/test_joining.py has the logic."""

import json
import os
from contextlib import closing

import pytest
from kafka import KafkaProducer
from kafka.admin import ACL, ACLOperation, ACLPermissionType, KafkaAdminClient, ResourcePattern
from kafka.admin import ResourceType as Resource
from kafka.errors import SecurityDisabledError

from landpulse_shared.messages import Topic
from tests.cluster import Cluster
from tests.running import Running, eventually
from tests.servers import RedisServer

KAFKA = os.environ.get("LANDPULSE_TEST_KAFKA")
pytestmark = pytest.mark.skipif(
    not KAFKA, reason="Tansu shows neither aborted transactions nor ACLs; set LANDPULSE_TEST_KAFKA"
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis, Cluster(KAFKA, redis.url) as found:
        found.ingest.post("/v1/places", [{"id": "p", "lon": 10, "lat": 50, "category": "Cafe"}])
        found.settled(places=1)
        yield found


def test_an_aborted_transaction_counts_for_nothing(cluster):
    options = {"bootstrap_servers": KAFKA, "transactional_id": cluster.prefix}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        for count, end in ((100, producer.abort_transaction), (7, producer.commit_transaction)):
            producer.begin_transaction()
            for n in range(count):
                visit = {"place_id": "p", "user_id": f"{count}-{n}", "time": "2025-03-03T12:00Z"}
                producer.send(f"{cluster.prefix}.raw-checkins", json.dumps(visit).encode())
            producer.flush()
            end()
    cluster.settled(60, checkins=7)


def test_a_user_who_may_not_create_or_configure_topics_can_start_a_service(cluster):
    rules = [
        ACL("User:*", "*", operation, permission, ResourcePattern(Resource.TOPIC, name))
        for name in (f"{cluster.prefix}.{topic}" for topic in Topic)
        for operation, permission in (
            (ACLOperation.READ, ACLPermissionType.ALLOW),
            (ACLOperation.WRITE, ACLPermissionType.ALLOW),
            (ACLOperation.CREATE, ACLPermissionType.DENY),
            (ACLOperation.DESCRIBE_CONFIGS, ACLPermissionType.DENY),
        )
    ]
    with closing(KafkaAdminClient(bootstrap_servers=KAFKA)) as admin:
        refused = admin.create_acls(rules)["failed"]
    if SecurityDisabledError.__name__ in repr(refused):
        pytest.skip("this broker has no authorizer")
    assert not refused
    with Running("service", "features", env=cluster.env) as worker:
        eventually(lambda: worker.http.get("/readyz").is_success, 60, worker.output)
