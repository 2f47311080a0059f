"""The names of streets and neighbourhoods, by position."""

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats

__all__ = ["STREET_REACH", "Gazetteer"]

# How far each kind of street or neighbourhood lends its name, in metres. A place takes the name
# that is nearest as a share of that, so a shop behind its car park is still on the main road.
_STREETS = {
    150.0: ("trunk", "primary", "secondary"),
    110.0: ("tertiary", "pedestrian"),
    25.0: ("service", "footway", "path", "track", "steps", "corridor"),
    0.0: ("motorway", "motorway_link", "cycleway", "platform", "proposed", "construction"),
}
_SIDE_STREET = 75.0
_NEARBY = 2  # times those distances
STREET_REACH = _NEARBY * max(_STREETS)
_FRONT = 0.33  # of those distances
_LOCALITIES = {
    400.0: ("neighbourhood",),
    700.0: ("quarter", "hamlet", "city"),  # a city's name says little, but for its very centre
    1500.0: ("suburb", "village"),
    2500.0: ("town",),
}
_STEP = 15.0  # metres between the points that stand for a street


class _Names:
    def __init__(self, layer: Layer, reaches: dict[float, tuple[str, ...]], usual: float) -> None:
        by_kind = {kind: metres for metres, kinds in reaches.items() for kind in kinds}
        reach = pl.col("kind").replace_strict(by_kind, default=usual).fill_null(usual)
        metres = layer.rows.select(reach * pl.col("name").is_not_null()).to_series().to_numpy()
        self._names, self._trees = layer.rows["name"], []
        for each in np.unique(metres[metres > 0]):
            rows = np.flatnonzero(metres == each)
            lines = shapely.segmentize(layer.shapes[rows], _STEP)
            points, owners = shapely.get_coordinates(lines, return_index=True)
            # A junction goes to the first of its streets, or the tree's layout would decide.
            kept = pl.DataFrame(points, orient="row").to_struct().is_first_distinct().to_numpy()
            tree = KDTree(points[kept], 32, balanced_tree=False)
            self._trees.append((each, tree, rows[owners[kept]]))

    def __bool__(self) -> bool:
        return bool(self._trees)

    def at(self, points: Floats, stretch: float = 1.0) -> pl.Series:
        best, rows = np.full(len(points), np.inf), np.full(len(points), -1)
        for reach, tree, owners in self._trees:
            metres, found = tree.query(points, distance_upper_bound=reach * stretch)
            nearer: NDArray[np.bool_] = metres / reach < best
            best[nearer], rows[nearer] = metres[nearer] / reach, owners[found[nearer]]
        return self._names.gather(pl.Series(rows).replace(-1, None))


class Gazetteer:
    def __init__(self, streets: Layer, localities: Layer) -> None:
        self._streets = _Names(streets, _STREETS, _SIDE_STREET)
        self._localities = _Names(localities, _LOCALITIES, 0.0)

    def streets(self, points: Floats) -> pl.Series:
        """The street that each point is on, if any."""
        return self._streets.at(points)

    def fronts(self, points: Floats) -> pl.Series:
        """The same for the points that are right on it, with no room for a car park between."""
        return self._streets.at(points, _FRONT)

    def neighbourhoods(self, points: Floats) -> pl.Series:
        return self._localities.at(points)

    def addresses(self, points: Floats) -> pl.Series:
        """A street nearby and the neighbourhood, or whichever is known."""
        if not (self._streets or self._localities):
            return pl.Series("name", dtype=pl.String).clear(len(points))
        streets = self._streets.at(points, _NEARBY)
        parts = pl.DataFrame({"a": streets, "b": self.neighbourhoods(points)})
        joined = pl.concat_str("a", "b", separator=", ", ignore_nulls=True).replace("", None)
        return parts.select(name=joined).to_series()
