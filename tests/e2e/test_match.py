import pandas as pd
import pytest
from click.testing import CliRunner

import landpulse
from landpulse.cli.main import main

OURS = """id,name,lat,lon,address
1,Café Müller,55.9500,-3.1900,12 Rose Street
2,Starbucks,55.9510,-3.1900,
3,Greggs,55.9520,-3.1900,
4,Nowhere,,,
5,Meridian Books,51.4800,-0.0001,
6,Date Line Diner,-16.8000,179.9999,
"""
THEIRS = """<osm version="0.6">
<node id="1" lat="55.9501" lon="-3.19">
<tag k="amenity" v="cafe"/><tag k="name" v="Muller"/></node>
<node id="2" lat="55.9511" lon="-3.19">
<tag k="amenity" v="cafe"/><tag k="name" v="Starbucks"/></node>
<node id="3" lat="55.9525" lon="-3.19">
<tag k="amenity" v="cafe"/><tag k="name" v="Starbucks"/></node>
<node id="5" lat="51.48" lon="0.0001"><tag k="shop" v="books"/><tag k="name" v="Meridian"/></node>
<node id="6" lat="-16.8" lon="-179.9999">
<tag k="amenity" v="cafe"/><tag k="name" v="Date Line Diner"/></node>
</osm>"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.csv").write_text(OURS, "utf-8")
    (tmp_path / "theirs.osm").write_text(THEIRS)
    return tmp_path


def run(line):
    return CliRunner().invoke(main, ["match", *line.split()])


def test_the_command_writes_the_pairs_of_any_zone(folder):
    assert run("ours.csv theirs.osm -o pairs.csv").exit_code == 0
    found = pd.read_csv("pairs.csv")
    assert list(found)[:3] == ["left_id", "right_id", "score"]
    assert "OpenStreetMap" in found.attribution[0]
    assert list(found.left_id) == [1, 2, 5, 6]
    assert list(found.right_id) == [f"osm:node/{number}" for number in found.left_id]


def test_frames_match_and_addresses_count(folder):
    ours = pd.read_csv("ours.csv").head(1)
    same, other = (
        landpulse.match(ours, ours.assign(address=address)).score.item()
        for address in ("Rose St 12", "7 Castle Street")
    )
    assert same > other


def test_rows_without_ids_are_known_by_their_lines(folder):
    pd.read_csv("ours.csv").drop(columns="id").to_csv("bare.csv", index=False)
    assert landpulse.match("bare.csv", "theirs.osm").left_id[0] == "line 2"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ours.csv theirs.osm -o ours.csv", "is an input too"),
        ("ours.csv theirs.osm -o pairs.png", "end its name with .csv"),
        ("ours.csv theirs.osm -o pairs.csv --bbox 10,10,11,11", "no places to match"),
        ("ours.csv theirs.osm -o pairs.csv --weights ours.csv", "not a JSON object"),
    ],
)
def test_refusals_say_why(folder, line, complaint):
    result = run(line)
    assert result.exit_code == 1
    assert complaint in result.output
    assert (folder / "ours.csv").read_text("utf-8") == OURS
