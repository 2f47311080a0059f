"""What is known of providers, tools and the usual columns. The facts are in the two TOML files."""

from importlib.resources import files
from typing import Literal

import msgspec

from landpulse_shared.store.rules import Provider

__all__ = ["CREDITS", "PROFILES", "USUAL", "Profile"]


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

    loose: list[str]
    reported: list[str]
    sparse: list[str]
    secondary: list[str]
    repeatable: list[str]
    containers: frozenset[str]
    kinds: dict[str, str]
    names: dict[str, str]
    headers: dict[str, str]
    osm: dict[str, str]
    values: dict[str, str]
    words: dict[str, str]
    datums: dict[str, str]


class _Providers(msgspec.Struct):
    credits: dict[Provider, str]
    profile: list[Profile]


_folder = files(__name__)
_providers = msgspec.toml.decode(_folder.joinpath("profiles.toml").read_bytes(), type=_Providers)
CREDITS, PROFILES = _providers.credits, _providers.profile
USUAL = msgspec.toml.decode(_folder.joinpath("columns.toml").read_bytes(), type=Usual)
