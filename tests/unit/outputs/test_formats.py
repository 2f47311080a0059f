import csv
import datetime
import json
import sqlite3
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

from landpulse.outputs import formats
from landpulse.outputs.writing import write_cells, write_regions, write_table
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Grid
from tests.sheets import CREDIT, flat_block

EVERY = pytest.mark.parametrize("name", ["a.geojson", "a.GPKG", "a.parquet", "a.Csv"])


def read(path):
    if path.suffix == ".parquet":
        return geopandas.read_parquet(path)
    if path.suffix.lower() == ".csv":
        table = pd.read_csv(path)
        return geopandas.GeoDataFrame(table, geometry=geopandas.GeoSeries.from_wkt(table["WKT"]))
    return geopandas.read_file(path)


def values(column):
    return [None if pd.isna(value) else value for value in column]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.reader(lines))


@EVERY
def test_cells_come_back_as_written(name, tmp_path, cells, grid, monkeypatch):
    monkeypatch.setattr(formats, "_VALUES_AT_ONCE", 80)  # several batches, the last one short
    write_cells(tmp_path / name, cells, grid, CREDIT)
    found = read(tmp_path / name)
    assert "cell" not in found
    for column in cells.drop("cell"):
        assert values(found[column.name]) == column.to_list()
    assert np.array_equal(
        shapely.get_coordinates(found.geometry), grid.rings(cells["cell"].to_numpy()).reshape(-1, 2)
    )
    assert "; ".join(CREDIT).encode() in (tmp_path / name).read_bytes().replace(b'", "', b"; ")
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["a.gpkg", "a.parquet"])
@pytest.mark.parametrize("count", [0, 12])
def test_types_survive_nulls_and_an_empty_map(name, count, tmp_path, grid):
    write_cells(tmp_path / name, flat_block(grid, 4, 3).head(count), grid if count else None, [])
    found = read(tmp_path / name)
    assert len(found) == count and found.crs.equals(4326, ignore_axis_order=True)
    assert (found["places"].dtype, found["plaza_topic"].dtype) == ("int64", "float64")
    assert not pd.api.types.is_numeric_dtype(found["land_use"])


@EVERY
def test_nothing_is_still_a_readable_file(name, tmp_path, cells):
    write_cells(tmp_path / name, cells.clear(), None, CREDIT)
    assert read(tmp_path / name).empty
    write_regions(tmp_path / name, [], CREDIT)
    assert read(tmp_path / name).empty


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "kinds"),
    [
        ("EPSG:2263", -74.0, 40.7, {"Polygon"}),  # feet
        ("EPSG:2065", 14.4, 50.1, {"Polygon"}),  # mirrored
        ("EPSG:32760", 179.997, -16.8, {"Polygon", "MultiPolygon"}),
    ],
)
def test_geojson_follows_rfc_7946(crs, lon, lat, kinds, tmp_path):
    grid = Grid(crs, 200.0, lon, lat)
    cells = flat_block(grid, 4, 3).with_columns(plaza_topic=float("nan"))
    write_cells(tmp_path / "a.json", cells, grid, CREDIT)
    found = json.loads((tmp_path / "a.json").read_bytes(), parse_constant=pytest.fail)
    assert "crs" not in found and found["attribution"] == CREDIT
    assert {feature["geometry"]["type"] for feature in found["features"]} == kinds
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in found["features"]]
    assert shapely.is_ccw(shapely.get_exterior_ring(shapely.get_parts(shapes))).all()
    assert shapely.area(grid.project_shapes(shapes)) == pytest.approx([40_000] * 12, rel=1e-3)
    assert shapely.area(shapes).max() < 1e-5  # no cell goes the long way round


def test_geoparquet_metadata(tmp_path, cells, grid):
    write_cells(tmp_path / "a.parquet", cells, grid, CREDIT)
    geo = json.loads(pq.read_metadata(tmp_path / "a.parquet").metadata[b"geo"])
    bounds = read(tmp_path / "a.parquet").total_bounds.tolist()
    column = {"encoding": "WKB", "geometry_types": ["Polygon"], "bbox": bounds}
    assert geo == {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": column},
    }


def test_gdal_finds_the_geometry_of_a_csv(tmp_path, cells, grid):
    write_cells(tmp_path / "a.csv", cells, grid, CREDIT)
    found = pyogrio.read_dataframe(tmp_path / "a.csv")
    assert shapely.contains_xy(found.geometry, *found[["lon", "lat"]].astype(float).values.T).all()


def test_a_geopackage_has_a_spatial_index(tmp_path, cells, grid):
    write_cells(tmp_path / "a.gpkg", cells, grid, CREDIT)
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        assert database.execute("select count(*) from rtree_cells_geom").fetchone() == (12,)


def test_text_in_a_csv_is_never_a_formula(tmp_path):
    texts = {
        "=1+1": "'=1+1",
        "+A1": "'+A1",
        "-2+3": "'-2+3",
        " @SUM(A1)": "' @SUM(A1)",
        "\t=1": "\t'=1",
        "a;=1+1": "a;'=1+1",
        "-1.5": "-1.5",
        "-12_-345": "-12_-345",
        'Café, "drive-in"': 'Café, "drive-in"',
    }
    rows = pl.DataFrame({"=name": list(texts), "number": -0.5})
    write_table(tmp_path / "a.csv", rows, None, ["@someone"])
    assert csv_rows(tmp_path / "a.csv") == [
        ["'=name", "number", "attribution"],
        *([safe, "-0.5", "'@someone"] for safe in texts.values()),
    ]


@EVERY
def test_a_users_columns_clash_with_nothing(name, tmp_path):
    names = [
        "Bar",
        "bar",
        "fid",
        "geom",
        "geometry",
        "wkt",
        "lon",
        "attribution",
        'a"b',
        "*",
        "^a$",
    ]
    rows = pl.DataFrame({column: [f"text {i}"] * 2 for i, column in enumerate(names)})
    write_table(tmp_path / name, rows, [shapely.Point(1, 2), shapely.box(0, 0, 1, 1)], CREDIT)
    found = read(tmp_path / name)
    assert found.geom_type.tolist() == ["Point", "Polygon"]
    assert found.iloc[0, : len(names)].tolist() == list(rows.row(0))


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.parquet", "a.csv", "a.xlsx"])
@pytest.mark.parametrize("located", [True, False])
def test_a_table_of_any_types(name, located, tmp_path):
    rows = pl.DataFrame(
        {
            "name": pl.Series(["a", None, "c"], dtype=pl.Categorical),
            "nothing": None,
            "ratio": [1.5, float("nan"), float("inf")],
            "open": [True, None, False],
            "when": datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
            "day": datetime.date(2020, 1, 2),
            "blob": b"\xff",
            "nested": [{"a": [1]}, None, {"a": []}],
        }
    )
    box = shapely.box(0, 0, 1, 1)
    shapes = [box, None, shapely.MultiPolygon([box])] if located else None
    write_table(path := tmp_path / name, rows, shapes, CREDIT)
    readers = {".parquet": pd.read_parquet, ".csv": pd.read_csv, ".xlsx": pl.read_excel}
    found = readers.get(path.suffix, pyogrio.read_dataframe)(path)
    assert values(found["name"]) == ["a", None, "c"]
    assert values(found["ratio"])[:2] == [1.5, None]


def test_a_workbook_holds_text_as_text(tmp_path):
    rows = pl.DataFrame({"=a": ["=1+1", "{=1+1}", "https://example.org"], "b": [-1, 2, None]})
    write_table(tmp_path / "a.xlsx", rows, None, CREDIT)
    assert pl.read_excel(tmp_path / "a.xlsx").equals(rows)
    credits = pl.read_excel(tmp_path / "a.xlsx", sheet_name="attribution", has_header=False)
    assert credits[:, 0].to_list() == CREDIT
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_tables_too_large_for_their_format_are_refused(tmp_path):
    with pytest.raises(TooLarge, match="1,998 columns"):
        write_table(tmp_path / "a.gpkg", pl.DataFrame(np.zeros((1, 2000))), None, [])
    with pytest.raises(TooLarge, match="1,048,575 rows"):
        write_table(tmp_path / "a.xlsx", pl.DataFrame({"a": np.zeros(1 << 20)}), None, [])


@EVERY
def test_regions(name, tmp_path, regions, grid):
    write_regions(tmp_path / name, regions, CREDIT)
    found = read(tmp_path / name).iloc[0]
    assert (found["function"], found["confidence"], found["rank"]) == ("plaza", 0.75, 1)
    listed = found["satisfies"]
    assert (listed.split(", ") if isinstance(listed, str) else list(listed)) == ["shop", "eat"]
    shapes = grid.project_shapes([found.geometry, shapely.from_wkt(found["area_wkt"])])
    assert shapely.area(shapes) == pytest.approx([10_000, 40_000], rel=1e-3)
