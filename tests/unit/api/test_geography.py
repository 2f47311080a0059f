"""Boxes, tiles and overlays against plain Shapely and pyproj, in awkward parts of the world."""

import mapbox_vector_tile
import numpy as np
import polars as pl
import pytest
import shapely

from landpulse_api.queries.boxes import Box, rows_touching
from landpulse_api.summaries import overlay
from landpulse_api.tiles.drawing import Streets, Tile, cell_tile
from landpulse_fusion.reader import Edition, Records
from landpulse_fusion.records import Overview, record_schema
from landpulse_shared.city import Layer
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Grid, cell_names
from landpulse_shared.grid.packing import pack, unpack
from landpulse_shared.messages import conformed

CITIES = {
    "Helsinki": (24.94, 60.17, None),
    "Sydney": (151.2, -33.87, None),
    "Longyearbyen": (15.6, 78.22, None),
    "Taveuni": (179.995, -16.8, None),
    "New York in feet": (-73.98, 40.75, "EPSG:2263"),
    "Prague, mirrored": (14.42, 50.08, "EPSG:5513"),
}


def city(name, side=40):
    lon, lat, crs = CITIES[name]
    grid = Grid.around_points([lon], [lat], 200, crs)
    column, row = unpack(int(grid.cells_at(*grid.project(lon, lat))))
    across, up = np.mgrid[:side, :side].reshape(2, -1) - side // 2
    return grid, pack(column + across, row + up)


def edition(cells, land_use="Retail"):
    records = pl.DataFrame({"cell": cells, "places": np.arange(len(cells)), "land_use": land_use})
    records = records.with_columns(
        checkins=0, land_use_confidence=0.5, land_use_given="land_use", land_use_mix=0.25
    ).with_columns(name=pl.lit("High Street"))
    stored = pl.Schema({"cell": pl.Int64, **record_schema([])})
    return Edition(1, Overview({}), None, Records.of(conformed(records, stored)))


def in_tiles(lon, lat, z):
    down = 0.5 - np.arcsinh(np.tan(np.radians(lat))) / (2 * np.pi)
    return (np.asarray(lon) + 180) / 360 * 2**z, down * 2**z


def drawn(tile):
    options = {"y_coord_down": True}
    (layer,) = mapbox_vector_tile.decode(tile, default_options=options).values()
    return layer["features"]


@pytest.mark.parametrize("name", sorted(set(CITIES) - {"Taveuni"}))
def test_a_box_finds_exactly_the_cells_that_it_meets(name):
    grid, cells = city(name)
    squares, random = shapely.polygons(grid.rings(cells)), np.random.default_rng(0)
    for _ in range(15):
        corners = random.normal((grid.lon, grid.lat), 0.02, (2, 2))
        box = Box(*corners.min(axis=0), *corners.max(axis=0))
        found, gaps = rows_touching(grid, cells, box), shapely.distance(shapely.box(*box), squares)
        assert (gaps[found] < 1e-5).all()
        inner = shapely.box(*box).buffer(-1e-5)
        assert set(np.flatnonzero(shapely.intersects(inner, squares))) <= set(found)


@pytest.mark.parametrize("name", CITIES)
def test_the_world_holds_every_cell_and_the_far_side_none(name):
    grid, cells = city(name)
    assert len(rows_touching(grid, cells, Box(-180, -90, 180, 90))) == len(cells)
    assert len(rows_touching(grid, cells, Box(grid.lon, grid.lat, grid.lon, grid.lat))) == 1
    far = (grid.lon + 270) % 360 - 180
    assert not len(rows_touching(grid, cells, Box(far - 5, -90, far, 90)))


@pytest.mark.parametrize("name", CITIES)
@pytest.mark.parametrize("z", [11, 14, 20])
def test_a_tile_has_each_of_its_cells_in_its_place(name, z):
    grid, cells = city(name)
    x, y = map(int, in_tiles(grid.lon, grid.lat, z))
    features = drawn(cell_tile(grid, edition(cells), Tile(z, x, y), None))
    rings = grid.rings(cells)
    lon = np.where(rings[..., 0] < grid.lon - 180, rings[..., 0] + 360, rings[..., 0])
    exact = shapely.polygons((np.stack(in_tiles(lon, rings[..., 1], z), axis=-1) - (x, y)) * 4096)
    expected = dict(zip(cell_names(cells), exact, strict=True))
    within = {
        n for n, square in expected.items() if square.intersects(shapely.box(2, 2, 4094, 4094))
    }
    assert within <= {feature["properties"]["cell_id"] for feature in features}
    for feature in features:
        polygon = shapely.geometry.shape(feature["geometry"])
        assert polygon.exterior.is_ccw  # with y down, that is clockwise on screen
        assert polygon.hausdorff_distance(expected[feature["properties"]["cell_id"]]) < 4


def test_small_cells_merge_into_blocks_that_tiles_agree_on():
    grid, cells = city("Helsinki", 256)
    uses = np.where(unpack(cells)[1] % 4 == 0, "Industrial", "Retail")
    x, y = map(int, in_tiles(grid.lon, grid.lat, 7))
    tile = cell_tile(grid, edition(cells, uses), Tile(7, x, y), ["land_use", "land_use_confidence"])
    blocks = [feature["properties"] for feature in drawn(tile)]
    assert 500 < len(blocks) < len(cells) / 16
    inner = [
        block for block in blocks if block == {"land_use": "Retail", "land_use_confidence": 0.5}
    ]
    assert len(inner) >= len(blocks) - 33  # an edge row may hold only the other class


def test_streets_are_thinned_by_zoom_and_clipped():
    grid, _ = city("Helsinki")
    x, y = grid.project(grid.lon, grid.lat)
    kinds = ["primary", "residential", "footway", None]
    lines = [shapely.LineString([(x - 9000, y + n), (x + 9000, y + n)]) for n in range(len(kinds))]
    streets = Streets(Layer(pl.DataFrame({"kind": kinds}), np.array(lines)))

    def at(z):
        return drawn(streets.tile(grid, Tile(z, *map(int, in_tiles(grid.lon, grid.lat, z)))))

    assert [street["properties"] for street in at(6)] == [{"kind": "primary", "rank": 1}]
    assert [street["properties"]["rank"] for street in at(15)] == [4, 3, 3, 1]
    assert np.abs(np.array(at(15)[0]["geometry"]["coordinates"]) - 2048).max() < 2500


def test_an_intricate_area_is_shared_out_as_plain_overlay_does():
    grid, cells = city("Sydney")
    turn = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    reach = 2500 + 900 * np.sin(40 * turn)
    star = np.column_stack([np.cos(turn), np.sin(turn)]) * reach[:, None]
    shape = shapely.Polygon(star + grid.project(grid.lon, grid.lat))
    uses = np.random.default_rng(1).choice(["A", "B"], len(cells))
    flat = edition(cells, uses).cells.with_columns(f_topic=pl.when(land_use="A").then(0.25))
    places = pl.DataFrame(
        schema={"cell": int, "x": float, "y": float, "checkins": int, "category": str, "brand": str}
    )
    (found,) = overlay.Overlay(grid, flat, places, ["C"]).summaries(np.array([shape]))
    areas = shapely.area(shapely.intersection(shape, grid.squares(cells)))
    assert found["share_A"] == pytest.approx(areas[uses == "A"].sum() / shape.area, abs=1e-4)
    assert (found["share_C"], found["labelled"], found["f_topic"]) == (0, 1, 0.25)


def test_areas_that_span_too_many_cells_are_refused(monkeypatch):
    grid, cells = city("Sydney")
    whole = np.array([shapely.box(*shapely.total_bounds(grid.squares(cells)))] * 3)
    monkeypatch.setattr(overlay, "MAX_COVERED_CELLS", 2 * len(cells))
    assert len(overlay.rows_under(grid, cells, whole[:2])) == len(cells)
    with pytest.raises(TooLarge):
        overlay.rows_under(grid, cells, whole)
