"""Strikes with faults in a seeded order, which overlap unless they have one target."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.running import eventually

SEED = int(os.environ.get("CHAOS_SEED", "1"))
MANY = pytest.param(int(os.environ.get("CHAOS_FAULTS", "500")), marks=pytest.mark.long, id="many")


def strike(feeder, each_round, count):
    """`each_round(rng)` gives every kind of fault once, as `(target, function, *arguments)`.

    Each strikes while a new batch is on its way. It lasts until its target is at work again, so
    that the next one there hits a process that has something to lose.
    """
    rng, order, lasting = random.Random(SEED), [], {}
    while len(order) < count:
        order += rng.sample(faults := each_round(rng), len(faults))
    feeder.start()
    started = time.monotonic()
    with ThreadPoolExecutor(16) as threads:
        for number, (target, *fault) in enumerate(order[:count]):
            if target in lasting:
                lasting[target].result()
            eventually(partial(feeder.has_sent, number - 1), 300)
            feeder.allowed.release()
            time.sleep(rng.random() * 0.3)
            lasting[target] = threads.submit(*fault)
    for fault in lasting.values():
        fault.result()
    feeder.join()
    struck = Counter(f"{fault.__name__} {target}" for target, fault, *_ in order[:count])
    print(f"seed {SEED}: {count} faults in {time.monotonic() - started:.0f} s")
    print(", ".join(f"{times} {kind}" for kind, times in sorted(struck.items())))
