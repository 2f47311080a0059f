"""What the bundled model measures in and around a square window, in units that no city sets."""

from functools import cache, cached_property

import numpy as np

from landpulse_classifier.bundled.layers import (
    BUILDING_CHANNELS,
    NEAREST_PARENTS,
    STREET_CHANNELS,
    building_marks,
    nearest_buildings,
    street_marks,
)
from landpulse_classifier.features.caching import by_point, remembered
from landpulse_classifier.features.evidence import Mask, Singles
from landpulse_classifier.features.measures import evenness, scale_areas
from landpulse_classifier.features.places import Places
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City, Layer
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
        self._city, self._taxonomy, self._side, self._centres = city, taxonomy, side, (x, y)
        self._radii, self._areas = _scales(side)
        self.places = places = Places.of(city)
        self.nodes = places.nodes(taxonomy, own_path)
        self._by_node = places.points.adding(len(taxonomy), (self.nodes, 1))
        self._known = places.points.adding(1, (0, self.nodes > 0))

    def has_evidence(self, x: Floats, y: Floats) -> Mask:
        """Whether each window has a place in it or close by, or a building in it."""
        near = self.places.points.tally(x, y, self._side, [self._side / 2 + 80])
        built = remembered(building_marks, self._city.buildings).overall.tally(x, y, self._side, [])
        return near.sum(axis=(1, 2)) + built[:, 0, 0] > 0

    def familiar(self, x: Floats, y: Floats) -> Floats:
        """The share of the nearby places whose top category the model knows."""
        every, known = (
            marks.tally(x, y, self._side, self._radii[:1]).sum(axis=(1, 2))
            for marks in (self.places.points, self._known)
        )
        return np.divide(known, every, out=np.ones(len(x)), where=every > 0)

    def measure(self, x: Floats, y: Floats) -> dict[str, Singles]:
        """Groups of measurements, each named for the input that it needs.

        A layer with nothing within 450 m was not loaded there. Its groups are then all 0, which
        they never are for empty land, and which is how training shows a city without it.
        """
        return (
            self.of_places(x, y)
            | self._of_footprints(x, y)
            | by_point(_of_streets, self._city.streets, self._side, x, y)
            | by_point(_of_buildings, self._city.buildings, self._side, x, y)
        )

    def of_places(self, x: Floats, y: Floats) -> dict[str, Singles]:
        """The window's Geo-Tree with its counts, and ever shallower ones of wider surroundings."""
        depths, parents = self._taxonomy.depths, self._taxonomy.parents
        counts = self._by_node.tally(x, y, self._side, self._radii, parents)
        tops = counts[..., depths == 1]
        counts[..., 0] = tops.sum(axis=2)
        metres = self._by_node.distances(x, y, FURTHEST, parents)
        any_known = metres[:, depths == 1].min(axis=1, keepdims=True)
        nearest = np.hstack([any_known, metres[:, remembered(_landmarks, self._taxonomy)]])
        found = {
            "window": np.full(len(x), np.log2(self._side / 200)),
            "places tree": np.log1p(counts[:, 0]),
            "places near": np.log1p(4 * counts[:, 1] / self._areas[1]),
            "places middle": np.log1p(8 * counts[:, 2, depths <= 2] / self._areas[2]),
            "places far": np.log1p(16 * counts[:, 3, depths <= 1] / self._areas[3]),
            "places total": _logged(counts[..., :1], self._side),
            "places mix": 2 * np.sqrt(tops / (counts[..., :1] + 1)),
            "places evenness": _evenness(self._known, x, y, self._side),
            "landmarks middle": np.log1p(2 * counts[:, 2, depths == 3]),
            "landmarks far": np.log1p(counts[:, 3, depths >= 2]),
            "landmarks nearest": _closeness(nearest),
        }
        return _rows(found)

    def _of_footprints(self, x: Floats, y: Floats) -> dict[str, Singles]:
        covered, drawn = self._footprints
        ground = covered.tally(x, y, self._side, self._radii[:1], self._taxonomy.parents)
        loaded = drawn.tally(x, y, 0, [_MIDDLE])[:, 0, 0] > 0
        return _where("footprints", loaded, {"footprints": _logged(ground, self._side) / 2})

    @cached_property
    def _footprints(self) -> tuple[Marks, Marks]:
        """The ground that they cover, and their places."""
        points, owners, areas = self.places.cover(*self._centres, self._radii[0])
        covered = points.adding(len(self._taxonomy), (self.nodes[owners], areas / 100))
        return covered, self.places.points[self.places.outlined]


def _of_streets(layer: Layer, side: float, x: Floats, y: Floats) -> dict[str, Singles]:
    marks = remembered(street_marks, layer)
    sums = _named(_tallied(marks.by_kind, x, y, side), STREET_CHANNELS)
    waves, length = sums["bearings"], sums["streets"]
    found = {
        "streets length": _logged(length, side),
        "streets alignment": 2 * np.hypot(waves[..., ::2], waves[..., 1::2]) / (length + 0.2),
        "streets evenness": _evenness(marks.overall, x, y, side),
        "streets kind": _logged(2 * sums["streets kind"][..., 1:], side),
    }
    for name in ("streets piece", "streets kind bends", "streets kind closed"):
        found[name] = _logged(sums[name][:, :3], side)
    return _where("streets", length[:, 2, 0] > 0, found)


def _of_buildings(layer: Layer, side: float, x: Floats, y: Floats) -> dict[str, Singles]:
    marks = remembered(building_marks, layer)
    sums = _named(_tallied(marks.by_kind, x, y, side), BUILDING_CHANNELS)
    built = sums["buildings size"].sum(axis=2, keepdims=True)
    count = sums["buildings count"].sum(axis=2, keepdims=True)
    metres = remembered(nearest_buildings, layer).distances(x, y, FURTHEST, NEAREST_PARENTS)
    whole = _logged(built, side), _logged(count, side), np.log1p(built / (count + 0.1))
    found = {
        "buildings total": np.dstack(whole),
        "buildings nearest": _closeness(metres[:, :4]),
        "buildings kind nearest": _closeness(metres[:, 4:]),
        "buildings evenness": _evenness(marks.overall, x, y, side),
        "buildings size": _logged(sums["buildings size"], side) / 2,
        "buildings size mix": 2 * np.sqrt(sums["buildings size"] / (built + 1)),
        "buildings sprawl": 2 * np.sqrt(sums["buildings sprawl"] / (built + 1)),
    }
    for name in ("buildings kind", "buildings kind levels"):  # the first of each is "unknown"
        found[name] = 2 * np.sqrt(sums[name][..., 1:] / (built + 1))
    return _where("buildings", built[:, 2, 0] > 0, found)


def _where(source: str, loaded: Mask, groups: dict[str, Floats]) -> dict[str, Singles]:
    found = _rows({f"{source} loaded": loaded} | groups)
    for values in found.values():
        values[~loaded] = 0
    return found


def _rows(groups: dict[str, np.ndarray]) -> dict[str, Singles]:
    return {name: v.reshape(len(v), -1).astype(np.float32) for name, v in groups.items()}


@cache
def _scales(side: float) -> tuple[list[float], Floats]:
    radii = [side / 2 + _NEAR, _MIDDLE, FURTHEST]
    return radii, scale_areas(side, radii)


def _landmarks(taxonomy: Taxonomy, _: None) -> list[int]:
    return [taxonomy.find(path) for path in LANDMARKS]


def _tallied(marks: Marks, x: Floats, y: Floats, side: float) -> Floats:
    near, *wide = _scales(side)[0]
    return np.hstack([marks.tally(x, y, side, [near]), marks.pooled.tally(x, y, 0, wide)])


def _logged(sums: Floats, side: float) -> Floats:
    return np.log1p(sums / _scales(side)[1][: sums.shape[1]])


def _evenness(marks: Marks, x: Floats, y: Floats, side: float) -> Floats:
    return np.log1p(np.hstack(evenness(marks, x, y, side)))


def _closeness(metres: Floats) -> Floats:
    return np.log(FURTHEST / np.clip(metres, 20, FURTHEST)) / 2


def _named(sums: Floats, channels: dict[str, int]) -> dict[str, Floats]:
    runs = np.split(sums, np.cumsum(list(channels.values()))[:-1], axis=-1)
    return dict(zip(channels, runs, strict=True))
