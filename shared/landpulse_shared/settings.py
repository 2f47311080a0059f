"""How a process reaches Redis and Kafka, and who may reach it. Read from `LANDPULSE_*`."""

import os
import re
from typing import Annotated, Any, Literal, Self

import msgspec

from landpulse_shared.errors import InputError

__all__ = ["Settings"]

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Field `kafka_username` is the variable `LANDPULSE_KAFKA_USERNAME`, and so on."""

    prefix: str = "landpulse"
    secret: str | None = None
    redis: str | None = None
    redis_password: str | None = None
    kafka: str | None = None
    kafka_tls: bool = False
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_key_file: str | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: str | None = None
    kafka_replicas: Positive | None = None  # none: the broker's default
    kafka_session_seconds: Positive = 10
    partitions: Annotated[int, msgspec.Meta(gt=0, le=256)] = 6
    max_backlog: Positive = 1000  # messages
    # How often the journals are copied to Kafka: well within the 28 days that it keeps them.
    checkpoint_hours: Annotated[float, msgspec.Meta(gt=0, le=14 * 24)] = 7 * 24
    confirmed_window: str | None = None  # a window that may delete stored check-ins
    host: str = "127.0.0.1"
    token: str | None = None
    read_token: str | None = None
    allowed_hosts: str = ""
    allowed_origins: str = ""
    basemap: str | None = None
    map_name: str | None = None  # in place of the name that the data gives

    def __post_init__(self) -> None:
        # No dot or colon, so that one city's names are never the start of another's.
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.prefix):
            raise InputError("LANDPULSE_PREFIX may hold only letters, digits, - and _")

    def __repr__(self) -> str:
        return f"Settings(prefix={self.prefix!r}, ...)"  # the rest may hold passwords

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """The environment's settings, under those of `given` that are not None."""
        found = {
            name: os.environ.get(f"LANDPULSE_{name.upper()}") for name in cls.__struct_fields__
        }
        found |= {name: value for name, value in given.items() if value is not None}
        try:
            return msgspec.convert({k: v for k, v in found.items() if v}, cls, strict=False)
        except msgspec.ValidationError as error:
            named = re.sub(r"\$\.(\w+)", lambda field: f"LANDPULSE_{field[1].upper()}", str(error))
            raise InputError(named) from None

    def topic_name(self, topic: str) -> str:
        return f"{self.prefix}.{topic}"

    def require(self, *names: str) -> None:
        if missing := [f"LANDPULSE_{name.upper()}" for name in names if not getattr(self, name)]:
            raise InputError(f"set {' and '.join(missing)}; see docs/deployment.md")
