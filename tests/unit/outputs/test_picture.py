import matplotlib
import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageColor

from landpulse.outputs.colouring import colouring_of
from landpulse.outputs.layout import Layout
from landpulse.outputs.writing import write_cells
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Grid
from landpulse_shared.grid.packing import pack
from landpulse_shared.results.palette import DIVERGING, SEQUENTIAL, land_use_colours
from tests.sheets import CREDIT, flat_block


def painted(path, colour):
    """Rows and columns of the pixels that have a colour."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    return np.nonzero((pixels == ImageColor.getrgb(colour)).all(axis=2))


def test_classes_are_drawn_in_proportion_and_in_place(tmp_path, cells, grid, regions):
    write_cells(path := tmp_path / "a.PNG", cells, grid, CREDIT, regions)
    colours = land_use_colours(["Residential", "Commercial"])
    homes, shops = painted(path, colours["Residential"]), painted(path, colours["Commercial"])
    assert len(homes[0]) / len(shops[0]) == pytest.approx(8 / 3, rel=0.06)
    assert homes[1].mean() < shops[1].mean()
    assert Image.open(path).text["Copyright"] == "; ".join(CREDIT)
    write_cells(bare := tmp_path / "bare.png", cells, grid, CREDIT)
    assert len(painted(bare, colours["Residential"])[0]) > len(homes[0]) + 1000  # the outline


def test_users_text_is_not_typeset(tmp_path, cells, grid):
    odd = cells.with_columns(land_use=pl.lit(r"$\nonsense{$ 50% _ 住宅"))
    with matplotlib.rc_context({"text.usetex": True}):
        write_cells(tmp_path / "a.png", odd, grid, [r"$\frac$"])
    assert Image.open(tmp_path / "a.png").text["Copyright"] == r"$\frac$"


def test_an_empty_map_and_one_of_many_classes_are_drawn(tmp_path, grid):
    cells = flat_block(grid, 30, 10).with_columns(land_use="cell_id")
    for some in cells, cells.head(1), cells.clear():
        write_cells(tmp_path / "a.png", some, grid, CREDIT)
        assert all(800 < side < 2200 for side in Image.open(tmp_path / "a.png").size)


def test_a_stray_does_not_widen_the_frame(cells, grid):
    stray = cells.head(1).with_columns(pl.col("cell") + pack(2000, 0) - pack(0, 0))
    frames = (Layout.of(c, grid, [], [], None).frame for c in (cells, pl.concat([cells, stray])))
    assert next(frames) == next(frames)


def test_north_is_up_where_the_grid_counts_southwards():
    grid = Grid("EPSG:2048", 200.0, 18.5, -33.9)
    cells = flat_block(grid, 3, 3)
    lon, lat = grid.unproject(*grid.centres(cells["cell"].to_numpy()))
    x, y = Layout.of(cells, grid, [], [], None).corners.T
    assert min(np.corrcoef(lon, x)[0, 1], np.corrcoef(lat, y)[0, 1]) > 0.99


def test_what_is_shown(cells, grid, regions):
    assert Layout.of(cells, grid, [], [], None).show == "land_use"
    assert Layout.of(flat_block(grid, 2, 2), grid, [], [], None).show == "places"
    with pytest.raises(InputError, match="nearest are plaza_topic"):
        Layout.of(cells, grid, [], [], "plasa_topic")
    layout = Layout.of(cells, grid, [], regions, None)
    drawn = [len(layout.outlines_over(c)) for c in ("count_food", "plaza_topic", "park_topic")]
    assert drawn == [1, 1, 0]


def test_scales_and_their_ticks_agree():
    signed = colouring_of(pl.Series("plaza_disagreement", [-1, 0, 0.2, None], pl.Float64))
    assert [signed.colours[shade] for shade in signed.shades[:2]] == [DIVERGING[0], DIVERGING[3]]
    assert signed.shades[3] == len(signed.colours) - 1 and signed.unknown == 1
    counts = colouring_of(pl.Series("places", [0, 1, 10, 99]))
    assert [text for _, text in counts.ticks] == ["0", "1", "10", "99"]
    assert [round(at * 64) for at, _ in counts.ticks] == counts.shades.tolist()
    assert counts.colours[counts.shades[-1]] == SEQUENTIAL[-1]
