"""Sources, undo and erasure, through the command, Python and HTTP."""

import json

import numpy as np
import polars as pl
import pytest

import landpulse as library
from landpulse.wiring.embedded import embedded
from landpulse_ingest.loading.hashes import hashed_users
from tests.integration.pipeline.bench import checkin
from tests.integration.pipeline.test_sources import table
from tests.running import Running, landpulse
from tests.town import write_csv

SECRET = "a test key"


def trace_of(user, secret=SECRET):
    """The part of a visitor's hash that even a witness's fingerprint holds."""
    return np.array(hashed_users(pl.Series([user]), secret), "<u8").tobytes()[4:]


def traces_in(folder, user, secret=SECRET):
    """How often a visitor is in a stopped Redis's files, which must not be compressed."""
    files = [file for file in folder.rglob("*") if file.suffix in (".aof", ".rdb")]
    return sum(file.read_bytes().count(trace_of(user, secret)) for file in files)


def test_commands_list_refuse_undo_and_forget(tmp_path):
    cafes = write_csv(tmp_path / "cafes.csv", table(3))
    shops = write_csv(tmp_path / "shops.csv", table(3, lon=10.1, seed=2, category="Shop"))
    users = "ann", "bob", "cy", "di"
    visits = write_csv(tmp_path / "visits.csv", [checkin(1, user) for user in users])
    (ids := tmp_path / "ids.csv").write_text("\ufeffuser_id,asked\r\nbob,May\r\ncy,June\r\n")
    with Running("up", cafes, "--data-dir", tmp_path / "map", "--freeze-models") as live:

        def run(*arguments, **options):
            return landpulse(*arguments, "--url", live.url, **options)

        live.settled()
        assert "--source" in run("ingest", shops, check=False).stderr
        run("ingest", shops, visits, "--source", "shops", "--wait")
        live.post("/v1/checkins?source=shops", [checkin(1, "eve")])
        live.post("/v1/places?source=guide", table(1, lon=10.1, seed=2, category="Shop"))
        assert live.settled()["places"] == 6
        cell = live.cell_at(10.101, 50)
        assert cell["checkins"] == 5
        found = live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()["sources"]
        assert {one["source"]: one["matched"] for one in found} == {"shops": 1, "guide": 1}

        assert "from 5 to 2" in run("forget", "--user", "ann", "--file", ids).stderr
        assert "shops.csv" in run("undo", "last").stderr
        assert live.status()["places"] == 4
        assert [load["undone"] for load in json.loads(run("loads", "--json").stdout)] == [
            False,
            True,
            True,
        ]
        fewer = write_csv(tmp_path / "cafes-2025.csv", table(2))
        assert "closed 1 place." in run("ingest", fewer, "--snapshot").stderr


def test_no_file_keeps_an_erased_visitor(tmp_path, monkeypatch):
    monkeypatch.setenv("LANDPULSE_SECRET", SECRET)
    at = {"lon": 10.0, "lat": 50.0, "category": "Shop"}
    visits = pl.DataFrame([checkin(n, user, **at) for n in range(40) for user in ("ann", "bob")])
    library.build(visits, data_dir=tmp_path, freeze_models=True).close()
    assert traces_in(tmp_path, "ann") > 40
    with library.build(data_dir=tmp_path, freeze_models=True) as city:
        city.forget("ann")
        city.ingest(visits)
        assert city.status().checkins == 40
    assert traces_in(tmp_path, "ann") == 1  # the mark by which their check-ins are turned away
    with embedded(tmp_path) as system:
        redis = system.store.redis
        hashes = list(redis.scan_iter(_type="hash"))
        holding = {
            user: {
                key.split(b":")[1] for key in hashes if trace_of(user) in b"".join(redis.hvals(key))
            }
            for user in ("ann", "bob")
        }
    assert holding["ann"] == {b"chunks"}
    assert b"journal" in holding["bob"]


def test_undo_restores_the_models_and_patterns_and_labels_can_go(town, tmp_path):
    own = (
        library.patterns()["office_district"]
        .text.replace("Office district", "Bureaus")
        .replace("office_district", "bureaus")
    )
    (pattern := tmp_path / "bureaus.pattern").write_text(own)
    swapped = town.labels.read_text().replace("Retail", "Market")
    (wrong := tmp_path / "wrong.geojson").write_text(swapped)
    with library.build(town.places, labels=town.labels) as city:
        before = city.cells()
        city.ingest(labels=wrong)
        assert "Market" in set(city.cells()["land_use"])
        assert city.undo()["inputs"] == [str(wrong)]
        assert city.cells().equals(before)

        city.add_pattern(pattern)
        city.wait()
        assert "bureaus_pattern" in city.cells()
        city.remove_pattern("bureaus")
        assert city.cells().equals(before)
        with pytest.raises(library.NotFound):
            city.remove_pattern("shopping_plaza")

        city.remove_labels()
        assert "Open Space" in set(before["land_use"]) - set(city.cells()["land_use"])
