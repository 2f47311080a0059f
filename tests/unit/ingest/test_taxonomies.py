import json

import polars as pl
import pytest

from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError
from landpulse_shared.taxonomy import Taxonomy
from tests.unit.ingest.samples import write

PATHS = ("Food", "Food > Café", "Shop", "Shop > Books, Music")
NESTED = [
    {"id": 1, "name": "Food", "children": [{"id": 2, "name": "Café"}]},
    {"id": 3, "name": "Shop", "children": [{"id": 4, "name": "Books, Music"}]},
]
WITH_IDS = [
    'id,name,parent\n2,Café,1\n1,Food,\n3,Shop,0\n4,"Books, Music",3.0\n',
    "Tree\n\nParent;ID;Name\r\n;1;Food\r\n1;2;Café\n;;\n;3;Shop\nshop;4;Books, Music".encode(
        "cp1252"
    ),
    '1,Food,,1\n2,Café,1,2\n3,Shop,,1\n4,"Books, Music",3,2\n',
    "id\tpath\n2\tFood>Café\n4\tShop > Books, Music\n",
    json.dumps({"response": {"categories": NESTED}}),
    json.dumps([{"id": 2, "path": ["Food", "Café"]}, {"id": 4, "path": "Shop > Books, Music"}]),
]
WITHOUT_IDS = [
    "Food > Café\nShop > Books, Music\n",
    "path\nFood > Café\nShop > Books, Music\n",
    "category;parent\nFood;\nCafé;Food\nShop;\nBooks, Music;Shop\n",
    "category;subcategory\nFood;Café\nShop;Books, Music\n",
    json.dumps({"Food": ["Café"], "Shop": {"Books, Music": {}}}),
]


def resolve(tree, category, category_id=None):
    return tree.resolve(pl.Series([category]), pl.Series([category_id])).row(0)


@pytest.mark.parametrize("content", WITH_IDS + WITHOUT_IDS)
def test_every_way_to_write_one_tree(tmp_path, content):
    tree = read_taxonomy(write(tmp_path, content))
    assert tree.paths == PATHS
    assert (resolve(tree, "2")[0] == "Food > Café") == (content in WITH_IDS)
    assert Taxonomy.from_json(tree.to_json()) == tree


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name,parent\n1,A,3\n2,B,1\n3,C,2\n", "cycle: A -> C -> B -> A"),
        ("id,name,parent\n1,A,1\n", "cycle: A -> A"),
        ("id,name,parent\n1,A,\n2,B,9\n", "line 3: the parent '9' of 'B' is missing"),
        ("id,name,parent\n1,A,\n1,B,\n", "'1' is defined twice, on lines 2 and 3"),
        ("id,name,parent\n", "no categories"),
        ("a > " * 50, "levels deep"),
        ('{"a":' * 50 + "{}" + "}" * 50, "levels deep"),
    ],
)
def test_a_broken_tree_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_taxonomy(write(tmp_path, content))


def test_resolving():
    tree = Taxonomy.of(["Arts & Fun > Café", "Shop > Bar", "Night > Bar"], {"x1": "Night > Bar"})
    assert resolve(tree, "arts AND fun>cafe") == ("Arts & Fun > Café", True, None)
    assert resolve(tree, "Café", "x1") == resolve(tree, "x1") == ("Night > Bar", True, None)
    assert resolve(tree, "Café", "unheard of")[0] == "Arts & Fun > Café"
    assert resolve(tree, "shop>Kites") == ("Shop > Kites", False, None)
    assert resolve(tree, None) == (None, False, None)
    path, _, problem = resolve(tree, "bar")
    assert path is None and "'Night > Bar' or 'Shop > Bar'" in problem


def test_with_no_taxonomy_paths_are_trusted_and_names_kept():
    assert resolve(Taxonomy.empty(), "A>B") == ("A > B", True, None)
    assert resolve(Taxonomy.empty(), "Bar") == ("Bar", False, None)
