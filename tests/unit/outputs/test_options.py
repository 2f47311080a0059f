import pytest
from click.testing import CliRunner

import landpulse
from landpulse.cli.commands.map import command


class Started(Exception):
    pass


def start(*inputs, **options):
    raise Started


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("-o a.csv -o a.png --regions b.csv --show transit_hub_topic", None),
        ("-o a.html --show count_food --counts", None),
        ("-o a.txt", "end its name with"),
        ("-o a.csv --regions a.html", "cannot write the regions"),
        ("-o a.gpkg --regions ./A.gpkg", "named for two outputs"),
        ("-o ./places.csv", "is an input too"),
        ("-o a.csv --save-model places.csv", "is an input too"),
        ("-o a.csv --save-topic-model a.csv", "named for two outputs"),
        ("-o a.csv --save-model no/such/folder", "there is no folder"),
        ("-o a.csv --show places", "no output is one"),
        ("-o a.png --show shopping", "takes a column"),
        ("-o a.png --show probability_park", "needs --probabilities"),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "places.csv").touch()
    monkeypatch.setattr(landpulse, "build", start)
    error = CliRunner().invoke(command, f"places.csv {arguments}").exception
    assert refusal in str(error) if refusal else isinstance(error, Started)
    assert [path.name for path in tmp_path.iterdir()] == ["places.csv"]
