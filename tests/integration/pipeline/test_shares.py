"""A worker with some of the partitions holds less, and gives the same results."""

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.models.training import train
from landpulse_classifier.service import ClassifierService
from landpulse_fusion.gazetteer import STREET_REACH, Gazetteer
from landpulse_fusion.regions import job
from landpulse_patterns.service import PatternService
from landpulse_shared.messages import Change, Topic
from landpulse_shared.store.city_reader import CityReader


@pytest.fixture(scope="module")
def tempe(new_map, data):
    """In blocks so small that it has several in each partition."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("landpulse_shared.grid._BLOCK", 4)
        bench = new_map(partitions=4)
        bench.load(data / "osm/tempe.osm.pbf")
        yield bench


def own_cells(grid, cells):
    return cells[grid.partitions_of(cells, 4) == 1]


def test_a_worker_holds_only_the_shapes_near_its_cells(tempe):
    whole, part, grid = tempe.city_reader, CityReader(tempe.store), tempe.store.grid
    part.confine([1], 500)
    cells = own_cells(grid, whole.city().occupied_cells())
    own = grid.squares(cells)
    for name in ("streets", "buildings"):
        every, held = getattr(whole, name)(), getattr(part, name)()
        needed = every.near(shapely.buffer(own, 400, quad_segs=1))
        assert needed.rows["key"].is_in(held.rows["key"].implode()).all()
        assert 0 < len(held) < 0.6 * len(every)
    assert len(part.city().buildings) == len(whole.buildings())
    assert np.array_equal(own_cells(grid, part.occupied_cells(1)), cells)


def test_a_city_to_train_on_is_whole_though_another_thread_confines_its_reader(tempe, monkeypatch):
    reader, tiles = CityReader(tempe.store), tempe.store.features.tiles()
    monkeypatch.setattr(tempe.store.features, "tiles", lambda: reader.confine([1], 500) or tiles)
    assert len(reader.city().buildings) == len(tempe.city_reader.buildings())


def test_so_is_one_that_regions_are_named_from(tempe, monkeypatch):
    reader, grid, streets = CityReader(tempe.store), tempe.store.grid, []
    monkeypatch.setattr(
        reader, "unbuilt", lambda at: reader.confine([1], 500) or CityReader.unbuilt(reader, at)
    )
    monkeypatch.setattr(job, "draw_regions", lambda *of: streets.append(of[2].city.streets) or [])
    regions = job.RegionJob(tempe.store, tempe.bus, tempe.reader.overview, reader, lambda: None)
    regions._draw(tempe.cell_of(grid.lon, grid.lat), tempe.reader.overview(), "")
    assert set(map(len, streets)) == {len(tempe.city_reader.streets())}


def test_each_workers_scores_are_those_of_one_that_holds_everything(tempe):
    def scores(partitions):
        service = PatternService(tempe.store, tempe.bus, CityReader(tempe.store), frozen=True)
        service.affected(Topic.CELLS, changed)  # which finds the large places
        service.work(partitions)
        owned = np.isin(tempe.store.grid.partitions_of(cells, 4), partitions)
        return service.compute(cells[owned])

    cells = tempe.city_reader.city().occupied_cells()
    changed = pl.DataFrame({"cell": cells, "change": int(Change.ALL)})
    shared = pl.concat(scores(partitions) for partitions in ([0, 2], [1], [3]))
    assert_frame_equal(shared.sort("cell"), scores([0, 1, 2, 3]), check_exact=True)


def test_each_workers_names_are_those_of_one_that_holds_everything(tempe):
    part, grid = CityReader(tempe.store), tempe.store.grid
    part.confine([1], STREET_REACH)
    cells = own_cells(grid, tempe.city_reader.city().occupied_cells())
    confined, whole = (
        Gazetteer(one.streets(), one.localities()).addresses(np.column_stack(grid.centres(cells)))
        for one in (part, tempe.city_reader)
    )
    assert whole.count() > 500 and confined.to_list() == whole.to_list()


def test_each_workers_labels_are_those_of_one_that_holds_everything(tempe):
    def labels(partitions):
        reader = CityReader(tempe.store)
        service = ClassifierService(tempe.store, tempe.bus, reader, frozen=True)
        service.model = lambda: (model, "any")
        service.work(partitions)
        found = service.compute(cells[np.isin(grid.partitions_of(cells, 4), partitions)])
        return found, len(reader.buildings())

    city, grid = tempe.city_reader.city(), tempe.store.grid
    model = train(city, label_cells(tempe.city_reader.labels(), grid)[::6], own_classes=False)
    cells = grid.within_reach(city.occupied_cells(), 600)
    (whole, buildings), *parts = map(labels, ([0, 1, 2, 3], [0, 2], [1], [3]))
    assert model.name == "context" and parts[1][1] < buildings
    assert_frame_equal(pl.concat(found for found, _ in parts).sort("cell"), whole, check_exact=True)
