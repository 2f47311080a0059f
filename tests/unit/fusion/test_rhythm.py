import numpy as np
import polars as pl
import pytest

from landpulse_fusion.rhythm import cell_weeks
from landpulse_shared.grid import Grid
from landpulse_shared.hours import part_summaries, public_parts
from landpulse_shared.store.features import FACETS

GRID = Grid("EPSG:32632", 200, 10, 50)
HERE, BESIDE, FAR = GRID.cells_at([100, 300, 900], [100] * 3).tolist()
TUESDAY, FRIDAY, SUNDAY = 24, 96, 144


def weeks(visits, trees=(), partitions=1):
    """From (cell, hour of the week, visitor), shared out between some partitions."""
    cells, hours, visitors = np.array(visits).T
    ids, groups = np.unique(cells, return_inverse=True)
    codes = (groups * 168 + hours) << 32 | visitors
    found = [one for n in range(partitions) for one in part_summaries(codes[n::partitions])]
    parts = public_parts(ids[[group for group, _ in found]], [summary for _, summary in found])
    rows = cell_weeks(GRID, ids, parts, pl.DataFrame(trees, FACETS["trees"], orient="row"))
    return {row.pop("cell"): row for row in rows.to_dicts()}


def people(cell, hours, count=40):
    return [(cell, hours[n % len(hours)], n + 1) for n in range(count)]


@pytest.mark.parametrize(
    ("hours", "rhythm"),
    [
        ([TUESDAY + 9, TUESDAY + 11, TUESDAY + 14], "office hours"),
        ([TUESDAY + 8, TUESDAY + 18], "rush hours"),
        ([FRIDAY + 21, FRIDAY + 23, FRIDAY + 25], "nightlife"),
        ([SUNDAY + 12], "weekend"),
        ([TUESDAY + hour for hour in (8, 12, 15, 19, 23)] + [SUNDAY + 12], "all day"),
    ],
)
def test_a_cell_with_enough_visitors_has_its_own_rhythm(hours, rhythm):
    week = weeks(people(HERE, hours))[HERE]
    assert (week["rhythm"], week["rhythm_basis"]) == (rhythm, "own")


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_visitor_counts_once_and_one_persons_part_is_withheld(partitions):
    watchman, regular = [(HERE, 3, 99)] * 30, [(HERE, 19, 1)] * 9
    others = people(HERE, [12]) * 2 + people(HERE, [19], 12) + people(HERE, [2], 1)
    runner = [(HERE, 6, 98)] * 30 + people(HERE, [7], 3)
    week = weeks(others + watchman + regular + runner, partitions=partitions)[HERE]
    assert (week["checkins_working_hours"], week["visitors_working_hours"]) == (80, 40)
    assert (week["checkins_evening"], week["visitors_evening"]) == (21, 12)
    assert (week["checkins_morning"], week["visitors_morning"]) == (4, 4)
    assert (week["checkins_night"], week["visitors_night"]) == (0, 0)
    assert week["rhythm"] == "office hours"


def test_a_sparse_cell_borrows_from_its_neighbours_and_places_or_stays_null():
    visits = [*people(BESIDE, [9, 12, 14]), (HERE, 23, 7), *people(FAR, [23], 4)]
    found = weeks(visits)
    assert FAR not in found
    assert (found[HERE]["rhythm"], found[HERE]["rhythm_basis"]) == ("office hours", "borrowed")
    assert found[HERE]["checkins_night"] is None
    bars = weeks(visits, [(HERE, "Nightlife > Drinking > Bar", 3)])
    assert bars[HERE]["rhythm"] not in (None, "office hours")
