"""TLS and passwords, from settings."""

import asyncio
import ssl

import pytest
import redis
import trustme

from landpulse.wiring.cluster import join
from landpulse.wiring.system import System
from landpulse_shared.bus.agents import faust_app
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.raw_topics import RawMember
from landpulse_shared.errors import Unavailable
from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from tests.running import LANDPULSE, Process, eventually, free_port
from tests.servers import Cable, RedisServer, broker


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Settings for a broker and a Redis that can be reached only through TLS."""
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    kafka_port, redis_port = free_port(), free_port()
    with (
        broker(advertised_port=kafka_port) as direct,
        Cable(kafka_port, int(direct.rpartition(":")[2]), tls),
        RedisServer(folder, "--requirepass", "p@ss/word") as server,
        Cable(redis_port, server.port, tls),
    ):
        yield {
            "kafka": f"127.0.0.1:{kafka_port}",
            "kafka_ca_file": str(folder / "ca.pem"),
            "redis": f"rediss://127.0.0.1:{redis_port}?ssl_ca_certs={folder / 'ca.pem'}",
            "redis_password": "p@ss/word",
            "secret": "key",
        }


def system_of(given):
    settings = Settings(**given)
    return System(settings, store := Store(settings), KafkaBus(store, settings))


def test_a_service_works_over_tls(secured):
    join(system := system_of(secured), patient=False)
    env = {f"LANDPULSE_{name.upper()}": value for name, value in secured.items()}
    with Process([*LANDPULSE, "service", "features"], env) as features:
        eventually(lambda: system.store.features_settled(), explain=features.output)


def test_an_unknown_authority_or_a_wrong_password_is_refused(secured):
    with pytest.raises(Unavailable, match="certificate"):
        join(system_of(secured | {"kafka_ca_file": None, "kafka_tls": True}), patient=False)
    with pytest.raises(redis.AuthenticationError):
        system_of(secured | {"redis_password": "wrong"}).store.exists()


def test_sasl_settings_reach_every_client(secured):
    sasl = {"kafka_username": "u", "kafka_password": "p", "kafka_mechanism": "SCRAM-SHA-512"}
    bus = system_of(secured | sasl).bus

    async def credentials():
        return faust_app(bus, "features", ["topic"], asyncio.Queue(10)).conf.broker_credentials

    found = asyncio.run(credentials())
    told = "SASL_SSL", "SCRAM-SHA-512", "u", "p"
    assert (found.protocol.value, found.mechanism.value, found.username, found.password) == told
    names = "security_protocol", "sasl_mechanism", "sasl_plain_username", "sasl_plain_password"
    assert tuple(bus.client_options[name] for name in names) == told

    async def raw_client():
        await (consumer := RawMember(bus, "ingest").consumer).stop()
        return consumer._client

    client = asyncio.run(raw_client())
    assert tuple(getattr(client, f"_{name}") for name in names) == told
    assert client._ssl_context is bus.client_options["ssl_context"]
