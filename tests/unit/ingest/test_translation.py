"""Providers' real files and trees, in Landpulse's tree."""

import pytest

from benchmarks.categories import FILES, translated
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.tree import translate


@pytest.mark.parametrize("file", FILES.values())
def test_nearly_every_place_is_placed_below_the_top_level(data, file):
    assert translated(data, file).filter("fine")["placed"].mean() >= 0.97


@pytest.mark.parametrize(
    "name",
    [
        "foursquare_2016.csv",
        "foursquare_v2_api.json",
        "fsq_os_categories.parquet",
        "overture_2025.csv",
        "overture_2026.csv",
    ],
)
def test_every_published_id_and_path_is_known(data, name):
    tree = read_taxonomy(data / "taxonomies" / name)
    assert [key for key, _ in tree.ids if not translate(None, key).known] == []
    assert [path for path in tree.paths if not translate(path, None).known] == []
