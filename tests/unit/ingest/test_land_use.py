import polars as pl

from landpulse_ingest.records.land_use import AREA_KEYS, osm_classes


def classes_of(*objects, **mapping):
    tags = pl.DataFrame(list(objects), dict.fromkeys(AREA_KEYS, pl.String))
    return osm_classes(tags, mapping).to_list()


def test_an_area_with_several_tags_takes_the_class_of_its_use():
    areas = {"leisure": "park", "landuse": "forest"}, {"natural": "water"}, {"amenity": "parking"}
    assert classes_of(*areas) == ["Park", "Water", None]


def test_a_label_map_renames_and_drops_the_values_of_any_key():
    areas = {"leisure": "golf_course"}, {"leisure": "sports_centre"}, {"landuse": "grass"}
    found = classes_of(*areas, golf_course="Golf", sports_centre="", grass="Lawn")
    assert found == ["Golf", None, "Lawn"]
