"""Made-up towns whose land use follows from their places, for the classifier's tests."""

import numpy as np
import polars as pl

from landpulse_shared.city import PLACES, Layer
from landpulse_shared.grid import Grid
from landpulse_shared.grid.packing import pack

GRID = Grid("EPSG:32618", 200.0, -74.0, 40.7)
COLUMN, ROW = 2900, 22500
TYPICAL = {
    "homes": ["Residence > Flat", "Outdoors > Playground", "Shop > Food > Corner"],
    "shops": ["Shop > Clothes", "Shop > Food > Bakery", "Food > Cafe"],
    "works": ["Work > Factory", "Work > Depot", "Food > Canteen"],
}


def places_at(x, y, categories, **columns):
    x, y = np.asarray(x, float), np.asarray(y, float)
    given = {"key": np.arange(len(x)), "x": x, "y": y, "cell": GRID.cells_at(x, y)}
    given |= dict.fromkeys(["name", "brand", "footprint"], [None] * len(x))
    given |= {"visitor_step": np.zeros(len(x), "u1"), "rhythm": np.zeros((len(x), 5), "u1")}
    given |= {"category": list(categories), **columns}
    return pl.DataFrame({name: given[name] for name in PLACES}, schema=PLACES)


def layer_of(schema, shapes, **columns):
    blank = dict.fromkeys(schema, [None] * len(shapes))
    rows = pl.DataFrame(blank | {"key": range(len(shapes)), **columns}, schema=schema)
    return Layer(rows, np.array(shapes, dtype=object))


def town(side=14, seed=0, each=5):
    """Places, and the labels of their cells. One place in five is out of character."""
    rng = np.random.default_rng(seed)
    columns, rows = np.divmod(np.arange(side * side), side)
    uses = rng.choice(list(TYPICAL), side * side)
    homes = np.repeat(np.arange(side * side), each)
    kinds = np.where(rng.random(len(homes)) < 0.2, rng.permutation(uses[homes]), uses[homes])
    x = (COLUMN + columns[homes] + rng.random(len(homes))) * GRID.size
    y = (ROW + rows[homes] + rng.random(len(homes))) * GRID.size
    labelled = pl.DataFrame({"cell": pack(COLUMN + columns, ROW + rows), "land_use": uses})
    return places_at(x, y, [str(rng.choice(TYPICAL[kind])) for kind in kinds]), labelled
