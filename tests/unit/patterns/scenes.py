"""Small made-up cities. Positions are metres from the centre of `CELL`."""

import numpy as np
import polars as pl
import shapely

from landpulse_shared.city import PLACES, STREETS, City, Layer
from landpulse_shared.grid import Grid
from landpulse_shared.grid.packing import pack

GRID = Grid("EPSG:32618", 200.0, -74.0, 40.7)
CELL = pack(2925, 22560)
CENTRE = np.array(GRID.centres(CELL))


def place(category, x=0.0, y=0.0, footprint=None, **attributes):
    outline = footprint and shapely.transform(footprint, lambda xy: xy + CENTRE).wkb
    x, y = (CENTRE + np.array([x, y])).tolist()
    return {"category": category, "x": x, "y": y, "footprint": outline, **attributes}


def row_of(category, count, y=0.0, step=10.0):
    return [place(category, i * step, y) for i in range(count)]


def street(y=10.0, kind="residential", walkable=True, shape=None, name=None):
    line = shape or shapely.LineString([(-200, y), (200, y)])
    return shapely.transform(line, lambda xy: xy + CENTRE), kind, walkable, name


def city_of(places, streets=(), grid=GRID):
    rows = [
        {"key": key, "cell": int(grid.cells_at(p["x"], p["y"])), "visitor_step": 0, **p}
        for key, p in enumerate(places)
    ]
    kinds = pl.DataFrame([(i, *s[1:], None) for i, s in enumerate(streets)], STREETS, orient="row")
    shapes = np.array([s[0] for s in streets], dtype=object)
    return City(grid, pl.DataFrame(rows, PLACES), Layer(kinds, shapes))


QUARTERS = {
    "shopping_plaza": ["Clothing Store", "Supermarket", "Shoe Store", "Jewelry Store", "Parking"],
    "nightlife_district": ["Bar", "Pub", "Nightclub", "Thai Restaurant"],
    "office_district": ["Office", "Lawyer", "Coworking Space", "Cafe"],
    "transit_hub": ["Metro Station", "Bus Stop", "Bus Station"],
    "recreation_area": ["Park", "Playground", "Soccer Field", "Lake"],
    "homes": ["Home (private)", "School", "Church"],
}


def town(seed=0, each=60):
    """A quarter of each kind, 1.2 km apart from west to east, with streets in the first three."""
    random = np.random.default_rng(seed)
    places, streets = [], []
    for i, categories in enumerate(QUARTERS.values()):
        for x, y in random.normal([1200 * i, 0], 90, (each, 2)):
            outline = shapely.Point(x, y).buffer(random.uniform(5, 70), 2)
            places.append(
                place(
                    str(random.choice(categories)),
                    x,
                    y,
                    outline if random.random() < 0.2 else None,
                    visitor_step=int(random.integers(4)),
                    name=f"Place {len(places)}",
                )
            )
        for corners in random.normal([1200 * i, 0], 150, (6 * (i < 3), 3, 2)):
            kind = str(random.choice(["footway", "residential", "motorway"]))
            streets.append(street(0, kind, kind != "motorway", shapely.LineString(corners)))
    return city_of(places, streets)


def cells_around(city, metres=500):
    return city.grid.within_reach(city.places["cell"].to_numpy(), metres)
