"""Made-up check-ins: a steady month on a street of cafes, and crowds to add to it."""

import numpy as np

MONDAY = 1_740_956_400  # midnight in the city, on 3 March 2025
HOUR, DAY = 3600, 86_400
PLACES = [
    {"id": f"p{n}", "lon": 10 + n * 0.004, "lat": 50, "category": "Cafe", "time": MONDAY}
    for n in range(20)
]
PLACES[3] = PLACES[3] | {"category": "Bar"}
PLACES[4] = PLACES[4] | {"category": "Home (private)"}
FRIDAY_NIGHT = MONDAY + 18 * DAY + 22 * HOUR


def visits(places, users, times):
    rows = zip(places, users, times, strict=True)
    return [{"place_id": f"p{p}", "user_id": str(u), "time": int(t)} for p, u, t in rows]


def steady(count=3000):
    """In working hours, for three weeks."""
    random = np.random.default_rng(0)
    days = random.choice([day for day in range(21) if day % 7 < 5], count)
    times = MONDAY + days * DAY + random.integers(9 * HOUR, 17 * HOUR, count)
    return visits(random.integers(20, size=count), random.integers(500, size=count), times)


def crowd(place=3, start=FRIDAY_NIGHT, people=12):
    users = [f"fan{n}" for n in range(people)]
    return visits([place] * people, users, start + np.arange(people) * 600)
