"""Setting a window, and what it lets go of."""

import pytest

from landpulse.maps.policy import Policy
from landpulse_shared.errors import Conflict, InputError
from tests.integration.pipeline.bench import checkin, place

START, DAY = 1_700_006_400, 86_400


@pytest.mark.parametrize("span", ["6m", "6M", "6", "6mo", "1y", "0d", "1.5d", "٦d"])
def test_a_span_that_could_be_misread_is_refused(span):
    with pytest.raises(InputError, match="6min or 180d" if span.lower() == "6m" else "as in 180d"):
        Policy({"window": span})


def test_a_window_deletes_nothing_until_that_is_confirmed(new_map):
    def left(**options):
        Policy(options).apply(bench)
        return bench.settle().total("checkins")

    bench, asked = new_map(partitions=3, confirmed_window="10 days"), []
    bench.send("places", [place("p0")])
    bench.send("checkins", [checkin(f"p{n}", time=START + n * DAY) for n in range(100)])
    bench.settle()
    assert left(window="180d") == 100
    for confirm in (False, asked.append):
        with pytest.raises(Conflict, match=r"deletes 69 check-ins before 2024-01-23 .* --yes"):
            left(window="30d", confirm=confirm)
    assert len(asked) == 1 and left() == 100
    assert left(window="30d", confirm=lambda _: True) == left(window="30d") == 31
    assert left(window="20d", confirm=True) == 21
    assert left(window="10d") == 11


def test_ids_of_places_that_never_arrive_go_with_their_check_ins(new_map):
    bench = new_map()
    Policy({"window": "1d"}).apply(bench)
    bench.send("places", [place("p")])
    for day in range(10):
        time = START + 2 * day * DAY
        ids = ["p", *(f"{day}-{n}" for n in range(8000))]
        bench.send("checkins", [checkin(id, time=time) for id in ids])
        bench.settle().features.work(bench.partitions)
        assert (bench.total("checkins"), bench.total("unplaced")) == (8001, 8000)
        assert len(bench.features._service._partitions[0].ledger) < 25_000
    assert sum(bench.checkins_by_cell().values()) == 1
