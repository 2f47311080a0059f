import gzip
import json

import osmium
import polars as pl
import pytest
import shapely

from landpulse_ingest.formats import osm_files
from landpulse_ingest.osm.tree import osm_path
from landpulse_shared.errors import InputError
from landpulse_shared.taxonomy import Taxonomy
from tests.unit.ingest.samples import batches, micros, rejected, rows, write

STAMP = "2020-01-01T00:00:00Z"
CORNERS = {1: (0, 0), 2: (4, 0), 3: (4, 4), 4: (0, 4), 5: (1, 1), 6: (3, 1), 7: (3, 3), 8: (1, 3)}
SHOPS = {
    11: {"amenity": "restaurant", "cuisine": "pizza", "name": "Zoë's, 100% = 寿司 @ 🍕"},
    12: {"shop": "vacant"},
    13: {"disused:shop": "bakery"},
    14: {"highway": "bus_stop"},
    15: {"highway": "crossing"},
}
WAYS = {  # unsorted, as in some real extracts
    29: ([1, 2, 3, 4, 1], {"shop": "mall", "building": "retail", "building:levels": "2"}),
    21: ([1, 2, 3, 4, 1], {"landuse": "recreation_ground", "leisure": "park", "name": "Green"}),
    22: ([1, 2, 99], {"highway": "motorway"}),
    23: ([5, 6, 7, 8, 5], {"highway": "pedestrian", "area": "yes"}),
    24: ([1, 2, 3], {}),
    25: ([1, 4, 3], {}),
    26: ([5, 6, 7, 5], {"landuse": "retail"}),
}
ELEMENTS = [
    *(
        {"type": "node", "id": i, "lon": 11.5 + x / 1e3, "lat": 48.1 + y / 1e3}
        for i, (x, y) in CORNERS.items()
    ),
    *(
        {"type": "node", "id": i, "lon": 11.5, "lat": 48.1, "tags": tags}
        for i, tags in SHOPS.items()
    ),
    *({"type": "way", "id": i, "nodes": nodes, "tags": tags} for i, (nodes, tags) in WAYS.items()),
    {
        "type": "relation",
        "id": 31,
        "members": [{"type": "way", "ref": way, "role": ""} for way in (24, 25, 23)],
        "tags": {"type": "multipolygon", "amenity": "parking"},
    },
]


def xml(element):
    inner = [f'<nd ref="{ref}"/>' for ref in element.get("nodes", ())]
    inner += [f'<member type="way" ref="{m["ref"]}" role=""/>' for m in element.get("members", ())]
    inner += [f'<tag k="{key}" v="{value}"/>' for key, value in element.get("tags", {}).items()]
    own = " ".join(f'{key}="{element[key]:.9g}"' for key in ("id", "lon", "lat") if key in element)
    name = element["type"]
    return f'<{name} {own} version="2" timestamp="{STAMP}">{"".join(inner)}</{name}>'


def document(generator="test"):
    return f'<osm version="0.6" generator="{generator}">{"".join(map(xml, ELEMENTS))}</osm>'


@pytest.fixture(params=["xml", "gzip", "pbf", "overpass json", "overpass xml"])
def extract(request, tmp_path):
    if request.param == "pbf":
        with osmium.SimpleWriter(tmp_path / "a.osm.pbf") as writer:
            osmium.apply(write(tmp_path, document(), "a.osm"), writer)
        return tmp_path / "a.osm.pbf"
    content = {
        "xml": document(),
        "gzip": gzip.compress(document().encode()),
        "overpass json": json.dumps({"elements": [e | {"timestamp": STAMP} for e in ELEMENTS]}),
        "overpass xml": document("Overpass API"),
    }
    return write(tmp_path, content[request.param])


def test_places(extract):
    places = rows(extract).sort("id")
    assert places.select("id", "category", "closed").rows() == [
        ("osm:node/11", "Food and Drink > Restaurant > Pizza", False),
        ("osm:node/12", "Shop > Other Shop > Vacant", True),
        ("osm:node/14", "Transport > Transit > Bus Stop", False),
        ("osm:relation/31", "Transport > Parking", False),
        ("osm:way/21", "Recreation > Green Space > Park", False),
        ("osm:way/29", "Shop > Shopping Centre > Mall", False),
    ]
    assert places["name"][0] == SHOPS[11]["name"]
    assert set(places["time"]) == {micros(STAMP)}
    parking, park, mall = shapely.from_wkb(places["footprint"][3:].to_list())
    assert (parking.area, mall.area) == pytest.approx((12e-6, 16e-6))
    assert shapely.contains_xy(parking, places["lon"][3], places["lat"][3])
    assert park.area == pytest.approx(16e-6)
    assert rows(extract, kinds=frozenset({"places"})).sort("id").equals(places)


def test_streets_buildings_and_labels(extract):
    streets = rows(extract, "streets").sort("id")
    assert streets.select("kind", "walkable").rows() == [("motorway", False), ("pedestrian", True)]
    assert [shape.geom_type for shape in shapely.from_wkb(streets["geometry"].to_list())] == [
        "LineString",
        "Polygon",
    ]
    assert rows(extract, "buildings").select("id", "kind", "levels").rows() == [
        ("osm:way/29", "retail", 2)
    ]
    areas = rows(extract, "labels", kinds=frozenset({"labels"}), label_map={"retail": "Shops"})
    assert areas.select("land_use", "ground", "name").rows() == [
        ("Park", "Park", "Green"),
        ("Shops", "Retail", None),
    ]
    assert {batch.provider for batch in batches(extract)} == {"osm"}


def test_node_positions_on_disk_give_the_same_shapes(tmp_path, monkeypatch):
    path = write(tmp_path, document())
    expected = rows(path)
    monkeypatch.setattr(osm_files, "_IN_MEMORY_BYTES", 0)
    assert rows(path).equals(expected)


def test_a_change_file_closes_what_is_deleted_or_no_longer_tagged(tmp_path):
    untagged = {"type": "node", "id": 11, "lon": 11.5, "lat": 48.1}
    moved = untagged | {"id": 1, "tags": {"shop": "books"}}
    half = {"type": "way", "id": 22, "nodes": [1, 11, 99], "tags": {"highway": "path"}}
    deleted = xml({"type": "way", "id": 29})
    changes = f"<modify>{xml(moved)}{xml(untagged)}{xml(half)}</modify><delete>{deleted}</delete>"
    path = write(tmp_path, f'<osmChange version="0.6">{changes}</osmChange>')
    places = dict(rows(path).select("id", "closed").rows())
    assert places == {
        "osm:node/1": False,
        "osm:node/11": True,
        "osm:way/22": True,
        "osm:way/29": True,
    }
    closure = [("osm:way/29", True, micros(STAMP))]
    assert rows(path, "streets").select("id", "closed", "time").rows() == closure
    for kind in ("buildings", "labels"):
        assert rows(path, kind).select("id", "closed", "time").rows()[1:] == closure


def test_an_overpass_table(tmp_path):
    text = "@id,@type,@lat,@lon,shop\n1,way,48.1,11.5,bakery\n2,way,,,books\n3,node,48.1,11.5,\n"
    path = write(tmp_path, text)
    assert rows(path).select("id", "category").rows() == [
        ("osm:way/1", "Shop > Groceries > Bakery")
    ]
    assert list(rejected(path)) == [3]


def test_a_table_that_only_borrows_osm_tags_keeps_its_ids(tmp_path):
    (batch,) = batches(write(tmp_path, "id,lat,lon,amenity\n1,48.1,11.5,cafe\n"))
    assert (batch.provider, batch.rows["id"].to_list()) == (None, ["1"])


def test_an_overpass_query_that_timed_out_is_not_taken_for_a_whole_one(tmp_path):
    reply = {"elements": ELEMENTS, "remark": "runtime error: Query timed out"}
    with pytest.raises(InputError, match="timed out"):
        batches(write(tmp_path, json.dumps(reply)))


def test_a_truncated_extract_is_named(extract):
    extract.write_bytes(extract.read_bytes()[:-30])
    with pytest.raises(InputError, match="truncated"):
        batches(extract)


def test_a_tag_that_is_not_text_is_an_error_and_not_an_abort(tmp_path):
    path = tmp_path / "a.pbf"
    with osmium.SimpleWriter(osmium.io.File(str(path), "pbf,pbf_compression=none")) as writer:
        osmium.apply(write(tmp_path, document(), "a.osm"), writer)
    path.write_bytes(path.read_bytes().replace(b"pizza", b"pi\xff\xffa"))
    with pytest.raises(InputError, match="damaged"):
        batches(path)


def test_the_tree_knows_tags_values_and_names():
    names = pl.Series(["shop=supermarket", "supermarket", "Supermarket", "Shop > Supermarket"])
    found = Taxonomy.own().resolve(names, pl.Series([None] * 4))
    assert set(found.rows()) == {(osm_path({"shop": "supermarket"}), True, None)}
    assert osm_path({"shop": "yes", "amenity": "fuel"}) == "Services > Car Services > Fuel"
    assert osm_path({"shop": "no", "landuse": "retail"}) is None
