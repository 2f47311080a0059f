"""A user's table of areas, sent to `/v1/summarize` in parts and widened with the answers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl
import shapely

from landpulse.cli.terminal import say
from landpulse.maps.client import Client
from landpulse_api.queries.limits import MAX_RADIUS
from landpulse_shared.categories import SEPARATOR, split_path
from landpulse_shared.errors import InputError
from landpulse_shared.results.columns import COUNT, distinct
from landpulse_shared.taxonomy import fold

__all__ = ["fetch_summaries", "with_summaries"]

Summary = dict[str, Any]

_AREAS_AT_ONCE, _VERTICES_AT_ONCE, _CELLS_AT_ONCE = 250, 200_000, 200_000
_DEGREE = 111_000  # metres, at most
_MOST_CATEGORIES, _MOST_BRANDS, _TOP_BRANDS = 100, 20, 5
_WHOLE = ("area_m2", "places", "checkins")


def fetch_summaries(
    client: Client, rows: pl.DataFrame, shapes: Any, radius: float | None, cell_size: float
) -> list[Summary]:
    sites = np.isin(shapely.get_dimensions(shapes), (0, 1))
    radii = _own_radii(rows, sites & (radius is None))
    query = {"radius": radius} if radius else {}
    written, found = shapely.to_geojson(shapes), []
    reaches = np.array([radius or own or 0 for own in radii])
    for part in _parts(shapes, reaches, cell_size):
        features = [
            {"geometry": msgspec.Raw(written[row] or "null"), "properties": {"radius": radii[row]}}
            for row in part.tolist()
        ]
        body = msgspec.json.encode({"features": features})
        reply = client.request("POST", "/v1/summarize", params=query, content=body)
        found += [area["properties"] for area in msgspec.json.decode(reply.content)["features"]]
    return found


def with_summaries(
    rows: pl.DataFrame, summaries: list[Summary], categories: Sequence[str], brands: Sequence[str]
) -> pl.DataFrame:
    """The user's columns as they were, and ours after them."""
    names = dict.fromkeys(name for summary in summaries for name in summary)
    ours = []
    for name in (name for name in names if name not in ("radius", "categories", "brands")):
        kind = pl.Int64 if name in _WHOLE else pl.String if name == "land_use" else pl.Float64
        ours.append(pl.Series(_plain(name), [summary.get(name) for summary in summaries], kind))
    by_category, by_brand = ([s[key] for s in summaries] for key in ("categories", "brands"))
    ours += _count_columns(COUNT, by_category, categories, _MOST_CATEGORIES)
    ours += _count_columns("brand_", by_brand, brands, _MOST_BRANDS)
    ours.append(pl.Series("top_brands", [_top(counts or {}) for counts in by_brand], pl.String))
    own = {name.casefold() for name in rows.columns}
    wanted = (f"landpulse_{c.name}" if c.name in own else c.name for c in ours)
    renamed = zip(ours, distinct(wanted, taken=rows.columns), strict=True)
    return rows.hstack([column.alias(name) for column, name in renamed])


def _own_radii(rows: pl.DataFrame, wanted: Any) -> list[float | None]:
    if not (names := [n for n in rows.columns if _plain(n) in ("radius", "radius_m")]):
        return [None] * len(rows)
    text = rows[names[0]].cast(pl.String).str.strip_chars().replace("", None)
    text = text.scatter(np.flatnonzero(~wanted), None)
    # 1,500 may be either of two numbers, and is refused; 250,5 cannot.
    radii = text.str.replace(r",(\d\d?)$", ".$1").cast(pl.Float64, strict=False)
    if (wrong := text.is_not_null() & ~radii.is_between(0, MAX_RADIUS).fill_null(False)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"row {row + 1} has {text[row]!r} for {names[0]}; write plain metres up to "
            f"{MAX_RADIUS}, or give --radius"
        )
    return radii.to_list()


def _parts(shapes: Any, radii: Any, cell_size: float) -> list[Any]:
    """Rows in runs that stay well within the route's limits."""
    west, south, east, north = np.nan_to_num(shapely.bounds(shapes)).T
    width, height = (_DEGREE * span + 2 * radii for span in (east - west, north - south))
    loads = np.maximum(
        width * height / cell_size**2 / _CELLS_AT_ONCE,
        shapely.get_num_coordinates(shapes) / _VERTICES_AT_ONCE,
    )
    runs = np.cumsum(loads.clip(1 / _AREAS_AT_ONCE, 1)).astype(int)
    return np.split(np.arange(len(shapes)), np.flatnonzero(np.diff(runs)) + 1)


def _count_columns(
    prefix: str, counts: list[dict[str, int] | None], asked: Sequence[str], most: int
) -> Iterator[pl.Series]:
    """Counts of the commonest top-level names, and of those asked for. Off the map is null."""
    totals: Counter[str] = Counter()
    for found in counts:
        totals.update(found)
    tops = sorted((name for name in totals if SEPARATOR not in name), key=lambda n: (-totals[n], n))
    chosen = {_plain(name): [name] for name in tops[:most]}
    if len(chosen) < len(tops[:most]):  # spellings of one name, such as Aldi and ALDI
        chosen = {word: [name for name in tops if _plain(name) == word] for word in chosen}
    for wish in asked:
        named = [n for n in totals if fold(wish) in (fold(n), fold(split_path(n)[-1]))]
        if not named:
            say(f"No place in these areas is {wish!r}, so its count is 0 everywhere.")
        # A category's count includes any namesake under it.
        chosen[_plain(wish)] = [
            name for name in named if not any(name.startswith(up + SEPARATOR) for up in named)
        ]
    for word, names in chosen.items():
        values = [None if c is None else sum(c.get(name, 0) for name in names) for c in counts]
        yield pl.Series(prefix + word, values, pl.Int64)


def _top(brands: dict[str, int]) -> str | None:
    return "; ".join(f"{name} ({n})" for name, n in list(brands.items())[:_TOP_BRANDS]) or None


def _plain(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")
