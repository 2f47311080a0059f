"""What fusion tells readers of the `changes` topic."""

import json

import numpy as np
import pytest

from landpulse_fusion.announcements import Announcer
from landpulse_shared.grid import cell_name, parse_cell
from landpulse_shared.grid.packing import unpack
from landpulse_shared.messages import Topic
from landpulse_shared.store.due import Due
from tests.integration.pipeline.bench import checkin, place
from tests.integration.pipeline.test_pulse import pulse
from tests.running import eventually


@pytest.fixture
def bench(new_map):
    """A row of places 100 km long, on a bus that is read from outside."""
    bench = new_map(partitions=3)
    bench.bus.public = True
    bench.send("places", [place(f"p{n}", lon=10 + n * 0.003) for n in range(450)])
    pulse(bench)
    return bench


def told(bench):
    """Each message since the last call, with its partition."""
    redis, messages = bench.store.redis, []
    for partition in bench.partitions:
        key = bench.store.keys.stream(Topic.CHANGES, partition)
        messages += [(partition, json.loads(fields[b""])) for _, fields in redis.xrange(key)]
        redis.xtrim(key, 0, approximate=False)
    return [(partition, message) for partition, message in messages if "cells" in message]


def test_each_cell_goes_to_the_partition_that_it_always_has(bench):
    seen = set()
    for partition, message in told(bench):
        assert len(message["cells"]) <= 100
        for cell in message["cells"]:
            column, row = unpack(parse_cell(cell["cell_id"]))
            assert partition == (column // 20 * 7919 + row // 20) % 3
            seen.add(bench.cell_of(cell["lon"], cell["lat"]))
    assert len(seen) == 450 and seen == set(bench.store.map.cells())


def test_a_cell_that_has_gone_is_told_apart_from_those_around_it(bench):
    told(bench)
    first, gone, last = cells = np.sort(bench.store.map.cells())[:3]
    bench.store.redis.hdel(bench.store.map.key, int(gone))
    Announcer(bench.store, bench.bus, bench.reader).announce(cells)
    messages = [message for _, message in told(bench)]
    assert [name for one in messages for name in one["removed"]] == [cell_name(gone)]
    kept = {cell["cell_id"] for one in messages for cell in one["cells"]}
    assert kept == {cell_name(first), cell_name(last)}


def test_a_new_count_is_told_though_the_worker_that_wrote_it_died(bench):
    told(bench)
    bench.send("checkins", [checkin("p7", "ann"), checkin("p7", "bob")])
    bench.worker("fusion").deliver(bench.settle().bus.unread("fusion"))
    assert not told(bench) and bench.intake.status().waiting["announcements"] == 1
    successor = Announcer(bench.store, bench.bus, bench.reader)
    eventually(lambda: successor.work(bench.partitions))
    ((_, message),) = told(bench)
    assert [cell["checkins"] for cell in message["cells"]] == [2]
    assert not Due(bench.store, "announcements").waiting(bench.partitions)
