import click
import pytest
from click.testing import CliRunner

from landpulse.cli.options import files_argument
from landpulse.cli.writing import output_options


@click.command()
@output_options
@files_argument
def command(outputs, files):
    outputs.check()


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("places.csv -o a.csv -o a.png --regions b.csv --show transit_hub_topic", None),
        ("-o a.html --show count_food --counts", None),
        ("-o a.txt", "end its name with"),
        ("-o a.csv --regions a.html", "cannot write the regions"),
        ("-o a.gpkg --regions ./A.gpkg", "named for two outputs"),
        ("places.csv -o ./places.csv", "is an input too"),
        ("-o a.csv --show places", "no output is one"),
        ("-o a.png --show shopping_plaza", "takes a column"),
        ("-o a.png --show probability_park", "needs --probabilities"),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "places.csv").touch()
    error = CliRunner().invoke(command, arguments).exception
    assert refusal in str(error) if refusal else error is None
    assert [path.name for path in tmp_path.iterdir()] == ["places.csv"]
