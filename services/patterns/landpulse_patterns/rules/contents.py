"""What a pattern sees around some cells: its components, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from landpulse_patterns.language.pattern import Component, Source
from landpulse_patterns.windows.geometry import Indices, Mask, Shapes, distances_to, lay_out
from landpulse_patterns.windows.nearby import Nearby, Windows
from landpulse_patterns.windows.selection import Matcher, Selection
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Cells, Floats

__all__ = ["NearbyShapes", "WindowContents"]


@dataclass
class WindowContents:
    """Windows whose members index the rows of `selections`, laid end to end.

    `known` says, for each source that was loaded, which windows have any of it. With no
    `shapes`, rules can only count.
    """

    windows: Windows
    selections: Sequence[Selection]
    known: dict[Source, Mask] = field(default_factory=dict)
    shapes: Shapes | None = None

    def mask(self, component: Component) -> Mask:
        masks = [selection[component] for selection in self.selections]
        return masks[0] if len(masks) == 1 else np.concatenate(masks)


class NearbyShapes:
    """Footprints, streets and buildings around some centres, fetched once for all the patterns."""

    def __init__(
        self,
        city: City,
        places: tuple[Nearby, Selection, Mask],
        cells: Cells,
        radii: dict[Source, float],
        matcher: Matcher,
    ) -> None:
        """`places` ends with those whose footprints matter; `radii` names the layers that do."""
        nearby, selection, wanted = places
        self._selections = [selection]
        rows = np.flatnonzero(wanted)
        mapped, areas = nearby.footprints(rows)
        owners, geometries, count = [rows[mapped]], [areas], len(selection)
        x, y = city.grid.centres(cells)
        pairs = {}
        for source, radius in radii.items():
            if not len(layer := getattr(city, source)):
                continue
            part, window, member = _around(layer, x, y, radius)
            self._selections.append(Selection.of_layer(source, layer, part, matcher))
            owners.append(count + np.arange(len(part)))
            geometries.append(layer.shapes[part])
            pairs[source] = window, count + member
            count += len(part)
        self._shapes = lay_out(
            count, nearby.x, nearby.y, np.concatenate(owners), np.concatenate(geometries)
        )
        self._pairs = {
            source: (window, member, distances_to(self._shapes, member, x[window], y[window]))
            for source, (window, member) in pairs.items()
        }

    def contents(self, places: Windows, positions: Indices, radius: float) -> WindowContents:
        """Windows of places, joined by the layers. Our cells are the windows at `positions`."""
        windows, known = places, {}
        for source, (window, member, metres) in self._pairs.items():
            inside = metres <= radius
            sizes = np.bincount(positions[window[inside]], minlength=len(places.starts) - 1)
            members = np.insert(
                windows.members, np.repeat(windows.starts[1:], sizes), member[inside]
            )
            windows = Windows(windows.starts + np.append(0, np.cumsum(sizes)), members)
            known[source] = sizes > 0
        return WindowContents(windows, self._selections, known, self._shapes)


def _around(layer: Layer, x: Floats, y: Floats, radius: float) -> tuple[Indices, Indices, Indices]:
    """The rows of a layer near some centres, and the pairs of centre and shape, by centre."""
    boxes = shapely.box(x - radius, y - radius, x + radius, y + radius)
    window, found = layer.index.query(boxes)
    near = np.zeros(len(layer), dtype=bool)
    near[found] = True
    rows = np.flatnonzero(near)
    position = np.empty(len(layer), dtype=np.int64)
    position[rows] = np.arange(len(rows))
    return rows, window, position[found]
