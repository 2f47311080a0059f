"""What the bundled model measures in and around a square window, in units that no city sets."""

import numpy as np
import shapely

from landpulse_classifier.bundled.layers import (
    BUILDING_CHANNELS,
    STREET_CHANNELS,
    building_marks,
    nearest_buildings,
    street_marks,
)
from landpulse_classifier.features.built_form import SPREAD, cover, remembered
from landpulse_classifier.features.evidence import Mask, Singles, in_box, nodes_of
from landpulse_classifier.features.measures import evenness, roll_up
from landpulse_classifier.features.nearest import Nearest
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City
from landpulse_shared.grid import Floats
from landpulse_shared.tree import own_path

__all__ = ["FURTHEST", "LANDMARKS", "Windows"]

FURTHEST = 1000.0  # metres from a window's middle
_NEAR, _MIDDLE = 100.0, 450.0  # beyond the window's edge, and from its middle
# Categories whose nearest place says something from afar, as many of them are large.
LANDMARKS = (
    *("Shop", "Industry", "Office", "Lodging", "Food and Drink", "Residence"),
    *("Education > School", "Education > Higher Education", "Health > Hospital"),
    *("Transport > Air", "Transport > Parking", "Transport > Transit", "Civic > Community"),
    *("Recreation > Green Space > Park", "Recreation > Public Space", "Services > Car Services"),
    *(f"Recreation > Sport > {name}" for name in ("Golf Course", "Pitch", "Sports Centre")),
)


class Windows:
    """The part of a city that bears on windows of this `side` around some points."""

    def __init__(self, city: City, taxonomy: Taxonomy, x: Floats, y: Floats, side: float) -> None:
        self._taxonomy, self._side = taxonomy, side
        self._radii = [side / 2 + _NEAR, _MIDDLE, FURTHEST]
        # Sums divided by these are per four hectares, whatever the scale.
        self._areas = np.array([side**2, *np.pi * np.square(self._radii) / 4])[:, None] / 4e4
        places = city.places.filter(in_box(city.places, x, y, FURTHEST))
        nodes = nodes_of(places, taxonomy, own_path)
        px, py = places["x"].to_numpy(), places["y"].to_numpy()
        self._places = Marks.of(px, py, len(taxonomy), (nodes, 1))
        self._known = Marks.of(px[nodes > 0], py[nodes > 0], 1, (0, 1))
        landmarks = (taxonomy.under(taxonomy.find(path))[nodes] for path in LANDMARKS)
        self._landmarks = Nearest(px, py, [nodes > 0, *landmarks])
        drawn = places["footprint"].is_not_null().to_numpy()
        self._drawn = Marks.of(px[drawn], py[drawn], 1, (0, 1))
        drawn = drawn & in_box(places, x, y, self._radii[0] + SPREAD + 10)
        shapes = shapely.from_wkb(places["footprint"].filter(drawn).to_numpy())
        fx, fy, owner, area = cover(shapes, px[drawn], py[drawn])
        self._footprints = Marks.of(fx, fy, len(taxonomy), (nodes[drawn][owner], area / 100))
        self._streets = remembered(street_marks, city.streets)
        self._buildings = remembered(building_marks, city.buildings)
        self._nearest_buildings = remembered(nearest_buildings, city.buildings)

    def has_evidence(self, x: Floats, y: Floats) -> Mask:
        """Whether each window has a place in it or close by, or a building in it."""
        near = self._places.merged.tally(x, y, self._side, [self._side / 2 + 80])
        built = self._buildings.overall.tally(x, y, self._side, [])
        return near.sum(axis=(1, 2)) + built[:, 0, 0] > 0

    def familiar(self, x: Floats, y: Floats) -> Floats:
        """The share of the nearby places whose top category the model knows."""
        every, known = (
            marks.tally(x, y, self._side, self._radii[:1]).sum(axis=(1, 2))
            for marks in (self._places.merged, self._known)
        )
        return np.divide(known, every, out=np.ones(len(x)), where=every > 0)

    def measure(self, x: Floats, y: Floats) -> dict[str, Singles]:
        """Groups of measurements, each named for the input that it needs.

        A layer with nothing within 450 m was not loaded there. Its groups are then all 0, which
        they never are for empty land, and which is how training shows a city without it.
        """
        found = {"window": np.full(len(x), np.log2(self._side / 200))} | self._of_places(x, y)
        ground = roll_up(
            self._footprints.tally(x, y, self._side, self._radii[:1]), self._taxonomy.parents
        )
        drawn = self._drawn.tally(x, y, 0, [_MIDDLE])[:, 0, 0] > 0
        layers = (
            (drawn, {"footprints": self._logged(ground) / 2}),
            self._of_streets(x, y),
            self._of_buildings(x, y),
        )
        for loaded, groups in layers:
            found[f"{next(iter(groups)).split()[0]} loaded"] = loaded
            found |= {n: v.reshape(len(x), -1) * loaded[:, None] for n, v in groups.items()}
        return {n: values.reshape(len(x), -1).astype(np.float32) for n, values in found.items()}

    def _of_places(self, x: Floats, y: Floats) -> dict[str, Floats]:
        """The window's Geo-Tree with its counts, and ever shallower ones of wider surroundings."""
        depths = self._taxonomy.depths
        counts = roll_up(self._places.tally(x, y, self._side, self._radii), self._taxonomy.parents)
        counts[..., 0] = counts[..., depths == 1].sum(axis=2)
        dense, tops = self._logged(counts), counts[..., depths == 1]
        return {
            "places tree": np.log1p(counts[:, 0]),
            "places near": np.log1p(4 * counts[:, 1] / self._areas[1]),
            "places middle": np.log1p(8 * counts[:, 2, depths <= 2] / self._areas[2]),
            "places far": np.log1p(16 * counts[:, 3, depths <= 1] / self._areas[3]),
            "places total": dense[..., 0],
            "places mix": 2 * np.sqrt(tops / (counts[..., :1] + 1)),
            "places evenness": self._evenness(self._known, x, y),
            "landmarks middle": np.log1p(2 * counts[:, 2, depths == 3]),
            "landmarks far": np.log1p(counts[:, 3, depths >= 2]),
            "landmarks nearest": _closeness(self._landmarks.distances(x, y, FURTHEST)),
        }

    def _of_streets(self, x: Floats, y: Floats) -> tuple[Mask, dict[str, Floats]]:
        sums = _named(self._tallied(self._streets.by_kind, x, y), STREET_CHANNELS)
        waves, length = sums["bearings"], sums["streets"]
        return length[:, 2, 0] > 0, {
            "streets length": self._logged(length),
            "streets alignment": 2 * np.hypot(waves[..., ::2], waves[..., 1::2]) / (length + 0.2),
            "streets evenness": self._evenness(self._streets.overall, x, y),
            "streets kind": self._logged(2 * sums["streets kind"][..., 1:]),
            **{
                name: self._logged(sums[name][:, :3])
                for name in ("streets piece", "streets kind bends", "streets kind closed")
            },
        }

    def _of_buildings(self, x: Floats, y: Floats) -> tuple[Mask, dict[str, Floats]]:
        tallies = self._tallied(self._buildings.by_kind, x, y)
        sums = _named(tallies, BUILDING_CHANNELS)
        built = sums["buildings size"].sum(axis=2, keepdims=True)
        count = sums["buildings count"].sum(axis=2, keepdims=True)
        nearest = _closeness(self._nearest_buildings.distances(x, y, FURTHEST))
        whole = self._logged(built), self._logged(count), np.log1p(built / (count + 0.1))
        found = {
            "buildings total": np.dstack(whole),
            "buildings nearest": nearest[:, :4],
            "buildings kind nearest": nearest[:, 4:],
            "buildings evenness": self._evenness(self._buildings.overall, x, y),
            "buildings size": self._logged(sums["buildings size"]) / 2,
            "buildings size mix": 2 * np.sqrt(sums["buildings size"] / (built + 1)),
            "buildings sprawl": 2 * np.sqrt(sums["buildings sprawl"] / (built + 1)),
        }
        for name in ("buildings kind", "buildings kind levels"):  # the first of each is "unknown"
            found[name] = 2 * np.sqrt(sums[name][..., 1:] / (built + 1))
        return built[:, 2, 0] > 0, found

    def _tallied(self, marks: Marks, x: Floats, y: Floats) -> Floats:
        near = marks.tally(x, y, self._side, self._radii[:1])
        return np.hstack([near, marks.pooled.tally(x, y, 0, self._radii[1:])])

    def _logged(self, sums: Floats) -> Floats:
        return np.log1p(sums / self._areas[: sums.shape[1]])

    def _evenness(self, marks: Marks, x: Floats, y: Floats) -> Floats:
        return np.log1p(np.hstack(evenness(marks, x, y, self._side)))


def _closeness(metres: Floats) -> Floats:
    return np.log(FURTHEST / np.clip(metres, 20, FURTHEST)) / 2


def _named(sums: Floats, channels: dict[str, int]) -> dict[str, Floats]:
    runs = np.split(sums, np.cumsum(list(channels.values()))[:-1], axis=-1)
    return dict(zip(channels, runs, strict=True))
