import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from landpulse_fusion.reader import Records

CHANGES = st.dictionaries(st.integers(-20, 20), st.none() | st.integers(0, 9), min_size=1)


def frame(values):
    rows = sorted((cell, value) for cell, value in values.items() if value is not None)
    return pl.DataFrame(rows, {"cell": pl.Int64, "places": pl.Int64}, orient="row")


@given(st.sampled_from([0, 500]), st.lists(CHANGES, max_size=12))
def test_records_follow_changes_and_an_earlier_copy_stays_as_it_was(size, changes):
    truth = dict.fromkeys(range(size), 1)
    copies = [(Records.of(frame(truth)), frame(truth))]
    for change in changes:
        truth |= change
        copies.append((copies[-1][0].after(np.array(sorted(change)), frame(change)), frame(truth)))
    for records, expected in copies:
        assert records.in_order().rows.equals(expected)
        assert records.ids.tolist() == expected["cell"].to_list()
