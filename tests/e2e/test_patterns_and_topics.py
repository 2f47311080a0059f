import json

import polars as pl
import pytest
from click.testing import CliRunner

from landpulse.cli.main import main
from tests.unit.patterns.scenes import CENTRE, GRID, town


def landpulse(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    rows, file = town().places, tmp_path_factory.mktemp("town") / "places.csv"
    lon, lat = GRID.unproject(rows["x"].to_numpy(), rows["y"].to_numpy())
    rows.select("category", id="key", lon=lon, lat=lat).write_csv(file)
    return file


def test_a_built_in_pattern_can_be_copied_broken_and_checked(tmp_path):
    assert "transit_hub" in landpulse("patterns", "list").stdout
    text, file = landpulse("patterns", "show", "transit_hub").stdout, tmp_path / "mine.pattern"
    file.write_text(text, encoding="utf-8-sig")
    assert landpulse("patterns", "check", file).exit_code == 0
    file.write_text(text + "function f: count(Staton) > 1\n")
    result = landpulse("patterns", "check", file)
    assert result.exit_code == 1
    assert f"mine.pattern: line {len(text.splitlines()) + 1}: " in result.stderr
    assert "did you mean 'Station'?" in result.stderr


def test_check_warns_of_a_component_that_matches_nothing(places):
    result = landpulse("patterns", "check", "nightlife_district", places)
    assert result.exit_code == 0
    assert "Hotel matches nothing" in result.stderr
    assert "Club matches nothing" not in result.stderr


@pytest.mark.parametrize(("kind", "said"), [("volcano", "nowhere"), ("*", "in 100% of the cells")])
def test_check_says_so_if_a_pattern_matches_nothing_or_everywhere(town, tmp_path, kind, said):
    (file := tmp_path / "p").write_text(f'pattern: p\ncore function f: count(type("{kind}")) >= 1')
    assert f"the pattern matches {said}" in landpulse("patterns", "check", file, town.places).stderr


def test_a_saved_model_finds_similar_areas_and_zones_among_the_users_centres(places, tmp_path):
    model, centres, zones = (tmp_path / name for name in ("model", "centres.csv", "zones.csv"))
    listed = json.loads(landpulse("topics", "list", places, "--json", "--save", model).stdout)
    assert "office_district" in {topic["function"] for topic in listed["topics"]}

    east = pl.Series([-300, 300, 1200, 1250, 50_000]).to_numpy()
    lon, lat = GRID.unproject(CENTRE[0] + east, CENTRE[1] + 0 * east)
    pl.DataFrame({"site": list("abcde"), "lon": lon, "lat": lat}).write_csv(centres)
    given = places, "--topic-model", model, "--centres", centres
    alike = landpulse("topics", "similar", *given, "--at", f"{lat[0]},{lon[0]}", "--json")
    # The window of b overlaps that of a, and those of c and d overlap each other.
    assert [row["site"] for row in json.loads(alike.stdout)] in (["c"], ["d"])
    assert (
        "Left out 1 of 5" in landpulse("topics", "zones", *given, "--count", 2, "-o", zones).stderr
    )
    a, b, c, d = pl.read_csv(zones)["zone"]
    assert a == b != c == d
    assert "is an input too" in landpulse("topics", "zones", *given, "-o", centres).stderr
