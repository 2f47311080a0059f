"""`landpulse export`, against a running system."""

import geopandas
import pytest
from click.testing import CliRunner

from landpulse.cli.commands import export
from landpulse.maps import client
from tests.running import Running, landpulse


def test_an_empty_map_and_then_a_town(town, tmp_path, monkeypatch):
    cells, regions = tmp_path / "cells.gpkg", tmp_path / "regions.geojson"
    monkeypatch.setattr(client, "_PAGE", 1)
    with Running("up", "--model", "logreg", "--data-dir", tmp_path / "data") as live:
        arguments = ["--url", live.url, "-o", cells, "-o", tmp_path / "map.html"]
        arguments += ["--regions", regions, "--counts", "--probabilities"]

        def exported():
            CliRunner().invoke(export.command, list(map(str, arguments)), catch_exceptions=False)
            return geopandas.read_file(cells), geopandas.read_file(regions)

        assert [len(table) for table in exported()] == [0, 0]
        landpulse("ingest", town.places, "--labels", town.labels, "--url", live.url)
        live.settled()
        found, outlines = exported()
        served = live.http.get("/v1/regions", params={"limit": 1000}).json()["features"]

    assert len(served) > 1 and list(outlines["id"]) == [feature["id"] for feature in served]
    assert found.filter(regex="^count_").sum(axis=1).equals(found["places"])
    shops = sum(place["category"].startswith("Shop") for place in town.place_records)
    assert found["count_shop"].sum() == shops
    labelled = found[found["land_use"].notna()]
    chances = labelled.filter(regex="^probability_")
    assert chances.shape[1] == 4 and list(chances.sum(axis=1)) == pytest.approx(
        [1] * len(labelled), abs=1e-3
    )
    assert chances.max(axis=1).equals(labelled["land_use_confidence"])
