import os
import stat

import pytest

from landpulse.outputs.destinations import EXTENSIONS, atomically, check_output
from landpulse.outputs.writing import write_cells
from landpulse_shared.errors import InputError, LandpulseError
from tests.sheets import CREDIT, flat_block

resource = pytest.importorskip("resource")


@pytest.mark.parametrize(
    ("name", "what", "reason"),
    [
        ("a.shp", "cells", r"end its name with \.geojson.* or \.html"),
        ("a", "cells", "end its name"),
        ("a.png", "regions", r"end its name with .* or \.csv"),
        ("nowhere/a.csv", "table", "there is no folder"),
        ("folder.csv", "cells", "it is a folder"),
        ("open.gpkg", "cells", "another program has it open"),
        ("a" * 300 + ".csv", "cells", "too long"),
    ],
)
def test_refusals_name_their_cause(name, what, reason, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "open.gpkg-wal").touch()
    with pytest.raises(InputError, match=reason):
        check_output(tmp_path / name, what)


def test_an_unwritable_folder_is_refused(tmp_path, monkeypatch):
    def refuse(*_):  # permission bits would not stop root
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(InputError, match="Permission denied"):
        check_output(tmp_path / "a.csv", "cells")


@pytest.mark.parametrize("extension", EXTENSIONS["cells"])
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_running_out_of_room_leaves_the_old_file(extension, share, tmp_path, grid):
    path, cells = tmp_path / f"a{extension}", flat_block(grid, 100, 100)
    write_cells(path, cells, grid, CREDIT)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(LandpulseError, match="cannot write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(len(before) * share), limits[1]))
        try:
            write_cells(path, cells, grid, CREDIT)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_an_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomically(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_permissions_are_ordinary_and_links_stay(tmp_path, cells, grid):
    path, link, plain = tmp_path / "a.csv", tmp_path / "link.csv", tmp_path / "plain"
    plain.touch()
    write_cells(path, cells.clear(), grid, CREDIT)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    write_cells(link, cells, grid, CREDIT)
    assert link.is_symlink() and len(path.read_bytes().splitlines()) == 13
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
