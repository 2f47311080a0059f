import pytest

from landpulse_ingest.osm.tree import osm_path


@pytest.mark.parametrize(
    ("tags", "leaf"),
    [
        ("leisure=garden access=private", "Private Garden"),
        ("leisure=garden garden:type=residential", "Private Garden"),
        ("leisure=garden", "Private Garden"),
        ("leisure=garden garden:type=botanical", "Garden"),
        ("leisure=swimming_pool", "Private Pool"),
        ("leisure=swimming_pool access=yes", "Swimming Pool"),
        ("leisure=swimming_pool name=Lido", "Swimming Pool"),
        ("leisure=swimming_pool name=Lido access=private", "Private Pool"),
        ("leisure=pitch access=customers", "Private Pitch"),
        ("leisure=playground indoor=yes", "Indoor"),
        ("amenity=parking access=private", "Private Parking"),
        ("amenity=parking access=customers", "Parking"),
        ("amenity=cafe access=private indoor=yes", "Cafe"),
        ("natural=wood name=Stanley", "Forest"),
        ("natural=wood", None),
    ],
)
def test_what_the_public_cannot_use_is_no_public_amenity(tags, leaf):
    path = osm_path(dict(tag.split("=") for tag in tags.split()))
    assert (path and path.rpartition(" > ")[2]) == leaf
