"""Unusual activity through the command and Python."""

import gzip
import json
import random

import geopandas
import polars as pl
import pytest
import shapely

import landpulse as lp
from tests.crowds import PLACES, crowd, steady
from tests.running import landpulse


def test_a_replay_gives_the_events_of_a_one_shot_map(tmp_path):
    places, checkins = tmp_path / "places.csv", tmp_path / "checkins.csv"
    pl.DataFrame(PLACES).write_csv(places)
    pl.DataFrame(steady() + crowd()).write_csv(checkins)
    files = "-o", tmp_path / "cells.csv", "--unusual", tmp_path / "events.geojson"
    assert "1 unusual event" in landpulse("map", places, checkins, *files, "--freeze-models").stderr
    (event,) = json.loads((tmp_path / "events.geojson").read_text())["features"]
    assert (event["properties"]["direction"], event["properties"]["observed"]) == ("up", 12)
    assert set(pl.read_csv(tmp_path / "cells.csv")["rhythm"]) == {"office hours", None}

    with lp.build(places, freeze_models=True) as city:
        assert city.unusual().empty
        city.export(tmp_path / "none.csv", unusual=tmp_path / "none.gpkg")
        city.feed(checkins, replay=600_000, checkpoint=tmp_path / "reached", wait=True)
        (found,) = city.unusual().itertuples()
        assert (found.id, found.expected) == (
            event["properties"]["id"],
            event["properties"]["expected"],
        )
        assert found.start.isoformat() == "2025-03-21T21:00:00+00:00"
        assert city.unusual(direction="down").empty
        with pytest.raises(lp.InputError, match="two outputs"):
            city.export(tmp_path / "one.csv", unusual=tmp_path / "one.csv")


def test_new_yorks_only_drop_is_the_blackout_in_whatever_order_it_arrives(data, tmp_path):
    files = "-o", tmp_path / "cells.parquet", "--unusual", tmp_path / "events.gpkg"
    landpulse("map", data / "nyc/checkins.txt.gz", *files, "--freeze-models")
    events = geopandas.read_file(tmp_path / "events.gpkg")
    (drop,) = events[events.direction == "down"].itertuples()
    assert "2012-10-29" <= str(drop.start)[:10] <= "2012-10-30" < "2012-11-01" < str(drop.end)
    assert shapely.box(-74.03, 40.69, -73.96, 40.755).contains(drop.geometry)

    lines = gzip.decompress((data / "nyc/checkins.txt.gz").read_bytes()).splitlines(keepends=True)
    # Late stretches of time, and rows scattered over all of it.
    parts = [lines[start : start + 40_000][1::2] for start in range(0, len(lines), 40_000)]
    parts.append(lines[::2])
    (rng := random.Random(0)).shuffle(parts)
    with lp.build(freeze_models=True) as city:
        for number, part in enumerate(parts):
            (file := tmp_path / f"part-{number}.txt").write_bytes(
                b"".join(rng.sample(part, len(part)))
            )
            city.ingest(file)
            city.wait()
        city.export(tmp_path / "streamed.parquet", unusual=tmp_path / "streamed.gpkg")
    assert len(events) > 40
    assert geopandas.read_file(tmp_path / "streamed.gpkg").equals(events)
