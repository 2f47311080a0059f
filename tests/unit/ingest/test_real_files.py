"""The counts that the real files' publishers give."""

import polars as pl
import pytest

from landpulse_ingest.formats.areas import read_boundary
from landpulse_ingest.formats.sources import sources
from landpulse_ingest.loading.inspection import inspect_sources
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError

COUNTS = {
    "nyc/venues.csv.gz": {"places": 38_333, "rejected": 0},
    "nyc/checkins.txt.gz": {"rows": 145_839, "checkins": 145_383, "places": 5_061},
    "nyc/mappluto_16v2_manhattan.csv.gz": {"labels": 42_147, "rejected": 515},  # of 42,662 lots
    "nyc/mappluto_lower_manhattan_shp.zip": {"labels": 965, "rejected": 17},  # of 982
    "nyc/osm_nyc_roads_2013.parquet": {"streets": 42_522},
    "nyc/osm_nyc_pois_2019.tsv.gz": {"places": 55_400},  # and 40 vacant ones
    "us-metros/dallas_fsqvenues200.txt.gz": {"rows": 9_930, "rejected": 0},
    "formats/overture_places_2026.parquet": {"places": 3_545},
    "formats/overture_charleston_places.geojson": {"places": 1_314},
    "formats/fsq_os_groceries.parquet": {"places": 28_831},
    "formats/foursquare_v3_search.json": {"places": 10},
    "formats/gowalla_california.csv.gz": {"checkins": 23_944, "places": 6_431},
    "formats/overpass.json": {"rows": 1_111, "as_of": "2021-10-23T00:41:04Z"},  # 5 are not places
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts(data, name):
    report = inspect_sources(sources([data / name]), ReadOptions())
    assert {key: report[key] for key in COUNTS[name]} == COUNTS[name]


@pytest.mark.parametrize(
    "name", ["baltimore.osm.pbf", "vancouver.osm.pbf", "seattle_northgate.osm"]
)
def test_awkward_extracts_give_every_kind(data, name):
    report = inspect_sources(sources([data / "osm" / name]), ReadOptions())
    assert (report["kind"], report["rejected"]) == ("places, streets, buildings, labels", 0)


def test_manhattans_venues_in_the_papers_tree(data):
    tree = read_taxonomy(data / "taxonomies/foursquare_2016.csv")
    assert [sum(path.count(">") == depth for path in tree.paths) for depth in range(3)] == [
        10,
        437,
        345,
    ]
    options = ReadOptions(boundary=read_boundary(data / "nyc/nybb_16a.zip", "Manhattan"))
    report = inspect_sources(sources([data / "nyc/venues.csv.gz"]), options, tree)
    assert (report["places"], list(report["unknown_categories"])) == (17_033, ["Ferry"])


@pytest.mark.parametrize(
    ("name", "category", "path"),
    [
        ("foursquare_v2_api.json", "4bf58dd8d48988d16d941735", "Food > Café"),
        ("fsq_os_categories.parquet", "Bakery", "Dining and Drinking > Bakery"),
        (
            "overture_2025.csv",
            "afghan_restaurant",
            "eat_and_drink > restaurant > afghan_restaurant",
        ),
        (
            "overture_2026.csv",
            "children_hall",
            "community_and_government > social_or_community_service > youth_organization",
        ),
    ],
)
def test_published_taxonomies(data, name, category, path):
    tree = read_taxonomy(data / "taxonomies" / name)
    assert tree.resolve(pl.Series([category]), pl.Series([None])).row(0) == (path, True, None)


def test_a_file_with_no_categories_says_so(data):
    with pytest.raises(InputError, match="no category column"):
        inspect_sources(sources([data / "formats/fsq_os_no_category.parquet"]), ReadOptions())
