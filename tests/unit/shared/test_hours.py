"""No hour that is shown is half one person's, however the check-ins are partitioned."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landpulse_shared.hours import public_hours, summaries

# An hour, a visitor, a partition, and how often.
VISITS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 30), st.integers(0, 2), st.integers(1, 9)),
    max_size=60,
)


def shown(visits):
    parts = []
    for partition in range(3):
        codes = [h << 32 | who for h, who, p, n in visits if p == partition for _ in range(n)]
        parts += [part for _, part in summaries(np.array(codes, np.int64))]
    return public_hours(parts) or [0, 0]


@given(VISITS, st.lists(st.integers(0, 150), min_size=3, max_size=3))
def test_an_hour_is_whole_or_withheld(guests, resident):
    visits = guests + [(0, 99, partition, n) for partition, n in enumerate(resident) if n]
    enough = len({who for _, who, _, _ in visits}) >= 5
    together = shown([(hour, who, 0, n) for hour, who, _, n in visits])
    for hour in (0, 1):
        people = Counter(who for h, who, _, n in visits if h == hour for _ in range(n))
        total, most = people.total(), max(people.values(), default=0)
        assert together[hour] == total * (enough and 2 * most < total)
        assert shown(visits)[hour] in (0, together[hour])
        if 3 * most < total:
            assert shown(visits)[hour] == together[hour]
