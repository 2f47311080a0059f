"""Ten-minute walks beside osmnx and NetworkX: how far they agree, and how long they take."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import landpulse
from benchmarks.harness import Row, timed
from benchmarks.osmnx_peer import Walks, walk_xml
from landpulse.notes import notes
from landpulse.studies.city import read_city
from tests.running import Running
from tests.running import landpulse as command

CITIES = (
    *("osm/tempe", "osm/vancouver", "osm/lower_manhattan", "osm/munich"),
    *("cities/london_clerkenwell", "cities/porto", "cities/geneva"),
)
WALK, METRES = "10min", 800
SITES = 30, 300
PEER = "osmnx with NetworkX"


def run(data: Path) -> Iterator[Row]:
    notes.setLevel(logging.ERROR)  # maps of streets alone have no results to go with their walks
    with tempfile.TemporaryDirectory() as scratch:
        for city in CITIES:
            file, xml = data / f"{city}.osm.pbf", Path(scratch, "walk.osm")
            walk_xml(file, xml)  # stands for osmnx's download, and so is not timed
            made: list[Walks] = []
            loading = timed(lambda: made.append(Walks(xml)))  # noqa: B023
            name = Path(city).name.replace("_", " ").title()
            yield from _agreement(name, made[0], file, xml)
            if city == CITIES[0]:
                yield from _times(made[0], loading, file, Path(scratch))


def _agreement(name: str, peer: Walks, file: Path, xml: Path) -> Iterator[Row]:
    """By length of osmnx's streets, summed over 100 junctions."""
    sites = peer.junctions(100)
    for streets, given in ("its own streets", file), ("osmnx's streets", xml):
        with landpulse.build(given, kinds=["streets"], freeze_models=True) as city:
            walks = city.summarize(sites, walk=WALK, catchments=True).to_crs(peer.crs)
        theirs, ours, both = peer.street_lengths(sites["node"], walks.geometry.array, METRES).sum(0)
        what = f"{name}, on {streets}: of the street that"
        if given is file:
            yield Row(f"{what} osmnx reaches, in the catchment", 100 * both / theirs, unit="%")
        yield Row(f"{what} either reaches, in both", 100 * both / (theirs + ours - both), unit="%")


def _times(peer: Walks, loading: float, file: Path, folder: Path) -> Iterator[Row]:
    """Each side draws every catchment and counts its places by category."""
    city = read_city(file).city
    lon, lat = city.grid.unproject(*city.places.select("x", "y").to_numpy().T)
    places = pd.DataFrame({"lon": lon, "lat": lat, "category": city.places["category"]})
    table, output = folder / "sites.csv", folder / "walks.csv"
    with Running("up", file, "--data-dir", folder / "map") as live:
        live.settled()
        with landpulse.connect(live.url) as running:
            # From here on, each side has its network ready. The later sites are other ones.
            sites = peer.junctions(SITES[-1])
            first = timed(partial(running.summarize, sites, walk=WALK))
            theirs = loading + timed(partial(peer.counts, sites, places, METRES))
            what = f"The first {len(sites)} walks in Tempe, with the making of the network"
            yield Row(what, first, theirs, PEER, "s", 20)
            for count in SITES:
                (sites := peer.junctions(count, seed=count)).to_csv(table, index=False)
                points = sites[["lon", "lat"]].to_numpy().tolist()
                body = {
                    "features": [{"geometry": {"type": "Point", "coordinates": p}} for p in points]
                }
                theirs = timed(partial(peer.counts, sites, places, METRES))
                summarize = partial(command, "summarize", "--walk", WALK, "-o", output, table)
                for how, action, baseline in (
                    ("HTTP", partial(live.post, f"/v1/summarize?walk={WALK}", body), theirs),
                    ("Python", partial(running.summarize, sites, walk=WALK), theirs),
                    ("the command", partial(summarize, "--url", live.url), theirs),
                    ("the command, from the file", partial(summarize, file), theirs + loading),
                ):
                    yield Row(
                        f"{count} walks in Tempe, {how}", timed(action), baseline, PEER, "s", 20
                    )
