"""Whether a Redis will keep what it is given."""

import logging
from typing import Any

import redis

from landpulse_shared.errors import Conflict

__all__ = ["check_durability"]

log = logging.getLogger(__name__)


def check_durability(client: Any) -> None:
    """An evicted key leaves a wrong map. What a restart loses is noticed, and Kafka has it."""
    try:
        state = client.info()  # hosted servers allow this, and seldom CONFIG
    except redis.ResponseError as error:
        log.warning("cannot check that Redis keeps its data: %s", error)
        return
    if (policy := state.get("maxmemory_policy", "noeviction")) != "noeviction":
        advice = f"Redis has maxmemory-policy {policy}; set it to noeviction"
        if policy.startswith("allkeys") and state.get("maxmemory"):
            raise Conflict(f"{advice}, or it will drop parts of the map as it fills")
        log.warning("%s", advice)
    if not state.get("aof_enabled"):
        log.warning(
            "Redis keeps no append-only file, so its restart may need `landpulse rebuild`; "
            "set appendonly yes and appendfsync always"
        )
