import json

import polars as pl
import pytest
import shapely

from tests.running import landpulse
from tests.towns import GRID, town


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (places, labelled) = tmp_path_factory.mktemp("town"), town()
    lon, lat = GRID.unproject(places["x"].to_numpy(), places["y"].to_numpy())
    places.select("category", id="key", lon=lon, lat=lat).write_csv(folder / "places.csv")
    cells = labelled["cell"].to_numpy()
    lon, lat = GRID.unproject(*GRID.centres(cells))
    uses = pl.col("land_use").replace("works", "<b>$\\works$")
    labelled.select(uses, lon=lon, lat=lat).write_csv(folder / "labels.csv")
    halves = [shapely.union_all(half) for half in GRID.squares(cells).reshape(2, -1)]
    outlines = shapely.to_wkt(GRID.unproject_shapes(halves)).tolist()
    pl.DataFrame({"name": ["West", "East"], "wkt": outlines}).write_csv(folder / "districts.csv")
    return folder


def test_models_sizes_districts_report_and_review(folder):
    done = landpulse(
        *("evaluate", "places.csv", "--labels", "labels.csv", "--districts", "districts.csv"),
        *("--models", "majority,linear", "--cell-size", "200,400"),
        *("--repeats", "2", "--json", "--report", "report.html", "--review", "review.csv"),
        cwd=folder,
    )
    found = json.loads(done.stdout)
    assert found["split"] == "blocks"
    linear = found["models"]["linear"]
    assert linear["accuracy"] > 0.8 > 0.45 > found["models"]["majority"]["accuracy"]
    assert [models["linear"]["cells"] for models in found["cell_sizes"].values()] == [196, 49]
    assert {name: of["cells"] for name, of in linear["districts"].items()} == {
        "East": 98,
        "West": 98,
    }
    report = (folder / "report.html").read_text("utf-8")
    assert "Inputs: places.csv (980 places). Labels: labels.csv." in report
    assert sum(map(sum, linear["confusion"])) == 196 and linear["share_of_map"] == 1
    assert report.count("<img") == 2
    assert "&lt;b&gt;" in report
    assert "<b>" not in report
    review = pl.read_csv(folder / "review.csv")
    assert 0 < review.height == (review["official"] != review["predicted"]).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--models", "svm"], "'svm' is not a model"),
        (["--cell-size", "200,5"], "cell size must be"),
        (["--review", "places.csv"], "is an input too"),
        (["--report", "report.pdf"], "end its name with .html"),
        ([], "no labels to measure against"),
    ],
)
def test_mistakes_are_named(folder, arguments, message):
    done = landpulse("evaluate", "places.csv", *arguments, cwd=folder, check=False)
    assert done.returncode
    assert message in done.stderr
