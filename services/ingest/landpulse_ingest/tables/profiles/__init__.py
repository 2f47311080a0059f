"""What is known of providers, tools and the usual columns. The facts are in the two TOML files."""

from importlib.resources import files
from typing import Literal

import msgspec

from landpulse_shared.store.rules import Provider

__all__ = ["PROFILES", "USUAL", "Profile"]


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """profiles.toml explains each key."""

    name: str | None = None
    signs: list[str] = []
    values: dict[str, str] = {}
    layer: str = ""
    header: dict[str, str] = {}
    provider: Provider | None = None
    kind: Literal["places", "checkins", "labels"] | None = None
    columns: dict[str, str] = {}
    crs: str | None = None
    scheme: Literal["pluto", "osm", "own"] = "own"
    area_unit: float = 1.0
    time_separator: str | None = None
    nested_names: bool = False
    element: str | None = None
    grouped_tags: bool = False


class Usual(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """columns.toml explains each table."""

    loose: str
    reported: str
    sparse: str
    secondary: str
    repeatable: str
    kinds: dict[str, str]
    names: dict[str, str]
    headers: dict[str, str]
    osm: dict[str, str]
    values: dict[str, str]
    words: dict[str, str]
    datums: dict[str, str]


_folder = files(__name__)
PROFILES = msgspec.toml.decode(
    _folder.joinpath("profiles.toml").read_bytes(), type=dict[str, list[Profile]]
)["profile"]
USUAL = msgspec.toml.decode(_folder.joinpath("columns.toml").read_bytes(), type=Usual)
