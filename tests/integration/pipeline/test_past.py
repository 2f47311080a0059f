"""A map's places at an earlier time, from the versions that its journal keeps."""

from landpulse.wiring.past import places_at
from tests.integration.pipeline.bench import checkin, place

START = 1_700_000_000


def names_at(bench, seconds):
    places = places_at(bench.store, (START + seconds) * 10**6, bench.places())
    return sorted(places["name"].fill_null("?"))


def test_the_latest_versions_outlast_compaction(new_map):
    bench = new_map()
    bench.send("checkins", [checkin("implied", lon=10.0, lat=50.0, category="Bar")])
    for version in range(12):
        for repeat in (0, 50):
            time = START + 100 * version + repeat
            bench.send("places", [place("a", name=f"A{version}", time=time)])
        bench.settle()
    bench.send("places", [place("b", name="B", time=START + 650)])
    bench.send("places", [place("b", closed=True, time=START + 850)])
    bench.settle()
    partition = bench.features._service._partitions[0]
    partition.journal._entries = 10**6  # so that the next write compacts it
    bench.send("places", [place("c", name="C", time=START + 2000)])
    bench.settle()
    assert sum(map(len, partition.journal.places())) == 1 + 9 + 2 + 1
    assert names_at(bench, 620) == ["?", "A6"]
    assert names_at(bench, 720) == ["?", "A7", "B"]
    assert names_at(bench, 3000) == ["?", "A11", "C"]
    assert names_at(bench, 0) == ["?", "A4"]


def test_a_second_source_opens_nothing(new_map):
    bench = new_map()
    bench.send("places", [place("a", name="Aroma", time=START)])
    other = [
        place("x", name="Aroma", time=START + 99),
        place("y", 10.01, name="Brew", time=START + 99),
    ]
    bench.send("places", other, source="other")
    assert names_at(bench, 50) == ["Aroma", "Brew"]


def test_the_first_places_posted_to_a_map_of_another_source_are_news(new_map):
    bench = new_map()
    bench.send("places", [place("a", name="Aroma", time=START)], source="osm")
    bench.send("places", [place("y", 10.01, name="Brew", time=START + 99)])
    assert (names_at(bench, 50), names_at(bench, 100)) == (["Aroma"], ["Aroma", "Brew"])
