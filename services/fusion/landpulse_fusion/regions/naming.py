"""What a resident would call each region, and its leading places."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
import shapely

from landpulse_fusion.gazetteer import Gazetteer
from landpulse_shared.categories import SEPARATOR, fold, is_under
from landpulse_shared.city import City, Layer, unlike
from landpulse_shared.results.scores import PART
from landpulse_shared.tree import own_path, with_property

__all__ = ["Description", "NamedAfter", "Namer"]

NamedAfter = Literal["place", "area", "street", "anchor", "neighbourhood", "category"]

_ANCHORS = _CATEGORIES = 5
# The share of a region's amount that a landmark, a named area or a street needs to name it.
_LANDMARK, _AREA, _STREET = 0.35, 0.5, 0.22
_LARGEST_AREA = 4e6  # square metres; a larger one names a region only if no street does
_SMALLEST_ESTATE = 15_000  # a smaller piece of commercial land is a city block, whose name few know
_PARK = "Recreation > Green Space > Park"
# The places whose grounds name what is on them.
_GROUNDS = (
    *("Shop > Shopping Centre", "Education", "Health > Hospital", "Transport > Air", "Nature"),
    *("Recreation > Green Space", "Recreation > Sport", "Recreation > Public Space > Plaza"),
    *("Transport > Transit > Station", "Arts and Entertainment"),
)


class Description(NamedTuple):
    name: str
    named_after: NamedAfter
    anchors: list[str]
    categories: dict[str, int]


@dataclass(frozen=True)
class Namer:
    city: City
    gazetteer: Gazetteer

    @cached_property
    def places(self) -> pl.DataFrame:
        """The city's places. A private one has no name here, so it can name nothing."""
        names = pl.col("name", "brand").str.strip_chars().replace("", None)
        public = pl.when(~with_property(pl.col("category"), "private"))
        return self.city.places.drop("rhythm").with_columns(public.then(names))

    @cached_property
    def _areas(self) -> Layer:
        """Named grounds and areas of land use, but for where people live."""
        mapped = self.places.drop_nulls(["name", "footprint"]).sort("key")
        kinds = [c for c in mapped["category"].unique() if _has_grounds(own_path(c))]
        mapped, ground = mapped.filter(pl.col("category").is_in(kinds)), self.city.ground
        usable = pl.col("name").is_not_null() & ~pl.col("ground").is_in(["Residential", "Water"])
        block = (pl.col("ground") == "Commercial") & (
            shapely.area(ground.shapes) < _SMALLEST_ESTATE
        )
        ground = ground.where(ground.rows.select(usable & ~block).to_series().to_numpy())
        shapes = np.append(shapely.from_wkb(mapped["footprint"].to_numpy()), ground.shapes)
        names = pl.concat([mapped["name"], ground.rows["name"]])
        rows = unlike(shapes)
        return Layer(pl.DataFrame({"area": names, "m2": shapely.area(shapes)})[rows], shapes[rows])

    def describe(self, members: pl.DataFrame) -> dict[int, Description]:
        """A description for each `region` of some members, which have `street` and `landmark`.

        `landmark` is the name of the one that a member is on. No two regions get the same name
        if their leading places can tell them apart.
        """
        # A little weight for each, so that a pattern's amounts cannot leave a region without any.
        weight = pl.col("amount") + 1e-3
        members = members.with_columns(share=weight / weight.sum().over("region"))
        inside, area = self._areas.index.query(shapely.points(members.select("x", "y")), "within")
        within = members.select("region", "share")[inside].hstack(self._areas.rows[area])
        areas = within.group_by("region", "area", "m2").agg(pl.col("share").sum().round(6))
        areas = areas.filter(pl.col("share") >= _AREA).sort(-pl.col("share").round(1), "m2", "area")
        regions = _contents(members)
        for part in (
            _leading(members, "landmark"),
            _leading(members, "street"),
            areas.filter(pl.col("m2") <= _LARGEST_AREA).group_by("region").agg("area"),
            areas.group_by("region").agg(wider="area"),
        ):
            regions = regions.join(part, "region", "left", maintain_order="left")
        around = self.gazetteer.neighbourhoods(regions.select("x", "y").to_numpy())
        rows = regions.with_columns(neighbourhood=around).to_dicts()
        names = [_name(row) for row in rows]
        uses = Counter(fold(name) for name, _ in names)
        return {
            row["region"]: Description(
                name if uses[fold(name)] == 1 else _longer(name, row),
                after,
                row["anchors"],
                dict(zip(row["kind"], row["len"], strict=True)),
            )
            for row, (name, after) in zip(rows, names, strict=True)
        }


def _has_grounds(path: str) -> bool:
    return any(is_under(path, node) for node in _GROUNDS)


def _leading(members: pl.DataFrame, column: str) -> pl.DataFrame:
    """For each region, the values of a column and their shares, the greatest first."""
    shares = members.drop_nulls(column).group_by("region", column).agg(pl.col("share").sum())
    ranked = shares.sort(-pl.col("share").round(6), column)
    return ranked.group_by("region").agg(column, pl.col("share").alias(f"{column}_shares"))


def _contents(members: pl.DataFrame) -> pl.DataFrame:
    """Each region's middle, leading places and commonest categories."""
    whole = pl.col("needed") != PART
    known = members.sort(
        *(pl.col("needed") > 0, "visitor_step", pl.col("amount").round(2)),
        *(pl.col("brand").is_not_null(), "key"),
        descending=True,
    )
    kind = pl.col("category").str.split(SEPARATOR).list.last().alias("kind")
    counts = (
        members.filter(whole).group_by("region", kind).len().sort(-pl.col("len").cast(int), "kind")
    )
    mixes = counts.group_by("region").agg(pl.col("kind", "len").head(_CATEGORIES))
    # Where a park is only a point, it cannot be told how much of the region is on it.
    parks = [c for c in members["category"].unique() if is_under(own_path(c), _PARK)]
    is_park = pl.col("category").is_in(parks) & pl.col("footprint").is_null()
    names = pl.coalesce("name", "brand").filter(whole).drop_nulls().unique(maintain_order=True)
    contents = known.group_by("region", maintain_order=True).agg(
        pl.col("x", "y").median(),
        anchors=names.head(_ANCHORS),
        park=pl.col("name").filter(is_park & whole).drop_nulls().first(),
    )
    return contents.join(mixes, "region")


def _name(region: dict[str, Any]) -> tuple[str, NamedAfter]:
    apart = region["neighbourhood"] not in (None, *(region["street"] or ())[:2])
    within = f", {region['neighbourhood']}" * apart
    if region["landmark"] and region["landmark_shares"][0] >= _LANDMARK:
        return region["landmark"][0], "place"
    if region["area"]:
        return region["area"][0], "area"
    if region["park"]:
        return region["park"], "place"
    if sum(shares := region["street_shares"] or []) >= _STREET:
        leads = shares[0] >= _STREET and sum(shares[1:2]) < _STREET
        return " & ".join(region["street"][: 2 - leads]) + within, "street"
    if region["wider"]:
        return region["wider"][0], "area"
    if region["anchors"]:
        return f"Around {region['anchors'][0]}{within}", "anchor"
    if region["neighbourhood"]:
        return region["neighbourhood"], "neighbourhood"
    return f"Around an unnamed {region['kind'][0].lower()}", "category"


def _longer(name: str, region: dict[str, Any]) -> str:
    """A name that several regions have, with what sets this one apart."""
    marks = [
        m for m in (*region["anchors"], *(region["street"] or ())) if fold(m) not in fold(name)
    ]
    return f"{name} (by {marks[0]})" if marks else name
