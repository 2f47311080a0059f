import json

import pytest
from click.testing import CliRunner

from landpulse.cli.main import main

VISITS = """user,place_id,time,lat,lon,category
u1,a,2024-07-01 12:00,-33.87,151.21,Cafe
u1,a,2024-07-01 12:00,-33.87,151.21,Cafe
u2,b,2024-07-02 12:00,-33.88,151.20,Pier
u2,b,never,-33.88,151.20,Pier
u3,c,2024-07-01 13:00,-33.89,151.22,Bar
u4,stray,2024-07-01 14:00,48.1,11.5,Cafe
"""


def inspect(*arguments, text=VISITS):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)], input=text)


def test_the_report_on_standard_input(tmp_path):
    (tmp_path / "tree.txt").write_text("Food > Cafe\nFood > Bar\nNight > Bar\n")
    report = json.loads(inspect("-", "--json", "--taxonomy", tmp_path / "tree.txt").stdout)
    counts = {key: report[key] for key in ("places", "checkins", "streets", "labels", "rejected")}
    assert counts == {"places": 2, "checkins": 2, "streets": 0, "labels": 0, "rejected": 3}
    assert (report["first_time"], report["last_time"]) == (
        "2024-07-01T02:00:00Z",
        "2024-07-02T02:00:00Z",
    )
    assert report["unknown_categories"] == {"Pier": 1}
    assert [row["line"] for row in report["rejected_rows"]] == [5, 6, 7]
    assert "500 km" in report["rejected_rows"][2]["reason"]
    fates = ("read", "loaded", "merged", "closed", "skipped", "rejected")
    assert [report["accounts"][0][fate] for fate in fates] == [6, 2, 1, 0, 0, 3]


def test_the_text_names_columns_rows_and_mistakes():
    shown = inspect("-", "--exclude", "bar", "--bbox", "150,-35,152,-33").stdout
    for expected in ("user_id=user", "Check-ins   2", "line 5: time is not"):
        assert expected in shown


def test_a_taxonomy_is_suggested_only_for_names_that_the_tree_lacks():
    assert "--taxonomy" in inspect("-", text="lat,lon,category\n48.1,11.5,Kneipe\n").stdout
    assert "--taxonomy" not in inspect("-", text="lat,lon,category\n48.1,11.5,Pub\n").stdout


def test_a_closed_place_does_not_count():
    text = "id,lat,lon,category,closed\na,48.1,11.5,Bar,\nb,48.1,11.5,Bar,\na,,,,yes\n"
    report = json.loads(inspect("-", "--json", text=text).stdout)
    assert (report["places"], report["closed"], report["first_time"]) == (1, 1, None)


def test_a_taxonomy_is_recognised():
    assert "is a taxonomy" in inspect("-", text="id,name,parent\n1,Food,\n2,Cafe,1\n").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv: no such file"),
        (["-", "--column", "lat"], "FIELD=NAME"),
        (["-", "--column", "height=x"], "the fields are"),
        (["-", "--column", "time=when"], "no column 'when'"),
        (["-", "--bbox", "2,1,1,2"], "west,south,east,north"),
        (["-", "--input-crs", "feet"], "not a known CRS"),
        (["-", "--encoding", "morse"], "not a known encoding"),
        (["-", "--timezone", "Mars"], "not a time zone"),
    ],
)
def test_mistakes_get_a_message(arguments, cause):
    result = inspect(*arguments)
    assert isinstance(result.exception, SystemExit) and cause in result.stderr
