"""The final regions of section 4.5: a yolk that follows the components, inside an egg of topic."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_fusion.agreement import overall
from landpulse_fusion.regions.cores import egg, outlines
from landpulse_fusion.regions.grouping import LINK, groups
from landpulse_fusion.regions.members import Indices, Members, best_cells, numbered, read_members
from landpulse_fusion.regions.naming import Namer
from landpulse_fusion.regions.ranking import ranked
from landpulse_fusion.regions.region import Region
from landpulse_shared.grid import distinct
from landpulse_shared.results.scores import PART, Score
from landpulse_shared.workers.urgency import yielding

__all__ = ["VISITS", "draw_regions", "find_regions"]

VISITS = pl.Schema({"key": pl.UInt64, "checkins": pl.Int64, "visitors": pl.Int64})

_SCORES = Score.PATTERN, Score.TOPIC, Score.FUSED_PATTERN, Score.FUSED_TOPIC
_EGG_REACH = 500.0  # metres around a core's cells


def find_regions(
    function: str,
    cells: pl.DataFrame,
    namer: Namer,
    previous: Sequence[Region] = (),
    threshold: float = 0.5,
    visits: pl.DataFrame | None = None,
) -> list[Region]:
    """`draw_regions` of a whole city, best first, with the ids of the `previous` ones."""
    counted = visits is not None and visits["checkins"].sum() > 0
    previous = [region for region in previous if region.function == function]
    found = draw_regions(function, cells, namer, previous, threshold, visits, counted)
    return ranked(found, previous)


def draw_regions(
    function: str,
    cells: pl.DataFrame,
    namer: Namer,
    previous: Sequence[Region],
    threshold: float,
    visits: pl.DataFrame | None,
    counted: bool,
) -> list[Region]:
    """The regions of a function F, which reuse the shapes of `previous` ones.

    `cells` has `cell`, the scorer's columns, and `F_fused_pattern` and `F_fused_topic`. A cell
    passes if both fused values reach `threshold`. `visits` is for the places that have any, and
    the map has `counted` check-ins or not.
    """
    columns = {s.of(function): str(s) for s in (*_SCORES, Score.HOLDS, Score.MEMBERS)}
    if not {"cell", *columns} <= set(cells.columns):
        return []
    cells, grid = cells.select("cell", *columns).rename(columns).sort("cell"), namer.city.grid
    ids = cells["cell"].to_numpy()
    pattern, topic, *fused = (cells[name].cast(pl.Float64).to_numpy() for name in _SCORES)
    # Where no topic stands for a function, its pattern decides alone.
    passing = (np.where(np.isnan(topic), pattern, np.minimum(*fused)) >= threshold) & (pattern > 0)
    if not passing.any():
        return []
    members = read_members(cells[Score.MEMBERS], namer.places)
    merit = passing * (1 + overall(pattern, topic, 1.0))
    lying_in = best_cells(members, grid, ids, np.nan_to_num(merit))
    best = np.array([rows[0] for rows in lying_in], np.int64)
    near = np.isin(ids[best], grid.within_reach(ids[passing], LINK + grid.size / 2))
    rows = np.flatnonzero(near)
    members, best = members.only(rows), best[rows]
    fronts = numbered(namer.gazetteer.fronts(members.points))
    regions, landmarks = groups(members, passing[best], fronts)
    if not (regions >= 0).any():
        return []
    table = members.rows.with_columns(
        region=regions,
        street=namer.gazetteer.streets(members.points),
        landmark=members.rows["name"].gather(pl.Series(landmarks).replace(-1, None)),
    ).with_row_index("row")
    table = table.filter(pl.col("region") >= 0)
    descriptions = namer.describe(table)
    visited = VISITS.to_frame() if visits is None else visits.cast(VISITS)
    by_region = table.join(visited, "key", "left", maintain_order="left").group_by("region")
    totals = by_region.agg(
        "row",
        pl.col("amount").sum().round(4),
        pl.col("checkins", "visitors").sum(),
        places=(pl.col("needed") != PART).sum(),
    )

    holding = np.flatnonzero(passing)
    holds = dict(zip(holding.tolist(), cells[Score.HOLDS][holding].to_list(), strict=True))
    topical = np.append(ids[fused[1] >= threshold], -1)
    drawn = {
        digest: shape
        for region in previous
        for digest, shape in zip(region.digests, (region.core, region.area), strict=True)
    }
    keys, found = members["key"], []
    cores = _cores(
        function, members, [np.array(inside) for inside in totals["row"].to_list()], drawn
    )
    for (of_core, core), total in yielding(zip(cores, totals.iter_rows(), strict=True)):
        number, inside, amount, checkins, visitors, places = total
        own = distinct(*(lying_in[row] for row in rows[inside]))
        own = own[passing[own]]
        top = own[merit[own].argmax()]
        around = grid.within_reach(ids[own], _EGG_REACH)
        around = around[topical[np.searchsorted(topical[:-1], around)] == around]
        of_area = _digest(of_core, around)
        region = Region(
            id=f"{function}-{_digest(function, keys[inside[:1]])}",
            function=function,
            confidence=round(float(overall(pattern[top], topic[top], amount)), 4),
            rank=0,
            satisfies=sorted({name for row in own.tolist() for name in holds[row] or ()}),
            places=places,
            core=core,
            area=drawn.get(of_area) or egg(shapely.from_wkb(core), grid.squares(around)).wkb,
            digests=(of_core, of_area),
            amount=amount,
            size=round(float(members.shares[inside].sum()), 4),
            alone=bool((members.shares[inside] == 1).any()),
            scores=(cells[Score.PATTERN][int(top)], cells[Score.TOPIC][int(top)]),
            checkins=checkins if counted else None,
            visitors=visitors if counted or len(visited) else None,
            **descriptions[number]._asdict(),
        )
        found.append(region)
    return found


def _cores(
    function: str, members: Members, regions: list[Indices], drawn: dict[str, bytes]
) -> list[tuple[str, bytes]]:
    """For each region's members: a digest of them, and their outline unless that is `drawn`."""
    shapes, room = members.shapes, members["room"]
    digests = [
        _digest(function, np.append(shapely.get_coordinates(shapes[inside]), room[inside]))
        for inside in yielding(regions)
    ]
    if new := {d: inside for d, inside in zip(digests, regions, strict=True) if d not in drawn}:
        rows = np.concatenate(list(new.values()))
        numbers = np.repeat(np.arange(len(new)), [len(inside) for inside in new.values()])
        found = outlines(shapes[rows], members.points[rows], room[rows], numbers)
        drawn = drawn | dict(zip(new, shapely.to_wkb(found), strict=True))
    return [(digest, drawn[digest]) for digest in digests]


def _digest(text: str, numbers: NDArray[Any]) -> str:
    return hashlib.blake2b(text.encode() + numbers.tobytes(), digest_size=6).hexdigest()
