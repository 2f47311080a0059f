from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landpulse_ingest.records.times import parse_times
from landpulse_shared.errors import InputError
from tests.unit.ingest.samples import micros, rejected, rows, write

EVENING = micros("2012-04-23T18:05:00Z")
ZONED = [
    *("2012-04-23T18:05:00Z", "2012-04-23 18:05:00+00:00", "2012-04-23T14:05:00.000-04:00"),
    *("2012-04-23T23:35+0530", "2012-04-23 20:05:00+02", "2012-04-23 18:05:00 UTC"),
    *("Mon Apr 23 18:05:00 +0000 2012", "Mon Apr 23 14:05:00 -0400 2012", "20120423T180500Z"),
    *("Mon, 23 Apr 2012 18:05:00 GMT", "1335204300", "1335204300.0", "1335204300000"),
    *("1335204300000000", "1335204300000000000"),
]
LOCAL = [
    *("2012-04-23 18:05", "2012/4/23 18:05:00", "23.04.2012 18:05", "23/4/12 6:05 PM"),
    *("23-Apr-12 18:05", "April 23, 2012 at 6:05 p.m.", "Monday, 23rd April 2012 18:05"),
    *("41022.7534722222", "41022,7534722222", "201204231805", "20120423180500"),
]
WRONG = [
    *("2012-02-30 10:00", "2012-04-23 25:00", "soon", "18:05", "12", "-5", "1e400", "1.33520E+12"),
    *("0001-01-01T00:00:00Z", "2012-04-23 18:05 EST", "2012-04-23 13:05 am"),
]


def parse(values):
    return parse_times(pl.Series(values), lambda: "dmy").rows()


@pytest.mark.parametrize("text", ZONED + LOCAL)
def test_a_spelling(text):
    assert parse([text]) == [(EVENING, text in LOCAL)]


def test_spellings_can_be_mixed_and_nonsense_is_null():
    assert [time for time, _ in parse(ZONED + WRONG + LOCAL)] == (
        [EVENING] * len(ZONED) + [None] * len(WRONG) + [EVENING] * len(LOCAL)
    )
    assert [parse([text])[0][0] for text in WRONG] == [None] * len(WRONG)


@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1974, 1, 1), datetime(2068, 1, 1)),
            st.integers(-48, 56),
            st.integers(0, 4),
        ),
        min_size=1,
    )
)
def test_times_survive_being_written(cases):
    forms = ["%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%y %I:%M:%S.%f %p %z", "%b %d, %Y %H:%M:%S.%f%z"]
    moments = [
        moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
        for moment, quarters, _ in cases
    ]
    texts = [
        moment.strftime(forms[form]) if form < 3 else moment.isoformat("T "[form - 3])
        for moment, (*_, form) in zip(moments, cases, strict=True)
    ]
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    assert parse(texts) == [
        ((moment - epoch) // timedelta(microseconds=1), False) for moment in moments
    ]


def visits(folder, *dates):
    return write(
        folder, "user,place,time\n" + "".join(f"someone,somewhere,{date} 10:00\n" for date in dates)
    )


def test_the_last_row_of_a_long_file_settles_day_and_month(tmp_path):
    path = visits(tmp_path, *["03/04/2012"] * 260_000, "04/23/2012")
    assert rows(path, "checkins")["time"][0] == micros("2012-03-04T10:00Z")


def test_an_unsettled_order_is_refused_until_it_is_given(tmp_path):
    path = visits(tmp_path, "01/01/2012", "03/04/2012")
    with pytest.raises(
        InputError, match=r"'03/04/2012 10:00' on line 3 is ambiguous.*--date-order"
    ):
        rows(path, "checkins")
    assert rows(path, "checkins", date_order="dmy")["time"][1] == micros("2012-04-03T10:00Z")


def test_both_orders_in_one_column_are_refused(tmp_path):
    path = visits(tmp_path, "23/04/2012", "04/23/2012")
    with pytest.raises(InputError, match=r"line 2 .* line 3"):
        rows(path, "checkins")
    assert list(rejected(path, date_order="mdy")) == [2]
