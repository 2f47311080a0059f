"""Maps and tables written straight to a real PostGIS."""

from datetime import date
from pathlib import Path

import polars as pl
import psycopg
import pytest
import shapely

from landpulse import Conflict, LandpulseError
from landpulse.outputs.destinations import check_outputs
from landpulse.outputs.writing import write_table
from tests.postgis import postgis
from tests.running import free_port, landpulse

POINTS = [shapely.Point(10, 50), None]


@pytest.fixture(scope="module")
def url():
    with postgis() as url:
        yield url


def ask(url, statement):
    with psycopg.connect(url) as connection:
        found = connection.execute(statement)
        return found.fetchall() if found.description else None


def test_a_map_and_its_regions_arrive_whole(url, town, tmp_path):
    ask(url, "CREATE SCHEMA town")
    outputs = "-o", f"{url}?table=town.cells", "--regions", f"{url}?table=regions"
    done = landpulse("map", town.places, *outputs, "-o", tmp_path / "cells.parquet")
    assert "to the table town.cells of gis" in done.stderr and "hunter" not in done.stderr
    cells = pl.read_parquet(tmp_path / "cells.parquet")
    names = ", ".join(cells.columns[:-1])
    assert (
        ask(url, f"SELECT {names}, ST_AsBinary(geom) FROM town.cells ORDER BY fid") == cells.rows()
    )
    kinds = "SELECT srid, type FROM geometry_columns WHERE f_table_name = 'cells'"
    assert ask(url, kinds) == [(4326, "POLYGON")]
    assert ask(url, "SELECT 1 FROM pg_indexes WHERE tablename = 'cells' AND indexdef ~ 'gist'")
    joined = "SELECT count(*) FROM regions r JOIN town.cells c ON ST_Intersects(r.geom, c.geom)"
    assert ask(url, joined)[0][0] > 0
    again = landpulse("map", town.places, *outputs, check=False)
    assert again.returncode and "if_exists=replace" in again.stderr
    assert "places.csv" not in again.stderr and "hunter" not in again.stderr


def test_a_users_names_and_text_stay_as_they_are(url):
    odd = {'a"; DROP TABLE x; --{}%s': ["\\.\n'é", ""], "xmin": [None, 2], "geom": [True, None]}
    rows = pl.DataFrame(odd | {"ü" * 40: [0.5, None], "ü" * 41: [date(2026, 1, 2), None]})
    write_table(f"{url}?table=Odd%20one", rows, POINTS, ["© OSM's people"])
    found = ask(url, 'SELECT * FROM "Odd one" ORDER BY fid')
    assert [row[1:-1] for row in found] == rows.rows() and found[1][-1] is None
    assert ask(url, """SELECT obj_description('"Odd one"'::regclass)""") == [("© OSM's people",)]


def test_a_table_is_replaced_only_on_request_and_never_lost(url):
    table, replacing = f"{url}?table=sites", f"{url}?table=sites&if_exists=replace"
    write_table(table, pl.DataFrame({"n": [1, 2]}), POINTS, [])
    with pytest.raises(Conflict, match="exists"):
        write_table(table, pl.DataFrame({"n": [3, 4]}), POINTS, [])
    ask(url, "CREATE VIEW best AS SELECT max(n) FROM sites; ALTER TABLE sites ADD CHECK (n < 9)")
    write_table(replacing, pl.DataFrame({"n": [5, 6]}), POINTS, [])
    for rows, reason in ({"m": [7, 8]}, "depend on it"), ({"n": [8, 9]}, "check constraint"):
        with pytest.raises(LandpulseError, match=reason):
            write_table(replacing, pl.DataFrame(rows), POINTS, [])
    assert ask(url, "SELECT * FROM best") == [(6,)]
    ask(url, "DROP VIEW best")
    write_table(replacing, pl.DataFrame({"m": [7, 8]}), POINTS, [])
    assert ask(url, "SELECT sum(m) FROM sites") == [(15,)]


def test_no_refusal_repeats_a_password(url):
    table, port = f"{url}?table=new", url.rpartition(":")[2].partition("/")[0]
    for wrong, what, reason in (
        (url, "cells", "name the table"),
        (table.replace("%402", "3"), "cells", "authentication failed"),
        (table.replace("%40", "@"), "cells", "%40"),
        (table.replace("%40", "/"), "cells", "%2F"),
        (table.replace("%40", "%zz"), "cells", "broken part"),
        (table.replace(f":{port}/", f":{free_port()}/"), "cells", "refused"),
        (table.replace("/gis", "/postgres"), "cells", "CREATE EXTENSION postgis"),
        (table.replace("new", "absent.new"), "cells", '"absent" does not exist'),
        (Path(table), "cells", "cannot be read"),
        ("PG:password=hunter2", "cells", "cannot be read"),
        (table, "model", "name a file"),
    ):
        with pytest.raises(LandpulseError, match=reason) as refusal:
            check_outputs([(wrong, what)])
        assert "hunter" not in str(refusal.value)
    with pytest.raises(LandpulseError, match="two outputs"):
        check_outputs([(table, "cells"), (table, "regions")])
    assert ask(url, "SELECT to_regclass('new')") == [(None,)]
