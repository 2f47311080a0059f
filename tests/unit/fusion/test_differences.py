"""What a changed cell is put down to."""

import polars as pl

from landpulse_fusion.differences.tables import changed_cells
from landpulse_shared.grid import Grid

CELL = Grid("EPSG:32632", 200, 10, 50).cell_at(0, 0)
TURNOVER = {"cell": pl.Int64, "name": str, "category": str, "opened": bool, "real": bool}


def cell(land_use, score):
    shares = land_use and {name: float(name == land_use) for name in ("Retail", "Rural")}
    row = {"cell": CELL, "places": 3, "land_use": land_use, "land_use_confidence": 1.0}
    return pl.DataFrame([row | {"probabilities": shares, "shops_score": score}])


def test_a_closure_does_not_account_for_a_newly_drawn_meadow():
    closure = pl.DataFrame([(CELL, "Heels", "Shop", False, True)], TURNOVER, orient="row")
    dates = cell("Retail", 0.5), cell("Rural", 0.2), cell("Rural", 0.5)
    rows = changed_cells(*dates, closure, ["shops"])
    assert rows["cause", "changed", "also_by_mapping"].rows() == [
        ("city", "places; shops", "land_use")
    ]


def test_a_land_use_that_was_not_known_has_not_changed():
    nothing, meadow = pl.DataFrame(schema=TURNOVER), cell("Rural", 0.0)
    assert changed_cells(cell(None, 0.0), meadow, meadow, nothing, ["shops"]).is_empty()
    rows = changed_cells(cell("Retail", 0.0), meadow, meadow, nothing, ["shops"])
    assert rows["cause", "changed"].rows() == [("mapping", "land_use")]
