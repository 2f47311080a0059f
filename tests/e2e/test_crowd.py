"""A failed geocoder puts a whole city's places on one spot. No service may pair them all up."""

import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.running import Running, landpulse

COUNT = 50_000


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_two_sources_of_places_within_ten_metres_settle_in_little_memory(town, tmp_path):
    random, number = np.random.default_rng(0), pl.int_range(COUNT, eager=True)
    categories = sorted({place["category"] for place in town.place_records})
    names = ("Shop " + number.cast(pl.String)).scatter(np.arange(0, COUNT, 3), "Starbucks")
    with Running("up", town.places, "--data-dir", tmp_path / "map") as live:
        for source, degrees in (("near", 6e-5), ("same", 0)):
            lon, lat = [[10.03], [50.006]] + random.random((2, COUNT)) * degrees
            places = {"id": number, "lon": lon, "lat": lat, "name": names}
            places["category"] = random.choice(categories, COUNT)
            pl.DataFrame(places).write_csv(file := tmp_path / f"{source}.csv")
            landpulse("ingest", file, "--source", source, "--url", live.url)
        live.settled()
        cell = live.cell_at(10.03, 50.006)
        assert cell["places"] >= COUNT and cell["land_use"]
        assert live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()["problems"] == []
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{live.process.pid}/status").read_text())
        assert int(peak[1]) < 2_000_000
