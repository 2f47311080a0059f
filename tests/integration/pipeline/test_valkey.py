"""The embedded server's files, as a power cut or damage leaves them."""

import pytest
import redis

from landpulse.wiring.valkey import valkey
from landpulse_shared.errors import Unavailable


@pytest.fixture
def log(tmp_path):
    """The append-only file of a server that has stored one key."""
    with valkey(tmp_path, durable=True) as url, redis.Redis.from_url(url) as client:
        client.set("kept", b"ends in zeros\0\0")
    (found,) = tmp_path.glob("appendonlydir/*.incr.aof")
    return found


@pytest.mark.parametrize("begun", [b"", b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$4\r\nlo"])
def test_zeros_after_a_power_cut_lose_nothing_that_was_acknowledged(tmp_path, log, begun):
    log.write_bytes(log.read_bytes() + begun + bytes(3_000_000))
    for count in (1, 2):
        with valkey(tmp_path, durable=True) as url, redis.Redis.from_url(url) as client:
            assert client.get("kept") == b"ends in zeros\0\0"
            assert client.incr("starts") == count


def test_other_damage_is_named_and_left_as_it_is(tmp_path, log):
    log.write_bytes(damaged := bytes(100) + log.read_bytes())
    with pytest.raises(Unavailable, match=r"damaged; restore .* backup$"), valkey(tmp_path, True):
        pass
    assert log.read_bytes() == damaged
