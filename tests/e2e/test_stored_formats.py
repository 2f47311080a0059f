"""What a released Landpulse stored opens whole in this one.

`stored/format-N.tar.xz` is a data directory as the first release of that format left it, with the
files it was made from and the cells it gave. Never remake one; add one for each new format.
"""

import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.running import Running, landpulse

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("format-*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_map_keeps_its_cells_its_visitors_and_its_models(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    with Running("up", "--data-dir", tmp_path / "map", "--freeze-models") as live:

        def assert_unchanged():
            live.settled()
            landpulse("export", "--url", live.url, "-o", tmp_path / "now.csv")
            now, then = (pl.read_csv(tmp_path / name) for name in ("now.csv", "then.csv"))
            assert_frame_equal(now.select(then.columns), then, abs_tol=0.02)

        assert_unchanged()
        landpulse("ingest", tmp_path / "places.csv", tmp_path / "checkins.csv", "--url", live.url)
        for path in ("/v1/models/land_use", "/v1/models/topics"):  # which rescores every cell
            live.http.put(path, content=live.http.get(path).content).raise_for_status()
        assert_unchanged()
